import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.captures import names
from app.core.errors import Refusal
from app.protocols.schema import Capture

STEP = Capture(key="photo", label="Photo", streams=("image",), positions=4, files="photo")
CODES = ["T012", "T01", "A-2", "007", "1", "7", "Tom 3", "B", "B-2"]


def place(name, codes=CODES):
    known = {code.lower(): code for code in codes}
    found = {code: known[code.lower()] for code in names.possible_codes(name) if code.lower() in known}
    return names.fruit_and_position(name, STEP, found)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("T012_3.jpg", ("T012", 3)),
        ("t012-03.JPG", ("T012", 3)),
        ("T012 pos 3 (1).jpeg", ("T012", 3)),
        ("2027-01-02 T012_photo_p3.jpg", ("T012", 3)),
        ("T012_C_1904090M1.Raw8", ("T012", 3)),
        ("day one/T012/2.jpg", ("T012", 2)),
        ("T012_1_2.jpg", ("T012", 1)),
        ("T012.4", ("T012", 4)),
        ("A-2-3.jpg", ("A-2", 3)),
        ("007_1.jpg", ("007", 1)),
        ("7_1_2.jpg", ("7", 1)),
        ("day 1/007_2.jpg", ("007", 2)),
        ("2027-01-02/7/2.jpg", ("7", 2)),
        ("Tom 3 4.png", ("Tom 3", 4)),
    ],
)
def test_a_name_gives_its_fruit_and_position(name, expected):
    assert place(name) == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("T0123_1.jpg", "matches no fruit"),
        ("8_1_2.jpg", "matches no fruit"),
        ("", "matches no fruit"),
        ("T012.jpg", "no position"),
        ("T012_İ.jpg", "no position"),
        ("day 1/3_2.jpg", "matches no fruit"),
        ("T012_5.jpg", "no position"),
        ("T012_0.jpg", "no position"),
        ("B-2-1.jpg", "B at position 2 or B-2 at position 1"),
        ("T012_1 T01_2.jpg", "could mean"),
    ],
)
def test_a_name_is_never_guessed_at(name, cause):
    with pytest.raises(Refusal, match=cause):
        place(name)


@settings(derandomize=True, max_examples=200)
@given(
    st.from_regex(r"[A-Za-z0-9温é]{1,6}([-_ .][A-Za-z0-9]{1,4}){0,2}", fullmatch=True),
    st.integers(1, 4),
    st.sampled_from("_- "),
)
def test_any_code_is_found_or_called_ambiguous(code, position, separator):
    try:
        assert place(f"{code}{separator}{position}.jpg", [code]) == (code, position)
    except Refusal as refusal:
        assert f"{code} at position {position}" in refusal.detail
