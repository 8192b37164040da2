"""The jobs, timed alike for all. This runs in each peer's environment, and so needs nothing but NumPy."""

import io
import json
import shutil
import socket
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import numpy as np

HOST = "127.0.0.1"
PAGE = 50
RATE_HZ = 25
_MOST_ROUNDS = 5
_ROUNDS_WITHIN_S = 20


def fruit(count):
    return [{"code": f"F{n:06}", "mass_g": 150.5 + n % 70, "diameter_mm": 65.5 + n % 9} for n in range(count)]


def trials(count):
    """Each is one array of 12.6 kB, so that no peer needs more calls for more streams."""
    return np.random.default_rng(count).integers(0, 1024, (count, 175, 36), np.int16)


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def arrays_in(data):
    return np.load(io.BytesIO(data))


def checked(reply):
    reply.raise_for_status()
    return reply


class Contender:
    """Only `register`, `store`, `download`, `download_stacked` and `list_page` are timed."""

    download_stacked = None

    def begin(self, name):
        """Makes a new study, or what stands for one."""

    def before_storing(self, handles):
        pass

    def before_downloading(self, handles, stack):
        pass


def time_list(contender):
    seconds = [_timed(contender.list_page, lambda rows: len(rows) == PAGE) for _ in range(60)]
    return {"list": statistics.median(seconds[10:])}


def time_rounds(contender, count):
    """The median round, after a short one to warm up. A slow contender gets fewer."""
    _round(contender, 10)
    rounds, deadline = [], time.monotonic() + _ROUNDS_WITHIN_S
    while len(rounds) < _MOST_ROUNDS and time.monotonic() < deadline:
        rounds.append(_round(contender, count))
    return {job: statistics.median(one[job] for one in rounds) for job in rounds[0]}


def _round(contender, count):
    contender.begin(f"round-{uuid4().hex[:8]}")
    rows, stack, handles = fruit(count), trials(count), []

    def is_whole(arrays):
        return np.array_equal(arrays, stack)

    seconds = {"register": _timed(lambda: handles.extend(map(contender.register, rows)))}
    contender.before_storing(handles)
    seconds["store"] = _timed(lambda: list(map(contender.store, handles, stack)))
    contender.before_downloading(handles, stack)
    seconds["download"] = _timed(lambda: contender.download(handles), is_whole)
    if contender.download_stacked:
        seconds["stacked"] = statistics.median(_timed(contender.download_stacked, is_whole) for _ in range(9))
    return seconds


def _timed(job, is_right=lambda _: True):
    started = time.perf_counter()
    result = job()
    seconds = time.perf_counter() - started
    assert is_right(result), f"{job} gave a wrong result"
    return seconds


def run_peer(peer):
    """`peer` has `fill(folder, rows)`, whose result is kept, and `serving(filled, scratch)`."""
    cache, scratch, rows, count = Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:5])
    filled = cache / f"rows-{rows}"
    if not (filled / "finished").exists():
        shutil.rmtree(filled, ignore_errors=True)
        filled.mkdir()
        peer.fill(filled, rows)
        (filled / "finished").touch()
    with peer.serving(filled, scratch) as contender:
        seconds = time_list(contender) | time_rounds(contender, count)
    (scratch / "seconds.json").write_text(json.dumps(seconds))


@contextmanager
def server(argv_at):
    """Runs the command that `argv_at` gives for a port, and yields its address once it listens."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, *map(str, argv_at(port))]) as process:
        try:
            while not _listens(port):
                assert process.poll() is None, f"{process.args} ended"
                time.sleep(0.2)
            yield f"http://{HOST}:{port}"
        finally:
            process.terminate()


def _listens(port):
    with suppress(ConnectionError), socket.create_connection((HOST, port)):
        return True
    return False


def copy_rows(database, table, where, changes):
    """Fills a peer's SQLite table in bulk: for each of `changes`, a copy of the rows that its API made."""
    with closing(sqlite3.connect(database)) as db, db:
        db.row_factory = sqlite3.Row
        for original in map(dict, db.execute(f"SELECT * FROM {table} WHERE {where}").fetchall()):
            columns, marks = ", ".join(f'"{name}"' for name in original), ", ".join("?" * len(original))
            rows = [list((original | change).values()) for change in changes]
            db.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)
        db.execute("ANALYZE")
