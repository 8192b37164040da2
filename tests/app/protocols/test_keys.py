import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from app.protocols.fields import Key
from app.protocols.keys import new_key


@pytest.mark.parametrize(
    ("label", "key"),
    [
        ("Mass g", "mass_g"),
        ("Größe µm", "grosse_um"),
        ("2nd cut", "field_2nd_cut"),
        ("硬度", "field"),
        ("Code", "code_2"),
    ],
)
def test_a_key_is_made_of_its_label(label, key):
    assert new_key(label, "field", {"code"}) == key


@given(st.text(max_size=200))
def test_any_label_gives_valid_keys_that_differ(label):
    first = new_key(label, "field", set())
    second = new_key(label, "field", {first})
    assert len(TypeAdapter(set[Key]).validate_python([first, second])) == 2
