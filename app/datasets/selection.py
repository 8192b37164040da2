"""Which fruit and trials a dataset takes, and why it leaves the others out."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import literal_column, select

from app.core.errors import Refusal
from app.datasets.changes import MOST_CODES
from app.datasets.schemas import NewDataset, Some
from app.fruit import ledger
from app.fruit.events import Kind, in_force
from app.fruit.listing import count_where
from app.fruit.models import Fruit
from app.fruit.state import is_disputed
from app.protocols.fields import show_value
from app.protocols.schema import Capture, Protocol
from app.studies.access import OpenStudy
from app.trials import storage
from app.trials.models import Trial
from ml.bundle.limits import MAX_CODE_CHARS

_IS_CAPTURED = Fruit.trials != literal_column("'[]'")


@dataclass(frozen=True, slots=True)
class Row:
    """One fruit at one position and repeat, with a trial from each capture step."""

    code: str
    fruit: Fruit
    position: int | None
    trials: list[Trial]
    values: dict[str, Any]


@dataclass
class Choice:
    rows: list[Row] = field(default_factory=list)
    """In the order of capture."""
    left_out: dict[str, Some] = field(default_factory=lambda: defaultdict(Some))

    def leave_out(self, cause: str, codes: Sequence[str], count: int = 1) -> None:
        some = self.left_out[cause]
        some.count += count
        some.codes += codes[: MOST_CODES - len(some.codes)]


def choose(studies: Sequence[OpenStudy], wanted: NewDataset, target: str) -> Choice:
    choice, seen = Choice(), _Seen()
    for study in studies:
        prefix = f"{study.row.slug}/" if len(studies) > 1 else ""
        _leave_out_uncaptured(study, prefix, choice)
        query = select(Fruit.__table__).where(Fruit.study_id == study.row.id, _IS_CAPTURED).order_by(Fruit.id)
        captured: Sequence[Any] = study.call.db.execute(query).all()
        trials = _usable_trials(study, captured, wanted)
        for fruit in captured:
            rows = [
                _row(prefix, fruit, [trials[trial_id] for trial_id in ids], position)
                for position, ids in _joined_trials(study.protocol, fruit, wanted, trials)
            ]
            if isinstance(kept := _kept(study.protocol, fruit, rows, wanted, target, seen), str):
                choice.leave_out(kept, [prefix + fruit.code])
            else:
                choice.rows += kept
    for name, named in seen.unknown(wanted):
        raise Refusal(f"No fruit with a trial has “{named}” among its {name}.", field=name)
    if not choice.rows:
        causes = ", ".join(f"{some.count:,} × {cause}" for cause, some in choice.left_out.items())
        raise Refusal(
            f"No fruit has both a good trial and a value for {target} ({causes or 'the study is empty'}).",
            field="target",
        )
    choice.rows.sort(key=lambda row: row.trials[0].id)
    return choice


class _Seen:
    """A misspelt name in a filter would silently take fewer fruit."""

    def __init__(self) -> None:
        self._names: dict[str, set[str]] = {"groups": set(), "batches": set(), "labels": set()}

    def passes(self, wanted: NewDataset, filter_name: str, value: object) -> bool:
        if not (names := getattr(wanted, filter_name)):
            return True
        self._names[filter_name].add(own := show_value(value))
        return own in names

    def unknown(self, wanted: NewDataset) -> Iterator[tuple[str, str]]:
        for filter_name, seen in self._names.items():
            yield from ((filter_name, name) for name in getattr(wanted, filter_name) if name not in seen)


def _kept(
    protocol: Protocol, fruit: Fruit, rows: list[Row], wanted: NewDataset, target: str, seen: _Seen
) -> list[Row] | str:
    """The fruit's rows that are taken, or the cause for taking none."""
    labelled = [row for row in rows if row.values.get(target) not in (None, "")]
    chosen = [row for row in labelled if seen.passes(wanted, "labels", row.values[target])]
    whole = [row for row in chosen if not wanted.whole_rows or _is_whole(protocol, row)]
    causes = {
        "of another group": not seen.passes(wanted, "groups", fruit.group or fruit.attributes.get("group")),
        "of another batch": not seen.passes(wanted, "batches", fruit.batch or fruit.attributes.get("batch")),
        "withdrawn": fruit.stage == "withdrawn",
        "no good trial": not rows,
        "no label": not labelled,
        "of another label": not chosen,
        "lacks a capture at every position": not whole,
        "two readings differ": any(is_disputed(readings, target) for readings in fruit.readings.values()),
        "has a deviation": fruit.deviations and not wanted.with_deviations,
    }
    return next((cause for cause, applies in causes.items() if applies), whole)


