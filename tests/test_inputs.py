"""Every form of input gives the answer of the plain array."""

import array
import enum
from collections import deque
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from awkward import LAYOUTS, TRUTH, VOTES, assert_close, assert_identical, make_votes

import bvd
from bvd._inputs.containers import kinds

WORDS = np.array(["", "cat", "naïve bayes"])
NUMBERS = np.array([-3, 0, 70_000])


def cases(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


def by_name(matrix, convert=np.array):
    return {f"model {j}": convert(column) for j, column in enumerate(matrix.T)}


def own_categories(column):
    """Categories in the order that they appear, which differs between columns."""
    return pd.Categorical(column, categories=pd.unique(column))


def in_two_chunks(column, convert=pa.array):
    return pa.chunked_array([convert(column[:1]), convert(column[1:])])


def as_dictionary(column):
    return pa.array(column).dictionary_encode()


def check(api, y_true, predictions, names, truth=TRUTH, votes=VOTES, **options):
    """`names`, in ascending order, stand for the classes of `truth` and `votes`."""
    actual = api.decompose_examples(y_true, predictions, ties="lowest", **options)
    expected = api.decompose_examples(truth, votes, ties="lowest", model_axis=1)
    assert_identical(actual, expected)
    assert api.decompose(y_true, predictions, **options) == api.decompose(
        truth, votes, model_axis=1
    )
    assert actual.main_prediction.tolist() == [names[i] for i in expected.main_prediction]
    assert actual.optimal_prediction.tolist() == [names[i] for i in truth]


@pytest.fixture(params=["copied", "in place"])
def _either_size(request, monkeypatch):
    if request.param == "in place":
        monkeypatch.setattr(kinds, "SMALL_TABLE_CELLS", 0)
        monkeypatch.setattr(kinds, "SHORT_COLUMN", 0)


COLUMNS = {
    "array": np.array,
    "objects": lambda c: c.astype(object),
    "list": np.ndarray.tolist,
    "list of scalars": list,
    "tuple": lambda c: tuple(c.tolist()),
    "(n, 1) array": lambda c: c[:, None],
    "(n, 1) list": lambda c: c[:, None].tolist(),
    "(n, 1) pandas frame": pd.DataFrame,
    "(n, 1) polars frame": pl.DataFrame,
    "(n, 1) Arrow table": lambda c: pa.table({"y": c}),
    "masked array without gaps": np.ma.array,
    "pandas series": pd.Series,
    "pandas index": pd.Index,
    "pandas array": pd.array,
    "pandas categorical": own_categories,
    "polars series": pl.Series,
    "Arrow array": pa.array,
    "Arrow slice": lambda c: pa.array([None, *c.tolist()])[1:],
    "Arrow chunks": in_two_chunks,
    "Arrow dictionaries": lambda c: in_two_chunks(c, as_dictionary),
}

# Containers that have a column, or an array, per model.
FRAMES = {
    "list of arrays": lambda v: list(v.T),
    "tuple of arrays": lambda v: tuple(v.T),
    "deque of arrays": lambda v: deque(v.T),
    "list of an array and lists": lambda v: [v[:, 0], *v.T[1:].tolist()],
    "list of series": lambda v: [pd.Series(c) for c in v.T],
    "list of Arrow arrays": lambda v: [pa.array(c) for c in v.T],
    "dict": by_name,
    "dict's values": lambda v: by_name(v).values(),
    "pandas": pd.DataFrame,
    "pandas, in blocks": lambda v: pd.DataFrame(by_name(v), copy=False),
    "pandas objects": lambda v: pd.DataFrame(v, dtype=object),
    "pandas nullable": lambda v: pd.DataFrame(v).convert_dtypes(),
    "pandas on Arrow": lambda v: pd.DataFrame(v).convert_dtypes(dtype_backend="pyarrow"),
    "pandas on Arrow dictionaries": lambda v: pa.table(by_name(v, as_dictionary)).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "pandas, own categories": lambda v: pd.DataFrame(by_name(v, own_categories)),
    "pandas, shared categories": lambda v: pd.DataFrame(v).astype(
        pd.CategoricalDtype(np.unique(v)[::-1], ordered=True)
    ),
    "pandas, one categorical": lambda v: pd.DataFrame(v).astype({1: "category"}),
    "pandas, repeated names": lambda v: pd.DataFrame(v, columns=["m"] * v.shape[1]),
    "pandas, two-level names": lambda v: pd.concat({"run": pd.DataFrame(v)}, axis=1),
    "polars": lambda v: pl.DataFrame(by_name(v)),
    "Arrow table": lambda v: pa.table(by_name(v, in_two_chunks)),
    "Arrow batch": lambda v: pa.record_batch(by_name(v)),
    "Arrow dictionaries": lambda v: pa.table(by_name(v, as_dictionary)),
}

MATRICES = {
    **LAYOUTS,
    "Fortran order": np.asfortranarray,
    "objects": lambda v: v.astype(object),
    "lists": np.ndarray.tolist,
    "tuples": lambda v: tuple(map(tuple, v.tolist())),
    "lists of scalars": lambda v: [list(row) for row in v],
    "np.matrix": lambda v: v.view(np.matrix),
    "masked array without gaps": lambda v: np.ma.array(v, mask=np.zeros(v.shape)),
}

each_kind_of_label = cases("labels", {"numbers": NUMBERS, "words": WORDS})


@each_kind_of_label
@cases("convert", COLUMNS)
def test_columns(api, convert, labels):
    check(api, convert(labels[TRUTH]), labels[VOTES], labels)
    check(api, labels[TRUTH], by_name(labels[VOTES], convert), labels)


@each_kind_of_label
@cases("convert", MATRICES)
def test_matrices_either_way_round(api, convert, labels):
    check(api, labels[TRUTH], convert(labels[VOTES]), labels)
    check(api, labels[TRUTH], convert(labels[VOTES.T]), labels)


@pytest.mark.usefixtures("_either_size")
@each_kind_of_label
@cases("convert", FRAMES)
def test_frames_know_their_model_axis(api, convert, labels):
    check(api, labels[TRUTH], convert(labels[VOTES]), labels)
    square = VOTES[:, :4]
    check(api, labels[TRUTH], convert(labels[square]), labels, votes=square)


@pytest.mark.usefixtures("_either_size")
@each_kind_of_label
@cases("convert", FRAMES)
def test_model_axis_overrides_a_frame(api, convert, labels):
    frame = convert(labels[VOTES.T])
    is_list = isinstance(frame, list | tuple | deque | type({}.values()))
    check(api, labels[TRUTH], frame, labels, model_axis=1 if is_list else 0)


@pytest.mark.parametrize(("axis", "transpose"), [(0, True), (-2, True), (1, False), (-1, False)])
def test_model_axis_settles_a_square(api, axis, transpose):
    square = VOTES[:, :4]
    check(api, TRUTH, square.T if transpose else square, range(3), votes=square, model_axis=axis)


def test_one_example_or_one_model(api):
    assert api.decompose([1], [[1]]).loss == 0
    for votes in ([[0, 1, 1, 1]], [[0], [1], [1], [1]], [np.array([v]) for v in (0, 1, 1, 1)]):
        result = api.decompose([1], votes)
        assert (result.n_examples, result.n_models, result.loss) == (1, 4, 0.25)
    for votes in (VOTES[:, :1], VOTES.T[:1], [VOTES[:, 0]]):
        result = api.decompose(TRUTH, votes)
        assert (result.n_models, result.bias, result.variance) == (1, 0.5, 0)


class Size(enum.IntEnum):
    SMALL, MEDIUM, LARGE = 1, 2, 3


def objects(*labels):
    return np.fromiter(labels, object)


@cases(
    "labels",
    {
        "bytes": np.array([b"a", b"ab", b"b"]),
        "code-point order": np.array(["10", "9", "Z"]),
        "long strings": np.array(["x" * 40 + end for end in "abc"]),
        "beyond 64 bits": objects(-(2**70), 2**70, 2**70 + 1),
        "both sides of 2**63": objects(-1, 2**63, 2**63 + 1),
        "uint64": np.array([1, 2**63, 2**64 - 1], np.uint64),
        "huge floats": np.array([-1e300, 2.0**63, 1e300]),
        "long doubles": np.array([1, 2, 3], np.longdouble),
        "decimals": objects(*map(Decimal, "123")),
        "tuples": objects((0, "b"), (1, "a"), (1, "b")),
        "enums": objects(*Size),
        "intervals": objects(*pd.interval_range(0, 3)),
    },
)
def test_unusual_labels(api, labels):
    check(api, labels[TRUTH], labels[VOTES], labels)
    check(api, labels[TRUTH], list(labels[VOTES.T]), labels)


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_variable_width_strings(api):
    check(api, WORDS[TRUTH].astype("T"), WORDS[VOTES].astype("T"), WORDS)
    gappy = np.array([["a", "b", None]], np.dtypes.StringDType(na_object=None))
    with pytest.raises(ValueError, match=r"predictions\[0, 2\] is None"):
        api.decompose(["a"], gappy)


@pytest.mark.parametrize("n_classes", [255, 256, 257, 70_000])
def test_more_words_than_a_narrow_code_holds(api, n_classes):
    words = np.array([f"{i:05}" for i in range(n_classes)])
    truth = np.arange(n_classes)
    votes = (truth[:, None] + make_votes("uniform", n_classes, 3, 2)[1]) % n_classes
    check(api, words[truth], words[votes].astype(object), words, truth, votes)
    few = np.zeros_like(truth)
    check(api, words[few], words[votes], words, few, votes)


@pytest.mark.usefixtures("_either_size")
@cases(
    "dtype",
    {"enum": pl.Enum(["unused", *WORDS[::-1].tolist()]), "categorical": pl.Categorical},
)
def test_polars_categories(api, dtype):
    frame = pl.DataFrame(by_name(WORDS[VOTES]))
    check(api, pl.Series(WORDS[TRUTH]).cast(dtype), frame.cast(dtype), WORDS)
    check(api, WORDS[TRUTH], frame.cast({"model 3": dtype}), WORDS, labels=WORDS)


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Float32, pl.Int128, pl.Decimal(5, 1)])
def test_polars_numbers(api, dtype):
    check(api, pl.Series(TRUTH).cast(dtype), pl.DataFrame(VOTES).cast(dtype), range(3))


