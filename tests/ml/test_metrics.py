import pytest

from ml.metrics import (
    ClassScore,
    MeanSd,
    RegressionScores,
    accuracy,
    class_scores,
    confusion_matrix,
    mean_sd,
    regression_scores,
)

TRUTH = [0, 0, 0, 1, 1, 2]
PREDICTED = [0, 0, 1, 1, 1, 1]


def test_accuracy_is_the_share_of_matches():
    assert accuracy(TRUTH, PREDICTED) == 4 / 6


def test_true_classes_are_the_rows_of_the_confusion_matrix():
    assert confusion_matrix(TRUTH, PREDICTED, 3).tolist() == [[2, 1, 0], [0, 2, 0], [0, 1, 0]]


def test_class_scores_are_zero_where_there_is_nothing_to_count():
    assert class_scores(confusion_matrix(TRUTH, PREDICTED, 4)) == [
        ClassScore(precision=1, recall=2 / 3, f1=0.8, support=3),
        ClassScore(precision=0.5, recall=1, f1=2 / 3, support=2),
        ClassScore(precision=0, recall=0, f1=0, support=1),
        ClassScore(precision=0, recall=0, f1=0, support=0),
    ]


def test_the_sd_is_the_sample_sd_and_zero_for_one_value():
    assert mean_sd([1.0, 3.0, 5.0]) == MeanSd(3, 2)
    assert mean_sd([0.9]) == MeanSd(0.9, 0)


def test_regression_scores_take_a_models_column_of_outputs():
    scores = regression_scores([10, 12, 14], [[11], [11], [15]])
    assert (scores.rmse, scores.r2, scores.rpd) == pytest.approx((1, 1 - 3 / 8, 2))


def test_ratios_with_nothing_to_divide_by_are_left_out():
    assert regression_scores([5, 5], [4, 6]) == RegressionScores(1, None, None)
    assert regression_scores([4, 6], [4, 6]) == RegressionScores(0, 1, None)
