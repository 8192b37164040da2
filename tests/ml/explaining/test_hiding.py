import numpy as np
import pytest

from ml.errors import Untrainable
from ml.explaining import StandIns, deletion_test, occlusion, stream_contributions
from ml.recipe import ModelSpec, Schedule
from ml.signals import Signal
from ml.splits import random_split
from ml.training import fit_split

CELL = 14
STREAMS = ["pressure", "vibration"]


@pytest.fixture(scope="module", params=["pressure", "vibration"])
def trained(request, make_grasp):
    """Damaged fruit show a cue from 1 to 1.4 s after contact: in one of 36 cells, or as a ring."""
    rng, samples, contacts_s = np.random.default_rng(0), [], np.linspace(0.2, 0.8, 120)
    for row, contact_s in enumerate(contacts_s):
        ring = 20 * (row % 2) * (request.param == "vibration")
        sample = make_grasp(rng, contact_s=contact_s, ring=ring, cells=36)
        during = abs(sample["pressure"].times() - contact_s - 1.2) < 0.2
        sample["pressure"].values[during, CELL] += 400 * (row % 2) * (request.param == "pressure")
        samples.append(sample)
    labels = ["sound", "damaged"] * 60
    split = random_split([str(row) for row in range(120)], labels, 0)
    fit = fit_split(samples, labels, split, ModelSpec("auto"), Schedule(), seed=0)
    assert fit.outputs[split.test].argmax(axis=1).tolist() == (1 - split.test % 2).tolist()
    rows, background = ([samples[row] for row in part] for part in (split.test, split.train))
    arguments = (fit.model, StandIns(rows, background, STREAMS), fit.windows_s[split.test])
    edges_s = np.linspace(*fit.windows_s[split.test].T, 26).T - contacts_s[split.test, None]
    centres_s = (edges_s[:, 1:] + edges_s[:, :-1]) / 2
    return request.param, arguments, centres_s


def test_occlusion_finds_the_planted_stream_time_and_cell(trained):
    stream, arguments, centres_s = trained
    found = occlusion(*arguments)
    assert max(found.over_time, key=lambda name: found.over_time[name].mean(axis=0).max()) == stream
    peaks_s = centres_s[np.arange(12), found.over_time[stream].argmax(axis=1)]
    assert np.sum(abs(peaks_s - 1.2) < 0.25) >= 10
    assert {name: cells.shape for name, cells in found.over_cells.items()} == {"pressure": (12, 36)}
    if stream == "pressure":
        assert np.sum(found.over_cells[stream].argmax(axis=1) == CELL) >= 10
    sizes = {name: abs(one).mean() for name, one in stream_contributions(*arguments[:2]).items()}
    assert sizes[stream] > 0.8 * sum(sizes.values())


def test_a_heatmap_on_the_cue_beats_random_and_one_beside_it_does_not(trained):
    _, arguments, centres_s = trained
    right, wrong = (
        deletion_test(*arguments, -abs(centres_s - peak_s), STREAMS, seed=0) for peak_s in (1.2, 0.5)
    )
    assert (right.beats_random, wrong.beats_random) == (True, False)
    assert right.shares == [0, 0.04, 0.08, 0.2, 0.4]
    assert right.by_heatmap[3] > 2 * right.at_random[3]


class OneFrame:
    """Estimates twice the value of channel 1 at frame 30."""

    classes = None

    def predict(self, samples):
        return np.array([[2 * sample["force"].values[30, 1]] for sample in samples], dtype=np.float32)


def level(value):
    return {"force": Signal(np.full((100, 3), value, dtype=np.int16), rate_hz=100)}


def test_the_change_in_a_number_is_in_its_own_unit_against_the_backgrounds_mean():
    found = occlusion(
        OneFrame(), StandIns([level(10)], [level(1), level(2)], ["force"]), np.array([[0, 1.0]])
    )
    assert found.over_time["force"].tolist() == [[0] * 7 + [17] + [0] * 17]
    assert found.over_cells["force"].tolist() == [[0, 17, 0]]


def test_random_and_flat_heatmaps_rarely_beat_random():
    samples, windows_s = [level(value) for value in range(12)], np.tile([0, 1.0], (12, 1))
    heats = [np.random.default_rng(100 + seed).random((12, 50)) * (seed % 2) for seed in range(40)]
    results = [
        deletion_test(
            OneFrame(), StandIns(samples, samples[:2], ["force"]), windows_s, heat, ["force"], seed=seed
        )
        for seed, heat in enumerate(heats)
    ]
    assert sum(result.beats_random for result in results) <= 5


def test_what_cannot_be_explained_is_refused():
    with pytest.raises(Untrainable, match="background rows"):
        StandIns([level(1)], [], ["force"])
    stand_ins, window_s = StandIns([level(1)], [level(1)], ["force"]), np.array([[0, 1.0]])
    with pytest.raises(Untrainable, match="finite numbers"):
        deletion_test(OneFrame(), stand_ins, window_s, np.array([[np.nan]]), ["force"], seed=0)