def _leave_out_uncaptured(study: OpenStudy, prefix: str, choice: Choice) -> None:
    """They are only counted, as a study may have a million."""
    for cause, condition in (
        ("withdrawn", Fruit.stage == "withdrawn"),
        ("no good trial", Fruit.stage != "withdrawn"),
    ):
        if count := count_where(study, ~_IS_CAPTURED, condition):
            query = select(Fruit.code).where(Fruit.study_id == study.row.id, ~_IS_CAPTURED, condition)
            codes = study.call.db.scalars(query.order_by(Fruit.id).limit(MOST_CODES))
            choice.leave_out(cause, [prefix + code for code in codes], count)


def _usable_trials(study: OpenStudy, captured: Sequence[Fruit], wanted: NewDataset) -> dict[int, Any]:
    """A trial that someone has excluded is never taken."""
    usable = {link["id"] for fruit in captured for link in fruit.trials if link["good"]}
    if wanted.with_flagged:
        doubtful = [fruit for fruit in captured if not all(link["good"] for link in fruit.trials)]
        histories = ledger.histories(study.call.db, (fruit.id for fruit in doubtful))
        for fruit in doubtful:
            excluded = {
                one.data["trial"] for one in in_force(histories[fruit.id]) if one.kind is Kind.EXCLUDED
            }
            usable |= {link["id"] for link in fruit.trials} - excluded
    return storage.find(study.call.db, usable)


def _joined_trials(
    protocol: Protocol, fruit: Fruit, wanted: NewDataset, usable: Container[int]
) -> Iterator[tuple[int | None, list[int]]]:
    by_position: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    # Each squeeze softens a fruit, so a repeat grasp is not like a first one.
    first_only = () if wanted.repeat_grasps else [step.key for step in protocol.grasps]
    for link in fruit.trials:
        taken = by_position[link["position"]][link["step"]]
        if link["id"] in usable and not (taken and link["step"] in first_only):
            taken.append(link["id"])
    for position, by_step in by_position.items():
        # A repeat at one step is joined with the latest of each other step, so that its row is whole.
        for repeat in range(max(map(len, by_step.values()))):
            ids = [taken[min(repeat, len(taken) - 1)] for taken in by_step.values() if taken]
            yield position if protocol.has_positions else None, ids


def _is_whole(protocol: Protocol, row: Row) -> bool:
    steps = (
        step for step in protocol.steps if isinstance(step, Capture) and step.applies_to(row.fruit.group)
    )
    return len(row.trials) >= sum(step.positions >= (row.position or 1) for step in steps)


def _row(prefix: str, fruit: Fruit, trials: list[Trial], position: int | None) -> Row:
    own = {"group": fruit.group, "batch": fruit.batch, "position": position}
    own["station"], own["study"] = trials[0].details.get("station"), prefix.removesuffix("/") or None
    own["flags"] = "; ".join(flag for trial in trials for flag in trial.details.get("flags", ())) or None
    own |= {f"{hold}_hours": hours for hold, hours in fruit.hold_hours.items()}
    values = fruit.attributes | {name: value for trial in trials for name, value in trial.fields.items()}
    # What the study has recorded comes before what a trial was sent with.
    values |= {name: value for name, value in own.items() if value is not None} | fruit.fields
    return Row(_code_of(prefix, fruit), fruit, position, trials, values)


def _code_of(prefix: str, fruit: Fruit) -> str:
    """Where the study's short name leaves no room for the code, the fruit's id keeps it apart."""
    if len(code := prefix + fruit.code) <= MAX_CODE_CHARS:
        return code
    return f"{fruit.id}~{fruit.code}"[:MAX_CODE_CHARS].rstrip()
