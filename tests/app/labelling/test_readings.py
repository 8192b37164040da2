import io

import pytest
from PIL import Image

from app.labelling.agreement import cohens_kappa
from tests.support.lab import ok


def jpeg():
    Image.effect_noise((400, 300), 60).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def at_bench(study, person, code, label, files=None):
    return person.pages.submit(
        f"{study.url}/bench?code={code}", "Save", {"fields.frost_damage": label}, files
    )


@pytest.fixture
def grasped(study):
    study.ready_to_grasp("A1", "A2")
    study.grasp("A1")
    study.grasp("A2")
    return study


def test_kappa_of_a_table_worked_by_hand():
    # They agree on 35 of 50, where chance would give 25: (0.7 - 0.5) / (1 - 0.5).
    pairs = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15
    assert cohens_kappa(pairs) == pytest.approx(0.4)
    assert cohens_kappa([("y", "y")]) is None


def test_two_readings_that_differ_stay_out_of_datasets_until_settled(grasped):
    first, second = grasped.member("technician"), grasped.member("technician", blind=True)
    for code, labels in (("A1", ("normal", "normal")), ("A2", ("normal", "damaged"))):
        for person, label in zip((first, second), labels, strict=True):
            assert at_bench(grasped, person, code, label).status == 200
    agreement = ok(grasped.api.get(f"{grasped.url}/agreement"))
    assert (agreement["read_twice"], agreement["agreed"], agreement["labelled_blind"]) == (2, 1, 0)
    assert [(one["label"], one["blind"]) for one in agreement["unsettled"][0]["readings"]] == [
        ("normal", False),
        ("damaged", True),
    ]
    assert ok(grasped.post("datasets"))["left_out"] == {"two readings differ": 1}
    grasped.admin.pages.submit(
        f"{grasped.url}/summary", "Settle", {"label": "damaged", "reason": "Clear on the photo"}
    )
    assert ok(grasped.post("datasets"))["classes"] == {"normal": 1, "damaged": 1}


def test_nobody_is_their_own_second_reader(grasped):
    ok(grasped.cut("A1"))
    assert "another person" in grasped.cut("A1", second_reading=True).json()["detail"]
    assert (
        "already has its weighing"
        in grasped.admin.pages.get(f"{grasped.url}/bench?code=A1&step=weighing").messages
    )


def test_a_photo_is_kept_with_the_cut_and_a_broken_one_saves_nothing(grasped):
    photo = jpeg()
    refused = at_bench(
        grasped, grasped.admin, "A1", "normal", {"photo": ("cut.jpg", photo[: len(photo) // 2])}
    )
    assert (refused.status, grasped.fruit("A1")["stage"]) == (422, "cut")
    at_bench(grasped, grasped.admin, "A1", "normal", {"photo": ("cut.jpg", photo)})
    address = grasped.admin.pages.get(grasped.page_of("A1")).html.select_one("img.photo")["src"]
    for reply in (grasped.admin.pages.client.get(address), grasped.api.get(address)):
        assert (reply.headers["content-type"], reply.content) == ("image/jpeg", photo)


def test_the_bench_warns_before_a_fruit_without_a_good_trial_is_cut(study):
    study.ready_to_grasp("A1")
    assert "Don't cut it yet" in study.admin.pages.get(f"{study.url}/bench?code=A1").messages


def test_the_bench_works_by_keyboard_alone(lab, grasped, open_tab):
    grasped.register("N1")
    tab = open_tab(lab.address, grasped.admin)

    def scan(code):
        tab.locator(".scan input:focus").wait_for()
        tab.keyboard.type(f"{code}\n")
        tab.locator("#reading :focus").wait_for()

    tab.goto(f"{grasped.url}/bench?step=registered")
    scan("n1")
    tab.keyboard.type("181,5\n72\n")
    tab.get_by_text("Recorded the registration of N1").wait_for()
    assert (grasped.fruit("N1")["mass_g"], grasped.fruit("N1")["diameter_mm"]) == (181.5, 72)

    tab.goto(f"{grasped.url}/bench")
    scan("A1")
    # A scan that comes too early arrives in one burst, and must not pick the second class.
    tab.evaluate("""() => [..."A2", "Enter"].forEach((key) =>
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))""")
    assert tab.locator("#reading :checked").count() == 0
    tab.wait_for_timeout(100)
    tab.keyboard.type("2\n")
    tab.get_by_text("Recorded the cut of A1").wait_for()
    assert grasped.fruit("A1")["frost_damage"] == "damaged"


@pytest.mark.parametrize(
    ("change", "still_blind"), [({"severity": "slight"}, 2), ({"frost_damage": "normal"}, 1), (None, 1)]
)
def test_a_label_that_was_corrected_or_settled_is_not_counted_as_blind(grasped, change, still_blind):
    labeller = grasped.member("technician", blind=True)
    for code in ("A1", "A2"):
        at_bench(grasped, labeller, code, "damaged")
    if change:
        version = grasped.fruit("A1")["version"]
        correction = {"fields": change, "version": version, "reason": "Looked again"}
        ok(grasped.api.post(f"{grasped.page_of('A1')}/events/{version}/correction", json=correction))
    else:
        at_bench(grasped, grasped.admin, "A1", "normal")
        settled = grasped.member("researcher").pages.submit(
            f"{grasped.url}/summary", "Settle", {"label": "damaged", "reason": "Clear on the photo"}
        )
        assert "Undo" not in settled.text
    assert ok(grasped.api.get(f"{grasped.url}/agreement"))["labelled_blind"] == still_blind


def test_the_bench_opens_on_the_step_that_fruit_wait_for(study):
    def opened():
        return study.admin.pages.get(f"{study.url}/bench").html.select_one("h1").text

    study.register("A1", group="control")
    assert opened() == "Cut"
    for direction, hours in (("in", 25), ("out", 1)):
        ok(study.move("A1", step="equilibration", direction=direction, at=study.lab.clock.ago(hours=hours)))
    assert opened() == "Weighing"
