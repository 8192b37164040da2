from uuid import uuid4

import numpy as np
import pytest
from sqlalchemy import text

from app.features.store import FeatureStore
from app.training import fitting, loading
from app.training.models import Fit
from ml.images import features
from ml.signals import Signal
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import take_jobs
from tests.support.lab import ok


@pytest.fixture
def engine(lab):
    return lab.app.state.lab.engine


def stored(engine):
    with engine.connect() as db:
        return db.scalar(text("SELECT count(*) FROM image_features"))


def jobs_of(keys, worked, during=lambda number: None):
    def job(number):
        worked.append(number)
        during(number)
        return np.float32([number, 0.1])

    return {key: lambda number=number: job(number) for number, key in enumerate(keys)}


def test_a_second_worker_takes_the_other_images_and_waits_for_no_one(engine):
    keys, ours, theirs = [uuid4().bytes for _ in range(4)], [], []
    store = FeatureStore(engine, lambda _: None)
    # The second worker comes and goes while the first is held up on image 1.
    found = store.complete(
        jobs_of(keys, ours, lambda number: number == 1 and store.complete(jobs_of(keys, theirs), "x")), "x"
    )
    assert (ours, theirs) == ([0, 1], [2, 3, 1])
    assert np.array_equal([found[key] for key in keys], np.float32([[number, 0.1] for number in range(4)]))


def test_cancelling_stops_the_features_and_the_next_run_does_only_the_rest(lab, admin, engine, monkeypatch):
    photos = np.random.default_rng().integers(0, 256, (12, 4, 4, 3), np.uint8)
    dataset = frozen(admin.api, npz(**series(12, photo=photos)))
    recipe = {"dataset": dataset["id"], "models": ["resnet18"], "splits": 1, "max_epochs": 1}
    first, second = (ok(admin.api.post("/runs", json=recipe)) for _ in range(2))
    take_jobs(lab)
    before, seen, prepare = stored(engine), [], features.picture_for

    def watch(*arguments):
        seen.append(arguments)
        if len(seen) == 5:
            assert (
                "split 1: resnet18 features of 4 of 12 images" in admin.pages.get(f"/runs/{first['id']}").text
            )
            ok(admin.api.post(f"/runs/{first['id']}/cancel"))
        return prepare(*arguments)

    monkeypatch.setattr(features, "picture_for", watch)
    monkeypatch.setattr(fitting, "_REPORT_EVERY_S", 0)
    fitting.run_fit(engine, first["fits"][0]["id"])
    assert (len(seen), stored(engine) - before) == (5, 5)
    fitting.run_fit(engine, second["fits"][0]["id"])
    assert (len(seen), stored(engine) - before) == (12, 12)

    with lab.transaction() as work:
        model = loading.model_of(engine, work.db.get_one(Fit, second["fits"][0]["id"]).model_sha256)
    model.predict([{"photo": Signal(255 - photos[0])}])
    assert (len(seen), stored(engine) - before) == (13, 12)
