"""A run's fits, summed up over the splits and set against each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from app.analyses.models import Analysis
from app.core.database import JsonObject
from app.jobs.attempts import UNFINISHED
from app.studies.access import OpenStudy
from app.training.models import Fit, Run
from app.training.schemas import Baseline, FitView, Recipe, Result, RunStatus, RunView, Scores, Tested
from app.training.scoring import headline
from ml import metrics, statistics
from ml.statistics import Comparison

BySplit = Mapping[int, JsonObject]


def describe(study: OpenStudy, run: Run, fits: Sequence[Fit], evidence: Analysis) -> RunView:
    recipe = Recipe.model_validate(run.recipe)
    scored = {model: by_split for model in recipe.models if (by_split := scores_of(fits, model))}
    results = [
        Result(model=model, splits_done=len(by_split), **dict(summed_up(list(by_split.values()))))
        for model, by_split in scored.items()
    ]
    # A model that diverged on a split would be judged on its easier ones.
    whole = [result for result in results if result.splits_done == recipe.splits]
    best = max(whole, key=lambda one: one.score.mean * (1 if one.accuracy else -1), default=None)
    best_scores = scored[best.model] if best else {}
    for result in (result for result in results if result is not best):
        result.against_best = paired(test_scores(scored[result.model]), best_scores)
    found = evidence.result or {}
    errors = [f"{fit.model}, split {fit.split}: {fit.error}" for fit in fits if fit.error]
    errors += [f"The baselines and the confound check failed: {evidence.error}"] if evidence.error else []
    return RunView(
        id=run.id,
        study=study.row.slug,
        simulated=study.row.simulated,
        dataset=run.dataset_id,
        recipe=recipe,
        created_at=run.created_at,
        status=_status_of(run, fits, evidence),
        error=next(iter(errors), None),
        results=results,
        best=best.model if best else None,
        baselines=[
            Baseline(
                name=name,
                score=metrics.mean_sd(scores),
                against_best=paired(dict(enumerate(scores, 1)), best_scores),
            )
            for name, scores in found.get("baselines", [])
        ],
        confounds=found.get("confounds", []),
        fits=[_fit_view(fit, run) for fit in fits],
        versions=next((fit.scores["versions"] for fit in fits if fit.scores), {}),
    )


def scores_of(fits: Sequence[Fit], model: str) -> BySplit:
    return {fit.split: fit.scores for fit in fits if fit.model == model and fit.scores}


def test_scores(by_split: BySplit) -> dict[int, float]:
    return {split: headline(scores["parts"]["test"]) for split, scores in by_split.items()}


def paired(scores: Mapping[int, float], others: BySplit) -> Comparison | None:
    """On the splits that both have."""
    if not (common := sorted(scores.keys() & others.keys())):
        return None
    theirs = test_scores(others)
    share = float(np.mean([others[split]["test_share"] for split in common]))
    return statistics.compare([scores[split] for split in common], [theirs[split] for split in common], share)


def summed_up(splits: Sequence[JsonObject]) -> Tested:
    """Of each split's scores. They have no `test_share` if all are of the same fruit, as in a transfer."""
    classes = splits[0]["classes"]
    share = float(np.mean([one["test_share"] for one in splits])) if "test_share" in splits[0] else None
    pooled = [one["pooled"] for one in splits if one.get("pooled")]
    by_position = defaultdict(list)
    for one in splits:
        for position, scores in one.get("positions", {}).items():
            by_position[position].append(scores)
    return Tested(
        **dict(_scores_over([one["parts"]["test"] for one in splits], classes, share)),
        per_fruit=_scores_over(pooled, classes, share) if pooled else None,
        per_position={
            position: _scores_over(by_position[position], classes, share)
            for position in sorted(by_position, key=lambda name: (len(name), name))
        },
    )


def _status_of(run: Run, fits: Sequence[Fit], evidence: Analysis) -> RunStatus:
    statuses = {fit.status for fit in fits}
    if run.cancelled:
        return "cancelled"
    if statuses | {evidence.status} == {"queued"}:
        return "queued"
    if not (statuses | {evidence.status}).isdisjoint(UNFINISHED):
        return "running"
    return "failed" if "failed" in statuses else "done"


def _fit_view(fit: Fit, run: Run) -> FitView:
    test = fit.scores["parts"]["test"] if fit.scores else {}
    return FitView(
        **{name: getattr(fit, name) for name in ("id", "model", "split", "epochs", "error")},
        status="cancelled" if run.cancelled and fit.status in UNFINISHED else fit.status,
        preparing=fit.preparing if fit.status == "running" and not run.cancelled else None,
        accuracy=test.get("accuracy"),
        rmse=test.get("rmse"),
    )


def _scores_over(tests: Sequence[JsonObject], classes: list[str], test_share: float | None) -> Scores:
    interval = statistics.interval(list(map(headline, tests)), test_share) if test_share else None
    result = Scores(interval=interval and (max(interval[0], 0.0), interval[1]))
    for name in ("accuracy", "rmse", "r2", "rpd"):
        if known := [test[name] for test in tests if test.get(name) is not None]:
            setattr(result, name, metrics.mean_sd(known))
    if result.accuracy:
        confusion = np.sum([test["confusion"] for test in tests], axis=0)
        result.classes, result.confusion = classes, confusion.tolist()
        result.per_class = metrics.class_scores(confusion)
        # Scores that never vary would give an interval of no width.
        if result.interval is None or result.accuracy.sd == 0:
            # A fruit's views are right or wrong together, so they count as one.
            fruit = tests[0].get("fruit") or tests[0]["rows"]
            result.interval = statistics.proportion_interval(round(result.accuracy.mean * fruit), fruit)
        result.interval = (result.interval[0], min(result.interval[1], 1.0))
    return result
