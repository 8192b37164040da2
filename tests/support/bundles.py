"""Small bundles, as someone else's script would write them."""

import io

import numpy as np

from tests.support.lab import ok, unique


def series(rows=20, **changes):
    """The arrays of a sound bundle. A change to None leaves that key out."""
    arrays = {
        "fruit": [f"F{row:02}" for row in range(rows)],
        "label": ["ab"[row % 2] for row in range(rows)],
        "touch": np.random.default_rng(0).normal(size=(rows, 40, 2)).astype(np.float32),
        "touch_rate_hz": 100,
    }
    return {key: value for key, value in (arrays | changes).items() if value is not None}


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def send_bundle(api, content, slug=None):
    return api.post("/studies/import", params={"slug": slug or unique("bundle")}, files={"file": content})


def frozen(api, content):
    """Imports a bundle as a study, and gives that study's first dataset."""
    return ok(api.post(f"/studies/{ok(send_bundle(api, content))['slug']}/datasets", json={}))
