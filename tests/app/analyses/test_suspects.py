from types import SimpleNamespace

import numpy as np
import pytest

from app.analyses import suspects
from app.protocols.shipped import shipped
from ml import confounds
from ml.bundle import Table
from ml.signals import Signal

VARIETIES = ["MD2", "Morris"] * 20


def checked(protocol, target, kind, fields, samples=()):
    meta = {"protocol": shipped()[protocol].model_dump(mode="json")}
    table = Table([f"P{n}" for n in range(40)], VARIETIES, None, list(np.arange(40.0)), fields, meta)
    dataset = SimpleNamespace(
        target=target, streams=[{"kind": kind, "everywhere": len(set(map(len, samples))) < 2}]
    )
    columns = suspects.shortcuts(
        SimpleNamespace(dataset=dataset, rows=[SimpleNamespace(day="Mon")] * 40), table, samples
    )
    return table, {
        one.name: one.tripped for one in confounds.check(columns, samples, VARIETIES, table.fruit, 0)
    }


@pytest.mark.parametrize(("target", "storage"), [("variety", {"Storage temperature": True}), ("brix", {})])
def test_pineapples_are_checked_for_their_conditions_and_a_variety_for_its_storage(target, storage):
    fields = {
        "group": ["5C", "25C"] * 20,
        "out_of_storage_min": [3.0, 30] * 20,
        "room_temperature_c": [21.0] * 40,
    }
    table, tripped = checked(
        "pineapple-thermal", target, "image", fields, [{"thermal": Signal(np.zeros((2, 2, 1)))}] * 40
    )
    del tripped["capture order"]
    assert tripped == {"Time out of storage": True, "Room temperature": False, "day": False} | storage
    assert {name: list(columns) for name, columns in suspects.rivals(table).items()} == {
        "Majority class": [],
        "Group alone": ["group"],
        "Conditions at capture and group alone": ["out_of_storage_min", "room_temperature_c", "group"],
    }


def test_a_stream_that_only_one_class_has_gives_the_label_away():
    photo = Signal(np.zeros((2, 2, 3)))
    samples = [{"image": photo}, {"image": photo, "cut": photo}] * 20
    _, tripped = checked(
        "citrus-frost", "frost_damage", "series", {"fruit_temperature_c": [20.0] * 40}, samples
    )
    assert (tripped["which streams a row has"], tripped["Fruit temperature"]) == (True, False)
    assert list(tripped) == ["Fruit temperature", "which streams a row has", "grasp order", "day"]
