from io import BytesIO

import pytest
from xlsxwriter import Workbook


@pytest.fixture
def workbook():
    def make(*sheets, at=(0, 0)):
        file = BytesIO()
        with Workbook(file, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                for number, row in enumerate(rows):
                    sheet.write_row(at[0] + number, at[1], row)
        return file.getvalue()

    return make


@pytest.fixture
def send():
    def post(study, sheet, what="fruit", **options):
        data = sheet.encode() if isinstance(sheet, str) else sheet
        return study.api.post(f"{study.url}/{what}/import", params=options, files={"file": ("sheet", data)})

    return post
