"""A real station with no gripper, a real folder and the real server."""

import os
import threading
import time
from contextlib import contextmanager

import pytest

from devices.simulators.tomato import Tomato
from devices.station import watcher
from devices.station.client import Client, ServerError
from devices.station.rig import FolderConfig
from devices.station.station import running_station
from tests.support.captures import FileStudy
from tests.support.lab import eventually, ok
from tests.support.study import ScriptedStation

COUNTS = ("sent", "waiting", "earlier", "refused")


def photo(seed):
    return Tomato(seed).photo(1)


class Bench:
    def __init__(self, lab, admin, tmp_path):
        self.lab, self.study = lab, FileStudy(lab, admin, "tomato-maturity", ["T1", "T2"])
        self.station, self.api = ScriptedStation(lab, admin), admin.api
        self.folder, self.state_dir = tmp_path / "photos", tmp_path / "state"
        self.folder.mkdir()
        self.uploads = []

    @contextmanager
    def running(self, settle_s=0.1):
        folders = [FolderConfig(name="photos", path=self.folder, settle_s=settle_s)]
        token, before = self.station.token, set(threading.enumerate())
        with running_station(
            None, self.lab.address, token, self.state_dir, folders=folders, simulated=True
        ) as crashed:
            eventually(lambda: self.view)
            yield
            assert not crashed.is_set()
        for thread in set(threading.enumerate()) - before:
            if thread.name == "Watcher.run":
                thread.join()

    def announce(self, *, simulated=True, **report):
        status = {"simulated": simulated, "gripper": None, "folders": [{"name": "photos", **report}]}
        ok(self.station.api.post("/status", json=status))

    def connect(self, person=None, study=None):
        body = {"station": self.station.id, "folder": "photos"}
        return (person.api if person else self.api).post(f"{(study or self.study).url}/folders", json=body)

    def post(self, connection, station=None, **query):
        query = {"name": "T1_1.jpg", "saved_at": self.lab.clock.ago(minutes=1), "simulated": True} | query
        return (station or self.station).api.post(
            f"/folders/{connection}/files",
            params=query,
            content=photo(1),
            headers={"content-type": "application/octet-stream"},
        )

    def view_in(self, study):
        return next(
            (one for one in ok(self.api.get(f"{study.url}/folders")) if one["station"] == self.station.id),
            None,
        )

    @property
    def view(self):
        return self.view_in(self.study)

    def until(self, **counts):
        wanted = dict.fromkeys(COUNTS, 0) | counts | {"is_heard": True}
        eventually(lambda: wanted.items() <= self.view.items())

    def positions(self, code):
        return sorted(link["position"] for link in self.study.fruit(code)["trials"])


@pytest.fixture
def bench(lab, admin, tmp_path, monkeypatch):
    bench, send_file = Bench(lab, admin, tmp_path), Client.send_file

    def noted(client, connection, file, data):
        receipt = send_file(client, connection, file, data)
        bench.uploads.append(file.name)
        return receipt

    monkeypatch.setattr(Client, "send_file", noted)
    monkeypatch.setattr(watcher, "_LOOK_S", 0.04)
    return bench


def test_only_new_whole_files_are_sent_and_each_once_even_across_a_restart(bench, admin):
    folder, page = bench.folder, f"{bench.study.url}/captures"
    (folder / "T2_1.jpg").write_bytes(photo(9))
    with bench.running():
        connection = ok(bench.connect())["connection"]
        bench.until(earlier=1)
        for name in (".T1_2.jpg", "~$T1_2.jpg", "T1_2.jpg.tmp", "Thumbs.db"):
            (folder / name).write_bytes(photo(8))
        (folder / "T1_3.jpg").symlink_to(folder / "T2_1.jpg")
        (folder / "T1_1.jpg").write_bytes(photo(1))
        (folder / "T3_1.jpg").write_bytes(photo(3))
        bench.until(sent=1, refused=1, earlier=1)
    assert (bench.positions("T1"), bench.positions("T2")) == ([1], [])
    assert "T3_1.jpg: " in admin.pages.get(page).text

    # Copied in while the station is down, with the camera's old date.
    (folder / "T1_2.jpg").write_bytes(photo(2))
    os.utime(folder / "T1_2.jpg", (time.time() - 3600,) * 2)
    ok(bench.api.post(f"{bench.study.url}/fruit", json={"code": "T3"}))
    with bench.running():
        bench.until(sent=2, refused=1, earlier=1)
        admin.pages.submit(page, "Send the refused again")
        bench.until(sent=3, earlier=1)
        ok(bench.api.post(f"/folders/{connection}/send", json={"files": "earlier"}))
        bench.until(sent=4)
        (folder / "T1_1.jpg").write_bytes(photo(4))
        eventually(lambda: bench.positions("T1") == [1, 1, 2])
    assert bench.uploads == ["T1_1.jpg", "T3_1.jpg", "T1_2.jpg", "T3_1.jpg", "T2_1.jpg", "T1_1.jpg"]
    assert (len(list(folder.iterdir())), (folder / "T2_1.jpg").read_bytes()) == (9, photo(9))