@pytest.mark.parametrize("dtype", ["Float64", "UInt8", "Sparse[int]", "float[pyarrow]"])
def test_pandas_numbers(api, dtype):
    check(api, pd.Series(TRUTH).astype(dtype), pd.DataFrame(VOTES).astype(dtype), range(3))


def test_arrow_chunks_whose_dictionaries_together_outgrow_their_codes(api):
    labels, codes = np.arange(200), np.arange(100, dtype=np.int8)
    chunks = [pa.DictionaryArray.from_arrays(codes, half) for half in np.split(labels, 2)]
    assert api.decompose(pa.chunked_array(chunks), [labels, labels[::-1]]).loss == 0.5


def test_other_sequences_of_numbers(api):
    check(api, array.array("h", TRUTH), memoryview(VOTES), range(3))
    check(api, range(4), VOTES, range(4), truth=np.arange(4))


def test_tensors(api):
    torch = pytest.importorskip("torch")
    truth, votes = torch.tensor(TRUTH), torch.tensor(VOTES)
    for predictions in [votes, votes.T, list(votes.T), votes.bfloat16(), votes.to(torch.uint8)]:
        check(api, truth[:, None], predictions, range(3))
    check(api, list(truth), votes.float().requires_grad_(), range(3))
    check(api, list(truth[:, None]), [list(row) for row in votes], range(3))
    assert api.biasvarx(truth[2], votes[2]) == api.biasvarx(2, VOTES[2])
    assert api.decompose(truth, votes, labels=torch.arange(3)) == api.decompose(TRUTH, VOTES)


