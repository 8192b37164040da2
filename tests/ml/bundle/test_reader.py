import io
import math
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import format as npy

from ml.bundle import BundleError, StreamShape, archive, limits, open_bundle, write_bundle

TOUCH = np.arange(24, dtype=np.int16).reshape(3, 4, 2)
VALID = {"fruit": ["a", "b", "c"], "label": ["x", "y", "x"], "touch": TOUCH, "touch_rate_hz": 10}
RAGGED = {
    "touch": np.arange(12.0).reshape(6, 2),
    "touch_rate_hz": None,
    "touch_offsets": [0, 1, 4, 6],
    "touch_time_s": [5, 0, 1, 2, 0, 0.5],
}
SPECTRUM = {"nir": np.ones((3, 2, 1)), "nir_wavelength_nm": [500, 600]}


def npz(save=np.savez, **changes):
    file = io.BytesIO()
    save(file, **{key: value for key, value in (VALID | changes).items() if value is not None})
    return file


def with_member(name, content, method=zipfile.ZIP_STORED, **changes):
    file = npz(**changes)
    with zipfile.ZipFile(file, "a", method) as zipped:
        zipped.writestr(name, content)
    return file


def header(descr, shape):
    out = io.BytesIO()
    npy.write_array_header_1_0(out, {"descr": descr, "fortran_order": False, "shape": shape})
    return out.getvalue()


def with_last_directory_entry(file, offset, layout, value):
    data = bytearray(file.getvalue())
    struct.pack_into(layout, data, data.rindex(b"PK\1\2") + offset, value)
    return io.BytesIO(data)


def read(file):
    with open_bundle(file) as bundle:
        return bundle.table, bundle.streams, list(bundle.samples())


def refusal_at_opening(file):
    with pytest.raises(BundleError) as caught, open_bundle(file):
        pass
    assert str(caught.value).startswith(f"{caught.value.key}: ")
    return str(caught.value)


def test_the_real_tactile_bundle_is_read_and_written_unchanged(shared_data):
    path, copy = shared_data / "tactile-biotac-slide20" / "bundle.npz", io.BytesIO()
    with path.open("rb") as file, open_bundle(file) as bundle:
        assert (len(bundle.table.fruit), len(set(bundle.table.label))) == (1000, 20)
        assert bundle.streams == [
            StreamShape("pressure", "series", "int16", 19, True),
            StreamShape("vibration", "series", "int16", 1, True),
        ]
        write_bundle(copy, bundle.table, bundle.samples())
    copy.seek(0)
    with np.load(path) as original, np.load(copy) as written:
        assert set(written) == {*original, "meta"}
        assert [key for key in original if not np.array_equal(original[key], written[key])] == []


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([7, 8, 7], ["7", "8", "7"]),
        ([True, False, True], ["True", "False", "True"]),
        (["é".encode(), b"007", b"1E5"], ["é", "007", "1E5"]),
        (np.array(["é", "b", "c"], dtype=">U3"), ["é", "b", "c"]),
        (np.array([1, 2.5, 3], dtype=np.float32), [1.0, 2.5, 3.0]),
    ],
)
def test_labels_are_classes_unless_they_are_floats(given, expected):
    assert read(npz(label=given))[0].label == expected


