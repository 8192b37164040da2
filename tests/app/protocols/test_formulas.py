import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from app.protocols.fields import Measure
from app.protocols.formulas import Formula
from app.protocols.schema import Protocol

VALUES = {"a": 6.0, "b": 2.0, "yield": 3.0}


def derived(formula, **more):
    return Measure(key="result", label="Result", formula=formula, **more)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a - b - yield", 1),
        ("a / b * yield", 9),
        ("-b^2 + a", 2),
        ("b^yield^b", 512),
        ("a × 1e-1 ÷ .5 − 007", -5.8),
        ("a / (pi * (8 / 2)^2)", 6 / 16 / math.pi),
        ("mean(a, b,yield) + median(a, b, 100) + max(a, b) - min(a, b)", 11 / 3 + 10),
    ],
)
def test_a_formula_follows_the_rules_of_arithmetic(formula, expected):
    assert derived(formula).derive(VALUES) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("a.real", "can't hold “.”"),
        ("open('x')", "can't hold “'”"),
        ("exit(a)", "takes numbers, fields"),
        ("a if b else a", "lacks a bracket"),
        ("(a + b", "lacks a bracket"),
        ("mean(*a)", "takes numbers, fields"),
        ("a * 1e999", "can't hold “1e999”"),
        ("mean(a, 3,5)", "needs a decimal point"),
        ("2 * pi", "uses no field"),
        ("a + " * 50 + "a", "at most 200 characters"),
    ],
)
def test_anything_but_arithmetic_is_refused(formula, cause):
    with pytest.raises(ValidationError, match=cause):
        derived(formula)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("a / (b - 2)", "division by zero"),
        ("a^a^a^a", "would not be a number"),
        ("(b - a)^0.5", "would not be a number"),
        ("a * 1e308", "would not be a number"),
        ("b - a", "must be at least 0, not -4"),
    ],
)
def test_a_result_that_makes_no_sense_names_its_cause(formula, cause):
    with pytest.raises(ValueError, match=cause):
        derived(formula, min=0).derive(VALUES)


def test_a_result_on_its_limit_is_in_range_and_one_that_lacks_a_value_is_blank():
    assert derived("a + b", max=0.3).derive({"a": 0.1, "b": 0.2}) == 0.3
    assert derived("a + b").derive({"a": 0.1}) is None


@given(st.lists(st.sampled_from([*"ab+-*/^(), 0", "2", "1e300", "mean(", "pi"]), max_size=12).map("".join))
def test_any_text_is_refused_or_gives_a_finite_number(text):
    with suppress(ValueError):
        values = dict.fromkeys(Formula(text).keys, 2.0)
        assert math.isfinite(derived(text).derive(values))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"a": {"formula": "b"}, "b": {"formula": "a + 1"}}, "leads back to itself"),
        ({"a": {"formula": "a"}}, "leads back to itself"),
        ({"a": {"formula": "c"}, "b": {}}, "uses “c”. The number fields are: b"),
        ({"a": {"formula": "b"}, "b": {"type": "text"}}, "uses “b”"),
        ({"a": {"replicates": ["1", "2"]}, "a_2": {}}, "the field key “a_2” is already taken"),
        ({"a": {"replicates": ["top", "Top"]}}, "the field key “a_top” is already taken"),
        ({"a": {"replicates": ["1"]}}, "two replicates or more"),
        ({"a": {"replicates": ["1", "2"], "type": "text"}}, "must be a number"),
        ({"a": {"after_hours": 24}}, "later only in a record"),
    ],
)
def test_fields_that_do_not_fit_together_are_refused(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        Protocol(
            name="Test",
            fields=[{"key": key, "label": key, **more} for key, more in fields.items()],
            steps=[{"kind": "hold", "key": "rest", "label": "Rest"}],
            target="a",
        )
