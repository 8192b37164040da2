"""Makes trials of the scans whose fruit is known, whether they came as files or as arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from app.captures.conforming import Precedents
from app.captures.dating import capture_time
from app.captures.references import References
from app.captures.repeats import Repeats
from app.captures.scans import Scan
from app.core.errors import Refusal
from app.core.text import plural
from app.fruit import ledger
from app.fruit.events import Event, Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.writing import Checked
from app.studies.access import OpenStudy
from app.trials import storage


@dataclass(eq=False)
class Match:
    """`link` fills in what came of it."""

    scan: Scan
    fruit: Fruit
    position: int
    trial_id: int | None = None
    is_repeat: bool = False
    refusal: Refusal | None = None

    def remarks(self) -> list[str]:
        repeat = ["It is a repeat. If the earlier one was bad, exclude that trial."] * self.is_repeat
        return self.scan.remarks() + repeat


class Linker:
    """The caller has taken the study's turn, and locks the fruit."""

    def __init__(
        self, study: OpenStudy, reason: str | None, *, witnessed: bool = False, is_preview: bool = False
    ) -> None:
        self.study, self.reason, self.witnessed, self.is_preview = study, reason, witnessed, is_preview
        self.precedents, self.references = Precedents(study), References(study, is_preview=is_preview)
        self.repeats = Repeats(study)

    def calibrate(self, scan: Scan) -> None:
        if scan.step.files == "spectrum":
            precedent = self.precedents.of(scan.step)
            self.references.calibrate(scan, if_possible=not precedent or precedent.quantity == "ratio")

    def admit(self, one: Match) -> Match:
        self.precedents.note(one.scan)
        self.repeats.note(one.scan, one.fruit, one.position)
        return one

    def link(self, matches: Sequence[Match], source: str) -> None:
        """A fruit whose history does not allow its scans costs the other fruit nothing."""
        if not matches:
            return
        db = self.study.call.db
        by_fruit: dict[Fruit, list[Match]] = defaultdict(list)
        ids = [None] * len(matches) if self.is_preview else storage.new_ids(db, len(matches))
        for one, trial_id in zip(matches, ids, strict=True):
            one.trial_id = trial_id
            by_fruit[one.fruit].append(one)
        histories = ledger.histories(db, (fruit.id for fruit in by_fruit))
        checked: dict[Fruit, Checked] = {}
        for fruit, own in by_fruit.items():
            drafts = {fruit: [self._draft(one, histories[fruit.id]) for one in own]}
            try:
                [checked[fruit]] = ledger.check(
                    self.study, drafts, self.reason, witnessed=self.witnessed, past=histories
                )
            except Refusal as refusal:
                for one in own:
                    one.trial_id, one.refusal = None, refusal
                    self.repeats.forget(one.scan)
                continue
            taken = {(link["step"], link["position"]) for link in fruit.trials if link["good"]}
            for one in own:
                one.is_repeat = (one.scan.step.key, one.position) in taken
                taken.add((one.scan.step.key, one.position))
        if trials := {one.trial_id: one.scan.as_trial() for one in matches if one.trial_id}:
            storage.insert(db, self.study.row.id, trials)
            summary = f"Stored {plural(len(trials), 'capture')} of {plural(len(checked), 'fruit')} {source}"
            ledger.write(self.study, checked, summary=summary, reason=self.reason)

    def _draft(self, one: Match, history: Sequence[Event]) -> Draft:
        scan, study = one.scan, self.study
        at = capture_time(study.protocol, scan.step, history, scan.taken_at, study.call.now())
        link = {"trial": one.trial_id or 0, "position": one.position, "good": not scan.flags}
        return Draft(Kind.CAPTURED, scan.step.key, link, at)
