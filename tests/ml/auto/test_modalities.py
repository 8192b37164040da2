"""Spectra, images and mixes. The backbone is left out here, so colour and temperature must do the work."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ml.errors import Untrainable
from ml.model import load
from ml.recipe import ModelSpec, Schedule
from ml.signals import Signal
from ml.splits import Split
from ml.training import fit_split

GRID_NM = np.linspace(500, 1000, 51)
SPLIT = Split(np.arange(50), np.arange(50, 60), np.arange(60, 100))
DISC = np.hypot(*np.mgrid[-12:12, -12:12])[..., None] < 9
RED_SKIN, RED_FLESH = np.arange(100) % 2 == 0, np.arange(100) % 4 < 2
MATURE = RED_SKIN & RED_FLESH
LABELS = np.where(MATURE, "mature", "immature").tolist()


@pytest.fixture(scope="module", autouse=True)
def no_backbone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ml.images.features.image_features", lambda images, **_: np.ones((len(images), 2)))
        yield


def fit(samples, labels=LABELS, split=SPLIT):
    return fit_split(samples, labels, split, ModelSpec("auto"), Schedule(), seed=0)


def spectrum(rng, depth, grid_nm=GRID_NM):
    """A faint band at 910 nm, under scatter that is far larger."""
    scatter = rng.normal(0.6, 0.1) + rng.normal(0, 0.1) * (grid_nm - 750) / 250
    water, band = (np.exp(-0.5 * ((grid_nm - centre_nm) / 30) ** 2) for centre_nm in (970, 910))
    light = np.exp(-scatter - rng.normal(0.5, 0.05) * water - depth * band)
    return Signal((light + rng.normal(0, 1e-4, len(light)))[:, None], wavelength_nm=grid_nm)


def photo(rng, is_red):
    skin = rng.normal([200, 60, 40] if is_red else [110, 160, 60], 8)
    return Signal((DISC * skin + rng.uniform(0, 20, (24, 24, 3))).astype(np.uint8))


@pytest.fixture(scope="module")
def tomatoes():
    rng = np.random.default_rng(0)
    return [
        {"photo": photo(rng, skin), "spectrum": spectrum(rng, 0.05 * flesh)}
        for skin, flesh in zip(RED_SKIN, RED_FLESH, strict=True)
    ]


@pytest.fixture(scope="module")
def fused(tomatoes):
    return fit(tomatoes)


@pytest.fixture(scope="module")
def brix():
    rng = np.random.default_rng(1)
    values = rng.uniform(8, 16, 100)
    return values, fit([{"nir": spectrum(rng, value / 500)} for value in values], values.tolist())


def test_a_faint_band_is_measured_through_scatter(brix):
    values, result = brix
    assert result.outputs[SPLIT.test, 0] == pytest.approx(values[SPLIT.test], abs=0.5)
    assert not result.windows_s.any()


def test_a_spectrum_on_a_finer_and_wider_grid_is_interpolated(brix):
    finer = spectrum(np.random.default_rng(2), 10 / 500, np.arange(351, 1100, 0.7))
    assert brix[1].model.predict([{"nir": finer}])[0, 0] == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("factor", [100, 30_000, 0.01])
def test_a_spectrum_in_other_units_is_refused(brix, factor):
    signal = spectrum(np.random.default_rng(2), 10 / 500, np.arange(351, 1100, 0.7))
    with pytest.raises(Untrainable, match="times apart"):
        brix[1].model.predict([{"nir": Signal(factor * signal.values, wavelength_nm=signal.wavelength_nm)}])


def test_the_ends_where_the_lamp_is_dark_are_left_out():
    rng = np.random.default_rng(5)
    grid_nm, values = np.linspace(300, 1100, 101), rng.uniform(8, 16, 100)
    noise = np.where((grid_nm < 400) | (grid_nm > 1050), 1.0, 0.0)[:, None]
    ratios = [
        spectrum(rng, one / 500, grid_nm).values + noise * rng.standard_cauchy((101, 1)) for one in values
    ]
    result = fit([{"nir": Signal(ratio, wavelength_nm=grid_nm)} for ratio in ratios], values.tolist())
    read_nm = result.model.layout.spectra[0].wavelength_nm
    assert (read_nm[0], read_nm[-1]) == (404, 1044)
    assert result.outputs[SPLIT.test, 0] == pytest.approx(values[SPLIT.test], abs=0.5)


def test_a_failed_scan_is_not_extrapolated_without_end(brix):
    spiked = Signal(np.where(GRID_NM == 910, 1e6, 0.0)[:, None], wavelength_nm=GRID_NM)
    assert 0 < brix[1].model.predict([{"nir": spiked}])[0, 0] < 24


@pytest.mark.parametrize(
    ("stream", "signal", "cause"),
    [
        ("spectrum", Signal(np.ones((46, 1)), wavelength_nm=GRID_NM[5:]), "550 to 1000 nm.* 500 to 1000 nm"),
        ("spectrum", Signal(np.ones((6, 1)), wavelength_nm=GRID_NM[::10]), "too coarse: it has 6"),
        ("spectrum", Signal(np.ones((51, 1)), wavelength_nm=GRID_NM[::-1]), "rising order"),
        ("spectrum", Signal(np.full((51, 1), np.nan), wavelength_nm=GRID_NM), "NaN"),
        ("spectrum", Signal(np.ones((51, 1)), rate_hz=10), "is not a spectrum"),
        ("photo", Signal(np.ones((8, 8, 1))), "is a thermal image in °C, not a photo"),
        ("photo", Signal(np.ones((3, 8, 8), np.uint8)), "last axis holds 1 to 4 channels"),
        ("photo", Signal(np.ones((8, 3)), rate_hz=10), "is not an image"),
        ("smell", Signal(np.ones((8, 3)), rate_hz=10), "Row 1 lacks .*'spectrum'.*'photo'.*nothing to read"),
    ],
)
def test_what_the_model_cannot_read_is_refused_with_the_cause(fused, stream, signal, cause):
    with pytest.raises(Untrainable, match=cause):
        fused.model.predict([{stream: signal}])


def test_two_cues_together_tell_what_neither_does(fused):
    assert (fused.outputs[SPLIT.test, 1] > 0.5).tolist() == MATURE[SPLIT.test].tolist()


@pytest.mark.parametrize(("stream", "cue"), [("photo", RED_SKIN), ("spectrum", RED_FLESH)])
def test_one_cue_alone_gives_the_true_odds(tomatoes, fused, stream, cue):
    mature = fused.model.predict([{stream: tomato[stream]} for tomato in tomatoes[60:]])[:, 1]
    assert mature[cue[60:]].mean() == pytest.approx(0.5, abs=0.15)
    assert mature[~cue[60:]].mean() < 0.1


def test_rows_that_lack_a_stream_teach_the_other_and_the_model_reloads(tomatoes):
    kept = [("photo",), ("spectrum",), *[("photo", "spectrum")] * 3] * 20
    samples = [{name: tomato[name] for name in names} for tomato, names in zip(tomatoes, kept, strict=True)]
    result = fit(samples)
    model = load(result.model.save())
    assert (model.predict(tomatoes[60:])[:, 1] > 0.5).tolist() == MATURE[60:].tolist()
    assert np.array_equal(model.predict(samples), result.outputs)
    assert "lack a stream, 40 of 100" in result.description


def test_streams_that_no_fruit_had_together_and_one_that_few_had():
    rng = np.random.default_rng(3)
    samples = [
        {"photo": photo(rng, red)} if row % 4 < 2 else {"spectrum": spectrum(rng, 0.05 * red)}
        for row, red in enumerate(RED_SKIN)
    ]
    samples[0] |= {"touch": Signal(np.ones((9, 1)), rate_hz=5)}
    result = fit(samples, np.where(RED_SKIN, "red", "green").tolist())
    assert (result.outputs[:, 1] > 0.5).tolist() == RED_SKIN.tolist()
    assert result.model.predict([samples[60] | samples[62]])[0, 1] > 0.9
    assert "Too few fruit have touch" in result.description


def test_a_class_that_one_stream_never_saw_keeps_its_place(tomatoes):
    labels = np.where(RED_SKIN, np.where(RED_FLESH, "mature", "semi"), "green").tolist()
    samples = [
        tomato if red else {"photo": tomato["photo"]} for tomato, red in zip(tomatoes, RED_SKIN, strict=True)
    ]
    result = fit(samples, labels)
    assert [result.model.classes[index] for index in result.outputs[60:].argmax(axis=1)] == labels[60:]


def test_test_rows_change_nothing_in_a_mixed_model(tomatoes, fused):
    changed = fit(tomatoes[:60] + [{"spectrum": tomatoes[0]["spectrum"]}] * 40, LABELS[:60] + ["mature"] * 40)
    assert changed.model.layout == fused.model.layout
    for name, array in fused.model.ensemble.arrays().items():
        assert np.array_equal(changed.model.ensemble.arrays()[name], array), name


def test_a_thermal_image_is_read_in_degrees():
    rng = np.random.default_rng(4)
    skin_c = rng.choice([8.0, 27.0], 100) + rng.uniform(-3, 3, 100)
    images = [np.where(DISC, one, 19.0) + rng.normal(0, 0.1, DISC.shape) for one in skin_c]
    result = fit([{"thermal": Signal(image)} for image in images], skin_c.tolist())
    assert result.outputs[SPLIT.test, 0] == pytest.approx(skin_c[SPLIT.test], abs=0.7)


def test_a_model_with_photos_reads_a_spectrum_without_tensorflow(fused):
    code = (
        "import sys, numpy as np, ml.model; from ml.signals import Signal;"
        "row = {'spectrum': Signal(np.ones((51, 1)), wavelength_nm=np.linspace(500, 1000, 51))};"
        "ml.model.load(sys.stdin.buffer.read()).predict([row]);"
        "print({'tensorflow', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], input=fused.model.save()).strip() == b"set()"


@settings(max_examples=25)
@given(
    arrays.arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3, 4]))),
    arrays.arrays(np.int32, (10, 1)),
)
def test_any_sound_photo_and_spectrum_get_probabilities(fused, pixels, spikes):
    counts = np.insert(np.ones((41, 1), np.int32), np.arange(0, 40, 4), spikes, axis=0)
    sample = {"photo": Signal(pixels), "spectrum": Signal(counts, wavelength_nm=GRID_NM)}
    assert fused.model.predict([sample]).sum() == pytest.approx(1)


@settings(max_examples=25)
@given(arrays.arrays(np.int32, (51, 1)))
def test_any_counts_get_probabilities_or_are_refused_for_their_units(fused, counts):
    try:
        assert fused.model.predict(
            [{"spectrum": Signal(counts, wavelength_nm=GRID_NM)}]
        ).sum() == pytest.approx(1)
    except Untrainable as refusal:
        assert "times apart" in str(refusal)


@pytest.mark.parametrize(("channels", "level"), [(1, 1.0), (2, 0.0), (2000, 5.0)])
def test_a_dead_spectrometer_gives_the_mean(channels, level):
    sample = {"nir": Signal(np.full((channels, 1), level), wavelength_nm=400.0 + np.arange(channels))}
    result = fit([sample] * 6, [1.0, 3.0] * 3, Split(np.arange(3), np.arange(3, 4), np.arange(4, 6)))
    assert result.outputs[:, 0] == pytest.approx(2, abs=0.3)
