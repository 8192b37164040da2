"""A bare FastAPI and psycopg endpoint for each job: no sign-in, no rules, and one statement that commits."""

import sys
from contextlib import contextmanager

import httpx
import numpy as np
import psycopg
import uvicorn
from fastapi import Body, FastAPI, Response

from benchmarks.peers import jobs

_TABLES = """
DROP TABLE IF EXISTS fruit, trial;
CREATE TABLE fruit (id bigserial PRIMARY KEY, code text, mass_g float, diameter_mm float);
CREATE TABLE trial (fruit_id bigint PRIMARY KEY, data bytea);
INSERT INTO fruit (code, mass_g, diameter_mm) SELECT 'F' || n, 150.5, 65.5 FROM generate_series(1, {rows}) n
"""


class Floor(jobs.Contender):
    def __init__(self, address):
        self.api = httpx.Client(base_url=address, trust_env=False)

    def register(self, fruit):
        return jobs.checked(self.api.post("/fruit", json=fruit)).json()

    def store(self, fruit_id, values):
        raw = {"content-type": "application/octet-stream"}
        jobs.checked(self.api.post(f"/trials/{fruit_id}", content=values.tobytes(), headers=raw))

    def download(self, ids):
        self.first = ids[0]
        return self.download_stacked()

    def download_stacked(self):
        data = jobs.checked(self.api.get(f"/trials/{self.first}")).content
        return np.frombuffer(data, np.int16).reshape(-1, *jobs.trials(0).shape[1:])

    def list_page(self):
        return jobs.checked(self.api.get("/fruit")).json()


@contextmanager
def serving(database_url, rows):
    with psycopg.connect(database_url) as db:
        db.execute(_TABLES.format(rows=rows))
    with jobs.server(lambda port: ["-m", "benchmarks.peers.floor", database_url, port]) as address:
        yield Floor(address)


def serve(database_url, port):
    app, db = FastAPI(), psycopg.connect(database_url, autocommit=True)

    @app.post("/fruit")
    def register(fruit: dict):
        insert = "INSERT INTO fruit VALUES (DEFAULT, %(code)s, %(mass_g)s, %(diameter_mm)s) RETURNING id"
        return db.execute(insert, fruit).fetchone()[0]

    @app.post("/trials/{fruit_id}")
    def store(fruit_id: int, data: bytes = Body()):
        db.execute("INSERT INTO trial VALUES (%s, %b)", [fruit_id, data])

    @app.get("/trials/{first}")
    def download(first: int):
        found = db.execute(
            "SELECT data FROM trial WHERE fruit_id >= %s ORDER BY fruit_id", [first], binary=True
        )
        return Response(b"".join(data for (data,) in found))

    @app.get("/fruit")
    def list_page():
        page = f"SELECT json_agg(page)::text FROM (SELECT * FROM fruit ORDER BY id LIMIT {jobs.PAGE}) AS page"
        return Response(db.execute(page).fetchone()[0])

    uvicorn.run(app, host=jobs.HOST, port=port, log_level="warning")


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
