"""The mean and spread of a study's signals by class, and the trials that lie furthest from theirs."""

from collections import Counter, defaultdict
from typing import Literal

import numpy as np
from pydantic import Field
from sqlalchemy import select

from app.core.call import Call
from app.core.database import JsonObject
from app.core.schema import Output
from app.fruit.keeping import Figures, kept
from app.fruit.models import Fruit
from app.protocols.fields import show_value
from app.signals.profiles import UNITS, Floats, profile
from app.studies.access import OpenStudy, open_study
from app.trials import storage
from app.trials.figures import spectrum_unit
from app.trials.models import Trial
from ml.signals import Signal

By = Literal["group", "label"]
MOST_FRUIT = 1000
_STEPS = {"time_s": 150, "wavelength_nm": 400}
_MOST_PICTURES = 12
_MOST_CLASSES = 30
_MOST_OUTLIERS = 10
_OUTLYING_SD = 2.5


class Band(Output):
    name: str
    n: int
    mean: list[float]
    sd: list[float]


class StreamOverview(Output):
    stream: str
    unit: str
    time_s: list[float] = Field(default=[])
    wavelength_nm: list[float] = Field(default=[])
    bands: list[Band]


class Outlier(Output):
    trial: int
    fruit: str
    of: str
    stream: str
    distance_sd: float


class Pictured(Output):
    trial: int
    fruit: str
    of: str
    stream: str


class Overview(Figures):
    trials: int
    streams: list[StreamOverview]
    outliers: list[Outlier]
    pictures: list[Pictured] = Field(description="The latest few images of each class.")


def overview(call: Call, slug: str, by: By) -> Overview:
    """Of each fruit's first good trial at each step, for the `MOST_FRUIT` registered last."""
    return kept(open_study(call, slug), _overview, by)


def _overview(study: OpenStudy, by: By) -> Overview:
    call = study.call
    named_by = Fruit.group if by == "group" else Fruit.fields[study.protocol.target]
    grasped = (
        Fruit.study_id == study.row.id,
        Fruit.trials.contains([{"good": True}]),
        Fruit.stage != "withdrawn",
    )
    query = select(Fruit.code, named_by.label("name"), Fruit.trials).where(*grasped)
    fruit = call.db.execute(query.order_by(Fruit.id.desc()).limit(MOST_FRUIT)).all()
    names = [show_value(one.name) or f"no {by}" for one in fruit]
    names = names if len(set(names)) <= _MOST_CLASSES else ["all"] * len(names)
    # Reversed, so that each step's first trial is the one that stays.
    firsts = [{link["step"]: link["id"] for link in reversed(one.trials) if link["good"]} for one in fruit]
    found = storage.find(call.db, (trial_id for by_step in firsts for trial_id in by_step.values()))
    owners = {trial_id: row for row, by_step in enumerate(firsts) for trial_id in by_step.values()}
    wanted, pictured = _worth_reading([found[trial_id] for trial_id in owners], owners, names)

    axes: dict[str, StreamOverview] = {}
    lines: dict[str, dict[int, Floats]] = defaultdict(dict)
    pictures = []
    for trial, signals in zip(wanted, storage.signals_of(call.db, wanted), strict=True):
        row = owners[trial.id]
        for stream, signal in signals.items():
            if not signal.is_image:
                lines[stream][trial.id] = _line(axes, stream, signal, trial.details)
            elif trial.id in pictured:
                pictures.append(Pictured(trial=trial.id, fruit=fruit[row].code, of=names[row], stream=stream))

    streams, outliers = [], []
    for stream, by_trial in lines.items():
        bands = []
        # The unnamed come last, so that a class has one colour in every stream.
        present = {names[owners[trial_id]] for trial_id in by_trial}
        for name in sorted(present, key=lambda name: (name == f"no {by}", name)):
            ids = [trial_id for trial_id in by_trial if names[owners[trial_id]] == name]
            values = np.array([by_trial[trial_id] for trial_id in ids])
            bands.append(Band(name=name, n=len(ids), mean=values.mean(0).tolist(), sd=values.std(0).tolist()))
            outliers += [
                Outlier(
                    trial=trial_id,
                    fruit=fruit[owners[trial_id]].code,
                    of=name,
                    stream=stream,
                    distance_sd=distance,
                )
                for trial_id, distance in zip(ids, _distances_sd(values).tolist(), strict=True)
                if distance > _OUTLYING_SD
            ]
        streams.append(axes[stream].model_copy(update={"bands": bands}))
    outliers.sort(key=lambda outlier: -outlier.distance_sd)
    pictures.sort(key=lambda one: (one.stream, one.of))
    return Overview(trials=len(fruit), streams=streams, outliers=outliers[:_MOST_OUTLIERS], pictures=pictures)


def _worth_reading(
    trials: list[Trial], owners: dict[int, int], names: list[str]
) -> tuple[list[Trial], set[int]]:
    """All that have a line to draw, and a few pictures of each class, with the ids of those."""
    wanted, pictured = [], set()
    shown: Counter[tuple[str, str]] = Counter()
    for trial in trials:
        images = [
            (stream["name"], names[owners[trial.id]]) for stream in trial.layout if len(stream["shape"]) == 3
        ]
        if images and shown[images[0]] < max(_MOST_PICTURES // len(set(names)), 1):
            shown[images[0]] += 1
            pictured.add(trial.id)
        if trial.id in pictured or len(images) < len(trial.layout):
            wanted.append(trial)
    return wanted, pictured


def _line(axes: dict[str, StreamOverview], stream: str, signal: Signal, details: JsonObject) -> Floats:
    """On the axis of the stream's first trial, which is noted in `axes`."""
    if signal.wavelength_nm is None:
        along, values = profile(stream, signal, details)
        axis, unit = "time_s", UNITS.get(stream, "counts")
    else:
        along, values = signal.wavelength_nm, signal.values[:, 0]
        axis, unit = "wavelength_nm", spectrum_unit(details)
    if stream not in axes:
        grid = np.linspace(along[0], along[-1], _STEPS[axis]).tolist()
        axes[stream] = StreamOverview.model_validate(
            {"stream": stream, "unit": unit, axis: grid, "bands": []}
        )
    return np.asarray(np.interp(axes[stream].time_s or axes[stream].wavelength_nm, along, values))


def _distances_sd(lines: Floats) -> Floats:
    """Each line's RMS distance from the mean line, where the class as a whole has 1."""
    squared = ((lines - lines.mean(axis=0)) ** 2).mean(axis=1)
    return np.asarray(np.sqrt(squared / (squared.mean() or 1)))
