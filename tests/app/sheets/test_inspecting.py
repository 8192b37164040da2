import json

import pytest

from app.cli import main


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(kind, text, *options):
        (file := tmp_path / "sheet.csv").write_text(text, "utf-8")
        status, printed = main(["inspect", "--as", kind, str(file), *options]), capsys.readouterr()
        return status, printed.err or json.loads(printed.out)["rows"]

    return run


def test_it_names_the_option_that_answers(inspect):
    status, message = inspect("fruit", "code;mass\n007;1,234\n")
    assert (status, message.endswith("Use --decimal.\n")) == (1, True)
    assert "--number-rows" in inspect("fruit", "mass\n5\n")[1]
    row = {"code": "007", "mass_g": 1234, "diameter_mm": None, "attributes": {}}
    assert inspect("fruit", "code;mass\n007;1,234\n", "--decimal", ".") == (0, [row])


def test_it_reads_a_logger_file(inspect):
    text = "Time,Temp (°F)\n01/02/2026 08:00,32\n"
    assert "--date-order" in inspect("logger", text)[1]
    row = {"time": "2026-02-01T08:00:00", "temperature_c": 0, "rh_pct": None}
    assert inspect("logger", text, "--date-order", "dmy") == (0, [row])