def test_optional_columns_are_read():
    table, _, _ = read(
        npz(
            fruit=[7, 7, 8],
            split=["val", "val", "test"],
            captured_unix_s=[1, 2, math.nan],
            field_rest_time_s=[1, 2, 3],
            field_note=["", "soft", ""],
            field_serial=[2**53 + 1, 0, 1],
            meta='{"simulated": true}',
        )
    )
    assert (table.fruit, table.split, table.meta) == (
        ["7", "7", "8"],
        ["val", "val", "test"],
        {"simulated": True},
    )
    assert table.captured_unix_s == pytest.approx([1, 2, math.nan], nan_ok=True)
    assert table.fields == {
        "rest_time_s": [1.0, 2.0, 3.0],
        "note": ["", "soft", ""],
        "serial": ["9007199254740993", "0", "1"],
    }


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<i2", ">f8"])
def test_every_form_reads_alike_in_any_storage(monkeypatch, save, order, dtype):
    monkeypatch.setattr(archive, "_BLOCK_BYTES", 40)
    photo, steps = np.arange(72).reshape(3, 2, 4, 3), np.arange(12).reshape(6, 2)
    arrays = {"touch": steps, "grip": TOUCH, "flat": TOUCH[..., 0], "nir": TOUCH[:, :2, 0], "photo": photo}
    stored = {key: np.array(values, dtype=dtype, order=order) for key, values in arrays.items()}
    _, streams, samples = read(npz(save, **RAGGED | SPECTRUM | stored, grip_rate_hz=10, flat_rate_hz=[5]))

    assert [(stream.name, stream.kind, stream.width) for stream in streams] == [
        ("flat", "series", 1),
        ("grip", "series", 2),
        ("nir", "spectrum", 1),
        ("photo", "image", 3),
        ("touch", "series", 2),
    ]
    expected = {
        "touch": [steps[:1], steps[1:4], steps[4:]],
        "grip": TOUCH,
        "flat": TOUCH[..., :1],
        "nir": TOUCH[:, :2, :1],
        "photo": photo,
    }
    for name, rows in expected.items():
        assert [sample[name].values.tolist() for sample in samples] == [row.tolist() for row in rows]
        assert samples[0][name].values.dtype == np.dtype(dtype[1:])
    assert samples[2]["touch"].time_s.tolist() == [0, 0.5]
    assert (samples[2]["flat"].rate_hz, samples[2]["nir"].wavelength_nm.tolist()) == (5, [500, 600])


