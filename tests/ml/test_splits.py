from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import Untrainable
from ml.splits import given_split, random_split


def codes(count):
    return [f"F{number}" for number in range(count)]


def parts(split):
    return [split.train.tolist(), split.val.tolist(), split.test.tolist()]


@given(st.integers(0, 2**32))
def test_the_papers_240_fruit_split_7_2_1_in_each_class(seed):
    labels = ["sound", "damaged"] * 120
    counts = [Counter(labels[row] for row in rows) for rows in parts(random_split(codes(240), labels, seed))]
    assert counts == [{"sound": count, "damaged": count} for count in (84, 24, 12)]


@given(
    st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=3), min_size=9, max_size=40),
    st.integers(0, 2**32),
)
def test_each_fruit_is_in_one_part_and_every_class_is_in_training(labels_by_fruit, seed):
    rows = [(f"F{index}", label) for index, own in enumerate([*labels_by_fruit, ["rare"]]) for label in own]
    fruit, labels = zip(*rows, strict=True)
    train, val, test = parts(random_split(fruit, labels, seed))
    assert sorted(train + val + test) == list(range(len(rows)))
    assert val
    assert test
    assert sum(len({fruit[row] for row in part}) for part in (train, val, test)) == len(set(fruit))
    assert {labels[row] for row in train} == set(labels)


def test_the_seed_decides_the_split():
    first, again, other = (parts(random_split(codes(30), list("abc") * 10, seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("", "no labelled rows"),
        ("ababababa", "at least 10, and there are 9"),
        ("a" * 20, "single class 'a'"),
        ("abcdefghijkl", "12 fruit in 12 classes"),
    ],
)
def test_data_that_cannot_be_split_is_refused(labels, cause):
    with pytest.raises(Untrainable, match=cause):
        random_split(codes(len(labels)), list(labels), 0)


def test_a_complete_given_split_is_kept():
    split = given_split(["test", "train", "val", "train"], codes(4), list("aabb"), 0)
    assert parts(split) == [[1, 3], [2], [0]]


@pytest.mark.parametrize("held_out", ["val", "test"])
def test_a_single_held_out_part_is_the_test_set(held_out):
    train, val, test = parts(given_split(["train"] * 18 + [held_out] * 2, codes(20), list("ab") * 10, 0))
    assert (len(train), len(val), test) == (14, 4, [18, 19])


def test_a_given_split_that_holds_nothing_out_is_random():
    data = (codes(20), list("ab") * 10, 3)
    assert parts(given_split(["train"] * 20, *data)) == parts(random_split(*data))


@pytest.mark.parametrize(
    ("names", "fruit", "labels", "cause"),
    [
        ("train train val dev", "ABCD", "abab", "holds 'dev'"),
        ("train train val test", "ABCA", "abab", "'A' is in both the train and the test"),
        ("train train val test", "ABCD", "abac", "no training rows of class 'c'"),
    ],
)
def test_a_faulty_given_split_is_refused(names, fruit, labels, cause):
    with pytest.raises(Untrainable, match=cause):
        given_split(names.split(), list(fruit), list(labels), 0)


@given(st.integers(0, 2**32))
def test_a_number_is_stratified_on_its_quintiles(seed):
    split = random_split(codes(100), [1.1**row for row in range(100)], seed)
    assert Counter(row // 20 for row in split.test.tolist()) == dict.fromkeys(range(5), 2)


@given(st.integers(0, 2**32), st.sampled_from([-1.0, 1.0]))
def test_the_one_fruit_that_differs_stays_in_training(seed, odd):
    assert 0 in random_split(codes(20), [odd] + [0.0] * 19, seed).train


@pytest.mark.parametrize(
    ("labels", "cause"), [([11.5] * 10, "11.5 in every row"), ([1.0] * 9 + [float("nan")], "NaN")]
)
def test_a_number_that_cannot_be_learnt_is_refused(labels, cause):
    with pytest.raises(Untrainable, match=cause):
        random_split(codes(10), labels, 0)


def test_a_given_split_of_a_number_needs_only_varied_training_rows():
    names = ["train"] * 8 + ["test"] * 2
    split = given_split(names, codes(10), [float(row) for row in range(10)], 0)
    assert (len(split.train), len(split.val), split.test.tolist()) == (6, 2, [8, 9])
    with pytest.raises(Untrainable, match="no two training rows that differ"):
        given_split(names, codes(10), [1.0] * 8 + [2.0, 3.0], 0)


@given(st.integers(2, 25), st.booleans(), st.integers(0, 2**32))
def test_whole_blocks_are_held_out(count, numeric, seed):
    blocks = [f"day {row // 10}" for row in range(10 * count)]
    labels = [float(row) if numeric else "ab"[row % 2] for row in range(len(blocks))]
    rows = parts(random_split(codes(len(blocks)), labels, seed, blocks=blocks))
    train, val, test = ({blocks[row] for row in part} for part in rows)
    assert sorted(row for part in rows for row in part) == list(range(len(blocks)))
    assert len(test) == max(1, round(count / 10))
    assert not test & (train | val)
    assert val
    assert val.isdisjoint(train) == (count >= 5)


@given(st.integers(0, 2**32))
def test_blocks_that_share_a_fruit_go_together(seed):
    blocks = [*"a" * 10, *"b" * 10, *"c" * 10]
    split = random_split([*codes(29), "F10"], ["x", "y"] * 15, seed, blocks=blocks)
    assert {blocks[row] for row in split.test} in ({"a"}, {"b", "c"})


@given(st.integers(0, 2**32))
def test_the_only_block_with_a_class_is_never_held_out(seed):
    split = random_split(codes(20), ["x"] * 15 + ["y"] * 5, seed, blocks=["a"] * 10 + ["b"] * 10)
    assert split.test.tolist() == list(range(10))


@pytest.mark.parametrize(
    ("fruit", "blocks", "cause"),
    [
        (codes(20), "a" * 20, "at least 2, and there is 1"),
        (codes(10) * 2, "a" * 10 + "b" * 10, "tie them all together"),
        (codes(20), "ab" * 10, "Without 'a' there are no training rows of class 'x'"),
    ],
)
def test_too_few_blocks_are_refused_with_the_cause(fruit, blocks, cause):
    with pytest.raises(Untrainable, match=cause):
        random_split(fruit, ["x", "y"] * 10, 0, blocks=list(blocks))
