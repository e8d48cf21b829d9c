"""Bad input is refused with the argument, the place, the cause and the way out."""

import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from awkward import TRUTH, VOTES, engine, make_votes

import bvd
from bvd._core import INSTRUCTION_SETS

WORDS = np.array(["a", "b", "c"])


def refused(function, *arguments, says, error=ValueError, **options):
    with pytest.raises(error) as caught:
        function(*arguments, **options)
    for phrase in says:
        assert phrase in str(caught.value)


def spoiled(array, value, dtype=object):
    """With `value` at example 2 and, in a matrix, model 3."""
    array = array.astype(dtype)
    array[(2, 3)[: array.ndim]] = value
    return array


def columns(matrix):
    return dict(zip("abcde", matrix.T.tolist(), strict=True))


def table(cases):
    return pytest.mark.parametrize(("y_true", "predictions", "says"), cases.values(), ids=cases)


@table(
    {
        "neither axis": (TRUTH[:3], VOTES, ["y_true has 3", "(4, 5)", "same test set"]),
        "square": (TRUTH, VOTES[:, :4], ["predictions is square", "model_axis=0", "model_axis=1"]),
        "square lists": (TRUTH, VOTES[:, :4].tolist(), ["square", "model_axis=0"]),
        "row per model in a frame": (TRUTH, pd.DataFrame(VOTES.T), ["DataFrame", "model_axis=0"]),
        "array per example": (TRUTH, list(VOTES), ["a list implies", "model_axis=1"]),
        "one model": (TRUTH, VOTES[:, 0], ["predictions needs two axes", "(4,)", "each model's"]),
        "one series": (TRUTH, pd.Series(TRUTH), ["predictions needs two axes", "each model's"]),
        "one-hot truth": (np.eye(3)[TRUTH], VOTES, ["y_true", "(4, 3)", "argmax"]),
        "scalar truth": (1, VOTES, ["y_true", "type int", "Pass a list"]),
        "set": ({0, 1, 2, 3}, VOTES, ["y_true", "type set", "Pass a list"]),
        "generator": (TRUTH, (c for c in VOTES.T), ["predictions", "type generator", "a list"]),
        "lazy frame": (TRUTH, pl.LazyFrame(VOTES), ["predictions", "LazyFrame", "a data frame"]),
        "no examples": ([], np.empty((0, 5)), ["y_true has no examples", "at least one"]),
        "no models": (TRUTH, np.empty((4, 0)), ["predictions", "no models", "at least one"]),
        "empty list": (TRUTH, [], ["predictions", "no models"]),
        "empty rows": (TRUTH, [[]] * 4, ["predictions", "no models"]),
        "empty dict": (TRUTH, {}, ["predictions", "no models"]),
        "empty pandas": (TRUTH, pd.DataFrame(index=range(4)), ["predictions", "no models"]),
        "empty polars": (TRUTH, pl.DataFrame(), ["predictions", "no models"]),
        "empty polars text": (TRUTH, pl.DataFrame(schema={"a": pl.String}), ["no examples"]),
        "empty Arrow": (TRUTH, pa.table({}), ["predictions", "no models"]),
        "ragged arrays": (
            TRUTH,
            [TRUTH, TRUTH[:3]],
            ["predictions[1] has 3", "predictions[0] has 4", "every example"],
        ),
        "ragged lists": (TRUTH, [[0] * 4, [0] * 5], ["predictions[1] has 5", "every example"]),
        "label for a list": ([0], [[0], 1], ["predictions[1] is of type int", "a list"]),
    }
)
def test_shapes(api, y_true, predictions, says):
    refused(api.decompose, y_true, predictions, says=says)


def test_model_axis_that_contradicts_the_lengths(api):
    refused(api.decompose, TRUTH, VOTES, model_axis=0, says=["(4, 5)", "pass model_axis=1"])


GAPPY, GAPPY_WORDS = spoiled(VOTES, None), spoiled(WORDS[VOTES], None)


