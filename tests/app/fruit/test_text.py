from tests.support.lab import ok

HTML = '<img src=x id="planted">{{7*7}}'
FORMULA = "=HYPERLINK(A1)"


def test_what_people_type_stays_text_on_every_page(study):
    for text in (HTML, FORMULA):
        ok(study.post("fruit", code=text, group="control", batch=text, attributes={text: text}))
        ok(study.post("placements", fruit=[text], onto=text, place=text))
        ok(study.move(text, step="frost", place=text, reason=text))
        ok(study.post("notes", fruit=[text], reason=text))
    pages = [
        f"{study.url}{page}"
        for page in (
            "",
            "/fruit",
            "/allocation",
            "/trail",
            "/print/worksheet?step=equilibration",
            "/print/tray-maps",
        )
    ]
    own = [
        f"/fruit/{fruit['id']}{page}"
        for fruit in ok(study.api.get(f"{study.url}/fruit"))["items"][:1]
        for page in ("", "/events/1")
    ]
    for address in pages + own:
        page = study.admin.pages.get(address)
        assert (page.status, page.html.select("#planted")) == (200, []), address
        assert HTML in page.html.get_text(), address
