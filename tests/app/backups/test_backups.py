"""`first-format.zip` is a small simulated lab that the first release made, and the JSON what it answered."""

import hashlib
import json
import threading
import zipfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from alembic import command
from sqlalchemy import create_engine, make_url, text
from sqlalchemy.orm import Session

from app.backups.archive import open_backup
from app.backups.restoring import restore
from app.backups.taking import Shelf
from app.backups.verifying import verify
from app.runtime.cluster import database_url as url_of_folder
from app.runtime.errors import StartupError
from app.runtime.schema import alembic_config, connected, migrated
from ml.model import load
from ml.signals import Signal
from tests.support.jobs import work_off
from tests.support.lab import eventually, every, ok, running_lab, unique
from tests.support.served import fruitlab
from tests.support.study import CitrusStudy

FIRST_FORMAT = Path(__file__).with_name("first-format.zip")
THEN = json.loads(FIRST_FORMAT.with_suffix(".json").read_text("utf-8"))


@pytest.fixture
def outside(database_url):
    """An empty database on a server that fruitlab does not manage."""
    url, name = make_url(database_url), unique("outside")
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f'CREATE DATABASE "{name}"'))
    engine.dispose()
    return url.set(database=name).render_as_string(hide_password=False)


@pytest.fixture
def restored(outside):
    with connected(outside) as engine:
        restore(engine, FIRST_FORMAT)
        yield engine


def run(*words, **env):
    done = fruitlab(*words, **env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def within(new, old):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return {key: within(new[key], value) for key, value in old.items()}
    return [within(*pair) for pair in zip(new, old, strict=True)] if isinstance(old, list) else new


@contextmanager
def still_whole(url):
    with running_lab(url) as lab:
        admin = lab.person("admin")
        for path, reply in THEN["replies"].items():
            assert within(ok(admin.api.get(path)), reply) == reply
        for path, sha256 in THEN["files"].items():
            assert hashlib.sha256(admin.api.get(path).content).hexdigest() == sha256
        for model, expected in THEN["predictions"].items():
            saved = load(admin.api.get(f"/runs/{THEN['run']}/model?model={model}").content)
            touch = Signal(np.sin(np.arange(16.0))[:, None] + 0.5, 100)
            assert saved.predict([{"touch": touch}])[0] == pytest.approx(expected, abs=1e-4)
        study, first_run = f"/studies/{THEN['study']}", f"/runs/{THEN['run']}"
        assert ok(admin.api.get(f"{study}/captures"))["items"][0]["code"] == "A3"
        for page in (
            study,
            f"{study}/fruit?sort=mass_g",
            "/fruit/1",
            "/trials/1",
            "/datasets/1",
            first_run,
            f"{first_run}/rows/0",
        ):
            assert admin.pages.get(page).status == 200, page
        yield lab, admin


def test_the_first_formats_lab_goes_through_backups_under_writes_and_stays_whole(outside, tmp_path):
    first, second, file = tmp_path / "first lab", tmp_path / "second lab", tmp_path / "lab backup"
    assert "are right" in run("restore", FIRST_FORMAT, "--data-dir", first)
    with url_of_folder(first) as url, still_whole(url) as (lab, admin):
        study, written, enough = CitrusStudy(lab, admin), [], threading.Event()

        def write():
            for number in count():
                if enough.is_set():
                    return
                written.append(ok(study.post("fruit", code=f"W{number}"))["code"])

        study.ready_to_grasp("G1")
        grasp = ok(study.request_grasp("G1"))
        queued = ok(admin.api.post("/runs", json={"dataset": 2, "splits": 1}))
        (writer := threading.Thread(target=write)).start()
        before = len(eventually(lambda: written))
        try:
            run("backup", file, DATABASE_URL=url)
        finally:
            enough.set()
            writer.join()

    run("restore", file, DATABASE_URL=outside)
    with still_whole(outside) as (lab, admin):
        kept = [one["code"] for one in every(admin.api, f"{study.url}/fruit")][1:]
        assert before <= len(kept) < len(written) and kept == written[: len(kept)]
        assert ok(admin.api.get(f"{study.url}/board"))["total"] == len(kept) + 1
        ended = ok(admin.api.get(f"/grasps/{grasp['id']}"))
        assert (ended["status"], ended["detail"]) == ("cancelled", "The lab was restored from a backup.")
        station = lab.client("/api/v1/station", headers=study.station.api.headers)
        assert ok(station.post("/claim"))["grasp"] is None
        work_off(lab)
        assert ok(admin.api.get(f"/runs/{queued['id']}"))["status"] == "done"
        ok(admin.api.post(f"{study.url}/fruit", json={"code": "After"}))

    run("backup", file, DATABASE_URL=outside)
    assert "not empty" in fruitlab("restore", file, DATABASE_URL=outside).stderr
    run("restore", file, "--data-dir", second)
    assert "2 datasets" in run("verify", "--data-dir", second)


@pytest.mark.parametrize("harm", ["cut short", "changed", "newer"])
def test_a_backup_that_is_not_whole_restores_nothing(outside, tmp_path, harm):
    file = tmp_path / "backup"
    with zipfile.ZipFile(FIRST_FORMAT) as whole, zipfile.ZipFile(file, "w") as harmed:
        for name in whole.namelist():
            change = {"changed": (b"Mandarins", b"Tangerine"), "newer": (b'"0003"', b'"9999"')}.get(
                harm, (b"", b"")
            )
            harmed.writestr(name, whole.read(name).replace(*change))
    if harm == "cut short":
        file.write_bytes(file.read_bytes()[:-500])
    with connected(outside) as engine:
        with pytest.raises(
            StartupError, match={"cut short": "not a whole", "changed": "damaged"}.get(harm, harm)
        ):
            restore(engine, file)
        with engine.connect() as connection:
            assert connection.scalar(text("SELECT to_regclass('study')")) is None


def test_verifying_names_what_is_damaged_or_missing(restored):
    with Session(restored) as db:
        assert verify(db).faults == []
        for table in ("blob_part", "dataset", "protocol"):
            db.execute(text(f"ALTER TABLE {table} DISABLE TRIGGER USER"))
        of_trial = "WHERE sha256 = (SELECT signals_sha256 FROM trial WHERE id = {})"
        db.execute(
            text(f"UPDATE blob_part SET data = set_bit(data, 9, 1 - get_bit(data, 9)) {of_trial.format(1)}")
        )
        db.execute(text(f"DELETE FROM blob_part {of_trial.format(2)}"))
        db.execute(text("UPDATE dataset SET content_hash = 'other' WHERE id = 2"))
        db.execute(text("UPDATE protocol SET body = replace(body::text, 'Frost', 'Fog')::jsonb"))
        assert [fault[:41] for fault in verify(db).faults[:3]] == [
            "Damaged: the signals of trial 1.",
            "Missing: the signals of trial 2.",
            "Wrong: the content hash of the dataset wi",
        ]
        assert verify(db).faults[3].startswith("Damaged: the protocol")


def test_a_backup_never_replaces_another_kind_of_file_or_comes_of_a_mistyped_folder(database_url, tmp_path):
    (file := tmp_path / "thesis.docx").write_text("Chapter 1")
    assert "is not a backup" in fruitlab("backup", file, DATABASE_URL=database_url).stderr
    assert "There is no lab" in fruitlab("backup", tmp_path / "new", "--data-dir", tmp_path / "lbb").stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("thesis.docx", "Chapter 1")]


