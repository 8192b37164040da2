import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devices.simulators.fruit import imagine, is_damaged
from devices.simulators.instant import record_grasp
from devices.station.messages import GraspSettings, Specimen


def features(recording):
    """Depth of the squeeze, relaxation during the hold, and how long the film rings."""
    pressure, film, position = (recording.streams[name] for name in ("pressure", "vibration", "position"))
    holding_s, opening_s = recording.phases["holding"], recording.phases["opening"]
    cells = np.array(pressure.values) - np.mean(pressure.values[:4], axis=0)
    held = cells[(np.array(pressure.time_s) > holding_s) & (np.array(pressure.time_s) < opening_s)]
    swing, since_s = np.array(film.values)[:, 0] - 512.0, np.array(film.time_s) - holding_s
    touch_s = film.time_s[np.argmax(np.abs(swing) > 35)]
    depth = np.max(position.values) - np.interp(touch_s, position.time_s, np.ravel(position.values))
    early, late = (swing[(since_s > start) & (since_s < start + 0.1)].std() for start in (0, 0.15))
    return [depth, np.log(1 - held[-10:].sum(axis=1).mean() / held[0].sum()), np.log(late / early)]


def test_the_signals_tell_damage_well_but_not_perfectly():
    specimens = [Specimen(seed=seed, frozen_h=12 * (seed % 2)) for seed in range(480)]
    rows = np.array([[1, *features(record_grasp(each, GraspSettings()))] for each in specimens])
    damaged = np.array([is_damaged(each) for each in specimens])
    weights = np.linalg.lstsq(rows[:240], damaged[:240] - 0.5)[0]
    assert 0.85 < np.mean((rows[240:] @ weights > 0) == damaged[240:]) < 0.96


@pytest.mark.parametrize(("frozen_h", "share"), [(0, 0.03), (12, 0.90)])
def test_damage_follows_frost_with_exceptions(frozen_h, share):
    damaged = [is_damaged(Specimen(seed=seed, frozen_h=frozen_h)) for seed in range(2000)]
    assert np.mean(damaged) == pytest.approx(share, abs=0.015)


def test_a_squeeze_softens_the_fruit_and_changes_its_pose():
    first, second = (imagine(Specimen(seed=4, squeezes=squeezes)) for squeezes in (0, 1))
    assert second.stiffness < first.stiffness
    assert second.centre_mm != first.centre_mm
    assert second.diameter_mm == first.diameter_mm


def test_the_reference_ball_never_changes():
    worn = Specimen(seed=2, squeezes=500, frozen_h=12, diameter_mm=40, reference=True)
    assert imagine(worn) == imagine(Specimen(seed=1, reference=True))


def test_a_recording_repeats_exactly():
    assert record_grasp(Specimen(seed=1), GraspSettings()) == record_grasp(Specimen(seed=1), GraspSettings())


sizes = st.none() | st.floats(-10, 5000)


@settings(max_examples=40)
@given(
    st.builds(
        Specimen, diameter_mm=sizes, mass_g=sizes, frozen_h=st.floats(-1, 1e4), squeezes=st.integers(0, 99)
    ),
    st.builds(GraspSettings, speed_mm_s=st.floats(20, 150), force_n=st.floats(20, 235), hold_s=st.just(0.2)),
)
def test_any_specimen_is_squeezed_after_an_unloaded_baseline(specimen, grasp_settings):
    recording = record_grasp(specimen, grasp_settings)
    pressure = np.array(recording.streams["pressure"].values)
    assert pressure[:5].max() < 40 < pressure.max() <= 1023
    assert recording.streams["position"].values[-1] == [3]
