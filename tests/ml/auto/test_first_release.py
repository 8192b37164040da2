"""`first_release.npz.xz` is a model that the first release fitted to the first 16 of these squeezes."""

import lzma
from pathlib import Path

import numpy as np
import pytest

from ml.errors import Untrainable
from ml.model import load
from ml.signals import Signal

ITS_PREDICTIONS = [0.15170947, 0.94725895, 0.05505701, 0.98194402]


@pytest.fixture(scope="module")
def model():
    return load(lzma.decompress((Path(__file__).parent / "first_release.npz.xz").read_bytes()))


@pytest.fixture(scope="module")
def squeezes():
    draws = np.random.RandomState(0)
    times_s = np.arange(40) / 20
    samples = []
    for row in range(20):
        load = np.interp(times_s - draws.uniform(0.2, 0.4), [0, 0.3, 1.2, 1.4], [0, 1, 0.8, 0])[:, None]
        pressure = 40 + draws.normal(200 + 50 * (row % 2), 20) * load + draws.normal(0, 2, (40, 1))
        position = 80 - 5 * load + draws.normal(0, 0.1, (40, 1))
        samples.append({"pressure": Signal(pressure, rate_hz=20), "position": Signal(position, rate_hz=20)})
    return samples


def test_it_predicts_what_it_did_then(model, squeezes):
    assert model.classes == ["firm", "soft"]
    assert model.predict(squeezes[16:])[:, 0] == pytest.approx(ITS_PREDICTIONS, abs=1e-5)


def test_it_still_needs_every_stream(model, squeezes):
    with pytest.raises(Untrainable, match=r"lacks the stream 'pressure'.*Train it again"):
        model.predict([squeezes[0], {"position": squeezes[0]["position"]}])
