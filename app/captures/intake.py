"""Turns files into trials of their fruit. A bad file is reported, and costs the others nothing."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select

from app.blobs import store
from app.captures import journal, names
from app.captures.conforming import Precedents, share_a_grid
from app.captures.dating import capture_time
from app.captures.reading import Reading, kind_of, read_file
from app.captures.references import References
from app.captures.scans import Scan, fingerprint
from app.captures.schemas import Arrival, Handling, Outcome
from app.core.errors import Refusal
from app.core.text import plural, printable
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.protocols.schema import Capture
from app.studies.access import OpenStudy
from app.trials import storage
from app.trials.models import FINGERPRINT, Trial

__all__ = ["Arrival", "Outcome", "take_files"]

_FILES_AT_A_TIME = 48
_BYTES_AT_A_TIME = 16 * 2**20
_MOST_REMARKS = 3
_Place = tuple[str, int]


def take_files(
    study: OpenStudy,
    files: Iterable[Arrival],
    handling: Handling | None = None,
    *,
    witnessed: bool = False,
    is_preview: bool = False,
) -> list[Outcome]:
    """Only a few files are in memory at a time. References must come before the spectra that need them."""
    if not study.protocol.file_captures:
        raise Refusal("This study's protocol has no step that takes files.", field="files")
    # The same file may be on its way twice, and only one of the two may find that it is new.
    finding.take_turn(study)
    intake = _Intake(study, handling or Handling(), witnessed, is_preview)
    outcomes = [outcome for some in _slices(files) for outcome in intake.take(some)]
    if not is_preview:
        journal.note(study, outcomes)
    return outcomes


@dataclass(eq=False)
class _File:
    name: str
    data: bytes
    scans: list[Scan] = field(default_factory=list)
    is_table: bool = False
    outcome: Outcome = field(init=False)
    causes: list[Refusal] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.outcome = Outcome(name=self.name, status="known")


@dataclass(frozen=True)
class _Match:
    file: _File
    scan: Scan
    position: int


class _Intake:
    def __init__(self, study: OpenStudy, handling: Handling, witnessed: bool, is_preview: bool) -> None:
        self.study, self.handling, self.witnessed, self.is_preview = study, handling, witnessed, is_preview
        self.db = study.call.db
        self.precedents, self.references = Precedents(study), References(study, is_preview=is_preview)
        self.places: dict[str, dict[_Place, int | None]] = defaultdict(dict)
        """By fingerprint: the fruit and positions that it was stored for, and the trial of each."""

    def take(self, arrivals: Sequence[Arrival]) -> list[Outcome]:
        files = [self.read(arrival) for arrival in arrivals]
        self.recall([scan for file in files for scan in file.scans])
        codes = list({code for file in files for code in _codes_in(file)})
        fruit = finding.match_codes(codes, finding.lock_where(self.study, finding.has_any_code(codes)))
        matches: dict[Fruit, list[_Match]] = defaultdict(list)
        for file in files:
            turns: Counter[str] = Counter()
            for scan in file.scans:
                try:
                    if found := self.match(file, scan, fruit, turns):
                        matches[found[0]].append(_Match(file, scan, found[1]))
                except Refusal as refusal:
                    file.causes.append(refusal)
        self.link(matches)
        return [self.conclude(file) for file in files]

    def read(self, arrival: Arrival) -> _File:
        file = _File(printable(arrival.name, 200), arrival.data)
        try:
            step = self.step_for(file)
            assert step.files
            readings = self.one_channel(step, read_file(file.data, step.files, options=self.handling))
            if readings[0].facts.get("simulated") and not self.study.row.simulated:
                raise Refusal("It is simulated, and can't enter a study of real fruit.")
        except Refusal as refusal:
            file.causes.append(refusal)
            return file
        file.outcome.step, file.is_table = step.key, readings[0].code is not None
        origin = {"name": file.name, "sha256": hashlib.sha256(file.data).hexdigest()}
        for reading in readings:
            details = reading.facts | {"file": origin, "fingerprint": fingerprint(reading.signal)}
            taken_at = self.in_utc(reading.taken_at) or self.in_utc(arrival.saved_at)
            file.scans.append(Scan(step, reading, reading.signal, taken_at, details, self.fields_of(reading)))
        return file

    def step_for(self, file: _File) -> Capture:
        steps = self.study.protocol.file_captures
        kind = kind_of(file.name, file.data, list(dict.fromkeys(step.files for step in steps if step.files)))
        steps = [step for step in steps if step.files == kind]
        words = {word.lower() for word in names.possible_codes(file.name)}
        named = [
            step for step in steps if len(steps) == 1 or step.key in words or step.label.lower() in words
        ]
        if len(named) != 1:
            raise Refusal(f"Put its step in the name: {' or '.join(step.key for step in steps)}.")
        return named[0]

    def one_channel(self, step: Capture, readings: list[Reading]) -> list[Reading]:
        """Of a file from several spectrometers, the one that the study uses."""
        if len(readings) == 1 or any(reading.code is not None for reading in readings):
            return readings
        if all(share_a_grid(reading.signal, readings[0].signal) for reading in readings):
            raise Refusal(f"It holds {len(readings):,} scans, but no column that names their fruit.")
        precedent = self.precedents.of(step)
        if used := [one for one in readings if precedent and share_a_grid(one.signal, precedent[0])]:
            return used[:1]
        raise Refusal(
            f"It holds {len(readings)} spectrometers' channels. First add one text export of the channel "
            "that the study uses; files like this one then follow that choice."
        )

    def in_utc(self, moment: datetime | None) -> datetime | None:
        """A camera's clock may be anywhere. Such a file is kept, without a time."""
        with suppress(Refusal):
            return moment and self.study.in_utc(moment)
        return None

    def fields_of(self, reading: Reading) -> dict[str, object]:
        """A table's column that is one of the protocol's fields goes by that field's key."""
        measures = self.study.protocol.measures.values()
        keys = {name.casefold(): one.key for one in measures for name in (one.key, one.label, one.heading)}
        return {keys.get(name.casefold(), name): value for name, value in reading.values.items()}

    def recall(self, scans: Sequence[Scan]) -> None:
        stored = select(Trial.id, FINGERPRINT, Trial.details["named"]).where(
            Trial.study_id == self.study.row.id,
            FINGERPRINT.in_({scan.details["fingerprint"] for scan in scans}),
        )
        for trial_id, found, named in self.db.execute(stored) if scans else ():
            if named:
                self.places[found][named["fruit"], named["position"]] = trial_id

    def match(
        self, file: _File, scan: Scan, fruit: dict[str, Fruit], turns: Counter[str]
    ) -> tuple[Fruit, int] | None:
        """None for a reference, and for a scan that is stored already."""
        is_spectrum, outcome = scan.step.files == "spectrum", file.outcome
        is_named = any(code in fruit for code in _codes_of(file, scan))
        said = None if is_named else names.reference_in(scan.reading.code or file.name)
        if is_spectrum and (role := scan.reading.is_reference or said):
            self.take_reference(file, scan, role)
            return None
        owner, position = _row_place(scan, fruit, turns) if file.is_table else _named_place(file, scan, fruit)
        if not file.is_table:
            outcome.fruit, outcome.position = owner.code, position
        places = self.places[scan.details["fingerprint"]]
        if (owner.code, position) in places:
            outcome.trial = outcome.trial or places[owner.code, position]
            return None
        if places and not file.is_table:
            code, at = next(iter(places))
            raise Refusal(f"It is a copy of what came for {code} at position {at}.")
        if is_spectrum:
            precedent = self.precedents.of(scan.step)
            self.references.calibrate(scan, if_possible=not precedent or precedent[1] == "ratio")
        self.precedents.conform(scan)
        self.precedents.note(scan)
        scan.details["named"] = {"fruit": owner.code, "position": position}
        places[owner.code, position] = None
        return owner, position

    def take_reference(self, file: _File, scan: Scan, role: str) -> None:
        if not file.is_table:
            file.outcome.reference = role
        if not (reference := self.references.find(role, scan.signal)):
            reference = self.references.add(role, scan)
            self.count(file, scan)
        file.outcome.trial = file.outcome.trial or reference.trial_id

    def link(self, matches: dict[Fruit, list[_Match]]) -> None:
        histories = ledger.histories(self.db, (fruit.id for fruit in matches))
        drafts: dict[Fruit, list[Draft]] = {}
        for fruit, own in matches.items():
            drafts[fruit] = [
                Draft(
                    Kind.CAPTURED,
                    one.scan.step.key,
                    {"trial": 0, "position": one.position, "good": not one.scan.flags},
                    capture_time(
                        self.study.protocol,
                        one.scan.step,
                        histories[fruit.id],
                        one.scan.taken_at,
                        self.study.call.now(),
                    ),
                )
                for one in own
            ]
            try:
                ledger.check(
                    self.study, {fruit: drafts[fruit]}, self.handling.reason, witnessed=self.witnessed
                )
            except Refusal as refusal:
                del drafts[fruit]
                for one in own:
                    one.file.causes.append(refusal)
                    del self.places[one.scan.details["fingerprint"]][fruit.code, one.position]
                continue
            taken = {(link["step"], link["position"]) for link in fruit.trials if link["good"]}
            for one in own:
                self.count(one.file, one.scan)
                if (one.scan.step.key, one.position) in taken and not one.file.is_table:
                    one.file.remarks.append("It is a repeat. If the earlier one was bad, exclude that trial.")
                taken.add((one.scan.step.key, one.position))
        if drafts and not self.is_preview:
            self.save([one for fruit in drafts for one in matches[fruit]], drafts)

    def save(self, matches: Sequence[_Match], drafts: dict[Fruit, list[Draft]]) -> None:
        ids = storage.save(self.db, self.study.row.id, (one.scan.as_trial() for one in matches))
        for one, draft, trial_id in zip(
            matches, (each for own in drafts.values() for each in own), ids, strict=True
        ):
            draft.data["trial"] = trial_id
            one.file.outcome.trial = one.file.outcome.trial or trial_id
        summary = f"Stored {plural(len(ids), 'capture')} of {plural(len(drafts), 'fruit')} from files"
        ledger.append(
            self.study, drafts, summary=summary, reason=self.handling.reason, witnessed=self.witnessed
        )

    def count(self, file: _File, scan: Scan) -> None:
        file.outcome.scans += 1
        if scan.flags:
            file.remarks.append(" ".join([*scan.flags.values(), "It does not count until someone lets it."]))

    def conclude(self, file: _File) -> Outcome:
        outcome = file.outcome
        if outcome.scans:
            outcome.status = "ready" if self.is_preview else "stored"
        elif file.causes:
            outcome.status = "refused"
        # A file's own references are kept even if its spectrum is refused, and they name the file.
        if not self.is_preview and (
            outcome.scans or any(scan.reading.dark is not None for scan in file.scans)
        ):
            store.put(self.db, file.data)
        asked = [problem.field for cause in file.causes for problem in cause.problems]
        outcome.asks = next((name for name in asked if name in Handling.model_fields), None)
        remarks = list(dict.fromkeys([*(cause.detail for cause in file.causes), *file.remarks]))
        if file.is_table and file.causes:
            remarks.insert(0, f"{len(file.causes):,} of its {len(file.scans):,} rows are left out.")
        more = [f"And {len(remarks) - _MOST_REMARKS:,} more."] if len(remarks) > _MOST_REMARKS else []
        outcome.message = " ".join(remarks[:_MOST_REMARKS] + more)
        return outcome


