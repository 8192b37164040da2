import numpy as np
import pytest

from ml.explaining import StandIns, deletion_test, lengths_s, occlusion, stream_contributions
from ml.recipe import ModelSpec, Schedule
from ml.signals import Signal
from ml.splits import random_split
from ml.training import fit_split

NM = np.linspace(400, 1000, 301)
STREAMS = ["photo", "spectrum", "touch"]


def spectrum(rng, depth):
    """A dip at 700 nm, under scatter that is far larger."""
    shape = 1 + np.sin(NM / 90) / 2 - depth * np.exp(-(((NM - 700) / 10) ** 2))
    values = rng.uniform(0.5, 1.5) * shape + rng.uniform(0, 0.5) + rng.normal(0, 0.002, len(NM))
    return Signal(values[:, None], wavelength_nm=NM)


def row(seed, *, without=()):
    rng = np.random.default_rng(seed)
    photo = rng.integers(90, 110, (20, 30, 3), np.uint8)
    photo[4:8, 18:24] = 200 * (seed % 2)
    touch = Signal(rng.normal(size=(50, 1)), rate_hz=50)
    sample = {"photo": Signal(photo), "spectrum": spectrum(rng, 0.2 * (seed % 2)), "touch": touch}
    return {name: signal for name, signal in sample.items() if name not in without}


class Adding:
    """Estimates the sum of what it reads in each stream that a row has."""

    classes = None

    def __init__(self, **readers):
        self.readers, self.photos = readers, set()

    def predict(self, samples):
        self.photos |= {
            (one["photo"].values.dtype, one["photo"].values.tobytes()) for one in samples if "photo" in one
        }
        return np.array(
            [
                [sum(read(one[name].values) for name, read in self.readers.items() if name in one)]
                for one in samples
            ]
        )


def spot_and_dip():
    return Adding(
        photo=lambda values: values[4:8, 18:24].mean(),
        spectrum=lambda values: 100 * (values[150, 0] - values[[135, 165], 0].mean()),
    )


def stand_ins_for(rows, streams=STREAMS):
    return StandIns(rows, [row(seed) for seed in range(100, 112)], streams), np.tile([0, 1.0], (len(rows), 1))


def test_a_planted_region_is_found_and_passes_the_deletion_test_as_its_mirror_image_does_not():
    model, arguments = spot_and_dip(), stand_ins_for([row(seed) for seed in range(10)])
    heat = occlusion(model, *arguments).over_regions["photo"]
    expected = np.zeros((5, 5))
    expected[1, 3] = 100
    assert heat[:6] == pytest.approx(np.tile(expected.ravel(), (6, 1)))
    assert np.isnan(heat[6:]).all()
    assert {dtype for dtype, _ in model.photos} == {np.dtype(np.uint8)}
    verdicts = [deletion_test(model, *arguments, one, ["photo"], seed=0) for one in (heat, heat[:, ::-1])]
    assert [one.beats_random for one in verdicts] == [True, False]


def test_a_fitted_model_is_traced_to_its_band_through_scatter():
    rng = np.random.default_rng(0)
    depths = rng.uniform(0, 0.2, 80)
    samples = [{"spectrum": spectrum(rng, depth)} for depth in depths]
    split = random_split([str(number) for number in range(80)], depths.tolist(), 0)
    fit = fit_split(samples, depths.tolist(), split, ModelSpec("auto"), Schedule(), seed=0)
    stand_ins = StandIns(*([samples[n] for n in part] for part in (split.test, split.train)), ["spectrum"])
    arguments = (fit.model, stand_ins, fit.windows_s[split.test])
    heat = occlusion(*arguments).over_wavelengths["spectrum"]
    centres_nm = 407.5 + 15 * np.arange(40)
    assert heat.mean(axis=0)[abs(centres_nm - 700) < 25].sum() > 0.6 * heat.mean(axis=0).sum()
    assert deletion_test(*arguments, heat, ["spectrum"], seed=0).beats_random


def test_contributions_add_up_ignore_an_unread_stream_and_make_no_new_image():
    model, rows = spot_and_dip(), [row(0), row(1)]
    stand_ins, _ = stand_ins_for(rows)
    found = stream_contributions(model, stand_ins)
    assert len(model.photos) == 2 + 12
    assert found["photo"] == pytest.approx([-100, 100])
    assert found["touch"] == pytest.approx([0, 0], abs=1e-9)
    usual = model.predict([row(seed) for seed in range(100, 112)]).mean()
    assert sum(found.values()) == pytest.approx(model.predict(rows)[:, 0] - usual)


def test_two_streams_that_only_act_together_share_alike():
    class Product:
        classes = None

        def predict(self, samples):
            return np.array([[one["a"].values.mean() * one["b"].values.mean()] for one in samples])

    own, other = (dict.fromkeys("abc", Signal(np.full((2, 2, 1), value))) for value in (4.0, 0.0))
    found = stream_contributions(Product(), StandIns([own], [other], "abc"))
    assert {name: one.tolist() for name, one in found.items()} == {"a": [8], "b": [8], "c": [0]}


def test_only_what_the_model_reads_and_a_row_has_is_hidden():
    rows = [row(0, without=["spectrum", "touch"]), row(1, without=["photo"])]
    stand_ins = StandIns(rows, [row(100, without=["photo"]), row(101, without=["spectrum"])], STREAMS[:2])
    found = occlusion(spot_and_dip(), stand_ins, np.zeros((2, 2)))
    assert found.over_time == {}
    assert found.over_regions["photo"].max(axis=1) == pytest.approx([200, np.nan], nan_ok=True)
    assert np.isnan(found.over_wavelengths["spectrum"]).all(axis=1).tolist() == [True, False]
    assert stream_contributions(spot_and_dip(), stand_ins)["photo"] == pytest.approx(
        [-200, np.nan], nan_ok=True
    )
    assert lengths_s(rows) == lengths_s(rows[1:]) != []
