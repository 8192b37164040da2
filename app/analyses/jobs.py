"""Works out each kind of analysis. Only workers import this."""

from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Engine, select
from sqlalchemy.orm import Session

from app.analyses import suspects
from app.analyses.models import EVIDENCE, LENGTHS, OCCLUSION, TRANSFER, Analysis
from app.core.database import JsonObject
from app.features.store import FeatureStore
from app.jobs.attempts import attempt
from app.studies.models import Study
from app.training import outputs, results, scoring
from app.training.fitting import train
from app.training.loading import bundle_of, model_of
from app.training.models import Fit, Run
from app.training.schemas import Recipe
from app.training.service import streams_read
from app.training.splitting import Labelled
from ml import confounds, explaining
from ml.baselines import baseline_outputs
from ml.errors import Untrainable
from ml.fit import classes_of
from ml.images.cache import stored_in
from ml.series import Floats
from ml.splits import Rows

_MOST_ROWS_OCCLUDED = 24
_SPLITS_PER_LENGTH = 3


def run_analysis(engine: Engine, analysis_id: int) -> None:
    with Session(engine, expire_on_commit=False) as db:
        analysis = db.get_one(Analysis, analysis_id)
        run = db.get_one(Run, analysis.run_id)

        def work() -> None:
            data = Labelled.of(db, run.dataset_id)
            job = _Job(engine, db, run, analysis, data)
            kinds = {
                EVIDENCE: job.evidence,
                OCCLUSION: job.occlusion,
                LENGTHS: job.lengths,
                TRANSFER: job.transfer,
            }
            db.commit()
            analysis.result = kinds[analysis.kind]()

        attempt(db, analysis, run.study_id, work)


