from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import literal_column, select

from app.blobs import store
from app.core.call import Call
from app.core.errors import NotFound
from app.core.schema import Output
from app.fruit.models import EventRow, Fruit
from app.studies.access import OpenStudy, open_owner
from app.trials import storage
from app.trials.models import Trial
from ml.images.regions import look_at
from ml.signals import Signal


@dataclass(frozen=True)
class OpenTrial:
    study: OpenStudy
    row: Trial
    fruit: Fruit | None
    good: bool
    signals: dict[str, Signal]


class StreamView(Output):
    values: list[Any]
    time_s: list[float] | None
    wavelength_nm: list[float] | None
    features: dict[str, float] | None = Field(description="Of the fruit's region, for an image.")


class TrialView(Output):
    id: int
    study: str
    simulated: bool
    fruit: str | None
    good: bool
    captured_at: datetime | None
    details: dict[str, Any]
    fields: dict[str, Any] = Field(description="The values beside it in its table or bundle.")
    streams: dict[str, StreamView]


def open_trial(call: Call, trial_id: int) -> OpenTrial:
    study, trial = open_owner(call, Trial, trial_id)
    fruit = fruit_of(study, trial.id)
    good = any(link["good"] for link in fruit.trials if link["id"] == trial.id) if fruit else False
    return OpenTrial(study, trial, fruit, good, next(storage.signals_of(call.db, [trial])))


def fruit_of(study: OpenStudy, trial_id: int) -> Fruit | None:
    # Spelt as in the index, which bound parameters would hide from the planner.
    ever_linked = select(EventRow.fruit_id).where(
        EventRow.kind == literal_column("'captured'"), literal_column("data ->> 'trial'") == str(trial_id)
    )
    query = select(Fruit).where(Fruit.id.in_(ever_linked), Fruit.trials.contains([{"id": trial_id}]))
    return study.call.db.scalar(query.where(Fruit.study_id == study.row.id))


def original_of(call: Call, trial_id: int) -> tuple[OpenStudy, str, bytes]:
    """The name and bytes of the file that the trial was read from."""
    study, trial = open_owner(call, Trial, trial_id)
    if not (file := trial.details.get("file")):
        raise NotFound("This trial did not come from a file.")
    return study, file["name"], store.get(call.db, file["sha256"])


def describe(trial: OpenTrial) -> TrialView:
    streams = {
        name: StreamView(
            values=signal.values.tolist(),
            time_s=signal.times().tolist() if signal.is_time_series else None,
            wavelength_nm=None if signal.wavelength_nm is None else signal.wavelength_nm.tolist(),
            features=look_at(signal.values).features if signal.is_image else None,
        )
        for name, signal in trial.signals.items()
    }
    return TrialView(
        id=trial.row.id,
        study=trial.study.row.slug,
        simulated=trial.study.row.simulated,
        fruit=trial.fruit.code if trial.fruit else None,
        good=trial.good,
        captured_at=trial.row.captured_at,
        details=trial.row.details,
        fields=trial.row.fields,
        streams=streams,
    )
