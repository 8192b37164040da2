"""Judges a trial by its recording alone, and tells the operator what to do about each fault.

Signals are read against the trial's own unloaded baseline. The limits were reasoned from how resistive
arrays and piezo films behave, and have not been tried on real ones.
"""

import numpy as np
from numpy.typing import NDArray

from devices.gripper.units import Calibration
from devices.station.messages import Recording

Values = NDArray[np.float64]
Cells = NDArray[np.bool_]

_SIDE = 6
_RATE_TOLERANCE = 0.05
_GAP_PERIODS = 1.6
# A sketch that prints a scan as text stalls for up to 17 ms. Shorter losses show in the count of lost frames.
_SHORTEST_GAP_S = 0.025
# One lost reply costs half a second.
_GRIPPER_GAP_S = 0.45
# Any slower, and a sound film's brief answer to one move may fall between two readings.
_FAST_FILM_HZ = 100
# The gripper reports no contact within five counts of closed.
_EMPTY_MM = 2.0
# Shares of the converter's full scale.
_LEAST_LOAD = 0.02
_LEAST_SWING = 0.025
_HIGH_AT_REST = 0.25
# Pure noise stays within five standard deviations, even over the longest hold.
_ABOVE_NOISE = 8
# Shares of the greatest load.
_PRESSED = 0.1
_UNPRESSED = 0.03
_SLIPPED = 0.1
# Half the way from the pad's middle to its outer cells.
_OFF_CENTRE_CELLS = 1.25
_FEWEST_SCANS = 3
_CHECK_CABLE = "Check the sensor board's cable, and grasp again."
_CHECK_ARRAY = "Check the array and its connector, and that nothing touches it. Then grasp again."


def checked(recording: Recording) -> Recording:
    return recording.model_copy(update={"flags": recording.flags | find_faults(recording)})


def find_faults(recording: Recording) -> dict[str, str]:
    signals = {name: _Signal(recording, name) for name in recording.rates_hz}
    faults = _timing_faults(recording)
    if not all(len(each.resting) and each.is_held.any() for each in signals.values()):
        faults["dropped_frames"] = f"The baseline or the hold has no readings. {_CHECK_CABLE}"
        return {key: advice for key, advice in faults.items() if advice}
    pad, film, jaws = (signals.get(name) for name in ("pressure", "vibration", "haptic"))
    no_contact = (
        _empty_fingers(recording) or (pad and _unfelt_by_pad(pad)) or (jaws and _unfelt_by_jaws(jaws))
    )
    found = [*faults.items(), ("no_contact", no_contact)]
    if pad:
        found.append(("saturation", _saturated_cells(pad)))
        found += _cell_faults(recording, pad, has_contact=not no_contact).items()
        found.append(("off_centre", None if no_contact else _off_centre(pad)))
    if film:
        found.append(("saturation", _saturated_film(film)))
        found.append(("flat_film", None if no_contact else _flat_film(recording, film)))
    if jaws:
        found.append(("saturation", _saturated_jaws(jaws)))
        found.append(("mute_jaw", None if no_contact else _mute_jaw(jaws)))
    advice_by_flag: dict[str, str] = {}
    for flag, advice in found:
        if advice:
            advice_by_flag.setdefault(flag, advice)
    return advice_by_flag


class _Signal:
    def __init__(self, recording: Recording, name: str) -> None:
        stream, phases = recording.streams[name], recording.phases
        self.full_scale = recording.full_scale
        self.time_s: Values = np.array(stream.time_s)
        self.counts: Values = np.array(stream.values, dtype=float)
        self.resting = self.counts[self.time_s < phases["closing"]]
        self.is_held = (self.time_s >= phases["holding"]) & (self.time_s < phases["opening"])

    @property
    def baseline(self) -> Values:
        return np.asarray(np.median(self.resting, axis=0))

    @property
    def noise(self) -> float:
        """From the baseline's quieter half, since placing the fruit may have jolted the other."""
        halves = np.array_split(self.resting, min(len(self.resting), 2))
        return min(float(np.median(half.std(axis=0))) for half in halves)

    @property
    def least_load(self) -> float:
        return max(_LEAST_LOAD * self.full_scale, _ABOVE_NOISE * self.noise)

    @property
    def held_load(self) -> Values:
        """A cell that is wired to a pull-up rests at the top of the scale, and falls under load."""
        direction = -1 if np.median(self.resting) > self.full_scale / 2 else 1
        return np.asarray(direction * (self.counts[self.is_held] - self.baseline))

    @property
    def saturated(self) -> Cells:
        """The channels that reached the end of the scale away from where they rest."""
        rests_high = self.baseline > self.full_scale / 2
        return np.asarray(np.where(rests_high, self.counts <= 0, self.counts >= self.full_scale).any(axis=0))


def _longest_step_s(times_s: list[float]) -> float:
    """Any longer step between two readings is a gap."""
    return max(_GAP_PERIODS * float(np.median(np.diff(times_s))), _SHORTEST_GAP_S)


