"""72 simulated tomatoes: most are finished, some lack captures, and some still acclimate."""

from collections.abc import Iterator
from datetime import timedelta

from app.captures.intake import Arrival
from app.core.call import Call
from app.demo.entering import Diary, train
from app.fruit import registering, steps
from app.fruit.schemas import Move, NewFruit
from app.studies import service as studies
from app.studies.schemas import NewStudy
from devices.simulators.tomato import Tomato

SLUG = "tomato-demo"
_FINISHED, _HALF_DONE, _ACCLIMATING = 60, 6, 6


def seed(call: Call) -> None:
    diary = Diary(call, SLUG, call.now() - timedelta(hours=40))
    new = NewStudy(slug=SLUG, name="Tomato maturity demo", protocol="tomato-maturity", simulated=True)
    studies.create(diary.after(0), new)
    fruit = {f"T{n:03}": Tomato(n) for n in range(1, _FINISHED + _HALF_DONE + _ACCLIMATING + 1)}
    sizes = (
        {"code": code, "mass_g": one.mass_g, "diameter_mm": one.diameter_mm} for code, one in fruit.items()
    )
    registering.register_many(diary.after(0), SLUG, list(map(NewFruit.model_validate, sizes)))
    codes = list(fruit)
    finished, half_done = codes[:_FINISHED], codes[_FINISHED:-_ACCLIMATING]
    for hours, batch in ((1, finished), (26, half_done), (34, codes[-_ACCLIMATING:])):
        steps.move(diary.after(hours), SLUG, Move(fruit=batch, step="acclimation", place="Climate room"))
    diary.capture(14, (file for code in finished for file in files_of(code, fruit[code])))
    diary.record(16, "cut", {code: {"maturity": fruit[code].maturity} for code in finished})
    diary.record(16.5, "firmness", {code: {"force_n": fruit[code].force_n} for code in finished})
    diary.record(17, "brix", {code: {"brix": fruit[code].brix} for code in finished})
    unsqueezed = (
        file for code in half_done for file in files_of(code, fruit[code]) if ".csv" not in file.name
    )
    diary.capture(39, unsqueezed)
    train(call, SLUG, ["auto"])


def files_of(code: str, tomato: Tomato) -> Iterator[Arrival]:
    for position in range(1, 5):
        yield Arrival(f"{code}_{position}.jpg", tomato.photo(position))
        yield Arrival(f"{code}_{position}.txt", tomato.spectrum(position))
        yield Arrival(f"{code}_{position}.csv", tomato.haptic_csv(position))
