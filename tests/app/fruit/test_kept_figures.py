from collections import Counter

from sqlalchemy import func, select

from app.fruit import board, keeping, registering, tally
from app.fruit.models import TALLY
from app.fruit.schemas import NewFruit
from app.studies.models import Study
from tests.app.fruit.test_paging import page, uncommitted
from tests.support.lab import eventually, ok


def test_the_board_counts_exactly_while_writers_overlap_and_its_tally_is_folded(study, monkeypatch):
    monkeypatch.setattr(tally, "_FOLD_FROM_ROWS", 0)
    study.register("A", "B", "C", group=None)
    with uncommitted(study) as call:
        registering.register(call, study.slug, NewFruit(code="slow"))
        board.board(call, study.slug)
        # Neither waits for the transaction above, which holds the tally's rows.
        study.register("D", "E")
        ok(study.post("withdrawals", fruit=["A"], reason="mouldy"))
        assert page(study, "board")["total"] == 5
    ok(study.move("D", step="storage"))
    ok(study.move("E", step="frost", reason="by mistake"))
    shown = page(study, "board")
    counts = {one["stage"]: one["inside"] + one["waiting"] for one in shown["stages"]}
    assert Counter(counts) == Counter(fruit["stage"] for fruit in page(study)["items"])
    assert (shown["total"], shown["unallocated"], shown["deviating"]) == (6, 3, 1)
    assert page(study, "board") == shown
    with study.lab.transaction() as work:
        rows = select(func.count()).where(TALLY.c.study_id == Study.id, Study.slug == study.slug)
        assert work.db.scalar(rows) <= 5


def test_the_board_shows_whole_lots_when_it_stops_early(study, monkeypatch):
    monkeypatch.setattr(board, "_FRUIT_IN_LOTS", 3)
    for hours_ago, codes in ((3, "AB"), (2, "CDE"), (1, "FG")):
        study.register(*codes)
        ok(study.move(*codes, step="equilibration", hours_ago=hours_ago))
    assert [lot["count"] for lot in page(study, "board")["due"]] == [2, 3]


def test_a_large_study_s_summary_says_when_it_is_from_until_it_has_caught_up(study, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_FRUIT_WAITED_FOR", 2)

    def summary():
        shown = page(study, "summary")
        return shown["overall"]["n"], shown["as_of"] is None

    study.register("A", "B")
    assert summary() == (2, True)
    study.register("C")
    assert summary() == (3, True)
    study.register("D")
    assert summary() == (3, False)
    assert "These figures are as of" in study.admin.pages.get(f"{study.url}/summary").messages
    study.lab.clock.advance(minutes=1)
    assert eventually(lambda: summary() == (4, True))
