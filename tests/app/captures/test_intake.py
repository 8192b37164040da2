import io
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import pytest

from app.demo.tomato import files_of
from devices.simulators import files
from devices.simulators.pineapple import Pineapple
from devices.simulators.tomato import Tomato
from tests.support.captures import FileStudy
from tests.support.lab import ok

GRID = np.linspace(400, 900, 51)
DARK, WHITE = np.full(51, 800.0), np.full(51, 40_000.0)


@pytest.fixture
def tomatoes(lab, admin):
    return FileStudy(lab, admin, "tomato-maturity", ["T1", "T2"])


def all_of(code, seed):
    return {file.name: file.data for file in files_of(code, Tomato(seed))}


def counts(values, grid=GRID):
    return "".join(
        ["Wavelength (nm),Counts\n", *(f"{x},{y}\n" for x, y in np.broadcast(grid, values))]
    ).encode()


def statuses(outcomes):
    return {name: one["status"] for name, one in outcomes.items()}


def test_bad_files_are_reported_one_by_one_and_a_second_upload_doubles_nothing(lab, admin):
    study, fruit = FileStudy(lab, admin, "pineapple-thermal", ["P1"]), Pineapple(1, "MD2", 5)
    batch = {
        "P1_1.jpg": fruit.thermal(1, size=(64, 48)),
        "P1_2 cut short.jpg": fruit.thermal(2, size=(64, 48))[:3000],
        "P1_2 plain.jpg": Tomato(1).photo(1),
        "P1_2 small.jpg": fruit.thermal(2, size=(32, 24)),
        "P1_3 copy.jpg": fruit.thermal(1, size=(64, 48)),
        "P2_1.jpg": fruit.thermal(3, size=(64, 48)),
    }
    causes = ["", "cut short", "no thermal", "32 × 24 pixels", "copy of what came for P1", "matches no fruit"]
    assert statuses(study.send(batch, preview=True))["P1_1.jpg"] == "ready"
    assert study.fruit("P1")["trials"] == []
    for first in ("stored", "known"):
        outcomes = study.send(batch)
        assert list(statuses(outcomes).values()) == [first] + ["refused"] * 5
        for one, cause in zip(outcomes.values(), causes, strict=True):
            assert cause in one["message"]
        assert [link["position"] for link in study.fruit("P1")["trials"]] == [1]
    assert study.api.get(f"/trials/{outcomes['P1_1.jpg']['trial']}/file").content == batch["P1_1.jpg"]
    assert study.trial(outcomes["P1_1.jpg"])["streams"]["thermal"]["features"]["contrast_c"] < -8
    assert len(ok(study.api.get(f"{study.url}/captures/latest"))) == 6


def test_two_uploads_at_once_store_a_file_once(tomatoes):
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(tomatoes.send, [all_of("T1", 1)] * 2))
    assert sorted(reply["T1_1.jpg"]["status"] for reply in replies) == ["known", "stored"]
    assert len(tomatoes.fruit("T1")["trials"]) == 12


def test_the_grid_shows_what_lacks_and_a_dataset_joins_each_position(tomatoes):
    lacking = {name: data for name, data in all_of("T2", 2).items() if name != "T2_3.txt"}
    tomatoes.send(all_of("T1", 1) | lacking | {"T1_2 again.jpg": Tomato(3).photo(2)})
    [row] = ok(tomatoes.api.get(f"{tomatoes.url}/captures"))["items"]
    missing = [(slot["step"], slot["position"]) for slot in row["slots"] if not slot["good"]]
    assert (row["code"], missing) == ("T2", [("spectrum", 3)])
    for code in ("T1", "T2"):
        ok(tomatoes.post("records", fruit=code, step="cut", fields={"maturity": "mature"}, reason="Lost."))
    assert ok(tomatoes.post("datasets", whole_rows=True))["rows"] == 8
    dataset = ok(tomatoes.post("datasets"))
    arrays = np.load(io.BytesIO(tomatoes.api.get(f"/datasets/{dataset['id']}/download").content))
    assert (arrays["image"].shape, arrays["spectrum_present"].sum()) == ((9, 256, 256, 3), 8)
    page = tomatoes.admin.pages.get(f"{tomatoes.url}/signals")
    assert "Spectrum (share of the white reference)" in page.text
    assert page.text.count("Share of red") == 2


def test_files_that_arrive_after_the_cut_are_dated_before_it(tomatoes):
    ok(tomatoes.post("records", fruit="T1", step="cut", fields={"maturity": "mature"}, reason="Card unread."))
    wrong_clock = {"T1_1.jpg": Tomato(1).photo(1, datetime(2001, 1, 1))}  # noqa: DTZ001
    assert set(statuses(tomatoes.send(all_of("T1", 1) | wrong_clock)).values()) == {"stored"}
    assert tomatoes.fruit("T1")["deviations"] == []