@dataclass(frozen=True)
class _Job:
    engine: Engine
    db: Session
    run: Run
    analysis: Analysis
    data: Labelled

    def evidence(self) -> JsonObject:
        """What can be told without the signals, and from what should tell nothing."""
        recipe, data = Recipe.model_validate(self.run.recipe), self.data
        table, samples = bundle_of(self.engine, data.dataset.bundle_sha256)
        splits = [data.split(recipe, number) for number in range(1, recipe.splits + 1)]
        classes = classes_of(data.labels)
        baselines = []
        for name, columns in suspects.rivals(table).items():
            tests = (
                scoring.score_rows(data, split.test, baseline_outputs(columns, data.labels, split), classes)
                for split in splits
            )
            baselines.append((name, list(map(scoring.headline, tests))))
        shortcuts = suspects.shortcuts(data, table, samples)
        found = confounds.check(shortcuts, samples, data.labels, data.fruit, recipe.seed)
        return {"baselines": baselines, "confounds": list(map(asdict, found))}

    def occlusion(self) -> JsonObject:
        """Of one row, or of the first split's test rows together with a deletion test of each heatmap.

        Each stream's list has an item for each of `rows`, which is null if that row was not tried.
        """
        _, samples = bundle_of(self.engine, self.data.dataset.bundle_sha256)
        fits, row = self._fits(), self.analysis.subject
        fit = fits[0]
        if row is not None:
            views = outputs.row_results(self.db, self.run, fit.model, fruit_of=row)
            fit = next(one for one in fits if one.split == views[0].split)
        arrays, model = outputs.unpack(self.db, fit), model_of(self.engine, fit.model_sha256)
        split = self.data.split(Recipe.model_validate(self.run.recipe), fit.split)
        rows = [row] if row is not None else self._spread_over_fruit(split.test)
        stand_ins = explaining.StandIns(
            [samples[number] for number in rows],
            [samples[number] for number in split.train],
            self._streams(),
        )
        windows_s = arrays["windows_s"][rows]
        self.db.commit()
        with self._stored_features():
            shares = explaining.stream_contributions(model, stand_ins) if len(self._streams()) > 1 else {}
        found = explaining.occlusion(model, stand_ins, windows_s)
        attention = arrays.get(f"{outputs.ATTRIBUTION}fused")
        heatmaps = _heatmaps(found, None if attention is None else attention[rows]) if row is None else []
        return {
            "rows": rows,
            **{kind: _listed(by_stream) for kind, by_stream in vars(found).items()},
            "wavelengths_nm": {
                name: signal.wavelength_nm[[0, -1]].tolist()
                for sample in stand_ins.samples
                for name, signal in sample.items()
                if signal.wavelength_nm is not None
            },
            "contributions": _listed(shares),
            "deletion": {
                name: asdict(explaining.deletion_test(model, stand_ins, windows_s, heat, streams, seed=0))
                for name, heat, streams in heatmaps
            },
        }

    def lengths(self) -> JsonObject:
        """The model is fitted again, on grasps that are cut short."""
        _, samples = bundle_of(self.engine, self.data.dataset.bundle_sha256)
        streams = self._streams()
        read = [{name: one[name] for name in streams if name in one} for one in samples]
        seconds, scores = explaining.lengths_s(read), []
        if not seconds:
            raise Untrainable("These recordings have too few frames to be cut shorter.")
        numbers = range(1, min(self.run.recipe["splits"], _SPLITS_PER_LENGTH) + 1)
        for length_s in seconds:
            short = explaining.shortened(samples, length_s)
            fits = (train(self.data, short, self.run, str(self.analysis.model), number) for number in numbers)
            scored = (scoring.score_fit(self.data, split, fit.outputs) for split, fit in fits)
            with self._stored_features():
                scores.append([scoring.headline(one["parts"]["test"]) for one in scored])
        return {"seconds": seconds, "scores": scores}

    def transfer(self) -> JsonObject:
        """Each split's model, on all rows of another study's dataset."""
        assert self.analysis.subject
        other = Labelled.of(self.db, self.analysis.subject)
        study, (_, samples) = (
            self.db.get_one(Study, other.dataset.study_id),
            bundle_of(self.engine, other.dataset.bundle_sha256),
        )
        models = (model_of(self.engine, fit.model_sha256) for fit in self._fits())
        rows = np.arange(len(samples))
        with self._stored_features():
            scores = [scoring.score_test(other, rows, one.predict(samples), one.classes) for one in models]
        name = f"{study.name}, dataset {other.dataset.number} of {other.dataset.target}"
        name += " (simulated)" * study.simulated
        if lacking := sorted(set(self._streams()) - {stream["name"] for stream in other.dataset.streams}):
            name += f", without {' and '.join(lacking)}"
        return {
            "dataset": name,
            "rows": len(samples),
            "fruit": len(set(other.fruit)),
            "scores": [scoring.headline(one["parts"]["test"]) for one in scores],
            "tested": results.summed_up(scores).model_dump(mode="json"),
        }

    def _stored_features(self) -> AbstractContextManager[None]:
        """For whole images of a dataset. Partly hidden ones would fill the store for nothing."""
        return stored_in(FeatureStore(self.engine, lambda _: None))

    def _streams(self) -> list[str]:
        return list(streams_read(str(self.analysis.model), self.data.dataset, field="model"))

    def _spread_over_fruit(self, rows: Rows) -> list[int]:
        """A random few, with no fruit's second view before every fruit's first."""
        seen: Counter[str] = Counter()
        turns = {}
        for row in np.random.default_rng(0).permutation(rows).tolist():
            turns[row] = seen[self.data.fruit[row]]
            seen[self.data.fruit[row]] += 1
        return sorted(turns, key=turns.__getitem__)[:_MOST_ROWS_OCCLUDED]

    def _fits(self) -> list[Fit]:
        done = select(Fit).filter_by(run_id=self.run.id, model=self.analysis.model, status="done")
        return list(self.db.scalars(done.order_by(Fit.split)))


def _heatmaps(
    found: explaining.Occlusion, attention: NDArray[Any] | None
) -> list[tuple[str, Floats, list[str]]]:
    """Each with its name, and the streams that it lies over."""
    heatmaps = []
    if series := list(found.over_time):
        scores = np.stack(list(found.over_time.values()))
        summed = np.where(np.isnan(scores).all(axis=0), np.nan, np.nansum(scores, axis=0))
        heatmaps.append(("occlusion", summed, series))
        if attention is not None:
            heatmaps.append(("attention", attention, series))
    others = found.over_wavelengths | found.over_regions
    return heatmaps + [(f"{name} occlusion", heat, [name]) for name, heat in others.items()]


def _listed(by_stream: dict[str, Floats]) -> JsonObject:
    return {
        name: [None if np.isnan(row).any() else row.tolist() for row in rows]
        for name, rows in by_stream.items()
    }
