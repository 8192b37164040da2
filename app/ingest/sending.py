"""Arrays become trials of a study's fruit, by the rules for files, but all or nothing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np
from sqlalchemy import func, select

from app.captures import names
from app.captures.linking import Linker, Match
from app.captures.reading import Reading
from app.captures.repeats import Repeats
from app.captures.scans import Scan, fingerprint, refuse_simulated
from app.captures.service import open_to_capture
from app.core.call import Call
from app.core.errors import Problem, Refusal
from app.fruit import finding, ledger
from app.fruit.models import Fruit
from app.ingest import rows
from app.ingest.rows import Row
from app.ingest.schemas import RecordedTrial, Sending, Sent
from app.protocols.fields import show_value
from app.protocols.schema import Capture, step_or_raise
from app.studies.access import OpenStudy
from app.trials.storage import bytes_of, slices
from ml.bundle import BundleError, open_bundle
from ml.signals import Signal

MOST_AS_JSON = 10_000
_ROWS_AT_A_TIME = 1000
_MOST_REPORTED = 100


def send_json(call: Call, slug: str, sending: Sending, trials: Sequence[RecordedTrial]) -> Sent:
    study, found, problems = open_to_capture(call, slug), [], []
    for number, trial in enumerate(trials, 1):
        try:
            found.append(rows.of_json(trial))
        except Refusal as refusal:
            problems += _by_row(refusal, number)
    if problems:
        raise Refusal.of(problems[:_MOST_REPORTED])
    return _Receiver(study, sending).take([row.fruit for row in found], found)


def send_bundle(call: Call, slug: str, sending: Sending, file: BinaryIO) -> Sent:
    study = open_to_capture(call, slug)
    try:
        with open_bundle(file, needs_label=False) as bundle:
            found = rows.of_bundle(bundle, study.protocol.target)
            return _Receiver(study, sending).take(rows.codes_in(bundle), found)
    except BundleError as error:
        raise Refusal(str(error), field=error.key) from error


class _Receiver:
    def __init__(self, study: OpenStudy, sending: Sending) -> None:
        self.study, self.quantity, self.linker = study, sending.quantity, Linker(study, sending.reason)
        steps = study.protocol.captures
        self.steps = [step_or_raise(steps, sending.step)] if sending.step else steps
        self.streams = [name for step in self.steps for name in step.streams]
        self.trial_ids: list[int] = []
        self.stored = 0
        self.remarks: list[str] = []
        self.refusals: list[tuple[int, Refusal]] = []

    def take(self, codes: Sequence[str], sent: Iterable[Row]) -> Sent:
        """Only a few rows are in memory at a time. Those of a refused call are rolled back with it."""
        finding.take_turn(self.study)
        number = 1
        for some in slices(sent, _ROWS_AT_A_TIME, lambda row: bytes_of(row.signals)):
            if number == 1 and len(some) < len(codes):
                self.lock_all(codes)
            self.take_some(some, number)
            number += len(some)
            if len(self.refusals) >= _MOST_REPORTED:
                break
        if refusals := sorted(self.refusals, key=lambda one: one[0])[:_MOST_REPORTED]:
            problems = [problem for number, refusal in refusals for problem in _by_row(refusal, number)]
            raise type(refusals[0][1]).of(problems)
        known = len(self.trial_ids) - self.stored
        return Sent(stored=self.stored, known=known, trials=self.trial_ids, remarks=self.remarks)

    def lock_all(self, codes: Sequence[str]) -> None:
        """In the order of their ids, as every bulk action does, whatever the order of the rows."""
        wanted = select(Fruit.id).where(Fruit.study_id == self.study.row.id, finding.has_any_code(codes))
        locked = wanted.order_by(Fruit.id).with_for_update(key_share=True).subquery()
        self.study.call.db.execute(select(func.count()).select_from(locked))

    def take_some(self, some: Sequence[Row], first_number: int) -> None:
        codes = [row.fruit for row in some]
        fruit = finding.lock_matching(self.study, codes)
        placed: list[tuple[int, Match]] = []
        for number, row in enumerate(some, first_number):
            try:
                placed += [(number, one) for one in self.place(row, fruit.get(row.fruit))]
            except Refusal as refusal:
                self.refusals.append((number, refusal))
        # Earlier slices are in the database by now, so nothing of them need be remembered.
        self.linker.repeats = Repeats(self.study)
        self.linker.repeats.recall([one.scan for _, one in placed])
        firsts: dict[tuple[Fruit, str, int], Match] = {}
        fresh: dict[Match, int] = {}
        for number, one in placed:
            try:
                if firsts.setdefault(_identity(one), one) is one and self.is_new(one, number):
                    fresh[one] = number
            except Refusal as refusal:
                self.refusals.append((number, refusal))
        self.linker.link(list(fresh), "from arrays")
        for one, number in fresh.items():
            if one.refusal:
                self.refusals.append((number, one.refusal))
            for remark in one.remarks():
                self.remark(number, remark)
        self.stored += len(fresh)
        self.trial_ids += [firsts[_identity(one)].trial_id or 0 for _, one in placed]

    def is_new(self, one: Match, number: int) -> bool:
        linker, scan = self.linker, one.scan
        if earlier := linker.repeats.find(scan, one.fruit, one.position):
            one.trial_id = earlier.trial_id
            if not scan.fields.items() <= (one.fruit.attributes | one.fruit.fields | earlier.fields).items():
                self.remark(number, "It was stored before, and keeps the fields that it had.")
            return False
        linker.repeats.refuse_copy(scan)
        linker.calibrate(scan)
        linker.precedents.conform(scan)
        linker.admit(one)
        return True

    def place(self, row: Row, fruit: Fruit | None) -> Iterator[Match]:
        """A row has a trial for each step whose streams it holds."""
        if fruit is None:
            raise Refusal(f"This study has no fruit called “{row.fruit}”.", field="fruit")
        if strays := row.signals.keys() - self.streams:
            known = ", ".join(self.streams) or "none"
            raise Refusal(f"“{min(strays)}” is not a stream here. Those that are: {known}.", field="streams")
        refuse_simulated(self.study, row.details)
        try:
            taken_at = ledger.stated_time(self.study, row.captured_at)
        except Refusal as refusal:
            raise Refusal(refusal.detail, field="captured_at") from None
        for step in self.steps:
            if not (signals := {name: row.signals[name] for name in step.streams if name in row.signals}):
                continue
            _require_kind(step, signals)
            stated = "1" if row.position is None and step.positions == 1 else show_value(row.position)
            if not (position := names.position_of(stated, step)):
                raise Refusal(f"Give its position as a number from 1 to {step.positions}.", field="position")
            first = next(iter(signals.values()))
            facts = row.details | ({} if first.wavelength_nm is None else {"quantity": self.quantity})
            reading = Reading(first, facts=facts, code=row.fruit, values=dict(row.values))
            scan = Scan(step, reading, signals, taken_at, facts | {"fingerprint": fingerprint(signals)})
            scan.read_fields(self.study.protocol)
            yield Match(scan, fruit, position)

    def remark(self, number: int, remark: str) -> None:
        if len(self.remarks) < _MOST_REPORTED:
            self.remarks.append(f"Row {number}: {remark}")


def _require_kind(step: Capture, signals: dict[str, Signal]) -> None:
    """What a step's own files or grasps would give. A step with neither goes by its earlier trials."""
    for name, signal in signals.items():
        values, is_first = signal.values, name == step.streams[0]
        match step.files if step.files and is_first else "series" if step.grasp or step.files else None:
            case "series" if not signal.is_time_series or len(values) < 2:
                wanted = "a time series of at least two rows"
            case "spectrum" if signal.wavelength_nm is None:
                wanted = "a spectrum, with its wavelengths"
            case "photo" if values.shape[2:] != (3,) or values.dtype != np.uint8:
                wanted = "an image of (height, width, 3) as uint8"
            case "thermal" if values.shape[2:] != (1,) or values.dtype.kind != "f":
                wanted = "an image of (height, width, 1), as floats in °C"
            case _:
                continue
        raise Refusal(f"{name} must be {wanted}.", field="streams")


def _identity(one: Match) -> tuple[Fruit, str, int]:
    return one.fruit, one.scan.details["fingerprint"], one.position


def _by_row(refusal: Refusal, number: int) -> list[Problem]:
    problems = refusal.problems or [Problem("streams", refusal.detail)]
    return [Problem(problem.field, problem.message, number) for problem in problems]
