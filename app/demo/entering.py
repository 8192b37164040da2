"""Enters a simulated study as its lab would have, at the time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from app.captures.intake import Arrival, take_files
from app.core.call import Call
from app.datasets.freezing import freeze
from app.datasets.schemas import NewDataset
from app.fruit import finding, ledger, steps
from app.protocols.fields import Value
from app.studies.access import OpenStudy, open_study
from app.training import service as training
from app.training.schemas import NewRun


def at(call: Call, moment: datetime) -> Call:
    return replace(call, now=lambda: moment)


@dataclass(frozen=True)
class Diary:
    """Its hours count from `start`."""

    call: Call
    slug: str
    start: datetime

    def after(self, hours: float) -> Call:
        return at(self.call, self.start + timedelta(hours=hours))

    def study(self, hours: float) -> OpenStudy:
        return open_study(self.after(hours), self.slug)

    def record(self, hours: float, step: str, values_by_code: Mapping[str, Mapping[str, Value]]) -> None:
        study = self.study(hours)
        fruit = finding.lock_codes(study, list(values_by_code))
        drafts = {one: [steps.record_draft(study, step, values_by_code[one.code])] for one in fruit}
        summary = f"Recorded the {study.protocol.step(step).label.lower()} of {steps.name_all(fruit)}"
        ledger.append(study, drafts, summary=summary)

    def capture(self, hours: float, files: Iterable[Arrival]) -> None:
        refused = [one for one in take_files(self.study(hours), files) if one.status != "stored"]
        assert not refused, refused[0]


def train(call: Call, slug: str, models: list[str]) -> None:
    training.start(call, NewRun(dataset=freeze(call, slug, NewDataset()).id, models=models))
