import hashlib
import io
import math
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ml.bundle import BundleError, Table, open_bundle, write_bundle
from ml.signals import Signal

TABLE = Table(["007", "1E5"], ["sound", "frost"], fields={"mass_g": [150.5, math.nan], "note": ["", "é"]})


def series(length=2, width=1, rate_hz=10.0, dtype=np.int16):
    return Signal(np.arange(length * width).reshape(length, width).astype(dtype), rate_hz)


def spectrum(*wavelength_nm):
    return Signal(np.ones((len(wavelength_nm), 1)), wavelength_nm=np.array(wavelength_nm, dtype=float))


SAMPLES = [{"touch": series(), "nir": spectrum(500, 600)}, {"touch": series()}]


def write(table=TABLE, samples=SAMPLES):
    out = io.BytesIO()
    return write_bundle(out, table, iter(samples)), out.getvalue()


def load(*signals):
    return dict(
        np.load(io.BytesIO(write(samples=[{"s": signal} for signal in signals])[1]), allow_pickle=False)
    )


@st.composite
def datasets(draw):
    rows = draw(st.integers(1, 4))

    def column(values):
        return st.lists(values, min_size=rows, max_size=rows)

    text = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)
    # The writer gives -0.0 as 0.0, so that equal numbers have one hash.
    numbers = st.floats(allow_nan=False, allow_infinity=False).map(lambda number: number + 0.0)
    table = Table(
        fruit=draw(column(text.filter(str.strip))),
        label=draw(column(text.filter(str.strip)) | column(numbers)),
        split=draw(st.sampled_from([None, ["test"] * rows])),
        captured_unix_s=draw(st.none() | column(st.floats(0, 2e9) | st.just(math.nan))),
        fields=draw(st.dictionaries(st.sampled_from(["a", "b_time_s"]), column(text) | column(numbers))),
        meta=draw(st.dictionaries(text, text | numbers, max_size=2)),
    )
    samples = [{} for _ in range(rows)]
    for index, kind in enumerate(draw(st.lists(st.integers(0, 3), min_size=1, max_size=3))):
        dtype, width = np.dtype(draw(st.sampled_from(["u1", ">i2", "i8", "f4"]))), draw(st.integers(1, 3))
        for sample in samples:
            if index > 0 and draw(st.booleans()):
                continue
            length = draw(st.integers(1, 3))
            shape, axis = [
                ((2, width), {"rate_hz": 3.0}),
                (
                    (length, width),
                    draw(st.sampled_from([{"rate_hz": 7.0}, {"time_s": np.arange(length) ** 1.5}])),
                ),
                ((2, 1), {"wavelength_nm": np.array([400.0, 401.5])}),
                ((2, 1, width), {}),
            ][kind]
            values = draw(arrays(dtype, shape, elements={"allow_nan": False, "allow_infinity": False}))
            sample[f"s{index}"] = Signal(values, **axis)
    return table, samples


def plain(sample):
    return {
        name: (
            signal.values.dtype.name,
            signal.values,
            signal.times() if signal.is_time_series else signal.wavelength_nm,
        )
        for name, signal in sample.items()
    }


@given(datasets())
def test_what_is_written_is_read_back_and_writes_the_same_bytes_again(dataset):
    table, samples = dataset
    written, data = write(table, samples)
    with open_bundle(io.BytesIO(data)) as bundle:
        assert bundle.streams == written.streams
        assert bundle.table.meta == table.meta | {"format": 1}
        np.testing.assert_equal(vars(replace(bundle.table, meta={})), vars(replace(table, meta={})))
        np.testing.assert_equal([*map(plain, bundle.samples())], [*map(plain, samples)])
        assert write(bundle.table, bundle.samples()) == (written, data)


def test_rows_of_one_rate_and_length_are_stacked():
    loaded = load(series(), series())
    assert sorted(loaded) == ["field_mass_g", "field_note", "fruit", "label", "meta", "s", "s_rate_hz"]
    assert (loaded["s"].shape, loaded["s"].dtype, loaded["s_rate_hz"]) == ((2, 2, 1), np.int16, 10)
    assert (loaded["fruit"].tolist(), loaded["meta"]) == (["007", "1E5"], '{"format": 1}')


@pytest.mark.parametrize(
    ("second", "offsets", "time_s"),
    [(series(length=1), [0, 2, 3], [0, 0.1, 0]), (series(rate_hz=2), [0, 2, 4], [0, 0.1, 0, 0.5])],
)
def test_other_rows_get_offsets_and_times(second, offsets, time_s):
    loaded = load(series(), second)
    assert (loaded["s_offsets"].tolist(), loaded["s_time_s"].tolist()) == (offsets, time_s)
    assert "s_rate_hz" not in loaded


