import base64
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest
from sqlalchemy import func, select, text, update

from app.accounts import users
from app.core.call import Actor, Call
from app.fruit import paging, registering, steps
from app.fruit.models import FormerFruit
from app.fruit.schemas import Assignment, NewFruit
from tests.support.lab import ok

COLUMNS = ("code", "stage", "group", "batch", "grasp_order", "tray", "place", "due_at", "mass_g")
QUERIES = [
    {},
    *({"sort": way + column} for column in COLUMNS for way in ("", "-")),
    {"stage": "registered"},
    {"group": "frost", "sort": "-batch"},
    {"search": "f0", "sort": "mass_g"},
]


def page(study, path="fruit", **query):
    return ok(study.api.get(f"{study.url}/{path}", params=query))


def ids(shown):
    return [fruit["id"] for fruit in shown["items"]]


def read_on(study, shown, path="fruit", **query):
    found = ids(shown)
    while shown["next"]:
        found += ids(shown := page(study, path, cursor=shown["next"], **query))
    return found


@contextmanager
def uncommitted(study):
    with study.lab.transaction() as work:
        user = users.named_or_raise(work, study.admin.name)
        yield Call(work.db, work.now, Actor(user.id, user.name, frozenset(user.roles)))


def change_something(study, rng, fruit):
    some = {"fruit": [one["code"] for one in rng.sample(fruit, 3)], "reason": "to try it"}
    name, one = f"{rng.choice('AFZ')}{rng.randrange(10**6):06}", rng.choice(fruit)

    def correct(**change):
        version = len(ok(study.api.get(f"/fruit/{one['id']}/events")))
        body = change | {"reason": "typo", "version": version}
        return study.api.post(f"/fruit/{one['id']}/events/1/correction", json=body)

    changes = [
        lambda: study.post("assignments", **some, batch=name, group=rng.choice(["control", "frost"])),
        lambda: study.post("placements", **some, onto=name, place=name),
        lambda: study.post("moves", **some, step="equilibration"),
        lambda: study.post("grasp-order", seed=rng.randrange(1000)),
        lambda: study.post("fruit", code=name, mass_g=rng.randint(100, 110)),
        lambda: correct(fields={"mass_g": rng.randint(100, 110)}),
        lambda: correct(code=name),
    ]
    return rng.choice(changes)().status_code


def test_every_list_keeps_the_fruit_and_order_of_its_first_page_while_others_write(study, monkeypatch):
    monkeypatch.setattr(paging, "_MOST_SORTED", 5)
    rng = random.Random(0)
    new = [{"code": f"F{n:02}", "mass_g": rng.choice([None, 100, 105.5, 110])} for n in range(18)]
    ok(study.api.post(f"{study.url}/fruit/bulk", json=new))
    fruit = page(study)["items"]
    for _ in range(10):
        change_something(study, rng, fruit)
    expected = [ids(page(study, **query)) for query in QUERIES]
    firsts = [page(study, limit=4, **query) for query in QUERIES]
    known, done = set(expected[0]), Event()

    def write(seed):
        own, statuses = random.Random(seed), []
        while len(statuses) < 15 or not done.wait(0.05):
            statuses.append(change_something(study, own, fruit))
        return statuses

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in (1, 2)]
        try:
            found = [
                read_on(study, first, limit=6, **query) for first, query in zip(firsts, QUERIES, strict=True)
            ]
        finally:
            done.set()
    statuses = [status for writer in writers for status in writer.result()]
    assert max(statuses) < 500
    assert sum(status < 300 for status in statuses) >= 15
    assert [len(set(one)) for one in found] == [len(one) for one in found]
    assert [[one for one in listed if one in known] for listed in found] == expected
    # The writers did change the orders, and fresh lists follow the fruit's rows.
    now = {fruit["id"]: fruit for fruit in page(study, limit=1000)["items"]}
    for column in COLUMNS:
        values = [now[one][column] for one in ids(page(study, sort=column, limit=1000))]
        assert values == sorted(
            (one[column] for one in now.values()), key=lambda value: (value is None, value)
        )
    assert (
        sum(
            [one for one in ids(page(study, **query)) if one in known] != was
            for query, was in zip(QUERIES, expected, strict=True)
        )
        > 10
    )


