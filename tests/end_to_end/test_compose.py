"""What docker-compose.yml tells each container to run, as processes beside an outside PostgreSQL."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml
from sqlalchemy import make_url

from app.core.database import libpq_url
from tests.support.bundles import frozen, npz, series
from tests.support.lab import eventually, ok, unique
from tests.support.served import FRUITLAB, environment, finished_run, free_port
from tests.support.visitor import Visitor

CHECKOUT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text("utf-8"))["services"]
PASSWORD = "the first admin's password"


class Containers(ExitStack):
    """Stands in for the engine: volumes are folders, and the network is this machine's loopback."""

    def __init__(self, folder, database):
        super().__init__()
        self.folder, self.database, self.port = folder, database, free_port()

    def translated(self, service, text):
        text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text)
        text = re.sub(r"\$\{POSTGRES_PASSWORD:.*\}", self.database.password or "unused", text)
        for mount in SERVICES[service]["volumes"]:
            volume, target = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", mount).split(":")
            if text == target:
                (self.folder / volume).mkdir(exist_ok=True)
                return str(self.folder / volume)
        if text == "postgresql://fruitlab@database/fruitlab":
            return self.database._replace(password=None).render_as_string()
        return text.replace("0.0.0.0", "127.0.0.1").replace("8000", str(self.port))

    def call(self, service, program, words):
        settings = {
            name: self.translated(service, text) for name, text in SERVICES[service]["environment"].items()
        }
        argv = [*program, *(self.translated(service, word) for word in words)]
        return {"args": argv, "env": environment(NO_PROXY="127.0.0.1", **settings)}

    def up(self, service):
        output = self.enter_context((self.folder / service).open("wb"))
        call = self.call(service, FRUITLAB, SERVICES[service]["command"])
        process = self.enter_context(subprocess.Popen(**call, stdout=output, stderr=output))
        self.callback(process.terminate)

    def logs(self, service):
        return (self.folder / service).read_text("utf-8")

    def is_healthy(self, service):
        _, _, *words = SERVICES[service]["healthcheck"]["test"]
        return (
            subprocess.run(**self.call(service, [sys.executable], words), capture_output=True).returncode == 0
        )


@pytest.fixture
def containers(database_url, tmp_path):
    name = unique("compose").replace("-", "_")
    with psycopg.connect(libpq_url(database_url), autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        with Containers(tmp_path, make_url(libpq_url(database_url)).set(database=name)) as containers:
            yield containers
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_the_services_go_from_the_first_admins_link_to_a_prediction(containers):
    assert not containers.is_healthy("lab")
    containers.up("lab")
    link = eventually(lambda: re.search(r"one-time link: (\S+)", containers.logs("lab")), within_s=90)[1]
    assert (containers.is_healthy("lab"), containers.is_healthy("worker")) == (True, False)
    containers.up("worker")

    client = httpx.Client(
        base_url=f"http://127.0.0.1:{containers.port}", follow_redirects=True, timeout=90, trust_env=False
    )
    visitor = Visitor(client)
    visitor.submit(link, "Set the password and sign in", {"name": "first", "password": PASSWORD})
    made = visitor.submit("/tokens", "Make a token", {"label": "script", "access": "write"})
    token = made.html.select_one("#secret").text
    client.base_url, client.headers["authorization"] = f"{client.base_url}/api/v1", f"Bearer {token}"
    arrays = series()
    arrays["touch"][1::2] += 3
    recipe = {"dataset": frozen(client, npz(**arrays))["id"], "models": ["auto"], "splits": 1}
    run = finished_run(client, ok(client.post("/runs", json=recipe))["id"], within_s=120)
    assert (run["status"], containers.is_healthy("worker")) == ("done", True)
    for row in (0, 1):
        streams = {"touch": {"values": arrays["touch"][row].tolist(), "rate_hz": 100}}
        assert (
            ok(client.post(f"/runs/{run['id']}/predictions", json={"streams": streams}))["label"] == "ab"[row]
        )

    data = containers.folder / "data/fruitlab/lab"
    assert (data / "backup-folder").read_text("utf-8") == str(containers.folder / "backups")
    logs = {path.stem: path.read_text("utf-8") for path in data.glob("logs/*.jsonl")}
    for process in ("training-1", "verdicts-1"):
        first = json.loads(logs[process].splitlines()[0])
        assert (first["message"], first["row_id"]) == ("job started", 1)
    assert '"route": "/welcome/{secret}"' in logs["web-1"]
    secrets = [link.rpartition("/")[2], token, PASSWORD, "postgresql://", *client.cookies.values()]
    assert [secret for secret in secrets if secret in "".join(logs.values())] == []
    assert (len(containers.logs("lab").splitlines()), containers.logs("worker")) == (3, "")


def test_a_released_lab_keeps_its_database_and_nothing_runs_as_root_or_with_a_default_password():
    database = SERVICES["database"]
    assert (database["image"], database["volumes"]) == ("postgres:16", ["database:/var/lib/postgresql/data"])
    assert database["environment"]["POSTGRES_PASSWORD"].startswith("${POSTGRES_PASSWORD:?")
    last_stage = (CHECKOUT / "Dockerfile").read_text("utf-8").rpartition("FROM ")[2]
    assert (database["user"], re.findall(r"^USER (.*)", last_stage, re.MULTILINE)) == (
        "postgres",
        ["fruitlab"],
    )
