import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.captures.readers.streams import StreamOptions
from app.captures.reading import open_streams
from app.ingest.folder import Folder
from app.ingest.planning import Plan
from app.ingest.schemas import FolderOptions
from devices.instruments.files import SIMULATOR
from tests.support.lab import ok, unique


def curve(seed, headings="time,force", rows=4):
    values = np.random.default_rng(seed).integers(0, 999, (rows, headings.count(",")))
    return "\n".join(
        [headings, *(",".join(map(str, [at / 100, *row])) for at, row in enumerate(values))]
    ).encode()


def curves(*names):
    return {name: curve(seed) for seed, name in enumerate(names)}


def planned(files, **options):
    return Plan(Folder(sorted(files), files.__getitem__), FolderOptions(**options)).report()


def files_in(folder):
    return {path.relative_to(folder.parent).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def imported(api, files, **form):
    form["slug"] = unique("folder")
    report = ok(api.post("/studies/import/files", files=[("files", one) for one in files.items()], data=form))
    dataset = ok(api.post(f"/studies/{form['slug']}/datasets", json={}))
    return report, dataset, np.load(io.BytesIO(api.get(f"/datasets/{dataset['id']}/download").content))


def rows_of(arrays, stream):
    return np.split(arrays[stream], arrays[f"{stream}_offsets"][1:-1])


def test_the_biotac_originals_give_the_values_of_their_bundle(admin, shared_data):
    source = shared_data / "tactile-biotac-slide20"
    report, _, ours = imported(admin.api, files_in(source / "raw_csv"))
    assert [use["stream"] for use in report["columns"]] == ["tdc", "tac", "pdc", "vibration", "pressure"]
    assert ours["label"].tolist() == ["mat12", "mat1", "mat20", "mat2"]
    theirs = np.load(source / "bundle.npz")
    rows = [(int(code.split("_")[0][3:]) - 1) * 50 + int(code.split("_")[1]) - 1 for code in ours["fruit"]]
    for stream in ("pressure", "vibration"):
        for own, expected in zip(rows_of(ours, stream), theirs[stream][rows], strict=True):
            np.testing.assert_array_equal(own[: len(expected)], expected)
    np.testing.assert_allclose(ours["captured_unix_s"], theirs["captured_unix_s"][rows], rtol=0, atol=1e-5)
    assert np.median(np.diff(ours["vibration_time_s"])) == pytest.approx(1 / 2200, rel=0.01)


def test_the_squeezes_join_their_sheet_and_two_spellings_make_one_stream(admin, shared_data):
    files = files_in(shared_data / "tactile-fruit-squeeze")
    report, dataset, ours = imported(admin.api, files)
    assert (report["trials"], report["fruit"], report["label_from"]) == (122, 122, "sheet:rupture_force")
    others = {
        one["name"].split("/")[1]: one["status"] for one in report["files"] if one["status"] != "stored"
    }
    assert others == {"SOURCE.md": "refused", "labels.csv": "labels"}
    assert (dataset["rows"], dataset["left_out"]) == (118, {"no label": 4})
    assert {one["name"] for one in dataset["streams"] if one["everywhere"]} == {
        "force",
        "goal_force",
        "position",
        "k",
    }
    assert (ours["fruit"][0], ours["label"][0], ours["field_fruit"][0]) == (
        "ForceData_20240824_202811_refined",
        4.715,
        "banana",
    )
    last = files[f"tactile-fruit-squeeze/mango/{ours['fruit'][-1]}.csv"]
    table = np.loadtxt(io.BytesIO(last), delimiter=",", skiprows=1)
    np.testing.assert_array_equal(rows_of(ours, "force")[-1][:, 0], table[:, 2])


@pytest.mark.parametrize(
    ("names", "fruit", "labels"),
    [
        (["x/firm/1.csv", "x/firm/2.csv", "x/soft/1.csv"], "firm/1 firm/2 soft/1", "firm firm soft"),
        (["a/F1_1.csv", "a/F1_2.csv", "a/F2_1.csv", "b/F3_1.csv"], "F1 F1 F2 F3", "a a a b"),
        (
            ["F1_firm_1.csv", "F1_firm_2.csv", "F2_firm_1.csv", "F3_soft_1.csv"],
            "F1 F1 F2 F3",
            "firm firm firm soft",
        ),
        (
            ["Firm-1.csv", "firm-2.csv", "firm-3.csv", "soft-1.csv"],
            "Firm-1 firm-2 firm-3 soft-1",
            "firm firm firm soft",
        ),
    ],
)
def test_the_names_tell_fruit_and_label_and_repeats_stay_one_fruit(names, fruit, labels):
    found = planned(curves(*names)).files
    assert ([one.fruit for one in found], [one.label for one in found]) == (fruit.split(), labels.split())


def test_a_sheet_names_files_in_any_way_and_doubtful_rows_are_never_guessed():
    files = curves("x/a/1.csv", "x/b/1.csv", "x/a/2.csv", "x/a/3.csv", "x/a/4.csv", "x/a/5.csv", "x/a/6.csv")
    rows = [
        "1;F1;1,5",
        "C:\\data\\a\\2.CSV;007;2,5",
        "3;F3;3,5",
        "a/3;F3;9,5",
        "4.csv;F4;soft",
        "5;F5;",
        "b/6;F6;6,5",
    ]
    files["x/notes.csv"] = "\n".join(["File;Fruit ID;Brix", *rows]).encode()
    found = {one.name[2:-4]: one for one in planned(files).files}
    assert [(found[name].fruit, found[name].label) for name in ("a/2", "a/5")] == [("007", 2.5), ("F5", None)]
    causes = {
        "a/1": "2 files",
        "b/1": "2 files",
        "a/3": "Rows 4 and 5",
        "a/4": "no number",
        "a/6": "no fruit",
    }
    assert {name for name, one in found.items() if one.status == "refused"} == causes.keys()
    assert all(cause in found[name].message for name, cause in causes.items())
    assert found["notes"].message == "The folder has no file for 1 row of it."


def test_bad_files_cost_the_rest_nothing_and_a_simulated_one_marks_the_study(admin):
    files = {f"{label}_{n}.csv": curve(n, "time,p1,p2,label") for n, label in enumerate("abab")}
    files["b_3.csv"] = f"# {SIMULATOR}\n".encode() + files["b_3.csv"]
    bad = {
        "a_0 copy.csv": (files["a_0.csv"], "copy of a_0.csv"),
        "a_00.csv": (curve(7, "time,p1,p2,p3"), "3 channels, and most have 2"),
        "a_8.csv": (curve(8, "time,p1,p2") + b"\n0.5,1,", "cut short"),
        "a_9.csv": (curve(9, "time,other"), "lacks p"),
        "b_9.csv": (curve(10, "time,p1,p2").replace(b"\n0.0,", b"\n,"), "Row 2, column A has no number"),
        "empty.csv": (b"", "empty"),
    }
    report, dataset, ours = imported(admin.api, files | {name: data for name, (data, _) in bad.items()})
    refused = {one["name"]: one["message"] for one in report["files"] if one["status"] == "refused"}
    assert refused.keys() == bad.keys()
    assert all(cause in refused[name] for name, (_, cause) in bad.items())
    assert (dataset["simulated"], [one["name"] for one in dataset["streams"]]) == (True, ["p"])
    assert ours["label"].tolist() == list("aabb")


@pytest.mark.parametrize(
    ("sheet", "field"), [("file;mass\na_1;1,234\nb_2;2,345", "decimal"), ("a,b\nc,d", "label")]
)
def test_other_labels_never_stand_in_for_a_sheet_that_could_not_be_read(admin, sheet, field):
    files = [
        ("files", one) for one in (curves("a_1.csv", "b_2.csv") | {"labels.csv": sheet.encode()}).items()
    ]
    reply = admin.api.post("/studies/import/files", files=files, data={"slug": unique("folder")})
    assert [error["field"] for error in reply.json()["errors"]] == [field]


@given(st.permutations(range(13)), st.booleans())
def test_the_order_of_the_columns_changes_no_stream(order, is_timed):
    headings = np.array([*(f"Taxel {n}" for n in range(1, 11)), "s1", "s2", "time" if is_timed else "spare"])
    table = np.column_stack([np.arange(36).reshape(3, 12) * 7 % 50, [0, 0.5, 1]])
    text = "\n".join(",".join(map(str, row[order])) for row in (headings, *table))
    options = StreamOptions(streams="s=sound:successive, spare=", rate_hz=2)
    _, signals = open_streams(text.encode(), options).read()
    assert signals.keys() == {"pressure", "sound"}
    assert signals["pressure"].values.tolist() == table[:, :10].tolist()
    assert signals["sound"].values[:, 0].tolist() == table[:, 10:12].ravel().tolist()
    assert signals["sound"].times().tolist() == [0, 0.25, 0.5, 0.75, 1, 1.25]


def test_a_folder_is_chosen_previewed_changed_and_imported_in_the_browser(lab, open_tab, tmp_path):
    for name, data in curves("firm/F1_1.csv", "firm/F1_2.csv", "firm/F2_1.csv", "soft/F3_1.csv").items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "notes.txt").write_text("Squeezed by hand")
    person, slug = lab.person("researcher"), unique("folder")
    page = open_tab(lab.address, person)
    page.goto("/studies/new")
    page.click("text=import a folder")
    page.set_input_files("[webkitdirectory]", tmp_path)
    assert "4 trials of 3 fruit, and 1 refused file" in page.inner_text("#preview")
    assert "to look over" not in lab.person("researcher").pages.get("/studies/import/files").text
    page.fill("[name='stream.force']", "load_n")
    page.select_option("[name=fruit]", "name")
    page.fill("[name=slug]", slug)
    page.click("text=Check again")
    page.wait_for_selector("text=Fruit F1_2, labelled firm: load_n")
    page.click("text=Import 4 trials")
    page.wait_for_selector("text=Imported 4 trials of 4 fruit, and left out 1 file.")
    dataset = ok(person.api.post(f"/studies/{slug}/datasets", json={}))
    assert (dataset["classes"], dataset["streams"][0]["name"]) == ({"firm": 3, "soft": 1}, "load_n")
    [first] = ok(person.api.get(f"/studies/{slug}/trials?fruit=F1_1"))["items"]
    assert person.api.get(f"/trials/{first['id']}/file").content == curve(0)
    assert "to look over" not in person.pages.get("/studies/import/files").text