def test_absent_rows_may_hold_anything_and_a_stream_in_no_row_is_dropped():
    nir = np.array([[1, 2], [np.nan, np.inf], [3, 4]])
    unused = {"photo": np.ones((3, 1, 1, 1)), "photo_present": [0, 0, 0]}
    _, streams, samples = read(npz(**SPECTRUM | unused | {"nir": nir}, nir_present=[True, False, True]))
    assert [(stream.name, stream.everywhere) for stream in streams] == [("nir", False), ("touch", True)]
    assert [list(sample) for sample in samples] == [["nir", "touch"], ["touch"], ["nir", "touch"]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fruit": None}, "fruit: is missing"),
        ({"label": None}, "label: is missing"),
        ({"fruit": [1.0, 2.0, 3.0]}, "fruit: must hold text or whole numbers"),
        (
            {"fruit": np.array(["a", 1, None], dtype=object)},
            "fruit: must hold plain numbers or text, not object",
        ),
        ({"fruit": ["a", " ", "c"]}, "fruit: row 2 has no value"),
        ({"fruit": ["a", "b", "c" * 65]}, "fruit: row 3 has 65 characters"),
        ({"fruit": ["a\0a", "b", "c"]}, "fruit: row 1 holds a NUL"),
        ({"fruit": np.ones(200_001, np.uint8)}, "fruit: has 200,001 rows"),
        ({"label": ["x", "\ud800", "x"]}, "label: row 2 holds a NUL or half"),
        ({"label": np.full(3, 0x110000, np.uint32).view("U1")}, "label: holds text that is not Unicode"),
        ({"label": [b"\xff", b"y", b"x"]}, "label: holds bytes that are not UTF-8"),
        ({"label": [1, np.nan, 2]}, "label: row 2 has no value"),
        ({"label": ["x", "y"]}, "label: must have the shape (3,), not (2,)"),
        ({"split": ["train", "dev", "test"]}, "split: row 2 is 'dev'"),
        ({"fruit": [1, 2, 1], "split": ["val", "val", "test"]}, "split: fruit '1' is in both val and test"),
        ({"captured_unix_s": [1, 2, 1.6e12]}, "captured_unix_s: row 3"),
        ({"field_mass": [1, 2, np.inf]}, "field_mass: row 3 is infinite"),
        ({"field_note": np.zeros(3, "U10001")}, "field_note: is 10,001 characters wide"),
        ({"field_": [1, 2, 3]}, "file: has a field named ''"),
        ({f"field_{n}": [1, 2, 3] for n in range(257)}, "file: has more than 256 fields"),
        ({"meta": "[]"}, "meta: must be a JSON object"),
        ({"meta": "{"}, "meta: is not JSON"),
        ({"meta": "[" * 100_000}, "meta: is not JSON"),
        ({"meta": '{"a":' + "[" * 40 + "]" * 40 + "}"}, "meta: is nested"),
        ({"meta": '{"a": [NaN]}'}, "meta: holds NaN"),
        ({"meta": '{"a": 1e999}'}, "meta: holds NaN"),
        ({"meta": '{"a": 99999999999999999999}'}, "meta: holds a whole number"),
        ({"meta": r'{"\u0000": 1}'}, "meta: holds a NUL"),
        ({"meta": '{"format": 2}'}, "meta: says format 2"),
        ({"meta": '{"format": "1"}'}, "meta: must give its format"),
        ({"mass": [1, 2, 3]}, "mass: is not understood"),
        ({"grip_rate_hz": 5}, "grip_rate_hz: describes a stream that is not in the file"),
        ({"2d": np.ones((3, 1, 1, 1))}, "2d: is not a stream name"),
        ({"touch": None, "touch_rate_hz": None}, "file: has 0 streams"),
        ({f"s{n}": np.ones((3, 1, 1, 1)) for n in range(32)}, "file: has 33 streams"),
        ({"touch_rate_hz": None}, "touch: is not understood"),
        ({"touch": TOUCH[:2]}, "touch: must have the shape (3, T, C)"),
        ({"touch": TOUCH[..., :0]}, "touch: is empty"),
        ({"touch": TOUCH.astype(str)}, "touch: must hold numbers"),
        ({"touch": TOUCH.astype(complex)}, "touch: must hold plain numbers"),
        ({"touch_rate_hz": 0}, "touch_rate_hz: is 0.0"),
        ({"touch_rate_hz": np.nan}, "touch_rate_hz: is nan"),
        ({"touch_rate_hz": [1, 2, 3]}, "touch_rate_hz: must have the shape ()"),
        ({"touch_present": [1, 2, 1]}, "touch_present: must hold only true and false"),
        ({"touch_present": [1, 0, 1]}, "file: row 2 has no signal"),
        (RAGGED | {"touch_rate_hz": 10}, "touch: is not understood"),
        (RAGGED | {"touch": TOUCH}, "touch: must have the shape (ΣT, C)"),
        (RAGGED | {"touch_offsets": np.array([0, 4, 1, 6], np.uint8)}, "touch_offsets: must start at 0"),
        (RAGGED | {"touch_offsets": [0, 1, 4, 7]}, "touch_offsets: must start at 0"),
        (RAGGED | {"touch_offsets": [0, 0, 4, 6]}, "touch_offsets: leaves row 1 empty"),
        (RAGGED | {"touch_time_s": [0, 0, 1, 1, 0, 1]}, "touch_time_s: must be finite and increase"),
        (RAGGED | {"touch_time_s": [0, 1]}, "touch_time_s: must have the shape (6,)"),
        (SPECTRUM | {"nir": np.ones((3, 2, 2))}, "nir: must have the shape (3, T, 1)"),
        (SPECTRUM | {"nir_wavelength_nm": [600, 500]}, "nir_wavelength_nm: must be finite, positive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_bundle_is_refused_at_opening(changes, message):
    assert refusal_at_opening(npz(**changes)).startswith(message)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: io.BytesIO(), "file: is not a complete .npz"),
        (lambda: io.BytesIO(npz().getvalue()[:-30]), "file: is not a complete .npz"),
        (lambda: with_member("notes.txt", "hello"), "file: holds 'notes.txt'"),
        (lambda: with_member("split.npy", "hello"), "split: has no readable .npy header"),
        (lambda: with_member("fruit.npy", header("|u1", (3,)) + b"123"), "fruit: is in the file twice"),
        (lambda: with_member("fruit.npy", header("<U8", (10**9,)), fruit=None), "fruit: declares str256"),
        (lambda: with_member("split.npy", header("<U0", (10**9,))), "split: must hold plain"),
        (lambda: with_member("split.npy", "", zipfile.ZIP_BZIP2), "split: is compressed by a method"),
        (lambda: with_last_directory_entry(npz(), 8, "<H", 1), "touch_rate_hz: is encrypted"),
        (lambda: with_last_directory_entry(npz(), 24, "<I", 2**30), "file: expands to 1,024 MiB, over 200"),
        (
            lambda: with_last_directory_entry(npz(), 24, "<I", 2**32 - 2),
            "file: expands to 4,096 MiB; the limit",
        ),
        (lambda: npz(**{f"{n:0100}": 0 for n in range(2000)}), "file: lists far more arrays"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_archive_is_refused_at_opening(make, message):
    assert refusal_at_opening(make()).startswith(message)


@pytest.mark.parametrize(
    ("limit", "value", "changes", "message"),
    [
        ("MAX_ROW_BYTES", 15, {}, "touch: takes row 1 past"),
        ("MAX_ROW_BYTES", 71, RAGGED, "touch: takes row 2 past"),
        ("MAX_TABLE_BYTES", 200, {"field_n": [1, 2, 3]}, "field_n: takes the columns past"),
    ],
)
def test_sizes_in_memory_are_limited(monkeypatch, limit, value, changes, message):
    monkeypatch.setattr(limits, limit, value)
    assert refusal_at_opening(npz(**changes)).startswith(message)


def test_nan_in_a_signal_is_refused_with_its_row():
    with pytest.raises(BundleError, match="touch: row 3 holds NaN"):
        read(npz(touch=np.where(TOUCH == 20, np.nan, TOUCH)))


@pytest.mark.parametrize("order", "CF")
def test_a_flipped_bit_in_a_signal_is_caught_by_its_checksum(order):
    data = bytearray(npz(touch=np.zeros((3, 4000, 2), np.int16, order)).getvalue())
    data[len(data) // 2] ^= 1
    with open_bundle(io.BytesIO(data)) as bundle, pytest.raises(BundleError, match=r"touch: is damaged.*CRC"):
        list(bundle.samples())


@settings(max_examples=400)
@given(st.sampled_from([np.savez, np.savez_compressed]), st.randoms(use_true_random=True))
def test_any_damage_is_either_refused_or_leaves_the_signals_right(save, random):
    data = bytearray(npz(save).getvalue())
    for _ in range(random.randint(1, 3)):
        data[random.randrange(len(data))] = random.randrange(256)
    try:
        table, _, samples = read(io.BytesIO(data))
    except BundleError:
        return
    assert table.fruit == VALID["fruit"]
    assert [sample["touch"].values.tolist() for sample in samples] == TOUCH.tolist()


@pytest.mark.parametrize("order", "CF")
def test_a_large_bundle_is_copied_in_little_memory(tmp_path, monkeypatch, order):
    monkeypatch.setattr(archive, "_BLOCK_BYTES", limits.MIB)
    touch = np.zeros((400, 5000, 2), np.float64, order)
    file = npz(np.savez_compressed, fruit=np.arange(400), label=np.arange(400), touch=touch)
    tracemalloc.start()
    try:
        with open_bundle(file) as bundle, (tmp_path / "copy.npz").open("wb") as out:
            write_bundle(out, bundle.table, bundle.samples())
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < touch.nbytes / 8 < (tmp_path / "copy.npz").stat().st_size


def test_a_damaged_directory_does_not_silently_hide_arrays():
    data = bytearray(npz(meta='{"simulated": true}').getvalue())
    comment_length_at = data.rindex(b"PK\1\2", 0, data.rindex(b"PK\1\2")) + 32
    data[comment_length_at] = 255
    assert refusal_at_opening(io.BytesIO(data)) == "file: has a damaged list of arrays."