def wrong_rate(name: str, times_s: list[float], rate_hz: float) -> str | None:
    steps_s = np.diff(times_s)
    period_s = steps_s[steps_s <= _longest_step_s(times_s)].mean()
    if abs(period_s * rate_hz - 1) <= _RATE_TOLERANCE:
        return None
    return (
        f"The {name} readings came every {period_s * 1000:.3g} ms, not every {1000 / rate_hz:.3g} ms. "
        "Flash the sensor board's firmware again, or correct rate_hz if it runs your own sketch."
    )


def _timing_faults(recording: Recording) -> dict[str, str | None]:
    faults: dict[str, str | None] = {}
    for name, rate_hz in recording.rates_hz.items():
        times_s = recording.streams[name].time_s
        if len(times_s) < 2:
            faults["dropped_frames"] = f"There is only one {name} reading. {_CHECK_CABLE}"
            continue
        faults["wrong_rate"] = faults.get("wrong_rate") or wrong_rate(name, times_s, rate_hz)
        # A stream that starts late or ends early has a gap too. Its last reading may still be on the wire.
        edge_s = max(times_s[0], recording.streams["position"].time_s[-1] - times_s[-1]) - 1 / rate_hz
        if (gap_s := max(*np.diff(times_s), edge_s)) > _longest_step_s(times_s):
            faults["dropped_frames"] = (
                f"The {name} readings have a gap of {gap_s * 1000:.0f} ms. {_CHECK_CABLE}"
            )
    closing_s = recording.phases["closing"]
    polls_s = [closing_s, *(each for each in recording.streams["position"].time_s if each > closing_s)]
    if (gap_s := np.diff(polls_s).max(initial=0)) > _GRIPPER_GAP_S:
        faults["dropped_frames"] = (
            f"The gripper was not heard for {gap_s:.1f} s, so the hold may have run long. Check its cable, "
            "and grasp again."
        )
    if lost := recording.lost_frames:
        faults["dropped_frames"] = f"Frames lost on the way from the sensor board: {lost}. {_CHECK_CABLE}"
    return faults


def _opening_mm(recording: Recording, time_s: float) -> float:
    position, fingers = recording.streams["position"], recording.calibration
    calibration = Calibration(int(fingers["open_count"]), int(fingers["closed_count"]), fingers["stroke_mm"])
    return calibration.opening_mm(round(np.interp(time_s, position.time_s, np.ravel(position.values))))


def _empty_fingers(recording: Recording) -> str | None:
    if _opening_mm(recording, (recording.phases["holding"] + recording.phases["opening"]) / 2) < _EMPTY_MM:
        return "The fingers closed without meeting a fruit. Place it between the pads, and grasp again."
    return None


def _unfelt_by_jaws(jaws: _Signal) -> str | None:
    peaks = jaws.held_load.max(axis=1)
    if peaks.max() < jaws.least_load:
        return (
            "The fingers held something, but the haptic films felt nothing. Centre the fruit on them, "
            "or check their leads, and grasp again."
        )
    if peaks[peaks.argmax() :].min() < _SLIPPED * peaks.max():
        return "The films lost the fruit during the hold. Seat it firmly between them, and grasp again."
    return None


def _mute_jaw(jaws: _Signal) -> str | None:
    """The two jaws press with one force, so what one film feels, the other must."""
    loads = np.median(jaws.held_load, axis=0)
    if loads.min() < _SLIPPED * loads.max():
        return (
            f"The haptic film on jaw {loads.argmin() + 1} felt next to nothing, though the other did. Centre "
            "the fruit on it, or check its leads, and grasp again."
        )
    return None


def _unfelt_by_pad(pad: _Signal) -> str | None:
    peaks = pad.held_load.max(axis=1)
    if peaks.max() < pad.least_load:
        return (
            "The fingers held something, but the pressure pad felt nothing. Centre the fruit on the pad, "
            "or check the pad's connector, and grasp again."
        )
    if peaks.min() < _SLIPPED * peaks.max():
        return "The pad lost the fruit during the hold. Seat it firmly between the pads, and grasp again."
    return None


def _off_centre(pad: _Signal) -> str | None:
    """A fruit may also roll aside late in the hold."""
    return _load_at_edge(pad.held_load) or _load_at_edge(pad.held_load[-_FEWEST_SCANS:])


def _load_at_edge(scans: Values) -> str | None:
    load = np.median(scans, axis=0)
    # Only the upper half of the load counts, as a wide, faint rim would pull the centre to the middle.
    weights = np.maximum(load - (load.max() + load.min()) / 2, 0) + 1e-9
    row, column = np.average(np.indices((_SIDE, _SIDE)).reshape(2, -1), axis=1, weights=weights) + 1
    if np.hypot(row - (_SIDE + 1) / 2, column - (_SIDE + 1) / 2) > _OFF_CENTRE_CELLS:
        return (
            f"The fruit pressed near the pad's edge, at row {row:.0f}, column {column:.0f}. "
            "Centre it on the pad, and grasp again."
        )
    return None