def _codes_in(file: _File) -> Iterator[str]:
    return (code for scan in file.scans for code in _codes_of(file, scan))


def _codes_of(file: _File, scan: Scan) -> list[str]:
    return [printable(scan.reading.code or "", 200)] if file.is_table else names.possible_codes(file.name)


def _named_place(file: _File, scan: Scan, fruit: dict[str, Fruit]) -> tuple[Fruit, int]:
    found = {code: fruit[code] for code in names.possible_codes(file.name) if code in fruit}
    code, position = names.fruit_and_position(
        file.name, scan.step, {key: one.code for key, one in found.items()}
    )
    return next(one for one in found.values() if one.code == code), position


def _row_place(scan: Scan, fruit: dict[str, Fruit], turns: Counter[str]) -> tuple[Fruit, int]:
    """Without a column of positions, a fruit's rows take them in turn."""
    code, stated, step = printable(scan.reading.code or "", 200), scan.reading.position, scan.step
    if code not in fruit:
        raise Refusal(f"This study has no fruit called “{code}”.")
    turns[code] += 1
    if stated is None or step.positions == 1:
        return fruit[code], (turns[code] - 1) % step.positions + 1
    if not (position := names.position_of(str(stated), step)):
        raise Refusal(f"“{stated!s:.20}” is no position from 1 to {step.positions}.")
    return fruit[code], position


def _slices(files: Iterable[Arrival]) -> Iterator[list[Arrival]]:
    some: list[Arrival] = []
    for file in files:
        some.append(file)
        if len(some) == _FILES_AT_A_TIME or sum(len(one.data) for one in some) > _BYTES_AT_A_TIME:
            yield some
            some = []
    if some:
        yield some
