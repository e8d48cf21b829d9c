"""Names on a frame never disagree silently with the positions that bvd goes by."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bvd

BA = pd.DataFrame({"b": [1.0, 0.0], "a": [0.0, 1.0]})
FROM_ONE = pd.DataFrame({1: [1.0, 0.0], 2: [0.0, 1.0], 3: [0.0, 0.0]})
VOTES = [["b", "b", "b"], ["a", "a", "a"]]
COSTS = [[0, 1], [5, 0]]

REORDERED = {
    "predictions against labels": lambda: bvd.decompose(["b", "a"], [BA] * 3, labels=["a", "b"]),
    "truth against labels": lambda: bvd.decompose(
        bvd.ClassProbabilities(BA), VOTES, labels=["a", "b"]
    ),
    "truth against its own labels": lambda: bvd.ClassProbabilities(BA, labels=["a", "b"]),
    "truth against predictions": lambda: bvd.decompose(
        bvd.ClassProbabilities(BA), [BA[["a", "b"]]] * 3, loss="brier"
    ),
    "digits as text": lambda: bvd.decompose(
        [1, 0], [pl.DataFrame({"1": [1.0, 0.0], "0": [0.0, 1.0]})] * 3
    ),
    "cost columns": lambda: bvd.decompose(
        ["b", "a"], VOTES, loss=bvd.CostMatrix(pd.DataFrame(COSTS, columns=["b", "a"]))
    ),
    "cost rows": lambda: bvd.CostMatrix(pd.DataFrame(COSTS, index=["b", "a"]), labels=["a", "b"]),
}


@pytest.mark.parametrize("case", REORDERED)
def test_columns_in_another_order_are_refused(case):
    with pytest.raises(ValueError, match="matched by position"):
        REORDERED[case]()


def test_labels_may_order_the_columns():
    assert bvd.decompose(["b", "a"], [BA] * 3, labels=["b", "a"]).loss == 0
    unnamed = pd.DataFrame(BA.to_numpy())
    assert bvd.decompose([1, 0], [unnamed] * 3, labels=[1, 0]).loss == 0


def test_columns_numbered_from_one_are_not_shifted():
    with pytest.raises(ValueError, match=r"columns \[1, 2, 3\].*labels="):
        bvd.decompose([1, 2], [FROM_ONE] * 3)
    with pytest.raises(ValueError, match=r"columns \[1, 2, 3\].*labels="):
        bvd.decompose(bvd.ClassProbabilities(FROM_ONE), [[1] * 3, [2] * 3])
    assert bvd.decompose([1, 2], [FROM_ONE] * 3, labels=[1, 2, 3]).loss == 0


def test_compare_checks_the_learners_indexes_against_each_other():
    truth = np.array([0, 1, 0, 1, 1, 0])
    frame = pd.DataFrame({"m1": truth, "m2": truth})
    with pytest.raises(ValueError, match="predictions_a and predictions_b disagree"):
        bvd.compare(truth, frame, frame.iloc[::-1])


def test_compare_gives_both_learners_the_same_classes():
    a, b = [[1, 5]] * 3, [[1, 5], [1, 5], [3, 3]]
    assert bvd.compare([1, 5, 1], a, b, loss=lambda t, y: (t - y) ** 2).bias.estimate == 0


def test_groups_may_be_an_index_of_dates():
    days = pd.to_datetime(["2020-01-02", "2020-01-01"])
    parts = bvd.decompose_examples(["a", "a"], VOTES).by(days)
    assert {day: part.loss for day, part in parts.items()} == {days[0]: 1, days[1]: 0}
