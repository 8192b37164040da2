from collections.abc import Sequence

from sqlalchemy import select

from app.core.call import Call
from app.reports.tables import Cell, Table, named, versus, with_interval
from app.training import results, service
from app.training.models import Fit


def compare(call: Call, run_ids: Sequence[int]) -> Table:
    """Every model of the runs, against the best of the first run wherever they share its splits."""
    rows: list[list[Cell]] = []
    per_fruit: list[Cell] = []
    first, reference = None, {}
    for study, run in (service.open_run(call, run_id) for run_id in dict.fromkeys(run_ids)):
        view, fits = service.view_of(study, run), call.db.scalars(select(Fit).filter_by(run_id=run.id)).all()
        if first is None:
            first, reference = view, dict(results.scores_of(fits, view.best or ""))
        same_splits = all(
            getattr(view.recipe, key) == getattr(first.recipe, key) for key in ("seed", "hold_out")
        )
        for result in view.results:
            is_paired = (
                same_splits
                and view.dataset == first.dataset
                and (view.id, result.model) != (first.id, first.best)
            )
            paired = (
                results.paired(results.test_scores(results.scores_of(fits, result.model)), reference)
                if is_paired
                else None
            )
            origin = f"{view.study}{' (simulated)' * view.simulated}, by {view.recipe.hold_out}"
            measure = "accuracy" if result.accuracy else "RMSE"
            rows.append(
                [
                    f"Run {view.id}",
                    origin,
                    named(result, view),
                    measure,
                    *with_interval(result),
                    *versus(paired),
                ]
            )
            per_fruit.append(result.per_fruit.score.mean if result.per_fruit else None)
    best = f"{first.best} of run {first.id}" if first and first.best else "the first"
    header = [
        "Run",
        "Study and splits",
        "Model",
        "Score",
        "Mean",
        "SD",
        "95 % from",
        "to",
        f"Minus {best}",
        "p",
    ]
    if any(score is not None for score in per_fruit):
        header.append("Per fruit")
        rows = [[*row, score] for row, score in zip(rows, per_fruit, strict=True)]
    return Table(
        "Runs compared",
        header,
        rows,
        "Only runs with the same dataset, seed and kind of split can be paired.",
    )
