"""All the tables and figures that a run has so far, by name. Its page, downloads and report draw on this."""

from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import select

from app.analyses import service as analyses
from app.analyses.models import LENGTHS, OCCLUSION, TRANSFER, Analysis
from app.analyses.service import kinds_read
from app.core.errors import NotFound
from app.datasets.models import Dataset, DatasetRow
from app.reports import attributions, figures, tables
from app.reports.tables import Table
from app.studies.access import OpenStudy
from app.training import outputs, results, service
from app.training.models import Fit, Run
from app.training.schemas import RowResult, Tested
from app.trials import storage
from app.web.plots import Plot
from ml.signals import Sample

Exhibit = Table | Plot


class Exhibits:
    def __init__(self, study: OpenStudy, run: Run, model: str | None) -> None:
        self.study, self.run, self.view = study, run, service.view_of(study, run)
        self.model = model or self.view.recipe.models[0]
        if self.model not in self.view.recipe.models:
            raise NotFound(f"This run has no model {self.model}.", field="model")
        self.result = next((result for result in self.view.results if result.model == self.model), None)
        self.dataset = study.call.db.get_one(Dataset, run.dataset_id)
        self.score_name = "Accuracy" if self.dataset.classes else "RMSE"

    @cached_property
    def kinds(self) -> set[str]:
        return kinds_read(self.model, self.dataset)

    @cached_property
    def rows(self) -> list[RowResult]:
        """The worst misses among held-out rows come first, as they are what people look for."""
        found = outputs.row_results(self.study.call.db, self.run, self.model) if self.result else []
        return sorted(found, key=lambda row: (row.part == "train", -row.miss, row.part != "test", row.row))

    @cached_property
    def analyses(self) -> dict[str, list[Analysis]]:
        """Of the model as a whole, by kind."""
        found: dict[str, list[Analysis]] = {OCCLUSION: [], LENGTHS: [], TRANSFER: []}
        for analysis in analyses.of_run(self.study, self.run):
            if analysis.model == self.model and not (
                analysis.kind == OCCLUSION and analysis.subject is not None
            ):
                found[analysis.kind].append(analysis)
        return found

    @cached_property
    def of_run(self) -> dict[str, Exhibit]:
        found = {
            "scores": tables.scores(self.view, self.score_name),
            "scores-fruit": tables.scores_per_fruit(self.view, self.score_name),
            "confounds": tables.confounds(self.view),
        }
        return {name: table for name, table in found.items() if table.rows}

    @cached_property
    def of_model(self) -> dict[str, Exhibit]:
        query = select(Fit).filter_by(run_id=self.run.id, model=self.model)
        fits = self.study.call.db.scalars(query.order_by(Fit.status != "running", Fit.split)).all()
        found: dict[str, Exhibit] = {}
        if shown := next((fit for fit in fits if fit.epochs > 1), None):
            found["loss"] = figures.loss_curves(shown)
        if self.result:
            found |= self._scored(fits) | self._explained()
        return {name: one for name, one in found.items() if not isinstance(one, Table) or one.rows}

    def named(self, name: str) -> Exhibit:
        if exhibit := self.of_run.get(name) or self.of_model.get(name):
            return exhibit
        raise NotFound(f"There is no “{name}”. This model has: {', '.join(self.of_run | self.of_model)}.")

    def _scored(self, fits: Sequence[Fit]) -> dict[str, Exhibit]:
        assert self.result
        splits = results.scores_of(fits, self.model)
        found: dict[str, Exhibit] = {
            "parts": tables.by_part(self.model, splits),
            "groups": tables.by_group(self.model, splits, self.score_name),
            "positions": tables.by_position(self.result, self.score_name),
            **tables.confusions(
                "confusion", f"of {self.model}", self.result, "Summed over the splits' tests"
            ),
            "predictions": tables.predictions(self.model, self.rows),
        }
        return found if self.result.classes else found | {"estimates": figures.estimates(self.rows)}

    def _explained(self) -> dict[str, Exhibit]:
        done = {kind: [one.result for one in asked if one.result] for kind, asked in self.analyses.items()}
        found: dict[str, Exhibit] = {}
        for name in sorted(self.rows[0].attribution, key=lambda name: name != "fused"):
            found[f"attribution-{name}"] = figures.fruit_by_time(name, self.rows)
        if self.rows[0].attribution:
            found["peaks"] = figures.peak_times(self.rows)
        by_number = {row.row: row for row in self.rows}
        for occlusion in done[OCCLUSION]:
            drawn = occlusion.get("over_wavelengths") or occlusion.get("over_regions")
            samples = self._samples(occlusion["rows"]) if drawn else []
            found |= attributions.of_rows(occlusion, [by_number[row] for row in occlusion["rows"]], samples)
        for lengths in done[LENGTHS]:
            found["lengths"] = figures.score_by_length(lengths, self.score_name)
        found["transfer"] = tables.transfers(self.model, done[TRANSFER], self.score_name)
        for one in self.analyses[TRANSFER]:
            if one.result and "tested" in one.result:
                tested, subject = Tested.model_validate(one.result["tested"]), f"on {one.result['dataset']}"
                found |= tables.confusions(
                    f"confusion-on-{one.subject}", subject, tested, "Summed over the splits"
                )
        return found

    def _samples(self, numbers: Sequence[int]) -> list[Sample]:
        db = self.study.call.db
        query = select(DatasetRow.number, DatasetRow.trial_ids).filter_by(dataset_id=self.dataset.id)
        ids = dict(db.execute(query.where(DatasetRow.number.in_(numbers))).all())
        trials = storage.find(db, (trial for row in ids.values() for trial in row))
        return list(storage.samples_of(db, [[trials[trial] for trial in ids[number]] for number in numbers]))
