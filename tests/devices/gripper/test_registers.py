"""The documented frames that the driver never exchanges: the emergency release, and function 04."""

import pytest

from devices.gripper.modbus import seal
from devices.gripper.registers import Fingers, GripperStatus

AUTO_RELEASE = "09 10 03 E8 00 03 06 31 00 00 00 00 00 77 11"
ASK_04 = "09 04 07 D0 00 03 B1 CE"
HOLDING_04 = "09 04 06 B9 00 00 FF BD 00 5C 9A"


@pytest.mark.parametrize("frame", [AUTO_RELEASE, ASK_04, HOLDING_04])
def test_our_checksum_is_theirs(frame):
    assert seal(bytes.fromhex(frame)[:-2]) == bytes.fromhex(frame)


def test_a_published_status_reads_as_holding():
    assert GripperStatus.unpack(bytes.fromhex(HOLDING_04)[3:-2]) == GripperStatus(
        active=True,
        ready=True,
        go=True,
        fingers=Fingers.BLOCKED_CLOSING,
        fault_code=0,
        target=255,
        position=189,
    )
