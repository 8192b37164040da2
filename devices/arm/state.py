"""What the arm's two kinds of state report mean."""

from dataclasses import dataclass
from typing import NamedTuple

MOVE_DONE, MOVE_RUNNING, MOVE_WAITING, MOVE_ERROR = 0, 1009, 1013, 1025


@dataclass(frozen=True)
class ArmState:
    is_moving: bool
    problem: str | None
    """Why it can't move, and what to do about it."""


class RobotState(NamedTuple):
    """The newer dialect's reply to `ReadRobotState`, in order."""

    moving: float
    enabled: float
    error: float
    error_code: float
    error_axis: float
    brake: float
    paused: float
    emergency_stop: float
    safeguard: float
    powered: float
    box_connected: float
    blending_done: float
    in_position: float


def from_robot_state(state: RobotState) -> ArmState:
    # Causes come before their effects: an emergency stop also raises an error and cuts the power.
    problems = [
        (state.emergency_stop, "The arm's emergency stop is pressed. Release it and reset the pendant."),
        (state.safeguard, "The arm's safeguard is open. Close it."),
        (not state.box_connected, "The arm's control box is not connected. Look at its pendant."),
        (
            state.error or state.error_code,
            f"The arm reports error {state.error_code:.0f} (axis {state.error_axis:.0f}). "
            "Clear it on the pendant.",
        ),
        (not state.powered, "The arm's power is off. Switch it on at the pendant."),
        (not state.enabled, "The arm is not enabled. Enable it on the pendant."),
        (state.paused, "The arm is paused. Look at its pendant."),
    ]
    problem = next((words for holds, words in problems if holds), None)
    return ArmState(is_moving=bool(state.moving or not (state.blending_done or problem)), problem=problem)


def from_move_state(code: float) -> ArmState:
    if code in (MOVE_DONE, MOVE_RUNNING, MOVE_WAITING):
        return ArmState(is_moving=code != MOVE_DONE, problem=None)
    what = "an error" if code == MOVE_ERROR else "an unknown state"
    return ArmState(is_moving=False, problem=f"The arm reports {what} ({code:.0f}). Look at its pendant.")
