"""Bundles of simulated grasps, which differ as frozen and sound fruit do."""

import io

import numpy as np

from devices.simulators.fruit import is_damaged
from devices.simulators.instant import record_grasp
from devices.station.messages import GraspSettings, Specimen
from ml.bundle import Table, write_bundle
from ml.signals import Signal


def grasp_bundle(count, *, hold_s=5, first_seed=0, **columns):
    """`columns` replace those of the table, such as `label` or `captured_unix_s`."""
    specimens = [Specimen(seed=first_seed + n, frozen_h=12 * (n % 2)) for n in range(count)]
    usual = {
        "fruit": [f"S{n}" for n in range(count)],
        "label": ["damaged" if is_damaged(specimen) else "normal" for specimen in specimens],
        "split": None,
        "captured_unix_s": (1.7e9 + 60.0 * np.random.default_rng(0).permutation(count)).tolist(),
        "fields": {"group": ["frost" if specimen.frozen_h else "control" for specimen in specimens]},
        "meta": {"simulated": True},
    }
    recordings = (record_grasp(specimen, GraspSettings(hold_s=hold_s)) for specimen in specimens)
    samples = (
        {
            name: Signal(np.array(one.values, np.int16), time_s=np.array(one.time_s))
            for name, one in recording.streams.items()
        }
        for recording in recordings
    )
    write_bundle(file := io.BytesIO(), Table(**usual | columns), samples)
    return file.getvalue()
