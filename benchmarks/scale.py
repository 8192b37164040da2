"""Times every page and list call, and a download of 100,000 trials, in a lab of 1,000,000 fruit.

Any words given choose among the addresses, and the word "download" chooses the downloads.
"""

import io
import multiprocessing
import re
import sys
import threading
import time
import zipfile
from contextlib import contextmanager, suppress
from itertools import product

import httpx
import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import uvicorn
from fastapi import FastAPI
from fastapi.responses import StreamingResponse

from app.runtime.cluster import database_url
from app.web.routers import ROUTERS
from benchmarks.conditions import print_conditions
from benchmarks.large_lab import ADMIN, LARGE, SMALL, TRIALS, large_lab
from tests.support.lab import eventually, ok
from tests.support.served import finished_run, free_port

REPEATS = 20
TARGET_MS = 100
_PATIENCE_S = 3
_PASSWORD = "a benchmark's own password"
# Files and a station's long polls are neither pages nor lists.
_NOT_WALKED = re.compile(
    r"/api/v1/station/|/(download|export|eln|file|labels|report|model)$|/(photos|exhibits)/|/welcome/"
)
_SORTS = [
    "code",
    "stage",
    "group",
    "batch",
    "grasp_order",
    "tray",
    "place",
    "due_at",
    "mass_g",
    "frost_damage",
]
_FILTERS = [
    *(f"stage={stage}" for stage in ("registered", "frost", "done", "withdrawn", "cut")),
    *(f"due={due}" for due in ("due", "ready", "overdue")),
    *(f"{flag}={value}" for flag in ("inside", "deviating") for value in ("true", "false")),
    *("next_step=grasp", "next_step=cut", "group=frost", "batch={batch}", "tray={tray}", "action={action}"),
    *(f"search={part}" for part in ("m", "77", "123", "M08", "F3", "{code}", "z", "zebra", "9999999")),
    *("stage=frost&sort=mass_g", "batch={batch}&sort=-mass_g", "group=frost&stage=storage&sort=tray"),
]
_QUERIES = {
    "/studies/{slug}/fruit": ["", *_FILTERS, *(f"sort={way}{key}" for key in _SORTS for way in ("", "-"))],
    "/studies/{slug}/signals": ["by=group", "by=label"],
    "/studies/{slug}/captures": ["", "everything=true"],
    "/studies/{slug}/bench": ["step=cut&code={code}"],
    "/studies/{slug}/sorting": ["station=1"],
    "/studies/{slug}/print/tray-maps": ["batch={batch}"],
    "/studies/{slug}/print/worksheet": ["step=cut&batch={batch}"],
    "/fruit": ["code={code}"],
    "/comparison": ["run={run_id}"],
    "/find": ["code={code}&study={slug}"],
}
_DEEP_ROWS = 10_000
_DEEP_FRUIT_LISTS = ("", "sort=mass_g", "sort=-tray", "stage=storage")


def names_in(database, slug):
    """What stands for each parameter of an address."""
    with psycopg.connect(database, row_factory=psycopg.rows.dict_row) as connection:
        query = """
            SELECT slug, fruit.id AS fruit_id, 1 AS seq, code, batch, tray, trials #>> '{0,id}' AS trial_id,
                (SELECT max(id) FROM action WHERE study_id = study.id) AS action,
                (SELECT min(id) FROM dataset WHERE study_id = study.id) AS dataset_id,
                (SELECT min(id) FROM run WHERE study_id = study.id) AS run_id, 0 AS number,
                (SELECT min(id) FROM chamber_log WHERE study_id = study.id) AS log_id,
                (SELECT id FROM grasp WHERE study_id = study.id LIMIT 1) AS grasp_id
            FROM study JOIN fruit ON study_id = study.id
            WHERE slug = %s AND stage = 'done' ORDER BY fruit.id DESC LIMIT 1
        """
        return {
            name: value
            for name, value in connection.execute(query, [slug]).fetchone().items()
            if value is not None
        }


