import json
import logging
import subprocess
import sys

import pytest

from app.accounts import users
from app.core.secrets import new_secret
from app.runtime import logs
from tests.support.lab import eventually, ok, unique
from tests.support.visitor import Visitor


class Written:
    def __init__(self, folder):
        self.file = folder / "web-1.jsonl"

    @property
    def lines(self):
        return list(map(json.loads, self.file.read_text().splitlines())) if self.file.exists() else []

    def about(self, reply):
        wanted = reply.headers["x-request-id"]
        return eventually(
            lambda: [line for line in self.lines if line.get("request_id") == wanted], within_s=5
        )


@pytest.fixture
def written(tmp_path, caplog):
    caplog.set_level(logging.INFO, "app")
    logging.getLogger().addHandler(file := logs.LogFile(tmp_path, "web"))
    yield Written(tmp_path)
    logging.getLogger().removeHandler(file)
    file.close()


def test_a_request_is_one_line_under_the_id_in_its_reply(written, admin):
    [line] = written.about(admin.api.get("/studies/nothing", params={"search": "private"}))
    told = [line[name] for name in ("user", "method", "route", "status", "address")]
    assert told == [admin.name, "GET", "/api/v1/studies/{slug}", 404, "127.0.0.1"]
    assert line["duration_ms"] > 0 and "private" not in str(line)


def test_a_refused_form_is_one_request(written, lab):
    reply = (
        Visitor(lab.client()).submit("/login", "Sign in", {"name": unique("x"), "password": "wrong"}).reply
    )
    [line] = written.about(reply)
    assert (line["method"], line["route"], line["status"]) == ("POST", "/login", 422)


def test_polling_is_logged_only_when_it_fails(study, lab, written):
    ok(study.station.api.post("/claim"))
    assert [lab.client().get(path).status_code for path in ("/healthz", "/static/frame.css")] == [200, 200]
    [refused] = written.about(lab.client().post("/api/v1/station/claim"))
    polled = ("/api/v1/station/claim", "/healthz", "/static")
    assert [line for line in written.lines if line.get("route") in polled] == [refused]


def test_a_fault_names_its_request_and_is_logged_without_the_secrets_that_it_quotes(
    written, admin, monkeypatch
):
    secrets = [
        new_secret(),
        new_secret("flab_"),
        new_secret("flab_station_"),
        "hunter" + "2",
        "open" + " sesame",
    ]

    def fail(*_):
        link, token, station, database, typed = secrets
        raise RuntimeError(
            f"Lost /welcome/{link} Bearer {token} '{station}' postgresql+psycopg://lab:{database}@db/lab "
            f"password={database} [input_value='{typed}']"
        )

    monkeypatch.setattr(users, "list_users", fail)
    reply = admin.api.get("/users")
    [line] = written.about(reply)
    assert (reply.status_code, line["level"], line["status"]) == (500, "error", 500)
    assert line["request_id"] in reply.json()["detail"]
    assert "RuntimeError: Lost /welcome/[hidden] Bearer [hidden]" in line["traceback"]
    assert [secret for secret in secrets if secret in written.file.read_text()] == []


def test_each_process_rotates_a_file_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 1000)
    busy, quiet = logs.LogFile(tmp_path, "training"), logs.LogFile(tmp_path, "training")
    for file, lines in ((busy, 200), (quiet, 1)):
        for number in range(lines):
            file.handle(logging.makeLogRecord({"msg": number}))
        file.close()
    kept = {path.name: path.read_text() for path in tmp_path.glob("training*")}
    assert set(kept) == {
        "training-1.jsonl",
        "training-2.jsonl",
        *(f"training-1.jsonl.{n}" for n in range(1, 6)),
    }
    assert json.loads(kept["training-1.jsonl"].splitlines()[-1])["message"] == "199"
    assert max(map(len, kept.values())) < 1200


def test_the_terminal_gets_warnings_in_words_and_one_complaint_about_an_unwritable_log(tmp_path):
    (tmp_path / "logs").touch()
    script = """
import pathlib, sys
from app.runtime import logs
logs.to_terminal()
logs.to_disk(pathlib.Path(sys.argv[1]), "training")
with logs.job("FIT", 7):
    logs.log.warning("Slow.")
raise ValueError("Not postgresql://lab:secret@db/lab")
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "logs"], capture_output=True, text=True)
    complaint, warning, failure = done.stderr.splitlines()
    assert complaint.startswith("fruitlab: Cannot write the log in ")
    assert warning.endswith(" Slow. (job FIT) (row_id 7)")
    assert failure.endswith(" The training process failed. ValueError: Not [hidden]")


def test_a_change_to_an_account_names_it(written, lab, admin):
    name = unique("new")
    user = ok(admin.api.post("/users", json={"name": name, "roles": ["viewer"]}))
    ok(admin.api.put(f"/users/{user['id']}", json={"roles": ["operator"], "active": True}))
    about = [(line["message"], line["roles"]) for line in written.lines if line.get("account") == name]
    assert about == [("added", ["viewer"]), ("access changed", ["operator"])]
