"""The odd corners of Arrow's arrays, also inside pandas and polars."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bvd


def test_a_small_table_with_an_empty_chunk():
    labels = pa.array([0, 1, 1, 0])
    column = pa.chunked_array([labels[:2], labels[2:2], labels[2:]])
    assert bvd.decompose([0, 1, 1, 1], pa.table({"a": column, "b": column})).loss == 0.25


@pytest.mark.parametrize("n_chunks", [1, 2])
def test_a_dictionary_with_both_kinds_of_null(n_chunks):
    coded = pa.DictionaryArray.from_arrays(pa.array([0, 1, None]), pa.array(["a", None]))
    models = [pa.chunked_array([coded] * n_chunks), pa.array(["b"] * 3 * n_chunks)]
    result = bvd.decompose(["a"] * 3 * n_chunks, models, nan_policy="omit")
    assert result.loss == pytest.approx(5 / 6)


def test_a_dictionary_with_an_index_out_of_range():
    coded = pa.DictionaryArray.from_arrays(pa.array([0, 5]), pa.array(["a"]), safe=False)
    with pytest.raises(ValueError, match=r"predictions\[0\] is damaged"):
        bvd.decompose(["a", "a"], [coded])


@pytest.mark.parametrize(
    "convert", [lambda rows: rows, pl.Series, lambda rows: pd.arrays.ArrowExtensionArray(rows)]
)
def test_lists_of_probabilities(convert):
    models = [convert(pa.array([None, [0.2, 0.8], [1.0, 0.0]]))]
    result = bvd.decompose([0, 1, 0], models, loss="brier", nan_policy="omit")
    assert (result.loss, result.n_dropped) == (pytest.approx(0.02), 1)
    with pytest.raises(ValueError, match=r"\[2\] has 1 values"):
        bvd.decompose([0, 1, 0], [convert(pa.array([None, [0.2, 0.8], [1.0]]))], loss="brier")


def test_a_model_with_nothing_but_null_lists():
    kind = pa.list_(pa.float64(), 2)
    models = [pa.array([None, None], kind), pa.array([[1, 0], [0.2, 0.8]], kind)]
    result = bvd.decompose([0, 1], models, loss="brier", nan_policy="omit")
    assert result.loss == pytest.approx(0.02)


@pytest.mark.parametrize("n_others", [0, 1000])
@pytest.mark.parametrize("last", ["b", None])
def test_categoricals_that_share_their_table(n_others, last):
    kind = pl.Categorical(pl.Categories.random())
    others = pl.Series([f"other {i}" for i in range(n_others)], dtype=kind)
    frame = pl.DataFrame({"x": ["a", "b", "b"], "y": ["a", "a", last]}).cast(kind)
    for models in (frame, frame.get_columns()):
        assert bvd.decompose(list("abb"), models, nan_policy="omit").loss == pytest.approx(1 / 6)
    assert len(others) == n_others  # It has kept its categories in the table.


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "boolean"])
def test_gaps_leave_the_type_of_the_main_prediction(dtype):
    frame = pd.DataFrame({"a": [1, None, 0], "b": [1, 0, 0]}).astype(dtype)
    for models in (frame, pa.table(frame)):
        main = bvd.decompose_examples([1, 0, 0], models, nan_policy="omit").main_prediction
        assert main.dtype == frame.dtypes["a"].numpy_dtype
        assert np.array_equal(main, [1, 0, 0])
