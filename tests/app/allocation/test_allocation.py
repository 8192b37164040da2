from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.allocation import chance
from tests.support.lab import ok
from tests.support.study import CitrusStudy

seeds = st.integers(0, 2**32 - 1)


def mandarins(study, count):
    rng = np.random.default_rng(5)
    fruit = [
        {
            "code": f"A{n}",
            "mass_g": rng.normal(185, 23),
            "diameter_mm": rng.normal(73, 3.4),
            "attributes": {"orchard": "north" if n % 3 else "south"},
        }
        for n in range(count)
    ]
    ok(study.api.post(f"{study.url}/fruit/bulk", json=fruit))


def listed(study, **query):
    return ok(study.api.get(f"{study.url}/fruit", params={"limit": 1000, **query}))["items"]


@given(st.lists(st.floats(1, 500) | st.just(np.nan), min_size=1, max_size=40), st.integers(2, 6), seeds)
def test_groups_differ_in_size_by_one_at_most(masses, groups, seed):
    drawn = chance.balanced_groups(
        np.array(masses)[:, None], [""] * len(masses), groups, np.random.default_rng(seed)
    )
    sizes = np.bincount(drawn, minlength=groups)
    assert (sizes.sum(), len(sizes)) == (len(masses), groups)
    assert np.ptp(sizes) <= 1


@given(st.integers(1, 30), st.integers(2, 4), seeds)
def test_each_round_of_the_grasp_order_holds_every_group(per_group, groups, seed):
    members = [n % groups for n in range(per_group * groups)]
    order = chance.interleaved(members, np.random.default_rng(seed))
    assert sorted(order) == list(range(len(members)))
    assert all(len(set(turns)) == groups for turns in np.array(members)[order].reshape(-1, groups))


def test_the_heaviest_fruit_is_as_likely_in_either_group():
    sizes = np.random.default_rng(0).normal(size=(20, 2))
    drawn = [chance.balanced_groups(sizes, [""] * 20, 2, np.random.default_rng(seed)) for seed in range(300)]
    assert 0.4 < np.mean(drawn, axis=0)[sizes[:, 0].argmax()] < 0.6


def test_each_batch_is_balanced_and_the_page_shows_it(study):
    mandarins(study, 120)
    typed = {"seed": "7", "batch_size": "60", "stratify_on": "orchard"}
    page = study.admin.pages.submit(f"{study.url}/allocation", "Allocate", typed)
    assert page.messages == "Allocated 120 fruit to groups at random, with seed 7."
    fruit = listed(study)
    cells = Counter((one["batch"], one["group"], one["attributes"]["orchard"]) for one in fruit)
    assert sorted(cells.values()) == [10] * 4 + [20] * 4
    for batch in ok(study.api.get(f"{study.url}/balance")):
        masses = [
            [one["mass_g"] for one in fruit if (one["batch"], one["group"]) == (batch["batch"], group)]
            for group in ("control", "frost")
        ]
        assert abs(np.mean(masses[0]) - np.mean(masses[1])) < 0.05 * 23
        assert batch["largest_difference_sd"] < 0.05
        assert f"{np.mean(masses[1]):.1f} ± {np.std(masses[1], ddof=1):.1f}" in page.text
    assert [one["batch"] for one in listed(study, sort="grasp_order")] == ["B1"] * 60 + ["B2"] * 60


def test_a_seed_gives_the_same_draw_again_and_another_seed_does_not(lab, admin):
    def draw(seed):
        mandarins(study := CitrusStudy(lab, admin), 30)
        ok(study.post("allocations", seed=seed))
        return [(one["group"], one["grasp_order"]) for one in listed(study)]

    assert draw(1) == draw(1) != draw(2)


def test_fruit_that_have_a_group_keep_it_and_can_get_a_grasp_order(study):
    study.register("A1", "A2", group="frost")
    assert study.post("allocations").status_code == 422
    ok(study.post("grasp-order", seed=1))
    assert {(one["group"], one["grasp_order"]) for one in listed(study)} == {("frost", 1), ("frost", 2)}
