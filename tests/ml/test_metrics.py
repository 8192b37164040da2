from ml.metrics import ClassScore, MeanSd, accuracy, class_scores, confusion_matrix, mean_sd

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
