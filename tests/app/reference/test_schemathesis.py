"""No generated request gets a 5xx, or a reply that breaks the document. `FUZZ_EXAMPLES=25` tries more."""

import os
import random

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from app.runtime.cluster import Cluster
from app.runtime.schema import migrated
from tests.support.lab import ok, running_lab
from tests.support.stocked import stock

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def own_lab(tmp_path):
    """What an admin does at random must not reach other tests."""
    cluster = Cluster(tmp_path)
    cluster.start()
    try:
        migrated(cluster.url).dispose()
        with running_lab(cluster.url) as lab:
            yield lab
    finally:
        cluster.stop()


def aim(values, real, chance):
    """Most names and ids become ones that exist, or few requests would get past the first lookup."""
    for name in values.keys() & real.keys() if isinstance(values, dict) else ():
        if chance.random() < 0.85:
            value = chance.choice(real[name])
            values[name] = [value] if isinstance(values[name], list) else value


def test_generated_requests_get_the_replies_that_the_document_promises(own_lab, monkeypatch):
    monkeypatch.setattr("app.verdicts.api._PATIENCE_S", 0)
    admin = own_lab.person("admin")
    _, existing = stock(own_lab, admin, trained=True)
    real = {name: [existing[f"{name}_id"]] for name in ("run", "dataset", "station")}
    real |= {"fruit": ["M001", "M002", "M011"], "other": ["M003"], "group": ["control", "frost"]}
    real |= {
        "step": ["frost", "equilibration", "weighing", "grasp", "cut"],
        "model": ["auto"],
        "models": ["auto"],
    }
    in_path = {name: [value] for name, value in existing.items()}
    in_path["name"] += ["predictions", "scores"]
    session = requests.Session()
    session.trust_env = False
    document = ok(admin.api.get("/openapi.json"))
    schema = schemathesis.openapi.from_dict(document)
    faults, statuses = {}, {}
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda one: ["get", "post", "put", "delete"].index(one.method)):
        headers, chance = dict(own_lab.person("admin").api.headers), random.Random(operation.label)

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]))
        def send(headers, chance, case):
            aim(case.path_parameters, in_path, chance)
            for values in (case.query, case.body):
                aim(values, real, chance)
            if isinstance(case.body, dict) and type(case.body.get("count")) is int:
                case.body["count"] = min(case.body["count"], 20)  # Or the study grows by 50,000 fruit a call.
            reply = case.call(own_lab.address, session, headers, timeout=60)
            statuses.setdefault(case.operation.label, set()).add(reply.status_code)
            try:
                # No predictor runs here, so a sound request for a prediction rightly gets 503.
                case.validate_response(reply, checks=CHECKS[b"No predictor" in reply.content :])
            except schemathesis.errors.FailureGroup as failure:
                faults[case.operation.label] = failure.message[:1500]

        send(headers, chance)
    assert faults == {}, "\n\n".join(faults.values())
    assert sum(min(seen) < 300 for seen in statuses.values()) > len(operations) / 3
