from importlib import import_module

import pytest
from sqlalchemy import text

from app.demo.tomato import files_of
from app.runtime.schema import connected
from devices.simulators.tomato import Tomato
from tests.support.captures import FileStudy
from tests.support.lab import every, ok


@pytest.fixture
def tomatoes(lab, admin):
    """T1 is whole, T2 lacks a spectrum, T3 lacks everything, and T4 is withdrawn."""
    study = FileStudy(lab, admin, "tomato-maturity", ["T1", "T2", "T3", "T4"])
    files = (file for seed in (1, 2) for file in files_of(f"T{seed}", Tomato(seed)))
    study.send({file.name: file.data for file in files if file.name != "T2_3.txt"})
    ok(study.post("withdrawals", fruit=["T4"], reason="Mould"))
    return study


def lacking(study):
    return [row["code"] for row in every(study.api, f"{study.url}/captures", limit=1)]


def add_capture(study, **step):
    latest = ok(study.api.get(f"{study.url}/protocol"))
    latest["protocol"]["steps"].insert(
        1, {"kind": "capture", "key": "sound", "label": "Sound", "streams": ["sound"], **step}
    )
    latest["protocol"] |= {"factors": [{"key": "side", "label": "Side", "levels": ["shaded", "sunny"]}]}
    amendment = {"version": latest["version"], "protocol": latest["protocol"], "reason": "A microphone"}
    ok(study.api.put(f"{study.url}/protocol", json=amendment))


def test_the_grid_follows_the_latest_protocol(tomatoes):
    assert lacking(tomatoes) == ["T2", "T3"]
    add_capture(tomatoes)
    assert lacking(tomatoes) == ["T1", "T2", "T3"]


@pytest.mark.parametrize(("group", "codes"), [("sunny", ["T2", "T3"]), ("shaded", ["T1", "T2", "T3"])])
def test_the_migration_marks_the_fruit_that_the_ledger_does(tomatoes, database_url, group, codes):
    add_capture(tomatoes, only_for=["shaded"])
    ok(tomatoes.post("assignments", fruit=["T1"], group=group, reason="Known late"))
    marking = import_module("migrations.versions.0015_which_fruit_lack_captures")._MARK_THOSE_THAT_LACK_NONE
    with connected(database_url) as engine, engine.connect() as connection:
        own = f"SELECT study_id FROM fruit WHERE id = {tomatoes.fruit('T1')['id']}"
        connection.execute(text(f"CREATE TEMP TABLE old AS SELECT * FROM fruit WHERE study_id = ({own})"))
        connection.execute(text("UPDATE old SET lacks_captures = true"))
        connection.execute(text(marking.format(table="old")))
        marked = connection.scalars(text("SELECT code FROM old WHERE lacks_captures ORDER BY 1")).all()
    assert marked == lacking(tomatoes) == codes
