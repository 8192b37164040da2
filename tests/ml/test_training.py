import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from ml.errors import UnreadableModel, Untrainable
from ml.model import load
from ml.networks.trainer import Trainer, shared_trainer
from ml.recipe import ModelSpec, Schedule
from ml.signals import Signal
from ml.splits import Split
from ml.training import fit_split, library_versions

LABELS = ["sound", "damaged"] * 150
# A large test set, so that chance is a narrow band: 0.5 with an SD of 0.035.
SPLIT = Split(np.arange(70), np.arange(70, 100), np.arange(100, 300))


@pytest.fixture(scope="module")
def samples(make_grasp):
    """Only the vibration tells the classes apart."""
    rng = np.random.default_rng(0)
    return [
        make_grasp(rng, contact_s=rng.uniform(0.1, 0.6), ring=12 if label == "sound" else 4)
        for label in LABELS
    ]


def train(samples, model="transformer", *, labels=LABELS, epochs=15, seed=0, on_epoch=None):
    spec, schedule = ModelSpec.parse(model), Schedule(epochs, patience=5)
    return fit_split(samples, labels, SPLIT, spec, schedule, seed=seed, on_epoch=on_epoch)


def held_out_accuracy(fit, labels=LABELS):
    return (np.array(fit.model.classes)[fit.outputs.argmax(axis=1)] == labels)[SPLIT.test].mean()


@pytest.fixture(scope="module")
def fit(samples):
    return train(samples)


def test_a_signal_in_the_vibration_alone_is_learned(fit, samples):
    assert fit.model.classes == ["damaged", "sound"]
    assert held_out_accuracy(fit) > 0.95
    assert held_out_accuracy(train(samples, "transformer:pressure")) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("family", ["lstm", "rnn", "cnn"])
def test_each_baseline_learns_and_repeats_itself(samples, family):
    baseline, again = (train(samples, f"{family}:vibration", epochs=20) for _ in range(2))
    assert held_out_accuracy(baseline) > 0.9
    assert baseline.attribution is None
    assert baseline.history == again.history


def test_shuffled_labels_score_at_chance_and_stop_early_with_the_best_weights(samples):
    labels = np.random.default_rng(0).permutation(LABELS).tolist()
    fit = train(samples, labels=labels, epochs=100)
    assert held_out_accuracy(fit, labels) == pytest.approx(0.5, abs=0.12)
    assert len(fit.history) == fit.best_epoch + 5
    uncalibrated = softmax(np.log(fit.outputs) * fit.model.readout.temperature, axis=1)
    right = [uncalibrated[row, fit.model.classes.index(labels[row])] for row in SPLIT.val]
    assert -np.log(right).mean() == pytest.approx(min(epoch.val_loss for epoch in fit.history), rel=1e-4)


def test_every_row_gets_heatmaps_and_their_window(fit):
    assert list(fit.attribution) == ["pressure", "vibration", "fused"]
    for stream in ("pressure", "vibration"):
        assert fit.attribution[stream].shape == (300, 50)
        assert_allclose(fit.attribution[stream].min(axis=1), 0)
        assert_allclose(fit.attribution[stream].max(axis=1), 1, atol=1e-3)
    assert_allclose(np.diff(fit.windows_s), 2.04, atol=0.05)


def test_a_seed_gives_the_same_numbers_whatever_ran_before(fit, samples):
    assert train(samples, seed=1, epochs=2).history != fit.history[:2]
    reused = train(samples)
    shared_trainer.cache_clear()
    fresh = train(samples)
    for other in (reused, fresh):
        assert other.history == fit.history
        assert_array_equal(other.outputs, fit.outputs)
        assert_array_equal(other.attribution["fused"], fit.attribution["fused"])


def test_an_exception_from_the_callback_aborts_the_fit(samples):
    seen = []

    def cancel(epoch):
        seen.append(epoch.number)
        if epoch.number == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(samples, on_epoch=cancel)
    assert seen == [1, 2]


