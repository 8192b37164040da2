"""240 simulated mandarins: most are finished, and some wait at each step."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from app.allocation.service import Allocation, allocate
from app.core.call import Call
from app.demo.entering import Diary, at, train
from app.fruit import finding, ledger, registering, steps, trays
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.replay import replay
from app.fruit.schemas import Move, NewFruit, Placement
from app.grasps.dispatch import as_trial, specimen_of
from app.studies import service as studies
from app.studies.access import OpenStudy
from app.studies.schemas import NewStudy
from app.trials import storage
from devices.simulators.fruit import is_damaged
from devices.simulators.instant import record_grasp
from devices.station.messages import Specimen

SLUG = "citrus-demo"
STATION = "Simulated rig"
_STEPS = ("registered", "storage", "frost", "equilibration", "weighing", "grasp", "cut")
# Each batch: its size, the last step that it has begun, and how many hours ago its frost began.
_BATCHES = (
    (64, "cut", 210),
    (64, "cut", 162),
    (64, "cut", 114),
    (8, "grasp", 41),
    (8, "weighing", 39),
    (8, "equilibration", 36.5),
    (8, "frost", 11.6),
    (8, "storage", -10),
    (8, "registered", -20),
)


def seed(call: Call) -> None:
    rng = np.random.default_rng(0)
    new = NewStudy(slug=SLUG, name="Citrus frost demo", protocol="citrus-frost", simulated=True)
    studies.create(at(call, call.now() - timedelta(days=11)), new)
    first = 1
    for number, (size, last_step, hours_ago) in enumerate(_BATCHES, 1):
        codes = [f"M{n:03}" for n in range(first, first + size)]
        first += size
        _Batch(call, rng, f"B{number}", codes, call.now() - timedelta(hours=hours_ago)).run_to(last_step)
    train(call, SLUG, ["transformer", "auto"])


class _Batch:
    """One chamber load with its controls, entered as the lab would have entered it at the time."""

    def __init__(
        self, call: Call, rng: np.random.Generator, name: str, codes: list[str], frost_at: datetime
    ) -> None:
        self.call, self.rng, self.name, self.codes = call, rng, name, codes
        self.diary = Diary(call, SLUG, frost_at)
        self.after = self.diary.after
        self.specimens: dict[str, Specimen] = {}

    def run_to(self, last_step: str) -> None:
        actions = (
            self.register,
            lambda: self.move(-19, self.codes, "storage", "Cold store"),
            lambda: self.move(0, self.frozen(), "frost", "Frost chamber"),
            lambda: self.move(12, self.codes, "equilibration", "Bench"),
            self.weigh,
            self.grasp,
            self.cut,
        )
        for action in actions[: _STEPS.index(last_step) + 1]:
            action()

    def register(self) -> None:
        fruit = []
        for code in self.codes:
            diameter_mm = float(np.clip(self.rng.normal(73.5, 3.4), 66, 81))
            mass_g = 185 * (diameter_mm / 73.5) ** 2.4 + self.rng.normal(0, 6)
            sizes = {"diameter_mm": round(diameter_mm, 1), "mass_g": round(mass_g, 1)}
            fruit.append(NewFruit.model_validate({"code": code, "batch": self.name, **sizes}))
        registering.register_many(self.after(-20), SLUG, fruit)
        allocate(self.after(-20), SLUG, Allocation(seed=int(self.rng.integers(1000))))
        trays.place(self.after(-20), SLUG, Placement(fruit=self.codes, per_tray=16))

    def frozen(self) -> list[str]:
        return [one.code for one in self.locked(0)[1] if one.group == "frost"]

    def move(self, hours: float, codes: list[str], step: str, place: str) -> None:
        steps.move(self.after(hours), SLUG, Move(fruit=codes, step=step, place=place))

    def weigh(self) -> None:
        values = {}
        for one in self.locked(36.5)[1]:
            mass_g = round(one.fields["mass_g"] * self.rng.normal(0.99, 0.002), 1)
            values[one.code] = {
                "grasp_mass_g": mass_g,
                "fruit_temperature_c": round(self.rng.normal(22, 0.4), 1),
            }
        self.diary.record(36.5, "weighing", values)

    def grasp(self) -> None:
        study, fruit = self.locked(39.5)
        settings = study.protocol.grasps[0].grasp
        assert settings
        histories = ledger.histories(self.call.db, (one.id for one in fruit))
        self.specimens = {
            one.code: specimen_of(study, replay(study.versions, histories[one.id])) for one in fruit
        }
        fruit = sorted(fruit, key=lambda one: one.grasp_order or 0)
        times = [self.after(37 + turn / 30).now() for turn in range(len(fruit))]
        origin = {"station": STATION, "settings": settings.model_dump()}
        trials = (
            as_trial(record_grasp(self.specimens[one.code], settings), moment, origin)
            for one, moment in zip(fruit, times, strict=True)
        )
        drafts = {
            one: [
                Draft(Kind.SQUEEZED, "grasp", {"position": 1}, moment),
                Draft(Kind.CAPTURED, "grasp", {"trial": trial_id, "position": 1, "good": True}, moment),
            ]
            for one, moment, trial_id in zip(
                fruit, times, storage.save(self.call.db, study.row.id, trials), strict=True
            )
        }
        ledger.append(study, drafts, summary=f"Grasped batch {self.name}")

    def cut(self) -> None:
        labels = {
            code: {"frost_damage": "damaged" if is_damaged(specimen) else "normal"}
            for code, specimen in self.specimens.items()
        }
        self.diary.record(41, "cut", labels)

    def locked(self, hours: float) -> tuple[OpenStudy, Sequence[Fruit]]:
        study = self.diary.study(hours)
        return study, finding.lock_codes(study, self.codes)
