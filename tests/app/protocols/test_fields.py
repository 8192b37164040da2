import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from app.protocols.fields import Measure, show_value

NUMBERS = st.floats(-1e300, 1e300).map(lambda number: float(f"{number:.15g}"))
TEXTS = st.text(
    st.characters(categories=("L", "N", "P", "S"), exclude_characters=";"), min_size=1, max_size=8
)
CLASSES = st.lists(
    TEXTS.map(lambda text: unicodedata.normalize("NFC", text).replace(";", ",")),
    min_size=1,
    unique=True,
    max_size=6,
)


def measure(**parts):
    return Measure(key="it", label="It", **parts)


@given(NUMBERS)
def test_a_shown_number_reads_back(number):
    assert measure().read(show_value(number)) == number


@given(st.integers(-9999, 9999), st.integers(0, 99))
def test_a_decimal_comma_is_a_decimal_point(whole, hundredths):
    assert measure().read(f"{whole},{hundredths:02}") == float(f"{whole}.{hundredths:02}")


@given(st.integers(1, 999), st.integers(0, 999))
def test_a_comma_that_could_part_thousands_is_never_guessed(whole, rest):
    with pytest.raises(ValueError, match="could be"):
        measure().read(f"{whole},{rest:03}")


@given(CLASSES, st.data())
def test_shown_classes_read_back(classes, data):
    chosen = data.draw(st.sets(st.sampled_from(classes), min_size=1))
    value = [name for name in classes if name in chosen]
    assert measure(type="choices", options=classes).read(show_value(value)) == value
    assert measure(type="choice", options=classes).read(unicodedata.normalize("NFD", value[0])) == value[0]


@given(
    st.sampled_from(["number", "choice", "choices", "yes_no", "text"]),
    st.one_of(
        st.text(),
        st.floats(),
        st.integers(),
        st.booleans(),
        st.sampled_from(["a", "B; a", "y"]),
        st.lists(st.text(), min_size=1),
    ),
)
def test_any_input_is_refused_or_read_as_a_value_that_reads_back(kind, typed):
    field = measure(type=kind, options=("a", "b"), min=-5, max=5)
    try:
        value = field.read(typed)
    except ValueError:
        return
    assert show_value(field.read(show_value(value))) == show_value(value)
    assert kind != "number" or -5 <= value <= 5


def test_long_numbers_keep_their_digits():
    assert measure(type="choice", options=("1234567", "2")).read(1234567.0) == "1234567"
    with pytest.raises(ValueError, match=r"at most 5000 g, not 5000\.001"):
        measure(max=5000, unit="g").read("5000.001")


def test_one_of_several_classes_can_not_hold_their_separator():
    with pytest.raises(ValidationError, match="semicolon"):
        measure(type="choices", options=("soft; wet", "dry"))
