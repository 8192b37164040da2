import struct
from contextlib import suppress
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.errors import Refusal, TooLarge
from app.sheets.grid import MAX_BYTES, read_grid

ODS = "application/vnd.oasis.opendocument.spreadsheet"


def zipped(parts):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file.getvalue()


def ods(rows):
    content = f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    return zipped({"mimetype": ODS, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [
        ("Temp °C", "cp1252"),
        ("Variété", "cp1252"),
        ("温州蜜柑品种", "gbk"),
        ("maturação", "cp1252"),
        ("élève", "cp1252"),
        ("A级", "gbk"),
        ("Größe", "utf-16"),
        ("Größe", "utf-16-le"),
        ("品种", "utf-16-be"),
        ("Größe", "utf-8-sig"),
    ],
)
def test_text_is_decoded(heading, encoding):
    grid = read_grid(f"code;{heading}\r\n007;12,5\r\n".encode(encoding))
    assert grid.rows == [["code", heading], ["007", "12,5"]]


@pytest.mark.parametrize(("word", "encoding"), [("王喆", "gbk"), ("椪柑", "gbk"), ("MAÇÃ", "cp1252")])
def test_text_that_fits_no_encoding_well_is_asked_about(word, encoding):
    data = ("code;name\n" + f"007;{word}\n" * 30).encode(encoding)
    with pytest.raises(Refusal) as asked:
        read_grid(data)
    assert asked.value.problems[0].field == "encoding"
    assert read_grid(data, encoding=encoding).rows[1] == ["007", word]


def test_rows_keep_their_numbers(workbook):
    assert read_grid(workbook([["code", 7]], at=(1, 1))).rows == [["", "", ""], ["", "code", 7]]
    assert read_grid(b"sep=;\na,b;c\n").rows == [["", ""], ["a,b", "c"]]


def test_an_ods_sheet_may_be_padded_with_empty_rows():
    cell = '<table:table-cell office:value-type="float" office:value="5" table:number-columns-repeated="2"/>'
    padding = '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    assert read_grid(ods(f"<table:table-row>{cell}</table:table-row>{padding}")).rows == [[5, 5]]


def test_a_sheet_past_a_limit_is_refused_before_it_is_opened(workbook):
    cell = (
        '<table:table-cell office:value-type="float" office:value="5" table:number-columns-repeated="400"/>'
    )
    for data in (
        b"a" * (MAX_BYTES + 1),
        b"a,b\n" * 200_001,
        b"," * 500,
        workbook([["far"]], at=(1_000_000, 16_000)),
        workbook([["x" * 30_000]] * 2000),
        zipped({"xl/worksheets/sheet1.xml": b" " * 49 * 2**20}),
        ods(f'<table:table-row table:number-rows-repeated="100000">{cell}</table:table-row>'),
        b"\xd0\xcf\x11\xe0" + struct.pack("<HHIIHHH", 0x200, 14, 0, 65_536, 0, 256, 0),
    ):
        with pytest.raises(TooLarge):
            read_grid(data)


def test_an_open_quote_does_not_swallow_rows():
    with pytest.raises(Refusal, match="Row 2 can't be read: a quotation mark is never closed"):
        read_grid(b'code,note\nA1,"soft\nA2,firm\n')


@given(st.sampled_from([b"", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xff\xfe"]), st.binary())
def test_any_bytes_give_a_rectangle_or_a_refusal(start, rest):
    with suppress(Refusal):
        assert len(set(map(len, read_grid(start + rest).rows))) == 1


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("sign", "−°×é")
def test_utf_8_with_a_single_sign_is_read_as_typed(sign, rows):
    text = "code,mass\n" + "".join(f"A{n},1{n}.5\n" for n in range(rows)) + f"B{sign}1,12\n"
    assert read_grid(text.encode()).rows[-1] == [f"B{sign}1", "12"]
