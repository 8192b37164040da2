import numpy as np
import pytest

from ml.errors import Untrainable
from ml.explaining import lengths_s, shortened
from ml.signals import Signal


def test_every_stream_is_cut_after_the_rows_own_contact(make_grasp):
    rng = np.random.default_rng(0)
    early, late = shortened([make_grasp(rng, contact_s=start) for start in (0.2, 0.7)], 1)
    assert [len(sample["pressure"].values) for sample in (early, late)] == [25, 35]
    ends_s = [sample["vibration"].times()[-1] for sample in (early, late)]
    assert ends_s == pytest.approx([1.22, 1.72], abs=0.01)


def test_a_recording_that_starts_loaded_is_cut_after_its_start_and_an_image_stays():
    image = Signal(np.zeros((8, 8, 3)))
    sample = {"pressure": Signal(np.ones((400, 2)), time_s=10 + np.arange(400) / 100), "photo": image}
    [cut] = shortened([sample], 0.5)
    assert len(cut["pressure"].values) == len(cut["pressure"].time_s) == 50
    assert cut["photo"] is image
    assert lengths_s([sample]) == [0.25, 0.5, 1, 2, 4]
    assert lengths_s([{"photo": image}]) == []


def test_lengths_count_from_contact_and_hold_a_few_frames(make_grasp):
    assert lengths_s([make_grasp(np.random.default_rng(0), contact_s=0.975)]) == [0.25, 0.5, 1, 2]


def test_a_length_of_nothing_is_refused():
    with pytest.raises(Untrainable, match="above 0 s, not 0"):
        shortened([], 0)
