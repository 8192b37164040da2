"""Prepares to grasp again where a grasp went wrong."""

from uuid import UUID

from app.core.call import Call
from app.corrections.mixups import change_trial
from app.corrections.schemas import TrialChange
from app.grasps.operating import get_grasp
from app.grasps.schemas import GraspAgain, Repeat


def prepare(call: Call, grasp_id: UUID, repeat: Repeat) -> GraspAgain:
    """Sets the trial aside. Only a new request moves the gripper."""
    grasp = get_grasp(call, grasp_id)
    if grasp.trial_id:
        change_trial(call, grasp.trial_id, TrialChange(change="exclude", reason=repeat.reason))
    return GraspAgain(
        station=grasp.station_id,
        fruit=grasp.fruit,
        reference=grasp.fruit is None,
        step=grasp.step,
        position=grasp.position,
        reason=repeat.reason,
    )