def test_an_irregular_capture_needs_a_reason(tomatoes):
    ok(tomatoes.post("fruit", code="T3"))
    photo = {"T3_1.jpg": Tomato(1).photo(1)}
    assert tomatoes.send(photo)["T3_1.jpg"]["asks"] == "reason"
    assert tomatoes.send(photo, reason="It came warm.")["T3_1.jpg"]["status"] == "stored"
    assert [one["reason"] for one in tomatoes.fruit("T3")["deviations"]] == ["It came warm."]


def test_a_simulated_file_never_enters_a_real_study(lab, admin):
    real = FileStudy(lab, admin, "tomato-maturity", ["T1"], simulated=False)
    assert all("simulated" in one["message"] for one in real.send(all_of("T1", 1)).values())
    assert real.fruit("T1")["trials"] == []


def test_counts_are_set_against_their_references_whichever_file_comes_first(tomatoes):
    sample = {"T1_1.csv": counts(12_000)}
    assert "no dark reference" in tomatoes.send(sample)["T1_1.csv"]["message"]
    outcomes = tomatoes.send(sample | {"white.csv": counts(WHITE), "dark.csv": counts(DARK)})
    trial = tomatoes.trial(outcomes["T1_1.csv"])
    assert np.ravel(trial["streams"]["spectrum"]["values"]) == pytest.approx(0.2857, abs=1e-4)
    assert [trial["details"][role] for role in ("dark", "white")] == [
        outcomes[name]["trial"] for name in ("dark.csv", "white.csv")
    ]
    assert "white reference" in tomatoes.admin.pages.get(f"/trials/{trial['details']['white']}").text
    shifted = files.avasoft_text(GRID + 1, WHITE / 2, DARK, WHITE)
    assert "from 401.00 to 901.00 nm" in tomatoes.send({"T1_2.txt": shifted})["T1_2.txt"]["message"]


def test_saturation_a_cold_lamp_and_stale_references_are_flagged(lab, tomatoes):
    lit = lab.clock() - timedelta(hours=8)
    ok(tomatoes.post("lamp", at=lit.isoformat()))
    by_minute = {
        16: ("dark.csv", DARK, []),
        17: ("white.csv", WHITE, []),
        5: ("T1_1.csv", 9001, ["lamp_cold"]),
        20: ("T1_2.csv", 9002, []),
        21: ("T1_3.csv", 65_000, ["saturation"]),
        200: ("T1_4.csv", 9003, ["stale_reference"]),
        210: ("dark 2.csv", DARK + 1, []),
        211: ("white 2.csv", WHITE + 1, []),
        215: ("T2_1.csv", 9004, []),
        216: ("T2_2.csv", 10, ["below_dark"]),
    }
    outcomes = tomatoes.send(
        {name: counts(values) for name, values, _ in by_minute.values()},
        saved_at=[(lit + timedelta(minutes=minute)).isoformat() for minute in by_minute],
    )
    for name, _, flags in by_minute.values():
        trial = tomatoes.trial(outcomes[name])
        assert (list(trial["details"]["flags"]), trial["good"]) == (flags, name[0] == "T" and not flags), name


def test_a_table_of_real_scans_gives_a_trial_for_each_row_of_a_known_fruit(lab, admin, shared_data):
    study = FileStudy(lab, admin, "tomato-maturity", [str(n) for n in range(1, 60)], simulated=False)
    table = {
        "scans.csv": (shared_data / "spectra-tomato-mango-lopin/tomato_c12880_mean_data.csv").read_bytes()
    }
    first = study.send(table)["scans.csv"]
    assert (first["scans"], "no fruit called “60”" in first["message"]) == (235, True)
    ok(study.post("fruit", code="60"))
    assert study.send(table, reason="Registered late.")["scans.csv"]["scans"] == 4
    assert [link["position"] for link in study.fruit("60")["trials"]] == [1, 2, 3, 4]
    assert ok(study.post("datasets", target="%DM"))["rows"] == 239


def test_a_dropped_file_waits_for_its_preview_and_can_be_renamed(tomatoes):
    pages, address = tomatoes.admin.pages, f"{tomatoes.url}/captures"
    pages.submit(address, "Preview", files={"files": ("IMG_0042.jpg", Tomato(1).photo(1))})
    page = pages.submit(address, "Preview", files={"files": ("T2_4.jpg", Tomato(2).photo(4))})
    assert "1 ready, 0 stored before, 1 refused" in page.text
    assert "IMG_0042" not in tomatoes.lab.person("admin").pages.get(address).text
    assert tomatoes.fruit("T2")["trials"] == []
    assert "still waiting: 1" in pages.submit(page, "Store 1 file").messages
    page = pages.submit(pages.submit(address, "Rename", {"name": "T1_1"}), "Store 1 file")
    assert page.html.select_one("#preview") is None
    assert [len(tomatoes.fruit(code)["trials"]) for code in ("T1", "T2")] == [1, 1]
