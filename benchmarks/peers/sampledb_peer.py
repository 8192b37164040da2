"""SampleDB on PostgreSQL, through its HTTP API. A fruit is a sample, and a trial a file of that sample."""

import base64
import os
import secrets
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psycopg2
import requests

from benchmarks.peers import jobs

_SERVER = os.environ["PEER_POSTGRESQL"]
_SCHEMA = {
    "title": "Fruit",
    "type": "object",
    "properties": {
        "name": {"title": "Code", "type": "text"},
        "mass": {"title": "Mass", "type": "quantity", "units": "g"},
        "diameter": {"title": "Diameter", "type": "quantity", "units": "mm"},
    },
    "required": ["name"],
}


class SampleDB(jobs.Contender):
    def __init__(self, address, password):
        self.url, self.http = f"{address}/api/v1", requests.Session()
        # Its passwords and lasting tokens cost a bcrypt hash in each request, and access tokens don't.
        made = self.http.post(
            f"{self.url}/access_tokens/", json={"description": ""}, auth=("admin", password)
        )
        self.http.headers["authorization"] = f"Bearer {jobs.checked(made).json()['access_token']}"

    @classmethod
    def fill(cls, folder, rows):
        _use_new_database(folder.name, "template1")
        (folder / "password").write_text(password := secrets.token_hex(16))
        os.environ["SAMPLEDB_ADMIN_PASSWORD"] = password
        # It reads its settings on import.
        import sampledb

        with sampledb.create_app().app_context():
            samples = sampledb.models.ActionType.SAMPLE_CREATION
            action = sampledb.logic.actions.create_action(action_type_id=samples, schema=_SCHEMA)
            sampledb.logic.objects.create_object_batch(action.id, list(map(_sample, jobs.fruit(rows))), 1)
            sampledb.db.session.remove()
            sampledb.db.engine.dispose()

    @classmethod
    @contextmanager
    def serving(cls, filled, scratch):
        _execute(_use_new_database("timed", filled.name), "ANALYZE")
        with jobs.server(lambda port: ["-m", "benchmarks.peers.sampledb_server", port]) as address:
            yield cls(address, (filled / "password").read_text())

    def register(self, fruit):
        made = self.http.post(f"{self.url}/objects/", json={"action_id": 1, "data": _sample(fruit)})
        return jobs.checked(made).headers["location"].partition("/versions")[0]

    def store(self, sample, values):
        content = base64.b64encode(jobs.npz(pressure=values, pressure_rate_hz=jobs.RATE_HZ)).decode()
        file = {"storage": "database", "original_file_name": "trial.npz", "base64_content": content}
        jobs.checked(self.http.post(f"{sample}/files/", json=file))

    def download(self, samples):
        files = (jobs.checked(self.http.get(f"{sample}/files/0")).json() for sample in samples)
        return np.stack(
            [jobs.arrays_in(base64.b64decode(one["base64_content"]))["pressure"] for one in files]
        )

    def list_page(self):
        return jobs.checked(self.http.get(f"{self.url}/objects/", params={"limit": jobs.PAGE})).json()


def _sample(fruit):
    return {
        "name": {"_type": "text", "text": fruit["code"]},
        "mass": {"_type": "quantity", "magnitude": fruit["mass_g"], "units": "g"},
        "diameter": {"_type": "quantity", "magnitude": fruit["diameter_mm"], "units": "mm"},
    }


def _use_new_database(name, template):
    _execute(_SERVER, f'DROP DATABASE IF EXISTS "{name}"', f'CREATE DATABASE "{name}" TEMPLATE "{template}"')
    url = f"{_SERVER.rpartition('/')[0]}/{name}"
    os.environ["SAMPLEDB_SQLALCHEMY_DATABASE_URI"] = url.replace("postgresql:", "postgresql+psycopg2:")
    return url


def _execute(url, *statements):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        for statement in statements:
            connection.cursor().execute(statement)


if __name__ == "__main__":
    # The release on PyPI lacks this table and won't start without it. Only ELN archives use its unit codes.
    if not (
        codes := Path(find_spec("sampledb").origin).parent / "logic/un_cefact_code_unit_pairs.json"
    ).exists():
        codes.write_text("[]")
    jobs.run_peer(SampleDB)
