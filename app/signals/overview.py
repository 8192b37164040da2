"""The mean and spread of a study's signals by class, and the trials that lie furthest from theirs."""

from collections import defaultdict
from typing import Literal

import numpy as np
from sqlalchemy import select

from app.core.call import Call
from app.core.schema import Output
from app.fruit.models import Fruit
from app.protocols.fields import show_value
from app.signals.profiles import Floats, profile
from app.studies.access import open_study
from app.trials import storage

By = Literal["group", "label"]
MOST_FRUIT = 1000
_STEPS = 150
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
    time_s: list[float]
    bands: list[Band]


class Outlier(Output):
    trial: int
    fruit: str
    of: str
    stream: str
    distance_sd: float


class Overview(Output):
    trials: int
    streams: list[StreamOverview]
    outliers: list[Outlier]


def overview(call: Call, slug: str, by: By) -> Overview:
    """Of each fruit's first good trial, for the `MOST_FRUIT` registered last."""
    study = open_study(call, slug)
    named_by = Fruit.group if by == "group" else Fruit.fields[study.protocol.target]
    grasped = (
        Fruit.study_id == study.row.id,
        Fruit.trials.contains([{"good": True}]),
        Fruit.stage != "withdrawn",
    )
    query = select(Fruit.code, named_by.label("name"), Fruit.trials).where(*grasped)
    fruit = call.db.execute(query.order_by(Fruit.id.desc()).limit(MOST_FRUIT)).all()
    ids = [next(link["id"] for link in one.trials if link["good"]) for one in fruit]
    names = [show_value(one.name) or f"no {by}" for one in fruit]
    names = names if len(set(names)) <= _MOST_CLASSES else ["all"] * len(names)
    found = storage.find(call.db, ids)
    trials = [found[trial_id] for trial_id in ids]

    grids: dict[str, Floats] = {}
    lines: dict[str, dict[int, Floats]] = defaultdict(dict)
    for row, (trial, signals) in enumerate(zip(trials, storage.signals_of(call.db, trials), strict=True)):
        for stream in (stream for stream, signal in signals.items() if signal.is_time_series):
            times, values = profile(stream, signals[stream], trial.details)
            if stream not in grids:
                grids[stream] = np.linspace(times[0], times[-1], _STEPS)
            lines[stream][row] = np.interp(grids[stream], times, values)

    streams, outliers = [], []
    for stream, by_row in lines.items():
        bands = []
        for name in sorted({names[row] for row in by_row}):
            rows = [row for row in by_row if names[row] == name]
            values = np.array([by_row[row] for row in rows])
            bands.append(
                Band(name=name, n=len(rows), mean=values.mean(0).tolist(), sd=values.std(0).tolist())
            )
            outliers += [
                Outlier(trial=ids[row], fruit=fruit[row].code, of=name, stream=stream, distance_sd=distance)
                for row, distance in zip(rows, _distances_sd(values).tolist(), strict=True)
                if distance > _OUTLYING_SD
            ]
        streams.append(StreamOverview(stream=stream, time_s=grids[stream].tolist(), bands=bands))
    outliers.sort(key=lambda outlier: -outlier.distance_sd)
    return Overview(trials=len(ids), streams=streams, outliers=outliers[:_MOST_OUTLIERS])


def _distances_sd(lines: Floats) -> Floats:
    """Each line's RMS distance from the mean line, where the class as a whole has 1."""
    squared = ((lines - lines.mean(axis=0)) ** 2).mean(axis=1)
    return np.asarray(np.sqrt(squared / (squared.mean() or 1)))