def test_a_change_that_began_before_the_first_page_and_ends_after_it_moves_nothing(study):
    for code in "ABCD":
        study.register(code, batch=code)
    with uncommitted(study) as call:
        steps.assign(call, study.slug, Assignment(fruit=["A"], batch="Z", reason="late"))
        steps.assign(call, study.slug, Assignment(fruit=["D"], batch="0", reason="late"))
        registering.register(call, study.slug, NewFruit(code="late", batch="0"))
        study.register("E", batch="E")
        first = page(study, sort="batch", limit=2)
    rest = page(study, sort="batch", cursor=first["next"])
    shown = [fruit["code"] + fruit["batch"] for fruit in first["items"] + rest["items"]]
    assert shown == ["AA", "BB", "CC", "D0", "EE"]


def test_a_fruit_that_gets_its_capture_meanwhile_stays_in_the_list_of_those_that_lack_one(study):
    study.ready_to_grasp("A", "B")
    first = page(study, "captures", limit=1)
    study.grasp("B")
    assert read_on(study, first, "captures") == ids(page(study))
    assert ids(page(study, "captures")) == ids(first)


def test_a_cursor_of_another_order_a_broken_one_and_an_old_one_are_refused(study):
    study.register("A", "B", batch="1")
    cursor = page(study, sort="batch", limit=1)["next"]
    inside = json.loads(base64.urlsafe_b64decode(cursor + "=="))
    broken = [
        base64.urlsafe_b64encode(json.dumps(inside | {"key": key}).encode()).decode() for key in (1, "\0", [])
    ]

    def refusal(cursor, sort="batch"):
        reply = study.api.get(f"{study.url}/fruit", params={"sort": sort, "cursor": cursor})
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "cursor")
        return reply.json()["detail"]

    for wrong in (*broken, cursor[:-9], "é", "1", "9" * 30):
        assert "not a cursor" in refusal(wrong)
    assert "not a cursor" in refusal(cursor, "-batch")
    study.lab.clock.advance(hours=25)
    assert "over a day ago" in refusal(cursor)


@pytest.mark.parametrize(
    "change", [{"replaced_by": 2**40}, {"replaced_at": text("now() - interval '4 days'")}]
)
def test_former_rows_are_forgotten_when_old_or_from_another_server(study, change):
    study.register("A", "B")
    ok(study.post("assignments", fruit=["A", "B"], batch="1"))
    both = ids(page(study))
    with study.lab.transaction() as work:
        work.db.execute(update(FormerFruit).filter_by(id=both[0]).values(change))
        paging.forget_former_rows(work.db.connection())
        left = work.db.scalar(select(func.array_agg(FormerFruit.id)).where(FormerFruit.id.in_(both)))
    assert left == both[1:]


def test_a_search_finds_matches_that_begin_late_in_a_study(study):
    ok(study.post("numbering", count=1002))
    assert [fruit["code"] for fruit in page(study, search="f100")["items"]] == ["F1000", "F1001", "F1002"]
    assert [fruit["code"] for fruit in page(study, search="f1002")["items"]] == ["F1002"]


def test_a_search_finds_what_a_plain_comparison_finds(study):
    rng = random.Random(0)
    codes = list(
        {"x" + "".join(rng.choices("aB1'\\%_ &:*é", k=rng.randint(0, 6))).strip() for _ in range(60)}
    )
    study.register(*codes)
    for code in rng.sample(sorted(codes), 25):
        start = rng.randrange(len(code))
        if part := code[start : start + rng.randint(1, 5)].strip().replace("a", "A"):
            found = [fruit["code"] for fruit in page(study, search=part)["items"]]
            assert found == [code for code in codes if part.lower() in code.lower()]
