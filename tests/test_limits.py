import re
from pathlib import Path

from app.captures import service as captures
from app.captures import waiting
from app.core.schema import Paging
from app.eln import crate
from app.fruit.schemas import MOST_FRUIT_PER_ACTION
from app.ingest.sending import MOST_AS_JSON
from app.labelling import photos
from app.printing import service as printing
from app.sheets import limits as sheets
from app.sheets import reading
from app.web import routing
from app.web.routers import ROUTERS
from devices.station.messages import LARGEST_FILE_BYTES
from ml.bundle import limits as bundle
from ml.recipe import MOST_AUTO_ROWS


def stated():
    rows = re.findall(
        r"^\| .* \| (\d.*) \|$", (Path(__file__).parents[1] / "docs/limits.md").read_text("utf-8"), re.M
    )
    figures = (re.findall(r"(\d[\d,]*)( MiB)?", row) for row in rows)
    return [
        [int(number.replace(",", "")) * (routing.MIB if mib else 1) for number, mib in row] for row in figures
    ]


def test_the_manuals_limits_are_those_of_the_code():
    page = Paging.model_json_schema()["properties"]["limit"]
    assert stated() == [
        [routing.BODY_LIMIT],
        [routing._MOST_FORM_FIELDS],
        [sheets.MAX_BYTES],
        [sheets.MAX_UNPACKED_BYTES],
        [sheets.MAX_ROWS, sheets.MAX_COLUMNS, sheets.MAX_CELLS],
        [reading.MOST_FRUIT],
        [photos.MAX_BYTES, photos._MOST_PIXELS],
        [sheets.MAX_INSTRUMENT_BYTES],
        [LARGEST_FILE_BYTES],
        [captures.MOST_BYTES_A_REQUEST, captures.MOST_FILES_A_REQUEST],
        [waiting.MOST_FILES],
        [bundle.MAX_BYTES, bundle.MAX_ROWS, bundle.MAX_STREAMS],
        [MOST_AS_JSON],
        [MOST_FRUIT_PER_ACTION],
        [printing.MOST_FRUIT],
        [crate.MOST_FRUIT],
        [MOST_AUTO_ROWS],
        [page["maximum"], page["default"]],
    ]


def test_no_route_takes_a_size_that_the_manual_does_not_state():
    routes = [route for router in ROUTERS for route in router.routes if hasattr(route, "body_limit")]
    # A route may allow a little more, for the form around its file.
    taken = {route.body_limit // routing.MIB * routing.MIB for route in routes}
    assert {routing.BODY_LIMIT} < taken <= {row[0] for row in stated()}
