"""Turns files into trials of their fruit. A bad file is reported, and costs the others nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from app.blobs import store
from app.captures import journal, placing
from app.captures.linking import Linker, Match
from app.captures.opening import OpenedFile, open_file
from app.captures.repeats import Earlier
from app.captures.scans import Scan
from app.captures.schemas import Arrival, Handling, Outcome
from app.core.errors import Refusal
from app.fruit import finding
from app.fruit.models import Fruit
from app.studies.access import OpenStudy
from app.trials.storage import slices

__all__ = ["Arrival", "Outcome", "take_files"]

_FILES_AT_A_TIME = 48


def take_files(
    study: OpenStudy,
    files: Iterable[Arrival],
    handling: Handling | None = None,
    *,
    witnessed: bool = False,
    is_preview: bool = False,
) -> list[Outcome]:
    """Only a few files are in memory at a time. References must come before the spectra that need them."""
    if not study.protocol.captures:
        raise Refusal("This study's protocol has no capture step.", field="files")
    # The same file may be on its way twice, and only one of the two may find that it is new.
    finding.take_turn(study)
    intake = _Intake(study, handling or Handling(), witnessed, is_preview)
    parts = slices(files, _FILES_AT_A_TIME, lambda file: len(file.data))
    outcomes = [outcome for some in parts for outcome in intake.take(some)]
    if not is_preview:
        journal.note(study, outcomes)
    return outcomes


class _Intake(Linker):
    def __init__(self, study: OpenStudy, handling: Handling, witnessed: bool, is_preview: bool) -> None:
        super().__init__(study, handling.reason, witnessed=witnessed, is_preview=is_preview)
        self.handling = handling

    def take(self, arrivals: Sequence[Arrival]) -> list[Outcome]:
        files = [open_file(self.study, arrival, self.handling, self.precedents) for arrival in arrivals]
        self.repeats.recall([scan for file in files for scan in file.scans])
        codes = list(
            {code for file in files for scan in file.scans for code in placing.possible_codes(file, scan)}
        )
        fruit = finding.lock_matching(self.study, codes)
        matches: dict[Match, OpenedFile] = {}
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
                    matches[found] = file
            except Refusal as refusal:
                file.causes.append(refusal)
        self.link(list(matches), "from files")
        for one, file in matches.items():
            if one.refusal:
                file.causes.append(one.refusal)
                continue
            file.outcome.scans += 1
            file.outcome.trial = file.outcome.trial or one.trial_id
            file.remarks += one.scan.remarks() if file.is_table else one.remarks()
        # A file's own references are kept even if its spectrum is refused, and they name the file.
        kept = (
            file
            for file in files
            if file.outcome.scans or any(scan.reading.dark is not None for scan in file.scans)
        )
        store.put_many(self.study.call.db, () if self.is_preview else (file.data for file in kept))
        return [file.conclude(is_preview=self.is_preview) for file in files]

    def match(
        self, file: OpenedFile, scan: Scan, fruit: dict[str, Fruit], turns: Counter[str]
    ) -> Match | None:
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
        return self.admit(Match(scan, owner, position))

    def has_better_references(self, scan: Scan, owner: Fruit, earlier: Earlier) -> bool:
        """A spectrum that failed a check is taken again if it passes with references that came since."""
        has_failed = any(link["id"] == earlier.trial_id and not link["good"] for link in owner.trials)
        if not (has_failed and earlier.details.get("flags") and "white" in earlier.details):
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
        if not (reference := self.references.find(role, scan)):
            reference = self.references.add(role, scan)
            file.outcome.scans += 1
            file.remarks += scan.remarks()
        file.outcome.trial = file.outcome.trial or reference.trial_id
        return True