def test_rows_of_different_dtypes_get_one_that_holds_both():
    loaded = load(Signal(np.array([[65535]], np.uint16), 1), Signal(np.array([[-1]], np.int8), 1))
    assert (loaded["s"].dtype, loaded["s"].ravel().tolist()) == (np.int32, [65535, -1])


def test_the_hash_and_the_bytes_never_change():
    """Datasets are cited by their hash, so these values hold for as long as format 1 does."""
    written, data = write()
    assert written.content_hash == "326dd945514c328efeef32b54dd089fb1a8cd7399388e9615ea48edf7b80730b"
    assert (
        hashlib.sha256(data).hexdigest() == "6ce018143a79969b33c0ce51db5837eef626fb89eb4730b2f5683ff3d1f971fd"
    )


def test_dict_order_and_the_sign_of_nan_change_no_byte():
    table = replace(TABLE, fields={"note": ["", "é"], "mass_g": [150.5, -math.nan]})
    assert write(table, [dict(reversed(sample.items())) for sample in SAMPLES]) == write()


def test_the_hash_covers_everything_but_meta():
    variants = [
        write(),
        write(replace(TABLE, fruit=["7", "1E5"])),
        write(replace(TABLE, label=["frost", "sound"])),
        write(replace(TABLE, split=["train", "test"])),
        write(replace(TABLE, fields={})),
        write(samples=SAMPLES[::-1]),
        write(samples=[SAMPLES[0], {"touch": series(dtype=np.uint16)}]),
        write(samples=[SAMPLES[0], {"touch": series(rate_hz=11)}]),
        write(samples=[SAMPLES[0], {"touch": Signal(series().values + 1, 10)}]),
    ]
    assert len({written.content_hash for written, _ in variants}) == len(variants)
    assert write(replace(TABLE, meta={"simulated": True}))[0] == write()[0]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([{"s": series()}, {"s": series(width=2)}], r"s: row 2 has the shape \(2, 2\)"),
        ([{"s": Signal(np.ones((1, 1, 3)))}, {"s": Signal(np.ones((2, 1, 3)))}], "s: row 2 has the shape"),
        ([{"s": series()}, {"s": spectrum(1, 2)}], "s: row 2 is of the kind spectrum"),
        ([{"s": spectrum(1, 2)}, {"s": spectrum(1, 3)}], "s: row 2 has other wavelengths"),
        ([{"s": series(length=0)}] * 2, "s: row 1 is no valid series"),
        ([{"s": Signal(np.ones((2, 1)), time_s=np.ones(3))}] * 2, "s: row 1 is no valid series"),
        ([{"s": Signal(np.ones((2, 1)), time_s=np.ones(2))}] * 2, "s_time_s: must be finite and increase"),
        ([{"s": Signal(np.full((1, 1), np.inf), 1)}] * 2, "s: row 1 holds NaN or infinity"),
        ([{"label": series()}] * 2, "label: cannot name a stream"),
        ([{"field": series()}] * 2, "field: cannot name a stream"),
        ([{"s_present": series()}] * 2, "s_present: cannot name a stream"),
        ([{"s": series()}, {}], "file: row 2 has no signal"),
        ([{"s": series()}], "fruit: has 2 rows, but there are only 1"),
        ([{"s": series()}] * 3, "fruit: has 2 rows, but there are more"),
    ],
)
def test_what_could_not_be_read_back_is_refused_before_any_byte(samples, message):
    out = io.BytesIO()
    with pytest.raises(BundleError, match=message):
        write_bundle(out, TABLE, samples)
    assert out.getvalue() == b""


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (Table([], []), "fruit: has no rows"),
        (replace(TABLE, label=["sound"]), "label: has 1 rows"),
        (replace(TABLE, label=["sound", 1.0]), "label: mixes text and numbers"),
    ],
)
def test_an_inconsistent_table_is_refused(table, message):
    with pytest.raises(BundleError, match=message):
        write(table)


def test_a_file_that_broke_off_does_not_look_complete():
    class FailsOnce(io.BytesIO):
        def write(self, data):
            if b"touch.npy" in data and not hasattr(self, "failed"):
                self.failed = True
                raise OSError("No space left on device")
            return super().write(data)

    out = FailsOnce()
    with pytest.raises(OSError, match="No space"):
        write_bundle(out, TABLE, SAMPLES)
    assert b"fruit.npy" in out.getvalue()
    assert not zipfile.is_zipfile(out)
