"""A run's tables. Cells are numbers or text, so that the page and the CSV show the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.core.database import JsonObject
from app.training.results import BySplit
from app.training.schemas import Result, RowResult, RunView
from app.training.scoring import headline
from ml import metrics
from ml.metrics import MeanSd
from ml.splits import PARTS
from ml.statistics import Comparison

Cell = str | int | float | None
PART_NAMES = dict(zip(PARTS, ("training", "validation", "test"), strict=True))


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


def scores(run: RunView, score_name: str) -> Table:
    more = ("r2", "rpd") if score_name == "RMSE" else ()
    rows: list[list[Cell]] = [
        [named(one, run), *spread(one.score), *(one.interval or (None, None)), *versus(one.against_best)]
        + [score.mean if (score := getattr(one, name)) else None for name in more]
        for one in run.results
    ]
    rows += [
        [one.name, *spread(one.score), None, None, *versus(one.against_best), *(None for _ in more)]
        for one in run.baselines
    ]
    header = [
        "Model or baseline",
        score_name,
        "SD",
        "95 % from",
        "to",
        f"Minus {run.best or 'the best'}",
        "p",
        *("R²", "RPD")[: len(more)],
    ]
    note = "On test rows. Splits share fruit, which the intervals and the paired p-values allow for."
    return Table("Scores", header, rows, note)


def confounds(run: RunView) -> Table:
    rows: list[list[Cell]] = [
        [one.name, one.score, one.chance, one.p_value, "yes" if one.tripped else "no"]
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


def confusion(result: Result) -> Table:
    rows: list[list[Cell]] = [
        [label, *counts] for label, counts in zip(result.classes, result.confusion, strict=True)
    ]
    note = "Test rows of all splits: the label down, the prediction across."
    return Table(f"Confusion matrix of {result.model}", ["Label", *result.classes], rows, note)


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
    rows: list[list[Cell]] = [
        [one.fruit, one.label, one.predicted, one.probability, PART_NAMES[one.part], one.split]
        for one in results
    ]
    return Table(
        f"Predictions of {model}", ["Fruit", "Label", "Predicted", "Probability", "Seen in", "Split"], rows
    )


def deletion(occlusion: JsonObject) -> Table:
    rows: list[list[Cell]] = [
        [name, one["p_value"], "yes" if one["beats_random"] else "no"]
        for name, one in occlusion["deletion"].items()
    ]
    note = "Whether hiding a heatmap's hottest moments upsets the model more than hiding as many at random."
    return Table("Deletion test", ["Heatmap", "p", "Beats a random one"], rows, note)


def transfers(model: str, found: Sequence[JsonObject], score_name: str) -> Table:
    rows: list[list[Cell]] = [[one["dataset"], one["rows"], *_spread_of(one["scores"])] for one in found]
    return Table(
        f"{model} on other studies",
        ["Dataset", "Rows", score_name, "SD"],
        rows,
        "Over the models of all finished splits.",
    )


def named(result: Result, run: RunView) -> str:
    """A mean over fewer splits can't be set beside the others without a word."""
    if result.splits_done == run.recipe.splits:
        return result.model
    return f"{result.model} ({result.splits_done} of {run.recipe.splits} splits)"


def spread(score: MeanSd) -> list[Cell]:
    return [score.mean, score.sd]


def versus(comparison: Comparison | None) -> list[Cell]:
    return [comparison.difference, comparison.p_value] if comparison else [None, None]


def _spread_of(values: Sequence[float | None]) -> list[Cell]:
    known = [value for value in values if value is not None]
    return spread(metrics.mean_sd(known)) if known else [None, None]