def test_a_growing_file_waits_and_one_over_the_limit_is_named(bench, monkeypatch):
    monkeypatch.setattr(watcher, "LARGEST_FILE_BYTES", 2**20)
    with bench.running(settle_s=1):
        ok(bench.connect())
        bench.until()
        (bench.folder / "T1_2.jpg").write_bytes(bytes(2**20 + 1))
        with (bench.folder / "T1_1.jpg").open("wb", buffering=0) as file:
            for start in range(0, len(data := photo(1)), len(data) // 25):
                file.write(data[start : start + len(data) // 25])
                time.sleep(0.05)
        bench.until(sent=1, refused=1)
    assert (bench.uploads, bench.positions("T1")) == (["T1_1.jpg"], [1])
    assert bench.view["refusals"] == ["T1_2.jpg: It is over the limit of 1 MiB."]


def test_files_outlast_an_outage_and_a_lost_drive_sweeps_nothing_in(bench, monkeypatch):
    (bench.folder / "T2_1.jpg").write_bytes(photo(9))
    send_file, failures = Client.send_file, [ServerError("Can't reach it.")] * 3

    def with_replies_lost(*arguments):
        receipt = send_file(*arguments)
        if failures:
            raise failures.pop()
        return receipt

    monkeypatch.setattr(Client, "send_file", with_replies_lost)
    with bench.running():
        ok(bench.connect())
        bench.until(earlier=1)
        away = bench.folder.rename(bench.folder.with_name("away"))
        eventually(lambda: "can't be read" in (bench.view["problem"] or ""))
        (away / "T1_1.jpg").write_bytes(photo(1))
        away.rename(bench.folder)
        bench.until(sent=1, earlier=1, problem=None)
    assert (bench.uploads, bench.positions("T1"), bench.positions("T2")) == (["T1_1.jpg"] * 4, [1], [])


def test_a_folder_feeds_one_study_of_its_own_kind_chosen_by_a_technician(lab, admin, bench):
    bench.announce()
    other, real = (FileStudy(lab, admin, "tomato-maturity", ["T1"], simulated=each) for each in (True, False))
    operator = lab.person("operator")
    ok(bench.study.post("members", name=operator.name))
    assert [bench.connect(each).status_code for each in (operator, lab.person("technician"))] == [403, 404]
    assert "is a simulated rig" in bench.connect(study=real).text and bench.view_in(real) is None
    assert ok(bench.station.api.get("/folders")) == {"by_folder": {}}

    connection = ok(bench.connect())["connection"]
    bench.announce(connection=connection, refused=1, refusals=["secret.jpg: no."])
    assert "feeds another study" in bench.connect(study=other).text
    assert (bench.view_in(other)["is_taken"], bench.view_in(other)["refusals"]) == (True, [])
    assert bench.post(connection, ScriptedStation(lab, admin)).status_code == 404
    assert bench.post(connection, simulated=False).status_code == 403
    ok(bench.api.delete(f"/folders/{connection}"))
    assert bench.post(connection).status_code == 404
    assert ok(bench.connect(study=other))["refusals"] == bench.positions("T1") == []


def test_files_wait_while_the_person_who_connected_may_not_add_them(lab, admin, bench):
    bench.announce()
    technician = lab.person("technician")
    ok(bench.study.post("members", name=technician.name))
    connection = ok(bench.connect(technician))["connection"]
    ok(bench.api.delete(f"{bench.study.url}/members/{technician.name}"))
    assert bench.post(connection).status_code == 403
    assert ok(bench.station.api.get("/folders"))["by_folder"]["photos"]["is_paused"]
    assert f"{technician.name} may no longer add" in bench.view["problem"]
    admin.pages.submit(f"{bench.study.url}/captures", "Take over")
    assert (ok(bench.post(connection)), bench.view["acts_for"]) == ({"refusal": None}, admin.name)
    assert bench.positions("T1") == [1]
