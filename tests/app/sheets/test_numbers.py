import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.errors import Refusal
from app.sheets.numbers import read_column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "12,5"], [1.234, 12.5]),
        (["\uff11\uff0e\uff15"], [1.5]),
        (["1,234", "12.5"], [1234, 12.5]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["0,181", "1 200", "−3", "NA", "", 7.5], [0.181, 1200, -3, None, None, 7.5]),
    ],
)
def test_the_column_settles_its_decimal_mark(cells, numbers):
    assert read_column(cells) == numbers


@pytest.mark.parametrize("cells", [["1,234", "980"], ["1.234"], ["1,234", "1,5", "2.5"]])
def test_an_ambiguous_number_is_asked_about(cells):
    with pytest.raises(Refusal) as asked:
        read_column(cells)
    assert asked.value.problems[0].field == "decimal"


@pytest.mark.parametrize("cell", ["inf", "1e999", "1,2,3", "12.5", "1_000", True])
def test_what_is_no_number_with_the_stated_mark_is_an_error(cell):
    assert isinstance(read_column([cell], ",")[0], ValueError)


@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from(".,"), st.sampled_from(["f", ",f"]))
def test_a_number_is_read_rightly_or_asked_about(number, mark, style):
    text = format(number, style).translate(str.maketrans(".,", ",.") if mark == "," else {})
    assert read_column([text], mark) == [float(number)]
    try:
        assert read_column([text]) == [float(number)]
    except Refusal:
        assert 1 <= abs(number) < 1000
