"""A run's tables. Cells are numbers or text, so that the page and the CSV show the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.core.database import JsonObject
from app.training.results import BySplit
from app.training.schemas import Result, RowResult, RunView, Scores, Tested
from app.training.scoring import headline
from ml import metrics
from ml.metrics import MeanSd
from ml.splits import PARTS
from ml.statistics import Comparison

Cell = str | int | float | None
PART_NAMES = dict(zip(PARTS, ("training", "validation", "test"), strict=True))
_SPREAD = ("SD", "95 % from", "to")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


def scores(run: RunView, score_name: str) -> Table:
    more = ("R²", "RPD") if score_name == "RMSE" else ()
    rows: list[list[Cell]] = [
        [named(one, run), *with_interval(one), *versus(one.against_best), *_fit_of_numbers(one, score_name)]
        for one in run.results
    ]
    rows += [
        [one.name, *spread(one.score), None, None, *versus(one.against_best), *(None for _ in more)]
        for one in run.baselines
    ]
    header = ["Model or baseline", score_name, *_SPREAD, f"Minus {run.best or 'the best'}", "p", *more]
    note = "On test rows. Splits share fruit, which the intervals and the paired p-values allow for."
    return Table(
        "Scores per view" if any(one.per_fruit for one in run.results) else "Scores", header, rows, note
    )


def scores_per_fruit(run: RunView, score_name: str) -> Table:
    rows: list[list[Cell]] = [
        [named(one, run), *with_interval(one.per_fruit), *_fit_of_numbers(one.per_fruit, score_name)]
        for one in run.results
        if one.per_fruit
    ]
    header = ["Model", score_name, *_SPREAD, *(("R²", "RPD") if score_name == "RMSE" else ())]
    return Table("Scores per fruit", header, rows, "Each test fruit gets one answer, from all of its views.")


def confounds(run: RunView) -> Table:
    rows: list[list[Cell]] = [
        [
            one.name[0].upper() + one.name[1:],
            one.score,
            one.chance,
            one.p_value,
            "yes" if one.tripped else "no",
        ]
        for one in run.confounds
    ]
    note = "None of these should tell the label. If one does, a model may have learned that, not the fruit."
    return Table(
        "Confound check", ["From this alone", "Score", "By chance", "p", "Gives the label away"], rows, note
    )


def by_part(model: str, splits: BySplit) -> Table:
    classes = next(iter(splits.values()))["classes"]
    rows: list[list[Cell]] = []
    for part, name in PART_NAMES.items():
        scored = [one["parts"][part] for one in splits.values()]
        if not classes:
            rows.append(
                [
                    name,
                    *(
                        cell
                        for key in ("rmse", "r2", "rpd")
                        for cell in _spread_of([one[key] for one in scored])
                    ),
                ]
            )
            continue
        per_split = [metrics.class_scores(one["confusion"]) for one in scored]
        for index, label in enumerate(classes):
            present = [split[index] for split in per_split if split[index].support]
            cells = [
                cell
                for key in ("precision", "recall", "f1")
                for cell in _spread_of([getattr(one, key) for one in present])
            ]
            rows.append([name, label, *cells, *_spread_of([one["accuracy"] for one in scored])])
    measures = ("Precision", "Recall", "F1", "Accuracy") if classes else ("RMSE", "R²", "RPD")
    header = [
        "Rows",
        *(["Class"] if classes else []),
        *(text for measure in measures for text in (measure, "SD")),
    ]
    note = "auto learns from its validation rows too." if model.startswith("auto") else ""
    return Table(f"Training, validation and test scores of {model}", header, rows, note)


def confusions(name: str, subject: str, tested: Tested, note: str) -> dict[str, Table]:
    """Per view and per fruit, or the one matrix if each fruit has one row."""
    units = {name: (" per view", tested), f"{name}-fruit": (" per fruit", tested.per_fruit)}
    return {
        key: Table(
            f"Confusion matrix {subject}{unit if tested.per_fruit else ''}",
            ["Label", *one.classes],
            [[label, *counts] for label, counts in zip(one.classes, one.confusion, strict=True)],
            f"{note}: the label down, the prediction across.",
        )
        for key, (unit, one) in units.items()
        if one
    }


def by_position(result: Result, score_name: str) -> Table:
    rows: list[list[Cell]] = [[name, *with_interval(one)] for name, one in result.per_position.items()]
    return Table(
        f"{score_name} of {result.model} at each position",
        ["Position", score_name, *_SPREAD],
        rows,
        "One model, which learned from all positions, on the test rows of each.",
    )


def by_group(model: str, splits: BySplit, score_name: str) -> Table:
    rows: list[list[Cell]] = []
    for group in sorted({group for one in splits.values() for group in one["groups"]}):
        scored = [one["groups"][group] for one in splits.values() if group in one["groups"]]
        rows.append([group, sum(one["rows"] for one in scored), *_spread_of(list(map(headline, scored)))])
    note = "A model that only tells the groups apart fails on the fruit that differ from their group."
    return Table(
        f"{score_name} of {model} within each group", ["Group", "Test rows", score_name, "SD"], rows, note
    )


def predictions(model: str, results: Sequence[RowResult]) -> Table:
    header = ["Fruit", "Label", "Predicted", "Probability", "Seen in", "Split"]
    more = {"Position": "position", "Predicted for the fruit": "predicted_for_fruit"}
    more = {text: key for text, key in more.items() if any(getattr(one, key) is not None for one in results)}
    rows: list[list[Cell]] = [
        [one.fruit, one.label, one.predicted, one.probability, PART_NAMES[one.part], one.split]
        + [getattr(one, key) for key in more.values()]
        for one in results
    ]
    return Table(f"Predictions of {model}", [*header, *more], rows)


def transfers(model: str, found: Sequence[JsonObject], score_name: str) -> Table:
    """An older one has only the scores of its rows."""
    rows: list[list[Cell]] = []
    for one in found:
        if "tested" not in one:
            rows.append([one["dataset"], one["rows"], *_spread_of(one["scores"]), None, None, "rows"])
            continue
        tested = Tested.model_validate(one["tested"])
        rows.append(
            [one["dataset"], one["rows"], *with_interval(tested), "views" if tested.per_fruit else "rows"]
        )
        if tested.per_fruit:
            rows.append([one["dataset"], one["fruit"], *with_interval(tested.per_fruit), "fruit"])
    return Table(
        f"{model} on other studies",
        ["Dataset", "Rows", score_name, *_SPREAD, "Scored as"],
        rows,
        "Over the models of all finished splits. The interval counts that dataset's fruit.",
    )


def named(result: Result, run: RunView) -> str:
    """A mean over fewer splits can't be set beside the others without a word."""
    if result.splits_done == run.recipe.splits:
        return result.model
    return f"{result.model} ({result.splits_done} of {run.recipe.splits} splits)"


def spread(score: MeanSd) -> list[Cell]:
    return [score.mean, score.sd]


def with_interval(scores: Scores) -> list[Cell]:
    return [*spread(scores.score), *(scores.interval or (None, None))]


def versus(comparison: Comparison | None) -> list[Cell]:
    return [comparison.difference, comparison.p_value] if comparison else [None, None]


def _fit_of_numbers(scores: Scores, score_name: str) -> list[Cell]:
    return [one.mean if one else None for one in (scores.r2, scores.rpd)] if score_name == "RMSE" else []


def _spread_of(values: Sequence[float | None]) -> list[Cell]:
    known = [value for value in values if value is not None]
    return spread(metrics.mean_sd(known)) if known else [None, None]
