"""Works out each kind of analysis. Only workers import this."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sqlalchemy import Engine, select
from sqlalchemy.orm import Session

from app.analyses.models import EVIDENCE, LENGTHS, OCCLUSION, TRANSFER, Analysis
from app.core.database import JsonObject
from app.jobs.attempts import attempt
from app.studies.models import Study
from app.training import outputs, scoring
from app.training.fitting import train
from app.training.loading import bundle_of, model_of
from app.training.models import Fit, Run
from app.training.schemas import Recipe
from app.training.splitting import Labelled
from ml import confounds, explaining
from ml.baselines import baseline_outputs
from ml.bundle import Table
from ml.errors import Untrainable
from ml.signals import Sample

_MOST_ROWS_OCCLUDED = 24
_SPLITS_PER_LENGTH = 3
_RIVALS = ({"group": "group"}, {"mass_g": "mass", "diameter_mm": "diameter"})


def run_analysis(engine: Engine, analysis_id: int) -> None:
    with Session(engine, expire_on_commit=False) as db:
        analysis = db.get_one(Analysis, analysis_id)
        run = db.get_one(Run, analysis.run_id)

        def work() -> None:
            data = Labelled.of(db, run.dataset_id)
            job = _Job(engine, db, run, analysis, data, *bundle_of(engine, data.dataset.bundle_sha256))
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
    table: Table
    samples: list[Sample]

    def evidence(self) -> JsonObject:
        """What can be told without the signals, and from what should tell nothing."""
        recipe, fields, data = Recipe.model_validate(self.run.recipe), self.table.fields, self.data
        rivals: dict[str, dict[str, Any]] = {"Majority class" if data.dataset.classes else "The mean": {}}
        for words in _RIVALS:
            # Named for what it really had: a column may be unrecorded, or be the target.
            if columns := {word: fields[key] for key, word in words.items() if key in fields}:
                rivals[f"{' and '.join(columns).capitalize()} alone"] = columns
        splits = [data.split(recipe, number) for number in range(1, recipe.splits + 1)]
        baselines = []
        for name, columns in rivals.items():
            tests = (
                scoring.score_rows(data, split.test, baseline_outputs(columns, data.labels, split))
                for split in splits
            )
            baselines.append((name, list(map(scoring.headline, tests))))
        suspects: dict[str, Any] = {
            key.replace("_", " "): column
            for key, column in fields.items()
            if key.casefold() == "station" or "temperature" in key.casefold()
        }
        if self.table.captured_unix_s:
            suspects |= {
                "grasp order": self.table.captured_unix_s,
                "day": [row.day or "" for row in data.rows],
            }
        found = confounds.check(suspects, self.samples, data.labels, data.fruit, recipe.seed)
        return {"baselines": baselines, "confounds": list(map(asdict, found))}

    def occlusion(self) -> JsonObject:
        """Of one row, or of the first split's test rows together with a deletion test of each heatmap."""
        fits, row = self._fits(), self.analysis.subject
        fit = fits[0]
        if row is not None:
            [held_out] = outputs.row_results(self.db, self.run, fit.model, only=row)
            fit = next(one for one in fits if one.split == held_out.split)
        arrays, model = outputs.unpack(self.db, fit), model_of(self.engine, fit.model_sha256)
        split = self.data.split(Recipe.model_validate(self.run.recipe), fit.split)
        rows = (
            [row]
            if row is not None
            else np.random.default_rng(0).permutation(split.test)[:_MOST_ROWS_OCCLUDED].tolist()
        )
        chosen, windows_s = [self.samples[number] for number in rows], arrays["windows_s"][rows]
        background = [self.samples[number] for number in split.train]
        self.db.commit()
        found = explaining.occlusion(model, chosen, windows_s, background=background)
        heatmaps = {"occlusion": sum(found.over_time.values())}
        if (fused := f"{outputs.ATTRIBUTION}fused") in arrays:
            heatmaps["attention"] = arrays[fused][rows]
        return {
            "rows": rows,
            "over_time": {name: scores.tolist() for name, scores in found.over_time.items()},
            "over_cells": {name: scores.tolist() for name, scores in found.over_cells.items()},
            "deletion": {
                name: asdict(
                    explaining.deletion_test(
                        model, chosen, windows_s, np.asarray(heat), background=background, seed=0
                    )
                )
                for name, heat in heatmaps.items()
                if row is None
            },
        }

    def lengths(self) -> JsonObject:
        """The model is fitted again, on grasps that are cut short."""
        seconds, scores = explaining.lengths_s(self.samples), []
        if not seconds:
            raise Untrainable("These recordings have too few frames to be cut shorter.")
        numbers = range(1, min(self.run.recipe["splits"], _SPLITS_PER_LENGTH) + 1)
        for length_s in seconds:
            short = explaining.shortened(self.samples, length_s)
            fits = (train(self.data, short, self.run, str(self.analysis.model), number) for number in numbers)
            scored = (scoring.score_fit(self.data, split, fit.outputs) for split, fit in fits)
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
        scores = [
            scoring.score(other.labels, scoring.decide(model.predict(samples), model.classes), model.classes)
            for model in models
        ]
        name = f"{study.name}, dataset {other.dataset.number} of {other.dataset.target}"
        name += " (simulated)" * study.simulated
        return {"dataset": name, "rows": len(samples), "scores": list(map(scoring.headline, scores))}

    def _fits(self) -> list[Fit]:
        done = select(Fit).filter_by(run_id=self.run.id, model=self.analysis.model, status="done")
        return list(self.db.scalars(done.order_by(Fit.split)))
