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