def test_csv_files_go_into_a_grasp_step_through_the_captures_page(study):
    study.ready_to_grasp("A1", "A2")
    pages, headings = study.admin.pages, "time,ch1,ch2,ch3,ch4,pac1,pac2,volts"
    files = [
        ("files", (f"{code}.csv", curve(seed, headings))) for seed, code in enumerate(("A1", "A2", "A9"))
    ]
    form = pages.get(f"{study.url}/captures").typed("Preview")
    assert pages.client.post(f"{study.url}/captures", data=form, files=files).is_success
    shown = pages.submit(f"{study.url}/captures", "Check again", {"stream.ch": "pressure"})
    assert "Stored 2 files. Refused, and still waiting: 1." in pages.submit(shown, "Store 2 files").messages
    stored = ok(study.api.get(f"{study.url}/trials"))["items"]
    shapes = {"pressure": [4, 4], "vibration": [8, 1]}
    assert [(one["fruit"], one["step"], one["streams"]) for one in stored] == [
        ("A1", "grasp", shapes),
        ("A2", "grasp", shapes),
    ]
    again = ok(study.api.post(f"{study.url}/captures", files=files[:1], data={"streams": "ch=pressure"}))
    assert (again[0]["status"], again[0]["trial"]) == ("known", stored[0]["id"])