def _saturated_jaws(jaws: _Signal) -> str | None:
    if (saturated := jaws.saturated).any():
        return (
            f"The haptic film on jaw {saturated.argmax() + 1} reached the end of its scale. Lower the force, "
            "or its gain, and grasp again."
        )
    return None


def _saturated_cells(pad: _Signal) -> str | None:
    if (cells := pad.saturated).any():
        return (
            f"The pressure reached the end of its scale at {_name(cells)}. Lower the force, or the array's "
            "gain, and grasp again."
        )
    return None


def _saturated_film(film: _Signal) -> str | None:
    if np.ptp(film.counts) and (film.counts.min() <= 0 or film.counts.max() >= film.full_scale):
        return "The vibration reached the end of its scale. Lower the speed or the gain, and grasp again."
    return None


def _cell_faults(recording: Recording, pad: _Signal, *, has_contact: bool) -> dict[str, str | None]:
    stuck = high_at_rest(pad.baseline, pad.full_scale)
    dead = np.zeros_like(stuck)
    if has_contact:
        stuck |= _frozen_under_load(recording, pad)
        dead = _mute_between_pressed_cells(pad) & ~stuck
    return {
        "dead_cells": f"The pad did not answer at {_name(dead)}. {_CHECK_ARRAY}" if dead.any() else None,
        "stuck_cells": describe_stuck(stuck),
    }


def high_at_rest(baseline: Values, full_scale: int) -> Cells:
    return np.asarray(np.abs(baseline - np.median(baseline)) > _HIGH_AT_REST * full_scale)


def describe_stuck(cells: Cells) -> str | None:
    if not cells.any():
        return None
    return f"The pad reads a load with the fingers open, at {_name(cells)}. {_CHECK_ARRAY}"


def _mute_between_pressed_cells(pad: _Signal) -> Cells:
    """A steady reading alone proves nothing: sound cells that the fruit does not reach give one too.

    But a round fruit can't press two cells and miss the one between them.
    """
    load = pad.held_load.reshape(-1, _SIDE, _SIDE)
    greatest = load.max(axis=(1, 2), keepdims=True)
    pressed = np.pad(load > np.maximum(_PRESSED * greatest, pad.least_load), ((0, 0), (1, 1), (1, 1)))
    is_between = np.zeros(load.shape, dtype=bool)
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        one, other = (np.roll(pressed, (side * down, side * right), axis=(1, 2)) for side in (1, -1))
        is_between |= (one & other)[:, 1:-1, 1:-1]
    scans = (is_between & (load < _UNPRESSED * greatest)).sum(axis=0)
    return np.asarray(scans.ravel() >= min(_FEWEST_SCANS, len(load)))


def _frozen_under_load(recording: Recording, pad: _Signal) -> Cells:
    """Pressed cells that kept the very same count while the fingers drew back."""
    held_s = pad.time_s[pad.is_held][-_FEWEST_SCANS:]
    halfway_mm = (_opening_mm(recording, held_s[-1]) + recording.calibration["stroke_mm"]) / 2
    has_let_go = _opening_mm(recording, pad.time_s[-1]) > halfway_mm
    is_steady = np.ptp(pad.counts[pad.time_s >= held_s[0]], axis=0) == 0
    # A saturated cell is steady too, for another reason.
    is_in_range = (pad.counts[-1] > 0) & (pad.counts[-1] < pad.full_scale)
    return np.asarray(has_let_go & is_steady & is_in_range & (pad.held_load[-1] > pad.least_load))


def _flat_film(recording: Recording, film: _Signal) -> str | None:
    """A film feels only change, so it is rightly quiet during the hold."""
    least = max(_LEAST_SWING * film.full_scale, 2 * _ABOVE_NOISE * film.noise)
    closing_s, holding_s, opening_s = (recording.phases[each] for each in ("closing", "holding", "opening"))
    moves = {
        "closed": (film.time_s >= closing_s) & (film.time_s < (holding_s + opening_s) / 2),
        "opened": film.time_s >= opening_s,
    }
    if recording.rates_hz["vibration"] < _FAST_FILM_HZ:
        moves = {"moved": film.time_s >= closing_s}
    for move, during in moves.items():
        if np.ptp(np.append(film.counts[during], film.baseline)) < least:
            return (
                f"The vibration film showed nothing above its noise as the fingers {move}. Check its leads, "
                "and grasp again."
            )
    return None


def _name(cells: Cells) -> str:
    names = [f"row {index // _SIDE + 1}, column {index % _SIDE + 1}" for index in np.flatnonzero(cells)]
    return "; ".join(names[:4]) + (f" and {len(names) - 4} more cells" if len(names) > 4 else "")
