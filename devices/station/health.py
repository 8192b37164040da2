"""What the console is told about the rig."""

from collections.abc import Sequence

from devices.gripper.registers import GripperStatus
from devices.gripper.units import Calibration
from devices.station.messages import GripperState

_OPEN_WITHIN_MM = 2.0


def describe_gripper(status: GripperStatus, calibration: Calibration) -> tuple[GripperState, str | None]:
    """Its state, and why a grasp can't start from there."""
    if status.fault:
        return "fault", status.fault
    if not status.active:
        return "inactive", "The gripper is not activated. Keep hands clear and activate it."
    if not status.ready:
        return "activating", "The gripper is activating. Wait a few seconds."
    if status.is_moving:
        return "moving", "The gripper is moving. Wait for it."
    if calibration.opening_mm(status.position) < calibration.stroke_mm - _OPEN_WITHIN_MM:
        return "closed", "The gripper is closed. Press Release to open it."
    return "open", None


def describe_lack(needed: Sequence[str], given: Sequence[str]) -> str | None:
    """Follows the station's name."""
    if not (lacking := [name for name in needed if name not in given]):
        return None
    return (
        f"gives no {' or '.join(lacking)} stream, which this step needs. It gives {', '.join(given)}. "
        "Use another station, or fit the sensor and name it in the station's file."
    )