def addresses(studies):
    """From the routes, so that none is forgotten. A route that no study has a row for is named."""
    routes = (
        route for router in ROUTERS for route in router.routes if "GET" in getattr(route, "methods", ())
    )
    for path in (route.path.replace(":path", "") for route in routes if not _NOT_WALKED.search(route.path)):
        found = []
        for names, query in product(studies, _QUERIES.get(path.removeprefix("/api/v1"), [""])):
            with suppress(KeyError):
                found.append(f"{path}?{query}".format(**names).rstrip("?"))
        if not found:
            print(f"Not walked, as the lab has nothing to show there: {path}")
        yield from dict.fromkeys(found)


def deep_page(client, address, first):
    """The address of a later page, if there is one. For some lists of fruit, it lies 100,000 rows in."""
    following = first.json().get("next") if first.content.startswith(b'{"items"') else None
    path, _, query = address.partition("?")
    for _ in range(10 * (path.endswith("/fruit") and query in _DEEP_FRUIT_LISTS and bool(following))):
        params = {"cursor": following, "limit": _DEEP_ROWS}
        following = ok(client.get(httpx.URL(address).copy_merge_params(params)))["next"] or following
    return following and str(httpx.URL(address).copy_merge_params({"cursor": following}))


def timed(client, address):
    """The reply, and the ms of each request. The first is apart, as it finds nothing kept or cached."""
    times_ms = []
    while len(times_ms) <= REPEATS and (len(times_ms) < 3 or sum(times_ms[1:]) < _PATIENCE_S * 1000):
        began = time.perf_counter()
        reply = client.get(address)
        times_ms.append((time.perf_counter() - began) * 1000)
    return reply, (*np.percentile(times_ms[1:], [95, 50]), times_ms[0])


def walk(database, client, words):
    lines = []
    for address in addresses([names_in(database, slug) for slug in (LARGE, SMALL)]):
        if words and not any(word in address for word in words):
            continue
        reply, figures = timed(client, address)
        lines.append((*figures, address + ("" if reply.is_success else f" ({reply.status_code})")))
        if deep := deep_page(client, address, reply):
            lines.append((*timed(client, deep)[1], f"{address} (a later page)"))
            if (
                address.startswith(f"/api/v1/studies/{LARGE}/fruit")
                and address.partition("?")[2] in _DEEP_FRUIT_LISTS
            ):
                page = address.removeprefix("/api/v1")
                lines.append((*timed(client, deep.removeprefix("/api/v1"))[1], f"{page} (a later page)"))
    print(f"{'p95 ms':>8}{'p50 ms':>8}{'first':>8}")
    for p95, p50, first, address in sorted(lines, reverse=True):
        print(f"{p95:8.0f}{p50:8.0f}{first:8.0f}  {address}")
    print(f"{sum(line[0] <= TARGET_MS for line in lines)} of {len(lines)} are within {TARGET_MS} ms at p95.")


class Pipe(io.RawIOBase):
    def __init__(self):
        self.parts, self.position = [], 0

    def writable(self):
        return True

    def write(self, data):
        self.parts.append(bytes(data))
        self.position += len(data)
        return len(data)

    def take(self):
        parts, self.parts = self.parts, []
        return b"".join(parts)


