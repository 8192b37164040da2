"""A study with one of everything, for tests that walk all the calls."""

import io
import re

from PIL import Image

from app.demo.tomato import files_of
from devices.simulators.tomato import Tomato
from tests.support.captures import FileStudy
from tests.support.jobs import work_off
from tests.support.lab import ok
from tests.support.study import CitrusStudy

LOG = b"time,temp (\xc2\xb0C)\n2024-03-14 10:00,-5\n2024-03-14 10:30,-5.5\n"


def photo():
    Image.new("RGB", (8, 8), "orange").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def stock(lab, admin, *, trained=False, **options):
    """Gives the study, and a value that exists for each parameter of a path."""
    study, api = CitrusStudy(lab, admin, **options), admin.api
    study.finish(*(f"M{number:03}" for number in range(1, 11, 2)))
    study.finish(*(f"M{number:03}" for number in range(2, 11, 2)), group="frost")
    study.grasp(None, reference=True)
    study.register("M011")
    fruit, grasp = study.fruit("M001"), ok(api.get(f"{study.url}/grasps?fruit=M001"))["items"][0]
    action = ok(api.post(f"/fruit/{fruit['id']}/photos", files={"file": photo()}))["action"]
    events = ok(api.get(f"/fruit/{fruit['id']}/events"))
    log = ok(api.post(f"{study.url}/chamber-logs?step=frost", files={"file": LOG}))["log"]
    dataset = ok(study.post("datasets"))
    run = ok(api.post("/runs", json={"dataset": dataset["id"], "models": ["auto"], "splits": 1}))
    if trained:
        work_off(lab)
    member = study.member("viewer")
    return study, {
        "slug": study.slug,
        "code": "M001",
        "fruit_id": fruit["id"],
        "seq": 1,
        "sha256": events[-1]["data"]["sha256"],
        "action_id": action,
        "grasp_id": grasp["id"],
        "trial_id": grasp["trial_id"],
        "log_id": log["id"],
        "dataset_id": dataset["id"],
        "run_id": run["id"],
        "station_id": study.station.id,
        "connection_id": grasp["id"],
        "name": member.name,
        "user_id": ok(member.api.get("/me"))["id"],
        "token_id": ok(api.post("/tokens", json={"label": "spare"}))["id"],
    }


def stock_files(study):
    """Gives a tomato study with one fruit's files, a trial of it, and its connection to a folder."""
    tomatoes = FileStudy(study.lab, study.admin, "tomato-maturity", ["T1", "T2"])
    [outcome, *_] = tomatoes.send({file.name: file.data for file in files_of("T1", Tomato(1))}).values()
    status = {"simulated": True, "gripper": "open", "folders": [{"name": "spectra"}]}
    ok(study.station.api.post("/status", json=status))
    folder = ok(tomatoes.post("folders", station=study.station.id, folder="spectra"))
    return tomatoes, {"connection_id": folder["connection"], "file_trial_id": outcome["trial"]}


def upload_previews(study, person):
    """The addresses at which that person looks over a sheet and a logger's file."""
    pages = person.pages
    sheet = pages.submit(f"{study.url}/import", "Preview", {"cells": "code,Orchard\nN1,north\nN2,south"})
    log = pages.submit(f"{study.url}/chambers", "Preview", {"step": "frost"}, {"file": ("log.csv", LOG)})
    return {"sheet": sheet.reply.url, "log": log.reply.url}


def filled(path, values):
    return re.sub(r"\{(\w+)[^}]*\}", lambda found: str(values[found[1]]), path)


def calls_of(document):
    return [
        (method.upper(), path.removeprefix("/api/v1"), call)
        for path, methods in document["paths"].items()
        for method, call in methods.items()
    ]


def send_example(api, method, path, call, existing):
    return api.request(method, path.format_map(existing), **example_of(call, existing))


def example_of(call, existing):
    """The document's own example, aimed at what exists."""
    query = {
        one["name"]: one["example"] for one in call["parameters"] if one["in"] == "query" and "example" in one
    }
    query |= {name: existing[f"{name}_id"] for name in query.keys() & {"run", "station"}}
    media_type, body = next(iter(call.get("requestBody", {}).get("content", {}).items()), ("", {}))
    sent = {}
    if media_type == "application/json":
        example = body["example"]
        ids = {"dataset", "run", "station"} & set(example if isinstance(example, dict) else ())
        sent["json"] = example | {name: existing[f"{name}_id"] for name in ids} if ids else example
    elif body:
        uploads = body["example"].keys() & {"file", "files"}
        sent["files"] = dict.fromkeys(uploads, LOG)
        sent["data"] = {name: value for name, value in body["example"].items() if name not in uploads}
    return {"params": query, **sent}
