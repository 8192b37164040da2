"""72 simulated pineapples: most are finished, some wait for their dry mass, and some are in storage."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle, product

from app.captures.intake import Arrival
from app.core.call import Call
from app.demo.entering import Diary, train
from app.fruit import registering, steps
from app.fruit.schemas import Move, NewFruit
from app.protocols.fields import Value
from app.studies import service as studies
from app.studies.schemas import NewStudy
from devices.simulators.pineapple import VARIETIES, Pineapple

SLUG = "pineapple-demo"
_FINISHED, _DRYING, _STORED = 54, 9, 9


def seed(call: Call) -> None:
    diary = Diary(call, SLUG, call.now() - timedelta(hours=200))
    new = NewStudy(slug=SLUG, name="Pineapple variety demo", protocol="pineapple-thermal", simulated=True)
    studies.create(diary.after(0), new)
    fruit = pineapples(_FINISHED + _DRYING + _STORED)
    registering.register_many(diary.after(0), SLUG, [registration_of(*named) for named in fruit.items()])
    for storage_c in (5, 10, 25):
        stored = [code for code, one in fruit.items() if one.storage_c == storage_c]
        steps.move(diary.after(1), SLUG, Move(fruit=stored, step=f"storage_{storage_c}"))
    codes = list(fruit)
    finished = codes[:_FINISHED]
    for hours, batch in ((150, finished), (178, codes[_FINISHED:-_STORED])):
        records = {code: records_of(fruit[code]) for code in batch}
        diary.record(hours, "conditions", {code: records[code]["conditions"] for code in batch})
        diary.capture(hours + 0.2, (file for code in batch for file in files_of(code, fruit[code])))
        for step in ("firmness", "brix", "moisture"):
            diary.record(hours + 1, step, {code: records[code][step] for code in batch})
    diary.record(176, "moisture", {code: {"dry_g": fruit[code].dry_g} for code in finished})
    train(call, SLUG, ["auto"])


def pineapples(count: int) -> dict[str, Pineapple]:
    kinds = zip(range(1, count + 1), cycle(product((5, 10, 25), VARIETIES)))
    return {f"P{n:03}": Pineapple(n, variety, storage_c) for n, (storage_c, variety) in kinds}


def registration_of(code: str, one: Pineapple) -> NewFruit:
    sizes = {"mass_g": one.mass_g, "diameter_mm": one.diameter_mm}
    return NewFruit.model_validate(
        {"code": code, "group": f"{one.storage_c}C", "variety": one.variety, **sizes}
    )


def records_of(one: Pineapple) -> dict[str, dict[str, Value]]:
    """By step, without the dry mass."""
    return {
        "conditions": {
            "out_of_storage_min": float(one.minutes_out),
            "room_temperature_c": one.room_c,
            "emissivity": 0.95,
        },
        "firmness": {
            f"force_n_{at}": force_n
            for at, force_n in zip(("bottom", "middle", "top"), one.force_n, strict=True)
        },
        "brix": {f"brix_{number}": brix for number, brix in enumerate(one.brix, 1)},
        "moisture": {"tare_g": one.tare_g, "wet_g": one.wet_g},
    }


def files_of(code: str, one: Pineapple, size: tuple[int, int] = (320, 240)) -> Iterator[Arrival]:
    return (Arrival(f"{code}_{side}.jpg", one.thermal(side, size=size)) for side in (1, 2, 3))