@table(
    {
        "NaN": (TRUTH, spoiled(VOTES, np.nan, float), "predictions[2, 3] is NaN"),
        "NaN, transposed": (TRUTH, spoiled(VOTES, np.nan, "f2").T, "predictions[3, 2] is NaN"),
        "NaN in the truth": (spoiled(TRUTH, np.nan, float), VOTES, "y_true[2] is NaN"),
        "None": (TRUTH, GAPPY, "predictions[2, 3] is None"),
        "None in lists": (TRUTH, GAPPY.tolist(), "predictions[2, 3] is None"),
        "None in a dict": (TRUTH, columns(GAPPY), "predictions['d'][2] is None"),
        "NaN among words": (["a", "b", np.nan, "a"], WORDS[VOTES], "y_true[2] is NaN"),
        "NA": (spoiled(TRUTH, pd.NA), VOTES, "y_true[2] is <NA>"),
        "NaT": (spoiled(TRUTH, pd.NaT), VOTES, "y_true[2] is NaT"),
        "masked": (TRUTH, np.ma.array(VOTES, mask=VOTES == 2), "predictions[0, 4] is masked"),
        "masked truth": (np.ma.masked_equal(TRUTH, 2), VOTES, "y_true[2] is masked"),
        "masked model": (TRUTH, [TRUTH, np.ma.masked_equal(TRUTH, 2)], "[1][2] is masked"),
        "masked in a list": (list(np.ma.masked_equal(TRUTH, 2)), VOTES, "y_true[2] is masked"),
        "pandas": (TRUTH, pd.DataFrame(GAPPY, dtype=float), "predictions.iloc[2, 3] is NaN"),
        "pandas nullable": (
            TRUTH,
            pd.DataFrame(columns(GAPPY), dtype="Int64"),
            "predictions['d'].iloc[2] is missing",
        ),
        "pandas strings": (
            WORDS[TRUTH],
            pd.DataFrame(columns(GAPPY_WORDS), dtype="string"),
            "predictions['d'].iloc[2] is ",
        ),
        "categorical": (pd.Categorical(spoiled(TRUTH, None)), VOTES, "y_true[2] is missing"),
        "polars": (TRUTH, pl.DataFrame(columns(GAPPY)), "predictions['d'][2] is null"),
        "polars strings": (WORDS[TRUTH], pl.DataFrame(columns(GAPPY_WORDS)), "['d'][2] is null"),
        "Arrow": (TRUTH, pa.table(columns(GAPPY)), "predictions['d'][2] is null"),
        "Arrow strings": (WORDS[TRUTH], pa.table(columns(GAPPY_WORDS)), "['d'][2] is null"),
        "Arrow dictionary": (
            pa.DictionaryArray.from_arrays(TRUTH, [0, 1, None]),
            VOTES,
            "y_true[2] is ",
        ),
    }
)
def test_gaps(api, y_true, predictions, says):
    refused(api.decompose, y_true, predictions, says=[says, "Fill it in, or drop that example"])


@table(
    {
        "array": (TRUTH, spoiled(VOTES, 0.5, float), "predictions[2, 3] is 0.5"),
        "truth": (spoiled(TRUTH, 1.25, "f4"), VOTES, "y_true[2] is 1.25"),
        "lists": (TRUTH, spoiled(VOTES, 0.5).tolist(), "predictions[2, 3] is 0.5"),
        "categorical": (pd.Categorical(spoiled(TRUTH, 0.5)), VOTES, "y_true[2] is 0.5"),
        "nearly whole": (TRUTH, spoiled(VOTES, 1 + 2**-52, float), "is 1.0000000000000002"),
        "nearly zero": (TRUTH, spoiled(VOTES, 1e-300, float), "is 1e-300"),
    }
)
def test_fractions(api, y_true, predictions, says):
    refused(api.decompose, y_true, predictions, says=[says, "Is this regression", "argmax"])


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 0.5])
def test_one_bad_number_is_found_anywhere(bad, order, dtype, instruction_set):
    # With unanimous votes the core could settle each example without reading every model.
    truth, votes = make_votes("unanimous", 131, 67, 3)
    for i, j in [(0, 0), (130, 66), (64, 65), (129, 0), (0, 66), (70, 33)]:
        matrix = votes.astype(dtype, order=order)
        matrix[i, j] = bad
        with engine(instruction_set, small_blocks=True):
            refused(bvd.decompose, truth, matrix, n_threads=3, says=[f"predictions[{i}, {j}] is"])


@table(
    {
        "digit truth": (TRUTH.astype(str), VOTES, ["y_true[0] is text, '0'", "[0, 0] is a number"]),
        "digit predictions": (TRUTH, VOTES.astype(str), ["predictions[0, 0] is text, '0'"]),
        "one cell": (TRUTH, spoiled(VOTES, "2").tolist(), ["predictions[2, 3] is text, '2'"]),
        "one column": (TRUTH, pd.DataFrame(VOTES).astype({3: str}), ["[3].iloc[0] is text, '1'"]),
        "categorical": (pd.Categorical(WORDS[TRUTH[::-1]]), VOTES, ["y_true[0] is text, 'b'"]),
        "bytes": (WORDS[TRUTH].astype("S"), WORDS[VOTES], ["y_true[0] is of type bytes", "text"]),
    }
)
def test_kinds_that_never_match(api, y_true, predictions, says):
    refused(api.decompose, y_true, predictions, says=[*says, "never match", ".astype(int)"])


SHUFFLED = pd.Series(TRUTH, index=[0, 1, 3, 2])


