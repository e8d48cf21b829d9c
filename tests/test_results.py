"""The objects that the functions return."""

import copy
import dataclasses
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from awkward import DTYPES, TRUTH, VOTES, assert_close

import bvd


def test_the_printed_result_shows_the_sum():
    assert repr(bvd.decompose(TRUTH, VOTES)).splitlines() == [
        "zero_one loss of 5 models on 4 examples (1 tied, ties='average')",
        "  bias          0.3750  the most voted class is wrong",
        "+ net variance  0.0750  = 0.1750 on unbiased examples - 0.1000 on biased",
        "= loss          0.4500",
        "  variance      0.3500  not a term of the sum: where the most voted",
        "                        class is wrong, straying from it can only help",
    ]


def test_printing_keeps_small_and_negative_terms_readable():
    votes = np.zeros((100_000, 3), np.uint8)
    votes[0, 0] = 1
    assert "= loss          0.00000333" in repr(bvd.decompose(votes[:, 1], votes))
    assert "+ net variance -0.0500" in repr(bvd.decompose(TRUTH, VOTES, ties="lowest"))
    assert "of 1 model on 1 example\n" in repr(bvd.decompose([0], [[0]]))


def test_printed_examples_show_their_means():
    examples = bvd.decompose_examples(TRUTH, VOTES)
    assert repr(examples).endswith(repr(examples.summary()))


def test_to_dict_holds_every_field_as_a_plain_value(api):
    result = api.decompose(TRUTH, VOTES)
    fields = result.to_dict()
    assert {type(value) for value in fields.values()} == {float, int, str}
    assert fields == vars(result)
    assert bvd.Decomposition(**json.loads(json.dumps(fields))) == result
    assert (result.loss_name, result.ties, result.total_weight) == ("zero_one", "average", 4)


@pytest.mark.parametrize("clone", [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy])
def test_results_survive_copying(clone):
    for result in (bvd.decompose(TRUTH, VOTES), bvd.biasvar(TRUTH, VOTES), bvd.biasvarx(0, TRUTH)):
        assert clone(result) == result
        assert hash(clone(result)) == hash(result)
    examples = bvd.decompose_examples(pd.Series(TRUTH, list("abcd")), VOTES)
    assert_close(clone(examples), examples)
    assert clone(examples).to_frame().equals(examples.to_frame())


@pytest.mark.parametrize("function", [bvd.decompose, bvd.decompose_examples])
def test_results_are_frozen(function):
    with pytest.raises(dataclasses.FrozenInstanceError):
        function(TRUTH, VOTES).loss = 0


def test_the_tuples_have_the_names_of_bvd_c():
    assert bvd.biasvar(TRUTH, VOTES)._fields == ("loss", "bias", "var", "varp", "varn", "varc")
    assert bvd.biasvarx(0, TRUTH)._fields == ("loss", "bias", "var")


def test_to_frame(api):
    frame = api.decompose_examples(TRUTH, pd.DataFrame(VOTES, index=list("wxyz"))).to_frame()
    expected = {
        "optimal_prediction": TRUTH,
        "main_prediction": [0, 0, 1, 1],
        "loss": [0.4, 0.8, 0.6, 0],
        "noise": 0.0,
        "bias": [0, 1, 0.5, 0],
        "variance": [0.4, 0.4, 0.6, 0],
        "noise_effect": 0.0,
        "net_variance": [0.4, -0.2, 0.1, 0],
        "c1": np.nan,
        "c2": [1, -0.5, 1 / 6, np.nan],
        "order_correct": [True, False, False, True],
        "tied": [False, False, True, False],
    }
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected, index=list("wxyz")))


def test_to_frame_says_how_to_get_pandas(monkeypatch):
    examples = bvd.decompose_examples(TRUTH, VOTES)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        examples.to_frame()


@pytest.mark.parametrize("dtype", [*DTYPES, ">i2"])
def test_labels_keep_their_numeric_type(api, dtype):
    examples = api.decompose_examples(TRUTH.astype(dtype), VOTES.astype(dtype))
    native = np.dtype(dtype).newbyteorder("=")
    assert examples.main_prediction.dtype == examples.optimal_prediction.dtype == native


@pytest.mark.parametrize(
    ("row", "dtype"),
    [
        ([1, 1, 0], np.int64),
        ([1.0, 1.0, 0.0], np.float64),
        ([True, True, False], np.bool_),
        ([1, 1, 0.0], np.int64),
        ([2**63, 2**63, 1], object),
        (["b", "b", "a"], object),
    ],
)
def test_labels_from_lists_get_a_type_that_holds_them(api, row, dtype):
    main = api.decompose_examples(row[:1], [row]).main_prediction
    assert (main.dtype, main.tolist()) == (dtype, row[:1])
