"""The compiled core against the reference, and against itself."""

import numpy as np
import pytest
from awkward import (
    DTYPES,
    KINDS,
    ORIENTATIONS,
    Problem,
    around,
    assert_close,
    assert_identical,
    engine,
    make_votes,
    name_classes,
    problems,
    tie_rules,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import bvd
from bvd._core import INSTRUCTION_SETS

orientations = st.sampled_from(ORIENTATIONS)


def check_every_way(arguments):
    """Every instruction set and thread count gives the same bits, and the reference's values."""
    first = bvd.decompose_examples(**arguments, n_threads=1)
    assert_close(first, bvd.reference.decompose_examples(**arguments))
    for instruction_set in INSTRUCTION_SETS:
        for n_threads in (1, 2, 5):
            with engine(instruction_set, small_blocks=n_threads > 1):
                assert bvd.decompose(**arguments, n_threads=n_threads) == first.summary()
                examples = bvd.decompose_examples(**arguments, n_threads=n_threads)
            assert_identical(examples, first)
            np.testing.assert_array_equal(examples.main_prediction, first.main_prediction)


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@pytest.mark.parametrize("dtype", DTYPES)
@settings(max_examples=15)
@given(data=st.data(), ties=tie_rules)
def test_every_label_type(dtype, orientation, data, ties):
    problem = data.draw(problems([dtype]))
    check_every_way(problem.arguments(orientation) | {"ties": ties})


@pytest.mark.parametrize("orientation", ORIENTATIONS[:2])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", around(256, 65_536))
def test_counters_do_not_overflow(size, kind, orientation):
    dtype, n_classes = [("uint8", 2), ("int64", 3), ("uint16", 300)][size % 3]
    for n, m, ties in [(5, size, "average"), (size, 4, "lowest")]:
        arguments = Problem(kind, n, m, n_classes, dtype).arguments(orientation) | {"ties": ties}
        expected = bvd.reference.decompose_examples(**arguments)
        for instruction_set in INSTRUCTION_SETS:
            with engine(instruction_set):
                assert_close(bvd.decompose_examples(**arguments), expected)
                assert bvd.decompose(**arguments).bias == pytest.approx(expected.summary().bias)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("wide", [*around(256, 65_536, 2**32), -1, -256])
def test_one_late_wide_label_is_not_taken_for_a_narrow_one(wide, order):
    truth, matrix = make_votes("realistic", 300, 20, 3)
    truth[-1], matrix[-1, -1] = wide % 256, wide
    check_every_way({"y_true": truth, "predictions": np.array(matrix, order=order)})


@given(problems(max_cells=5000), st.lists(st.sampled_from(DTYPES), min_size=2), tie_rules)
def test_every_array_may_have_its_own_type(problem, dtypes, ties):
    truth, matrix, _ = problem.codes()
    truth, *columns = [
        name_classes(dtypes[j % len(dtypes)], 100, problem.spread).take(column, mode="wrap")
        for j, column in enumerate([truth, *matrix.T])
    ]
    as_objects = np.array([column.tolist() for column in columns], object)
    assert_close(
        bvd.decompose_examples(truth, columns, ties=ties),
        bvd.reference.decompose_examples(truth.astype(object), as_objects, model_axis=0, ties=ties),
    )
    check_every_way({"y_true": truth, "predictions": columns, "ties": ties})


@given(problems(max_cells=5000), orientations)
def test_labels_set_the_order_of_ties(problem, orientation):
    truth, matrix, labels = problem.codes()
    order = np.random.default_rng(problem.seed).permutation(len(labels))
    ranks = np.argsort(order)
    expected = bvd.decompose_examples(ranks[truth], ranks[matrix], model_axis=1, ties="lowest")
    arguments = problem.arguments(orientation) | {"labels": labels[order], "ties": "lowest"}
    actual = bvd.decompose_examples(**arguments)
    assert_identical(actual, expected)
    assert actual.main_prediction.tolist() == labels[order][expected.main_prediction].tolist()
    check_every_way(arguments)


@given(problems(), orientations, st.sampled_from([np.int64, str, object]))
def test_the_names_of_the_classes_change_nothing(problem, orientation, dtype):
    truth, matrix, labels = problem.codes()
    names = (np.random.default_rng(problem.seed).permutation(len(labels)) * 1001 - 7).astype(dtype)
    assert_identical(
        bvd.decompose_examples(names[truth], names[matrix], model_axis=1),
        bvd.decompose_examples(**problem.arguments(orientation)),
    )


@given(problems(), tie_rules)
def test_the_order_of_examples_and_models_changes_nothing(problem, ties):
    truth, matrix, _ = problem.codes()
    rng = np.random.default_rng(problem.seed)
    order = rng.permutation(problem.n)
    shuffled = bvd.decompose(
        truth[order], rng.permuted(matrix[order], axis=1), model_axis=1, ties=ties
    )
    assert shuffled == bvd.decompose(truth, matrix, model_axis=1, ties=ties)


def check_summary(truth, predictions, **options):
    expected = bvd.reference.decompose(truth, predictions, **options).to_dict()
    for instruction_set in INSTRUCTION_SETS:
        with engine(instruction_set):
            actual = bvd.decompose(truth, predictions, **options)
        assert actual.to_dict() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "float32", "float64"])
@pytest.mark.parametrize("first", [0, -1, 300, -300])
def test_labels_that_saturate_alike_stay_apart(dtype, first):
    ends = [*around(2**7, 2**8, 2**15, 2**16, 2**23), 2**15 - 2, 2**16 - 2, 2**16 - 3]
    if dtype == "int64":
        ends += [*around(2**31, 2**32), 2**32 + 2**15]
    if dtype == "uint32":
        first, ends = abs(first), [*ends, 2**32 - 2]
    else:
        ends += [-end - 1 for end in ends]
    truth, matrix = make_votes("uniform", 64, 9, 3)
    for end in ends:
        labels = np.array([first, end, end + 1], dtype)
        check_summary(labels[truth], np.asfortranarray(labels[matrix]), ties="lowest")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["int16", "int64", "float32"])
@pytest.mark.parametrize(("n_classes", "step"), [(3, 1), (10, 10), (255, 1), (256, 1), (300, 2)])
def test_long_runs_are_looked_up_and_checked(n_classes, step, dtype, order):
    labels = np.random.default_rng(0).permutation(n_classes) * step - 7
    truth, matrix = make_votes("realistic", 333, 37, n_classes)
    truth, matrix = labels[truth].astype(dtype), labels[matrix].astype(dtype, order=order)
    check_summary(truth, matrix, labels=labels, ties="lowest")
    for stray in {-8, -6, labels.max() + 1, labels.max() + 256} - {*labels}:
        matrix[-1, -1] = stray
        for instruction_set in INSTRUCTION_SETS:
            with engine(instruction_set), pytest.raises(ValueError, match="not in labels"):
                bvd.decompose(truth, matrix, labels=labels)


@pytest.mark.parametrize("n_models", [3, 20, 40, 300])
@pytest.mark.parametrize("beside", [0, 999, 0.5, np.nan])
def test_the_columns_beside_a_slice_are_neither_counted_nor_refused(beside, n_models):
    truth, matrix = make_votes("uniform", 700, n_models, 5)
    table = np.zeros((700, n_models + 2))
    table[:, 2:], table[400:, 1] = matrix, beside
    check_summary(truth, table[:, 2:])
    check_summary(truth, table[:, 2:], labels=range(5))
