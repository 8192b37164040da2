"""Turns files into trials of their fruit. A bad file is reported, and costs the others nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from app.blobs import store
from app.captures import journal, placing
from app.captures.conforming import Precedents
from app.captures.dating import capture_time
from app.captures.opening import OpenedFile, open_file
from app.captures.references import References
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
from app.trials.models import FINGERPRINT, Trial

__all__ = ["Arrival", "Outcome", "take_files"]

_FILES_AT_A_TIME = 48
_BYTES_AT_A_TIME = 16 * 2**20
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
        self.places: dict[str, dict[_Place, int | None]] = defaultdict(dict)
        """By fingerprint: the fruit and positions that it was stored for, and the trial of each."""

    def take(self, arrivals: Sequence[Arrival]) -> list[Outcome]:
        files = [open_file(self.study, arrival, self.handling, self.precedents) for arrival in arrivals]
        self.recall([scan for file in files for scan in file.scans])
        codes = list(
            {code for file in files for scan in file.scans for code in placing.possible_codes(file, scan)}
        )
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
        # A file's own references are kept even if its spectrum is refused, and they name the file.
        kept = (
            file
            for file in files
            if file.outcome.scans or any(scan.reading.dark is not None for scan in file.scans)
        )
        store.put_many(self.db, () if self.is_preview else (file.data for file in kept))
        return [file.conclude(is_preview=self.is_preview) for file in files]

    def recall(self, scans: Sequence[Scan]) -> None:
        stored = select(Trial.id, FINGERPRINT, Trial.details["named"]).where(
            Trial.study_id == self.study.row.id,
            FINGERPRINT.in_({scan.details["fingerprint"] for scan in scans}),
        )
        for trial_id, found, named in self.db.execute(stored) if scans else ():
            if named:
                self.places[found][named["fruit"], named["position"]] = trial_id

    def match(
        self, file: OpenedFile, scan: Scan, fruit: dict[str, Fruit], turns: Counter[str]
    ) -> tuple[Fruit, int] | None:
        """None for a reference, and for a scan that is stored already."""
        if role := placing.reference_role(file, scan, fruit):
            self.take_reference(file, scan, role)
            return None
        outcome, (owner, position) = file.outcome, placing.place_of(file, scan, fruit, turns)
        if not file.is_table:
            outcome.fruit, outcome.position = owner.code, position
        places = self.places[scan.details["fingerprint"]]
        if (owner.code, position) in places:
            outcome.trial = outcome.trial or places[owner.code, position]
            return None
        if places and not file.is_table:
            code, at = next(iter(places))
            raise Refusal(f"It is a copy of what came for {code} at position {at}.")
        if scan.step.files == "spectrum":
            precedent = self.precedents.of(scan.step)
            self.references.calibrate(scan, if_possible=not precedent or precedent[1] == "ratio")
        self.precedents.conform(scan)
        self.precedents.note(scan)
        scan.details["named"] = {"fruit": owner.code, "position": position}
        places[owner.code, position] = None
        return owner, position

    def take_reference(self, file: OpenedFile, scan: Scan, role: str) -> None:
        if not file.is_table:
            file.outcome.reference = role
        if not (reference := self.references.find(role, scan.signal)):
            reference = self.references.add(role, scan)
            file.count(scan)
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