def test_memory_mapped_files(api, tmp_path):
    def mapped(name, values):
        np.save(tmp_path / f"{name}.npy", values)
        return np.load(tmp_path / f"{name}.npy", mmap_mode="r")

    check(api, mapped("truth", TRUTH), mapped("votes", VOTES), range(3))
    check(api, TRUTH, [mapped(j, column) for j, column in enumerate(VOTES.T)], range(3))


@each_kind_of_label
def test_broadcast_views(api, labels):
    truth = np.broadcast_to(1, 4)
    for part in (np.s_[:1], np.s_[:, :1], np.s_[:1, :1]):
        views = [np.broadcast_to(v[part], (4, 5)) for v in (labels[VOTES], VOTES)]
        check(api, np.broadcast_to(labels[1], 4), views[0], labels, truth, views[1].copy())


def test_equal_numbers_are_one_class_whatever_their_type(api):
    columns = [[True, False], [1, 0], [1.0, -0.0], np.array([1, 0], ">u2")]
    for predictions in (columns, dict(enumerate(columns)), pd.DataFrame(columns[:3]).T):
        assert api.decompose([1, 0], predictions).loss == 0


@pytest.mark.usefixtures("_either_size")
@cases(
    "convert",
    {
        "dict": dict,
        "list": lambda columns: list(columns.values()),
        "lists": lambda columns: [column.tolist() for column in columns.values()],
        "pandas": pd.DataFrame,
        "polars": pl.DataFrame,
        "Arrow": pa.table,
    },
)
def test_integers_beside_floats_are_not_rounded(api, convert):
    odd = 2**53 + 1
    columns = {"a": np.array([odd, 0, 0]), "b": np.array([odd, 0, 0], float)}
    examples = api.decompose_examples([odd, 0, 0], convert(columns))
    assert examples.loss.tolist() == [0.5, 0, 0]
    assert examples.main_prediction.tolist() == [odd - 1, 0, 0]


