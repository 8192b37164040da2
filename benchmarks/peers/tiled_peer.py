"""Tiled on its SQLite catalog, through its Python client. A fruit is a container, and a trial an array."""

import secrets
import shutil
from contextlib import contextmanager

import numpy as np
from tiled.client import from_uri

from benchmarks.peers import jobs


class Tiled(jobs.Contender):
    def __init__(self, root):
        self.root = root

    @classmethod
    def fill(cls, folder, rows):
        first, *others = jobs.fruit(rows)
        with cls._served(folder) as tiled:
            tiled.begin("listed")
            tiled.register(first)
        changes = [{"id": None, "key": one["code"]} for one in others]
        jobs.copy_rows(folder / "catalog.db", "nodes", f"key = '{first['code']}'", changes)

    @classmethod
    def serving(cls, filled, scratch):
        return cls._served(shutil.copytree(filled, scratch / "tiled"))

    @classmethod
    @contextmanager
    def _served(cls, folder):
        key = secrets.token_hex(16)
        (folder / "data").mkdir(exist_ok=True)
        argv = [
            "-m",
            "tiled",
            "serve",
            "catalog",
            folder / "catalog.db",
            "--init",
            "--write",
            folder / "data",
        ]
        with jobs.server(
            lambda port: [*argv, "--api-key", key, "--host", jobs.HOST, "--port", port]
        ) as address:
            yield cls(from_uri(address, api_key=key))

    def begin(self, name):
        self.study = self.root.create_container(name)

    def register(self, fruit):
        return self.study.create_container(fruit["code"], metadata=fruit)

    def store(self, container, values):
        container.trial = container.write_array(values, key="pressure", metadata={"rate_hz": jobs.RATE_HZ})

    def before_downloading(self, containers, stack):
        self.stack = self.study.write_array(stack, key="stack")

    def download(self, containers):
        return np.stack([container.trial.read() for container in containers])

    def download_stacked(self):
        return self.stack.read()

    def list_page(self):
        wanted = {"page[limit]": jobs.PAGE, "fields": "metadata"}
        context = self.root.context
        return jobs.checked(context.http_client.get(f"{context.api_uri}search/listed", params=wanted)).json()[
            "data"
        ]


if __name__ == "__main__":
    jobs.run_peer(Tiled)