def serve_floor(database, port):
    """A bare endpoint: each trial's bytes as one row of int16, with no checks, labels or checksums."""
    app = FastAPI()
    query = """
        SELECT data FROM trial JOIN blob_part ON sha256 = signals_sha256
        WHERE trial.id > %s AND trial.id <= %s ORDER BY trial.id
    """

    def batches():
        with psycopg.connect(database) as connection:
            [before] = connection.execute(
                "SELECT trial_ids[1] - 1 FROM dataset_row WHERE dataset_id = 1 AND number = 0"
            ).fetchone()
            for start in range(before, before + TRIALS, 500):
                rows = connection.cursor(binary=True).execute(query, [start, start + 500]).fetchall()
                yield np.frombuffer(b"".join(row[0] for row in rows), "<i2").reshape(len(rows), -1)

    def npz():
        with (
            zipfile.ZipFile(pipe := Pipe(), "w") as archive,
            archive.open("signals.npy", "w", force_zip64=True) as member,
        ):
            for number, batch in enumerate(batches()):
                if number == 0:
                    header = {"descr": "<i2", "fortran_order": False, "shape": (TRIALS, batch.shape[1])}
                    np.lib.format.write_array_header_1_0(member, header)
                member.write(batch.tobytes())
                yield pipe.take()
        yield pipe.take()

    def parquet():
        with pq.ParquetWriter(
            pipe := Pipe(),
            pa.schema({"signals": pa.list_(pa.int16())}),
            use_dictionary=False,
            write_statistics=False,
        ) as writer:
            for batch in batches():
                offsets = np.arange(len(batch) + 1, dtype=np.int32) * batch.shape[1]
                writer.write_table(pa.table({"signals": pa.ListArray.from_arrays(offsets, batch.ravel())}))
                yield pipe.take()
        yield pipe.take()

    app.get("/")(lambda format: StreamingResponse({"npz": npz, "parquet": parquet}[format]()))
    uvicorn.run(app, port=port, log_level="warning")


@contextmanager
def floor(database):
    server = multiprocessing.get_context("spawn").Process(
        target=serve_floor, args=(database, port := free_port())
    )
    server.start()
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:

            def answers():
                with suppress(httpx.TransportError):
                    return client.get("/docs").is_success

            eventually(answers)
            yield client
    finally:
        server.terminate()
        server.join()


def download(client, address):
    """Of the quicker of two tries: the seconds in all, those to the first byte, and the MB."""
    return min(download_once(client, address) for _ in range(2))


def download_once(client, address):
    began, first_s, size = time.perf_counter(), None, 0
    with client.stream("GET", address) as reply:
        for part in reply.raise_for_status().iter_raw():
            first_s, size = first_s or time.perf_counter() - began, size + len(part)
    return time.perf_counter() - began, first_s, size / 1e6


@contextmanager
def memory_samples(process):
    samples_mb, done = [process.memory_info().rss / 1e6], threading.Event()

    def watch():
        while not done.wait(0.02):
            samples_mb.append(process.memory_info().rss / 1e6)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples_mb
    finally:
        done.set()


def downloads(lab, database, client):
    [web], dataset = lab.children("web"), names_in(database, LARGE)["dataset_id"]
    with floor(database) as bare:
        for kind in ("npz", "parquet"):
            floor_s, _, floor_mb = download(bare, f"/?format={kind}")
            with memory_samples(web) as samples_mb:
                total_s, first_s, mb = download(client, f"/api/v1/datasets/{dataset}/download?format={kind}")
            print(
                f"{kind}: first byte after {first_s:.2f} s; {mb:,.0f} MB in {total_s:.1f} s, which is "
                f"{total_s / floor_s:.2f} × the floor ({floor_mb:,.0f} MB in {floor_s:.1f} s); "
                f"the server grew by {max(samples_mb) - samples_mb[0]:.0f} MB"
            )


def main(words):
    with large_lab(workers=1) as lab, database_url(lab.start().data_dir) as database:
        visitor = lab.visitor()
        link = httpx.URL(lab.command("user", "link", ADMIN)).path
        visitor.submit(link, "Set the password and sign in", {"password": _PASSWORD})
        client = visitor.client
        api = lab.api(lab.command("token", "create", ADMIN))
        client.headers["authorization"] = api.headers["authorization"]
        if "run_id" not in names_in(database, SMALL):
            dataset = ok(api.post(f"/studies/{SMALL}/datasets", json={}))
            finished_run(
                api,
                ok(api.post("/runs", json={"dataset": dataset["id"], "models": ["cnn"], "max_epochs": 2}))[
                    "id"
                ],
            )
        if not words or "download" in words:
            downloads(lab, database, client)
        if words != ["download"]:
            walk(database, client, words)
    print_conditions()


if __name__ == "__main__":
    main(sys.argv[1:])