def test_rows_of_different_types_are_not_rounded(api):
    rows = [np.array([2**53 + 1] * 3), np.zeros(3)]
    assert api.decompose([2**53 + 1, 0], rows, model_axis=1).loss == 0


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_the_same_bits_are_not_the_same_label(api, bits):
    signed, unsigned = (
        np.full((2, 3), -1, f"int{bits}"),
        np.full((2, 3), 2**bits - 1, f"uint{bits}"),
    )
    assert api.decompose(signed[:, 0], unsigned).loss == 1
    assert api.decompose(unsigned[:, 0], signed).loss == 1
    examples = api.decompose_examples(unsigned[:, 0], [unsigned[:, 0], signed[:, 0]])
    assert examples.main_prediction.tolist() == [-1, -1]
    assert examples.loss.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("unused", ["other", 0.5, 7])
def test_unused_categories_do_not_matter(api, unused):
    dtype = pd.CategoricalDtype([unused, 2, 1, 0])
    truth, frame = pd.Series(TRUTH, dtype=dtype), pd.DataFrame(VOTES).astype(dtype)
    for predictions in (frame, VOTES):
        check(api, truth, predictions, range(3))
        assert api.decompose(truth, predictions, labels=[0, 1, 2]) == api.decompose(TRUTH, VOTES)


@cases(
    "order",
    {
        "integers": [2, 1, 0],
        "far apart": [10**12, 0, -(10**12)],
        "fractions": [0.5, 0.25, np.inf],
        "words": ["low", "medium", "high"],
        "mixed": ["abstain", 1, 0],
    },
)
def test_labels_give_the_order(api, order):
    names = objects(*order) if "abstain" in order else np.array(order)
    expected = api.decompose_examples(TRUTH, VOTES, ties="lowest")
    for labels in (order, [*order, 99], names, pd.Series(names)):
        for truth in (names[TRUTH], names[TRUTH].astype(object)):
            actual = api.decompose_examples(truth, names[VOTES], labels=labels, ties="lowest")
            assert_identical(actual, expected)
            assert actual.main_prediction.tolist() == names[expected.main_prediction].tolist()


@cases("convert", {"range": lambda v: range(3), "polars": pl.Series, "Arrow": in_two_chunks})
def test_labels_in_other_containers(api, convert):
    result = api.decompose(TRUTH, VOTES, labels=convert(np.arange(3)))
    assert result == api.decompose(TRUTH, VOTES)


def test_an_averaged_tie_still_shows_the_lowest_class(api):
    assert api.decompose_examples(["c"], [["c", "b", "a"]]).main_prediction.tolist() == ["a"]


def test_ties_are_averaged_over_labels_that_have_no_order(api):
    names = objects(*enum.Enum("Colour", "RED GREEN BLUE"))
    assert_identical(
        api.decompose_examples(names[TRUTH], names[VOTES]), api.decompose_examples(TRUTH, VOTES)
    )


@cases(
    "index",
    {
        "nullable": pd.Index([3, 2, 1, 0], dtype="Int64"),
        "floats": pd.Index([3.0, 2.0, 1.0, 0.0]),
        "categorical": pd.CategoricalIndex([3, 2, 1, 0]),
    },
)
def test_indexes_need_only_agree_in_value(api, index):
    check(api, pd.Series(TRUTH, index), pd.DataFrame(VOTES, [3, 2, 1, 0]), range(3))


def test_biasvar_always_takes_a_row_per_example(api):
    square = VOTES[:, :4]
    expected = api.biasvar(TRUTH, square)
    assert expected.loss == api.decompose(TRUTH, square, model_axis=1).loss
    for preds in (square.tolist(), list(square), pd.DataFrame(square)):
        assert api.biasvar(TRUTH, preds) == expected
    assert api.biasvar(WORDS[TRUTH], WORDS[square]) == expected


@cases("convert", {name: COLUMNS[name] for name in COLUMNS if "(n, 1)" not in name})
@each_kind_of_label
def test_biasvarx_takes_any_column(api, convert, labels):
    assert api.biasvarx(labels[2], convert(labels[VOTES[2]])) == (0.6, 1, 0.6)


def test_inputs_are_neither_changed_nor_kept():
    truth, votes = TRUTH.copy(), VOTES.copy()
    examples = bvd.decompose_examples(truth, votes)
    assert (truth.tolist(), votes.tolist()) == (TRUTH.tolist(), VOTES.tolist())
    truth[:] = votes[:] = 9
    assert_close(examples, bvd.reference.decompose_examples(TRUTH, VOTES))
