"""Turns files into trials of their fruit. A bad file is reported, and costs the others nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from app.blobs import store
from app.captures import journal, placing
from app.captures.conforming import Precedents
from app.captures.dating import capture_time
from app.captures.opening import OpenedFile, open_file
from app.captures.references import References
from app.captures.repeats import Earlier, Repeats
from app.captures.scans import Scan
from app.captures.schemas import Arrival, Handling, Outcome
from app.core.errors import Refusal
from app.core.text import plural
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.studies.access import OpenStudy
from app.trials import storage

__all__ = ["Arrival", "Outcome", "take_files"]

_FILES_AT_A_TIME = 48
_BYTES_AT_A_TIME = 16 * 2**20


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


@dataclass(frozen=True)
class _Match:
    file: OpenedFile
    scan: Scan
    position: int


class _Intake:
    def __init__(self, study: OpenStudy, handling: Handling, witnessed: bool, is_preview: bool) -> None:
        self.study, self.handling, self.witnessed, self.is_preview = study, handling, witnessed, is_preview
        self.db = study.call.db
        self.precedents, self.references = Precedents(study), References(study, is_preview=is_preview)
        self.repeats = Repeats(study)

    def take(self, arrivals: Sequence[Arrival]) -> list[Outcome]:
        files = [open_file(self.study, arrival, self.handling, self.precedents) for arrival in arrivals]
        self.repeats.recall([scan for file in files for scan in file.scans])
        codes = list(
            {code for file in files for scan in file.scans for code in placing.possible_codes(file, scan)}
        )
        fruit = finding.match_codes(codes, finding.lock_where(self.study, finding.has_any_code(codes)))
        matches: dict[Fruit, list[_Match]] = defaultdict(list)
        # A table may end with its references, and a fruit's name may sort before theirs.
        samples = [
            (file, scan)
            for file in files
            for scan in file.scans
            if not self.take_reference(file, scan, fruit)
        ]
        turns: dict[OpenedFile, Counter[str]] = defaultdict(Counter)
        for file, scan in samples:
            try:
                if found := self.match(file, scan, fruit, turns[file]):
                    matches[found[0]].append(_Match(file, scan, found[1]))
            except Refusal as refusal:
                file.causes.append(refusal)
        self.link(matches)
        # A file's own references are kept even if its spectrum is refused, and they name the file.
        kept = (
            file
            for file in files
            if file.outcome.scans or any(scan.reading.dark is not None for scan in file.scans)
        )
        store.put_many(self.db, () if self.is_preview else (file.data for file in kept))
        return [file.conclude(is_preview=self.is_preview) for file in files]

    def match(
        self, file: OpenedFile, scan: Scan, fruit: dict[str, Fruit], turns: Counter[str]
    ) -> tuple[Fruit, int] | None:
        """None for a scan that is stored already."""
        outcome, (owner, position) = file.outcome, placing.place_of(file, scan, fruit, turns)
        if not file.is_table:
            outcome.fruit, outcome.position = owner.code, position
        scan.read_fields(self.study.protocol)
        # Without a column of positions, a row's turn changes when a row above it is taken out.
        is_by_turn = file.is_table and scan.reading.position is None
        earlier = self.repeats.find(scan, owner, None if is_by_turn else position)
        if earlier and not self.has_better_references(scan, owner, earlier):
            outcome.trial = outcome.trial or earlier.trial_id
            if not scan.fields.items() <= earlier.fields.items():
                file.remarks.append("Stored scans keep their first values. Import new ones as a sheet.")
            return None
        if not (earlier or file.is_table):
            self.repeats.refuse_copy(scan)
        self.calibrate(scan)
        self.precedents.conform(scan)
        if not file.is_table and self.repeats.came_in_another_format(scan, owner, position):
            file.remarks.append("This capture came already, in another format.")
            return None
        self.precedents.note(scan)
        self.repeats.note(scan, owner, position)
        return owner, position

    def calibrate(self, scan: Scan) -> None:
        if scan.step.files == "spectrum":
            precedent = self.precedents.of(scan.step)
            self.references.calibrate(scan, if_possible=not precedent or precedent.quantity == "ratio")

    def has_better_references(self, scan: Scan, owner: Fruit, earlier: Earlier) -> bool:
        """A spectrum that failed a check is taken again if it passes with references that came since."""
        has_failed = any(link["id"] == earlier.trial_id and not link["good"] for link in owner.trials)
        if not (has_failed and earlier.details["flags"] and "white" in earlier.details):
            return False
        self.calibrate(again := replace(scan, details=dict(scan.details), flags={}))
        are_new = any(again.details.get(role) != earlier.details[role] for role in ("dark", "white"))
        return are_new and not again.flags

    def take_reference(self, file: OpenedFile, scan: Scan, fruit: dict[str, Fruit]) -> bool:
        """False for a scan that is left to be matched with a fruit."""
        try:
            if not (role := placing.reference_role(file, scan, fruit)):
                return False
        except Refusal as refusal:
            file.causes.append(refusal)
            return True
        if not file.is_table:
            file.outcome.reference = role
        if not (reference := self.references.find(role, scan.signal)):
            reference = self.references.add(role, scan)
            file.count(scan)
        file.outcome.trial = file.outcome.trial or reference.trial_id
        return True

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
                    self.repeats.forget(one.scan)
                continue
            taken = {(link["step"], link["position"]) for link in fruit.trials if link["good"]}
            for one in own:
                one.file.count(one.scan)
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


def _slices(files: Iterable[Arrival]) -> Iterator[list[Arrival]]:
    some: list[Arrival] = []
    for file in files:
        some.append(file)
        if len(some) == _FILES_AT_A_TIME or sum(len(one.data) for one in some) > _BYTES_AT_A_TIME:
            yield some
            some = []
    if some:
        yield some
