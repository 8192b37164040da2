import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.errors import Refusal
from app.printing.labels import labels_pdf
from app.printing.stocks import STOCKS
from tests.support.labels import label_images, printed_text, scanned

AWKWARD = ["007", "1E5", "a/b?c#d", "(=1+1)\\", "é", "Łódź-7", "Плод 3", "温州 1", "귤-2", "ส้ม", "W" * 40]


@pytest.mark.parametrize("stock", STOCKS)
def test_each_code_scans_from_its_own_label_up_to_the_last_page(stock):
    codes = AWKWARD + [f"F{number}" for number in range(STOCKS[stock].per_page)]
    pdf = labels_pdf(codes, "A study whose name is far too long for any label " * 3, STOCKS[stock])
    assert scanned(pdf, stock) == codes


def test_a_part_used_sheet_starts_at_the_stated_label():
    pdf = labels_pdf(["A", "B", "C"], "Study", STOCKS["l7160"], start=20)
    assert scanned(pdf, "l7160") == [None] * 19 + ["A", "B", "C"]


def test_a_long_code_is_written_out_whole():
    code = "orchard-north/row-12/tree-7/" + "0123456789" * 3 + "Плод-Ω"
    assert "".join(printed_text(labels_pdf([code], "Study", STOCKS["l7651"])).split()) == code + "Study"


def test_chinese_characters_have_glyphs_of_their_own():
    images = label_images(labels_pdf(["温", "州", "\u0378"], "", STOCKS["roll-50x25"]), "roll-50x25")
    assert len({image.crop((image.width // 2, 0, *image.size)).tobytes() for image in images}) == 3


def test_a_code_that_would_be_too_fine_to_scan_is_refused():
    with pytest.raises(Refusal, match="too long for labels of this size"):
        labels_pdf(["温" * 64], "Study", STOCKS["5167"])


@settings(max_examples=25)
@given(st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd", "P", "Sm"]), min_size=1, max_size=64))
def test_any_code_scans_as_itself(code):
    assert scanned(labels_pdf([code], "Study", STOCKS["roll-57x32"]), "roll-57x32") == [code]
