"""Real disks that fill up: two small tmpfs, mounted in a namespace in which this file runs as a script."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psycopg
import pytest

from app.runtime.cluster import Cluster, database_url
from tests.support.bundles import npz, send_bundle, series
from tests.support.lab import ok
from tests.support.rigs import polled, signed_in_lab
from tests.support.served import fruitlab
from tests.support.writers import differences, is_up, take_through, writing_study

UNSHARED = ["unshare", "--user", "--map-root-user", "--mount"]
# Only root may mount, and PostgreSQL will not run as root.
MOUNTED = """
    mount -t tmpfs -o size=200m data "$0/data" && mount -t tmpfs -o size=32m temp "$0/temp" &&
    TMPDIR="$0/temp" exec unshare --map-user=1000 --map-group=1000 "$@" "$0"
"""


def test_a_full_disk_is_named_loses_nothing_and_service_returns(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*UNSHARED, "true"]).returncode:
        pytest.skip("this system lets no user mount a disk of their own")
    for name in ("data", "temp"):
        (tmp_path / name).mkdir()
    argv = [*UNSHARED, "sh", "-c", MOUNTED, tmp_path, sys.executable, "-m", "tests.end_to_end.test_full_disk"]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("The hashes of ")


@contextmanager
def full(disk):
    with (disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free)
    try:
        yield
    finally:
        (disk / "filler").unlink()


def says_full(reply, disk):
    said = f"{reply.request.url}: {reply.status_code} {reply.text[:300]}"
    assert reply.status_code == 507, said
    assert f"{disk} is full" in reply.text.replace("&#39;", "'"), said


def large_bundle(seed):
    """Too large for an upload to stay in memory, or for a table's free space."""
    return npz(**series(touch=np.random.default_rng(seed).normal(size=(20, 8000, 2)).astype(np.float32)))


def fill_the_temporary_folder(disk, api, study):
    slug = ok(send_bundle(api, large_bundle(0)))["slug"]
    dataset = ok(api.post(f"/studies/{slug}/datasets", json={}))
    download = f"/datasets/{dataset['id']}/download"
    calls = (
        lambda: send_bundle(api, large_bundle(1), "uploaded"),
        lambda: api.post(f"/studies/{slug}/datasets", json={}),
        lambda: api.get(f"{download}?ready=true"),
        lambda: api.get(f"{download}?format=xlsx"),
        lambda: api.get(f"{study}/export?format=xlsx"),
        lambda: api.get(f"{study}/eln"),
    )
    with full(disk):
        for call in calls:
            says_full(call(), "temporary folder")
        assert len(api.get(download).content) == dataset["bundle_bytes"]
    assert [call().is_success for call in calls] == [True] * len(calls)


def refuse_a_table_room(disk, api, url):
    with psycopg.connect(url, autocommit=True) as db:
        # The log then has a whole file before it, so the table is first to find no room.
        db.execute("SELECT pg_switch_wal()")
        db.execute("CHECKPOINT")
        with full(disk):
            says_full(send_bundle(api, large_bundle(2), "refused"), "database's disk")
            assert api.get("/studies/refused").status_code == 404
        ok(send_bundle(api, large_bundle(2), "refused"))


def refuse_the_log_room(disk, served, api, pages, study, url):
    with full(disk):
        with pytest.raises(psycopg.OperationalError, match="No space left"), psycopg.connect(url) as db:
            db.execute(
                "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal() FROM generate_series(1, 20)"
            )
        polled(lambda: not Cluster(served.data_dir).is_running())
        says_full(api.post(f"{study}/fruit", json={"code": "Lost"}), "database's disk")
        says_full(pages.client.get(study), "database's disk")
    polled(lambda: is_up(pages.client))


def refuse_a_backup_room(disk, served, url):
    refused = fruitlab("backup", disk / "lab.zip", "--data-dir", served.data_dir)
    assert "could fill the database's disk" in refused.stderr, refused.stderr
    assert list(disk.rglob("*.zip*")) == []
    with psycopg.connect(url) as db:
        [error] = db.execute("SELECT error FROM backup_taken WHERE path LIKE '%lab.zip'").fetchone()
    assert error in refused.stderr


def main(folder):
    disk = folder / "data"
    with signed_in_lab(disk, workers=0) as (served, api, pages), database_url(served.data_dir) as url:
        study = writing_study(api)
        take_through(api, study, "A")
        fill_the_temporary_folder(folder / "temp", api, study)
        refuse_a_table_room(disk, api, url)
        take_through(api, study, "B")
        refuse_the_log_room(disk, served, api, pages, study, url)
        take_through(api, study, "C")
        assert differences(api, study, ["A", "B", "C"]) == []
        refuse_a_backup_room(disk, served, url)
        print(served.command("verify"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