def test_a_diverged_fit_is_refused(samples, monkeypatch):
    train_epoch = Trainer.train_epoch

    def overflow(trainer, inputs, targets, rng):
        return train_epoch(trainer, [stream + np.inf for stream in inputs], targets, rng)

    monkeypatch.setattr(Trainer, "train_epoch", overflow)
    with pytest.raises(Untrainable, match="diverged in epoch 1"):
        train(samples)


def test_another_sensor_is_learned_from_short_ragged_rows_in_three_classes():
    rng = np.random.default_rng(0)
    peaks_n = [1, 2, 3] * 100
    ramps = [np.linspace(0, peak, rng.integers(8, 40))[:, None] for peak in peaks_n]
    samples = [{"force / N": Signal(ramp + rng.normal(0, 0.1, ramp.shape), rate_hz=5)} for ramp in ramps]
    labels = [f"{peak} N" for peak in peaks_n]
    assert held_out_accuracy(train(samples, labels=labels), labels) > 0.95


def test_a_number_is_learned_and_saved_in_its_own_unit(samples):
    brix = [12.0 if label == "sound" else 9.0 for label in LABELS]
    fit = train(samples, "cnn:vibration", labels=brix, epochs=30)
    assert fit.model.classes is None
    assert fit.outputs.shape == (300, 1)
    errors = fit.outputs[:, 0] - brix
    assert np.sqrt(np.mean(errors[SPLIT.test] ** 2)) < 0.6  # the mean would give 1.5
    best = fit.history[fit.best_epoch - 1]
    assert np.mean((errors[SPLIT.val] / 1.5) ** 2) == pytest.approx(best.val_loss, rel=1e-3)
    assert_array_equal(load(fit.model.save()).predict(samples), fit.outputs)


def test_a_flawless_validation_set_does_not_make_the_model_certain(fit):
    assert (np.array(fit.model.classes)[fit.outputs.argmax(axis=1)] == LABELS)[SPLIT.val].all()
    assert 0.9 < fit.outputs[SPLIT.val].max(axis=1).mean() < 0.98


def test_a_stream_named_fused_is_refused_before_the_first_epoch(samples):
    with pytest.raises(Untrainable, match="stream named 'fused'"):
        train([{"fused": sample["pressure"]} for sample in samples], on_epoch=pytest.fail)


def test_a_saved_model_predicts_as_it_did_even_after_another_fit(fit, samples):
    train(samples, seed=1, epochs=1)
    model = load(fit.model.save())
    assert model.classes == fit.model.classes
    assert_array_equal(model.predict(samples), fit.outputs)
    assert_allclose(model.predict(samples[7:8]), fit.outputs[7:8], atol=1e-5)


def test_a_prediction_follows_an_array_edited_in_place(fit, make_grasp):
    sample, quiet = (make_grasp(np.random.default_rng(1), ring=ring) for ring in (12, 4))
    assert fit.model.classes[fit.model.predict([sample]).argmax()] == "sound"
    sample["vibration"].values[:] = quiet["vibration"].values
    assert fit.model.classes[fit.model.predict([sample]).argmax()] == "damaged"


def test_a_model_refuses_a_stream_of_another_width(fit, make_grasp):
    with pytest.raises(Untrainable, match="9 channels, not 4"):
        fit.model.predict([make_grasp(np.random.default_rng(0), cells=9)])


@pytest.mark.parametrize(
    ("meta", "cause"), [(json.dumps({"version": 2}), "format 2"), ({"version": 1}, "allow_pickle=False")]
)
def test_a_newer_format_and_a_pickle_are_refused(meta, cause):
    file = io.BytesIO()
    np.savez(file, meta=np.array(meta))
    with pytest.raises(UnreadableModel, match=cause):
        load(file.getvalue())


def test_a_truncated_model_is_refused(fit):
    with pytest.raises(UnreadableModel, match="can't be read"):
        load(fit.model.save()[:1000])


def test_library_versions_are_those_in_use():
    assert library_versions()["numpy"] == np.__version__