def test_tables_are_migrated_only_after_a_backup(outside, tmp_path):
    with connected(outside) as engine, engine.begin() as connection:
        command.upgrade(alembic_config(connection), "0003")
    with pytest.raises(StartupError, match="Cannot write the backup"):
        migrated(outside, Shelf(tmp_path / "unmounted" / "backups", "lab", None))
    for _ in range(2):
        migrated(outside, Shelf(tmp_path, "lab", None)).dispose()
    [file] = tmp_path.iterdir()
    with open_backup(file) as (_, manifest):
        assert manifest.revision == "0003"


def test_daily_backups_are_rotated_and_the_admin_is_warned(restored, outside, tmp_path):
    shelf, now = Shelf(tmp_path, "lab", tmp_path), datetime(2027, 3, 3, tzinfo=UTC)
    for day in range(1, 60):
        (tmp_path / f"lab-daily-{now - timedelta(days=day):%Y%m%dT%H%M%SZ}.zip").touch()
    (tmp_path / "other-daily-20200101T000000Z.zip").touch()
    with running_lab(outside) as lab:
        admin = lab.person("admin")

        def warnings():
            return " ".join(ok(admin.api.get("/health"))["warnings"])

        assert "no backup yet" in warnings() and "No worker" in warnings()
        for hours in (0, 23):
            shelf.if_due(restored, now + timedelta(hours=hours))
        days = sorted(path.name.split("-")[2][:8] for path in tmp_path.iterdir())
        assert days == ["20200101", "20270208", "20270215", "20270222", "20270301", "20270302", "20270303"]
        assert "same disk" in warnings() and "days old" not in warnings()
        lab.clock.advance(days=3)
        with pytest.raises(StartupError):
            Shelf(tmp_path / "unmounted" / "backups", "lab", None).if_due(restored, now)
        assert "3 days old" in warnings() and "last backup failed" in admin.pages.get("/admin").text
        assert lab.person("researcher").api.get("/health").status_code == 403
