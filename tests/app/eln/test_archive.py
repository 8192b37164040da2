import hashlib
import io
import json
import re
import zipfile
from unittest.mock import patch

import numpy as np
import pandas as pd
import requests
from rocrate_validator import services
from rocrate_validator.utils.http import HttpRequester

from devices.simulators.tomato import Tomato
from tests.support.captures import FileStudy
from tests.support.lab import ok

ODD_CODE = "<b>温/../7"


def unpacked(study, folder):
    reply = study.api.get(f"{study.url}/eln")
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    [top] = {name.partition("/")[0] for name in archive.namelist()}
    assert f'"{top}.eln"' in reply.headers["content-disposition"]
    assert all(
        re.fullmatch(r"[\w./-]+", name, re.ASCII) and "/../" not in name for name in archive.namelist()
    )
    archive.extractall(folder)
    graph = json.loads((folder / top / "ro-crate-metadata.json").read_bytes())["@graph"]
    nodes = {node["@id"]: node for node in graph}
    assert len(nodes) == len(graph)
    parts = [link["@id"] for record in nodes["./"]["hasPart"] for link in nodes[record["@id"]]["hasPart"]]
    assert len(parts) == len(archive.namelist()) - 1
    for path in parts:
        data = (folder / top / path).read_bytes()
        assert (nodes[path]["sha256"], nodes[path]["contentSize"]) == (
            hashlib.sha256(data).hexdigest(),
            str(len(data)),
        )
    return folder / top, nodes


def test_a_study_is_a_valid_crate_with_its_values_and_signals(study, shared_data, tmp_path):
    study.finish(ODD_CODE, group="frost")
    study.register("A2", attributes={"Orchard, row": "North <3"})
    top, nodes = unpacked(study, tmp_path)

    context = requests.Response()
    context.status_code, context._content = (
        200,
        (shared_data / "ro-crate-context/context-1.2.jsonld").read_bytes(),
    )
    context.headers["Content-Type"] = "application/ld+json"
    settings = services.ValidationSettings(
        rocrate_uri=top, profile_identifier="ro-crate-1.2", offline=True, cache_path=tmp_path / "cache"
    )
    with patch.object(HttpRequester, "get", create=True, return_value=context):
        result = services.validate(settings)
    assert result.passed(), [issue.message for issue in result.get_issues()]

    [record] = [node for node in nodes.values() if node.get("name") == ODD_CODE]
    values = {
        nodes[link["@id"]]["propertyID"]: nodes[link["@id"]]["value"] for link in record["variableMeasured"]
    }
    assert (values["frost_damage"], values["group"], round(values["frost_hours"])) == ("damaged", "frost", 12)
    assert "simulated" in record["keywords"] and "North &lt;3" in json.dumps(nodes)
    [pressure] = (top / record["@id"]).glob("trial-*-pressure.csv")
    stored = ok(study.api.get(f"/trials/{pressure.name.split('-')[1]}"))["streams"]["pressure"]
    np.testing.assert_array_equal(pd.read_csv(pressure).iloc[:, 1:], stored["values"])


def test_pictures_and_references_go_along(lab, admin, tmp_path):
    study, tomato = FileStudy(lab, admin, "tomato-maturity", ["T1"]), Tomato(1)
    study.send({"T1_1.jpg": tomato.photo(1), "T1_1.txt": tomato.spectrum(1)})
    top, _ = unpacked(study, tmp_path)
    assert [path.read_bytes() for path in top.glob("fruit-*/*.jpg")] == [tomato.photo(1)]
    assert sorted(json.loads(path.read_bytes())["reference"] for path in top.glob("study/trial-*.json")) == [
        "dark",
        "white",
    ]
