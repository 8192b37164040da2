import pytest

from tests.support.lab import ok
from tests.support.study import CitrusStudy

MASSES = {"A1": 150, "A2": None, "A3": 90.5, "B1": 150, "B%": None, "B3": 1000}


@pytest.fixture
def six(study):
    ok(
        study.api.post(
            f"{study.url}/fruit/bulk", json=[{"code": code, "mass_g": mass} for code, mass in MASSES.items()]
        )
    )
    return study


def all_pages(study, **query):
    codes = []
    while True:
        page = ok(study.api.get(f"{study.url}/fruit", params={"limit": 2, **query}))
        codes += [fruit["code"] for fruit in page["items"]]
        if page["next"] is None:
            return codes
        query["cursor"] = page["next"]


@pytest.mark.parametrize(
    ("query", "codes"),
    [
        ({}, "A1 A2 A3 B1 B% B3"),
        ({"sort": "mass_g"}, "A3 A1 B1 B3 A2 B%"),
        ({"sort": "-mass_g"}, "B3 B1 A1 A3 B% A2"),
        ({"search": "b"}, "B1 B% B3"),
        ({"search": "%"}, "B%"),
        ({"stage": "frost"}, ""),
    ],
)
def test_pages_follow_the_filter_and_the_order(six, query, codes):
    assert all_pages(six, **query) == codes.split()


def test_numbering_goes_on_from_the_last_code(study):
    study.register("F009", "F9X")
    page = study.admin.pages.submit(f"{study.url}/register", "Number them", {"count": "2"})
    assert page.messages == "Registered 2 fruit: F010 to F011."


def test_a_scan_opens_the_fruit_whatever_its_case_or_study(lab, six):
    person = six.member("technician")
    assert person.pages.get("/find?code=b3").reply.url.path == six.page_of("B3")
    other = CitrusStudy(lab, six.admin)
    other.register("B3", "Z9")
    assert person.pages.get("/find?code=Z9").status == 404
    ok(other.post("members", name=person.name))
    assert person.pages.get("/find?code=B3").html.h1.text == "Which B3?"
    assert person.pages.get(f"/find?code=B3&study={other.slug}").reply.url.path == other.page_of("B3")
