"""MLflow's tracking server on SQLite, through its Python client. A fruit is a run, and a trial its file."""

import shutil
from contextlib import contextmanager
from uuid import uuid4

import numpy as np
import requests
from mlflow import MlflowClient

from benchmarks.peers import jobs

_LISTED = "1"


class MLflow(jobs.Contender):
    def __init__(self, address, folder):
        self.client, self.address, self.http = MlflowClient(address), address, requests.Session()
        self.file = folder / "trial.npz"

    @classmethod
    def fill(cls, folder, rows):
        with cls._served(folder) as mlflow:
            mlflow.begin("listed")
            assert mlflow.experiment == _LISTED
            run = mlflow.register(jobs.fruit(1)[0])
        copies = [{"run_uuid": uuid4().hex} for _ in range(rows - 1)]
        for table in ("runs", "tags"):
            jobs.copy_rows(folder / "mlflow.db", table, f"run_uuid = '{run}'", copies)

    @classmethod
    def serving(cls, filled, scratch):
        return cls._served(shutil.copytree(filled, scratch / "mlflow"))

    @classmethod
    @contextmanager
    def _served(cls, folder):
        argv = ["-m", "mlflow", "server", "--backend-store-uri", f"sqlite:///{folder / 'mlflow.db'}"]
        # There is one client, and further workers would still be starting while it is timed.
        argv += ["--artifacts-destination", folder / "artifacts", "--workers", 1, "--host", jobs.HOST]
        with jobs.server(lambda port: [*argv, "--port", port]) as address:
            yield cls(address, folder)

    def begin(self, name):
        self.experiment = self.client.create_experiment(name)

    def register(self, fruit):
        tags = {name: str(value) for name, value in fruit.items() if name != "code"}
        return self.client.create_run(self.experiment, run_name=fruit["code"], tags=tags).info.run_id

    def store(self, run, values):
        np.savez(self.file, pressure=values, pressure_rate_hz=jobs.RATE_HZ)
        self.client.log_artifact(run, self.file)

    def download(self, runs):
        files = (self.client.download_artifacts(run, self.file.name, self.file.parent) for run in runs)
        return np.stack([np.load(file)["pressure"] for file in files])

    def list_page(self):
        wanted = {"experiment_ids": [_LISTED], "max_results": jobs.PAGE}
        reply = self.http.post(f"{self.address}/api/2.0/mlflow/runs/search", json=wanted)
        return jobs.checked(reply).json()["runs"]


if __name__ == "__main__":
    jobs.run_peer(MLflow)