@table(
    {
        "frame": (SHUFFLED, pd.DataFrame(VOTES), "y_true and predictions"),
        "(n, 1) truth": (SHUFFLED.to_frame(), pd.DataFrame(VOTES), "y_true.iloc[:, 0] and pred"),
        "list": (SHUFFLED, [SHUFFLED, pd.Series(TRUTH)], "y_true and predictions[1]"),
        "dict": (TRUTH, {"a": SHUFFLED, "b": pd.Series(TRUTH)}, "['a'] and predictions['b']"),
    }
)
def test_indexes_that_disagree(api, y_true, predictions, says):
    phrases = [says, "position 2 they are 3 and 2", "reindex", ".to_numpy()"]
    refused(api.decompose, y_true, predictions, says=phrases)


def test_a_transposed_frame_has_its_examples_in_its_columns(api):
    refused(api.decompose, SHUFFLED, pd.DataFrame(VOTES.T), model_axis=0, says=["disagree"])


@table(
    {
        "complex": (TRUTH, VOTES + 0j, ["predictions has dtype complex128", "Convert it"]),
        "dates": (TRUTH.astype("M8[D]"), VOTES, ["y_true has dtype datetime64[D]", "Convert it"]),
        "list in a cell": (TRUTH, spoiled(VOTES, [1]), ["[2, 3] is of type list", "one number"]),
        "array in a cell": (TRUTH, spoiled(VOTES, TRUTH), ["[2, 3] is of type ndarray"]),
    }
)
def test_values_that_cannot_be_labels(api, y_true, predictions, says):
    refused(api.decompose, y_true, predictions, error=TypeError, says=says)


def test_lowest_needs_an_order(api):
    names = np.array(list(enum.Enum("Colour", "RED GREEN BLUE")))
    arguments = api.decompose, names[TRUTH], names[VOTES]
    refused(*arguments, ties="lowest", error=TypeError, says=["no order", "labels=[...]"])


@pytest.mark.parametrize("stray", [-1, 3, 4, 256, 2**32, 2**32 + 1, -(2**63)])
@pytest.mark.parametrize("dtype", [int, float, object])
def test_a_label_outside_labels(api, stray, dtype):
    for arguments, place in [
        ((TRUTH, spoiled(VOTES, stray, dtype)), "predictions[2, 3]"),
        ((spoiled(TRUTH, stray, dtype), VOTES), "y_true[2]"),
    ]:
        says = [place, "not in labels, [0, 1, 2, 5]", "Add it"]
        refused(api.decompose, *arguments, labels=[0, 1, 2, 5], says=says)


def test_fractional_labels_do_not_admit_whole_numbers(api):
    refused(api.decompose, TRUTH, VOTES, labels=[0.5, 1.5, 2.5], says=["y_true[0] is 0", "not in"])


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"loss": "mse"}, ValueError, "'mse'. Pass 'zero_one', 'squared', 'absolute', 'log'"),
        ({"ties": "first"}, ValueError, "ties is 'first'. Pass 'average' or 'lowest'"),
        ({"n_threads": 0}, ValueError, "n_threads is 0. Pass a positive integer"),
        ({"n_threads": 1.5}, ValueError, "n_threads is 1.5"),
        ({"model_axis": 2}, ValueError, "model_axis is 2. Pass 0"),
        ({"model_axis": True}, ValueError, "model_axis is True"),
        ({"labels": []}, ValueError, "labels is empty"),
        ({"labels": [0, 1, 2, 1.0]}, ValueError, "labels[3] repeats 1.0"),
        ({"labels": [0, None]}, ValueError, "labels[1] is None"),
        ({"labels": {0, 1, 2}}, TypeError, "labels is of type set. Pass a list"),
        ({"labels": iter([0, 1, 2])}, TypeError, "labels is of type list_iterator"),
        ({"labels": 3}, TypeError, "labels is of type int"),
    ],
)
def test_options(api, options, error, says):
    for function in (api.decompose, api.decompose_examples):
        refused(function, TRUTH, VOTES, **options, error=error, says=[says])


def test_biasvar_and_biasvarx_name_their_own_arguments(api):
    refused(api.biasvar, TRUTH, VOTES.T, says=["classes has 4", "preds has shape", "transpose"])
    refused(api.biasvar, TRUTH, GAPPY, says=["preds[2, 3] is None"])
    refused(api.biasvar, TRUTH, np.ones((4, 5, 3)), says=["preds has shape (4, 5, 3)", "argmax"])
    refused(api.biasvarx, TRUTH, TRUTH, says=["classx must be one label", "call biasvar"])
    refused(api.biasvarx, 0, VOTES, says=["predsx has shape (4, 5)", "call biasvar"])
    refused(api.biasvarx, 0, [], says=["predsx", "at least one model"])
    refused(api.biasvarx, np.float32("nan"), TRUTH, says=["classx is NaN"])
    refused(api.biasvarx, "0", TRUTH, says=["classx is text", "predsx[0] is a number"])


def test_a_tensor_on_another_device(api):
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(4, 5, device="meta")
    refused(api.decompose, TRUTH, tensor, says=["device meta", "predictions.cpu()"])
