"""The editor's buttons: each adds, removes or moves one row of a draft."""

from typing import Any

from app.core.errors import Refusal
from app.protocols.draft import FactorDraft, FieldDraft, GraspDraft, ProtocolDraft, StepDraft, as_text
from app.protocols.schema import input_name
from devices.station.messages import GraspSettings

_GRASP_STREAMS = "pressure\nvibration\nposition"


def rearrange(draft: ProtocolDraft, verb: str, name: str) -> str:
    """`name` is that of a row or a list, as in `protocol.steps.2`. Gives the name to show next."""
    if verb in ("show", "hide"):
        return name
    target = draft.named_fields().get(draft.target)
    shown = _apply(draft, verb, name)
    draft.target = next((name for name, row in draft.named_fields().items() if row is target), "")
    return shown


def _apply(draft: ProtocolDraft, verb: str, name: str) -> str:
    lists: dict[str, list[Any]] = {
        input_name("factors"): draft.factors,
        input_name("fields"): draft.fields,
        input_name("steps"): draft.steps,
        **{input_name("steps", index, "fields"): step.fields for index, step in enumerate(draft.steps)},
    }
    for owner, rows in lists.items():
        if name == owner and owner != input_name("steps") and verb == "add":
            rows.append(FactorDraft() if rows is draft.factors else FieldDraft(required=True))
            return f"{owner}.{len(rows) - 1}"
        if name == owner == input_name("steps") and verb in ("hold", "grasp", "files", "record"):
            return f"{owner}.{_add_step(draft.steps, verb)}"
        for index in range(len(rows)):
            if name == f"{owner}.{index}" and verb == "remove":
                del rows[index]
                return owner
            if name == f"{owner}.{index}" and verb in ("up", "down"):
                place = min(max(index + (1 if verb == "down" else -1), 0), len(rows) - 1)
                rows.insert(place, rows.pop(index))
                return f"{owner}.{place}"
    raise Refusal("That button does not belong to this page. Press it again.")


def _add_step(steps: list[StepDraft], what: str) -> int:
    """Puts the step where it most often belongs, and gives that place."""
    if what == "hold":
        step = StepDraft(kind="hold")
        place = max((index + 1 for index, other in enumerate(steps) if other.kind == "hold"), default=0)
    elif what in ("grasp", "files"):
        settings = GraspDraft(**as_text(GraspSettings().model_dump()))
        grasp = StepDraft(kind="capture", label="Grasp", streams=_GRASP_STREAMS, grasp=settings)
        step = grasp if what == "grasp" else StepDraft(kind="capture", files="photo")
        place = next((index for index, other in enumerate(steps) if other.destructive), len(steps))
    else:
        step, place = StepDraft(kind="record", fields=[FieldDraft(required=True)]), len(steps)
    steps.insert(place, step)
    return place
