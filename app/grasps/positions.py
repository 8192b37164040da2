"""How far the fruit at the console is through the positions of its grasp."""

from dataclasses import dataclass

from sqlalchemy import select

from app.fruit import finding, ledger
from app.fruit.models import Fruit
from app.fruit.state import State, TrialLink
from app.grasps.operating import awaited_grasp
from app.grasps.schemas import GraspView
from app.protocols.schema import Capture
from app.signals.profiles import UNITS, profile
from app.studies.access import OpenStudy
from app.trials import storage
from app.web import plots
from app.web.plots import Plot


@dataclass(frozen=True)
class Positions:
    step: Capture
    trials: dict[int, TrialLink]
    """By position: the first good trial, or else the latest."""
    lacking: list[int]
    plots: list[Plot]
    """For the review of a stored grasp: each stream, with a line for each position."""

    @property
    def next(self) -> int | None:
        return next(iter(self.lacking), None)


def positions_of(study: OpenStudy, code: str, reviewed: GraspView | None) -> Positions:
    state = State()
    grasps = study.protocol.grasps
    if code and (study.protocol.has_positions or len(grasps) > 1):
        named = select(Fruit).where(Fruit.study_id == study.row.id, finding.has_any_code([code]))
        if fruit := finding.match_codes([code], study.call.db.scalars(named).all()).get(code):
            state = ledger.state_of(study, fruit)
    step = next(
        (each for each in grasps if reviewed and each.key == reviewed.step), awaited_grasp(study, state)
    )
    trials: dict[int, TrialLink] = {}
    for link in state.trials:
        if link.step == step.key and not (link.position in trials and trials[link.position].good):
            trials[link.position] = link
    overlay = []
    # The reviewed trial is among the fruit's own only if it is of this study.
    if (
        step.positions > 1
        and reviewed
        and (own := [link for link in state.trials if link.id == reviewed.trial_id])
    ):
        good = [link for link in trials.values() if link.good]
        overlay = _overlay(study, step, {link.position: link.id for link in good + own})
    return Positions(step, trials, state.missing_positions(step), overlay)


def _overlay(study: OpenStudy, step: Capture, trial_ids: dict[int, int]) -> list[Plot]:
    found = storage.find(study.call.db, trial_ids.values())
    rows = {position: found[trial_id] for position, trial_id in sorted(trial_ids.items())}
    samples = dict(zip(rows, storage.signals_of(study.call.db, list(rows.values())), strict=True))
    figures = []
    for name in step.streams:
        lines = {
            f"Position {position}": profile(name, sample[name], rows[position].details)
            for position, sample in samples.items()
            if name in sample and sample[name].is_time_series
        }
        if lines:
            figures.append(
                plots.lines(name.capitalize(), lines, x_label="s", y_label=UNITS.get(name, "mean counts"))
            )
    return figures
