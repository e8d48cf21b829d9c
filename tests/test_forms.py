"""Real values, probabilities, costs, weights and gaps give the same answer in every container."""

import dataclasses
import inspect
import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from awkward import LAYOUTS, TRUTH, VOTES
from test_inputs import COLUMNS, FRAMES, MATRICES, WORDS, by_name, cases

import bvd
from bvd import ClassProbabilities, CostMatrix, Observations
from bvd._inputs import cells
from bvd._solve import prepare

RNG = np.random.default_rng(0)
# Eighths, which every type of float holds exactly.
REAL_TRUTH, REALS = RNG.integers(-40, 40, 4) / 8, RNG.integers(-40, 40, (4, 5)) / 8
SCORES = RNG.multinomial(5, [0.4, 0.3, 0.3], (4, 5)) / 8 + 1 / 8
BINARY, CHANCES = np.array([0, 1, 1, 0]), SCORES[:, :, 0]
COSTS = np.array([[0, 1, 4], [2, 0, 3], [7, 5, 0.5]])
SOFT = np.array([[3, 1, 0], [0, 2, 2], [1, 1, 5], [0, 1, 0]])
GAPS = np.zeros((4, 5), bool)
GAPS[[0, 2, 2], [1, 0, 3]] = GAPS[3] = GAPS[:, 4] = True


def same(actual, expected):
    assert actual.to_dict() == pytest.approx(expected.to_dict(), abs=1e-12)


@cases("convert", COLUMNS)
def test_columns_of_real_values(api, convert):
    actual = api.decompose(convert(REAL_TRUTH), by_name(REALS, convert), loss="absolute")
    same(actual, api.decompose(REAL_TRUTH, REALS, loss="absolute"))


@cases("convert", FRAMES | MATRICES)
def test_tables_of_real_values(api, convert):
    actual = api.decompose(REAL_TRUTH, convert(REALS), loss="squared")
    assert actual.loss == pytest.approx(((REAL_TRUTH[:, None] - REALS) ** 2).mean())
    assert actual.variance == pytest.approx(REALS.var(axis=1).mean())


@pytest.mark.parametrize("kind", [Decimal, Fraction, np.longdouble, np.float16, np.array])
def test_other_kinds_of_number(api, kind):
    boxed = [[kind(value) for value in row] for row in REALS.tolist()]
    same(*[api.decompose(REAL_TRUTH, each, loss="squared") for each in (boxed, REALS)])


def per_model(convert):
    return lambda scores: [convert(each) for each in scores.swapaxes(0, 1)]


BLOCKS = {
    "models first": lambda s: s.swapaxes(0, 1).copy(),
    "Fortran order": np.asfortranarray,
    "big-endian halves": lambda s: s.astype(">f2"),
    "objects": lambda s: s.astype(object),
    "masked array": np.ma.array,
    "lists": np.ndarray.tolist,
    "lists of rows": lambda s: [list(each) for each in s.astype("f4")],
    "arrays": per_model(np.array),
    "pandas frames": per_model(pd.DataFrame),
    "nullable frames": per_model(lambda p: pd.DataFrame(p, dtype="Float32")),
    "polars frames": per_model(pl.DataFrame),
    "Arrow tables": per_model(lambda p: pa.table(by_name(p))),
    "dict of arrays": lambda s: dict(enumerate(per_model(np.array)(s))),
    "dict of lists": lambda s: dict(enumerate(per_model(np.ndarray.tolist)(s))),
    "polars array columns": lambda s: pl.DataFrame(
        dict(zip("abcde", s.swapaxes(0, 1), strict=True))
    ),
}


@pytest.mark.parametrize("loss", ["zero_one", "log", "brier", "squared"])
@cases("convert", BLOCKS)
def test_a_last_axis_in_every_container(api, convert, loss):
    truth = REALS[:, :3] if loss == "squared" else TRUTH
    same(*[api.decompose(truth, each, loss=loss) for each in (convert(SCORES), SCORES)])


def test_tensors_of_probabilities(api):
    torch = pytest.importorskip("torch")
    logits = torch.tensor(np.log(SCORES) + 3, requires_grad=True)
    expected = api.decompose(TRUTH, SCORES, loss="log")
    same(api.decompose(TRUTH, list(logits.unbind(1)), loss="log", from_logits=True), expected)
    # Rows of bfloat16 sum to 1 only within its own precision.
    rough = (logits / 1.1).softmax(-1).bfloat16()
    assert api.decompose(TRUTH, rough, loss="log").loss == pytest.approx(expected.loss, rel=0.05)


def test_the_last_axis_is_set_aside_before_orienting(api):
    square = SCORES[:, :4]
    expected = api.decompose(TRUTH, square.argmax(axis=2), model_axis=1)
    same(api.decompose(TRUTH, square, model_axis=1), expected)
    same(api.decompose(TRUTH, square.swapaxes(0, 1), model_axis=0), expected)
    same(api.decompose(TRUTH, list(square), model_axis=1), expected)
    three = api.decompose(TRUTH[:3], SCORES[:3].swapaxes(0, 1))
    same(three, api.decompose(TRUTH[:3], SCORES[:3].argmax(axis=2)))


def test_a_last_axis_of_length_one_is_no_axis(api):
    expected = api.decompose(REAL_TRUTH, REALS, loss="squared")
    for truth in (REAL_TRUTH, REAL_TRUTH[:, None]):
        same(api.decompose(truth, REALS[..., None], loss="squared"), expected)
    same(api.decompose(TRUTH, VOTES[..., None]), api.decompose(TRUTH, VOTES))


@pytest.mark.parametrize("convert", [np.array, pd.DataFrame, pl.DataFrame, np.ndarray.tolist, list])
def test_a_truth_with_several_outputs(api, convert):
    actual = api.decompose(convert(REALS[:, :3]), SCORES, loss="squared")
    assert actual.loss == pytest.approx(((REALS[:, None, :3] - SCORES) ** 2).mean())


@pytest.mark.parametrize(
    ("truth", "labels", "columns"),
    [
        (WORDS[TRUTH], None, WORDS),
        (TRUTH * 10 - 10, None, [-10, 0, 10]),
        (np.array([0, 2, 2, 0]), None, [0, 1, 2]),
        (np.array([1.0, 1.0, 1.0, 1.0]), None, [0, 1, 2]),
        (pd.Categorical(WORDS[TRUTH], ["unused", *WORDS[::-1]]), None, WORDS),
        (TRUTH, [2, 0, 1], [2, 0, 1]),
        (WORDS[BINARY], WORDS[::-1], WORDS[::-1]),
    ],
)
def test_which_class_each_column_is(api, truth, labels, columns):
    as_labels = np.array(columns)[SCORES.argmax(axis=2)]
    expected = api.decompose_examples(truth, as_labels, labels=columns)
    actual = api.decompose_examples(truth, SCORES, labels=labels)
    same(actual.summary(), expected.summary())
    assert actual.main_prediction.tolist() == expected.main_prediction.tolist()
    assert actual.optimal_prediction.tolist() == list(truth)


def test_a_rare_class_is_found_in_any_chunk(api, monkeypatch):
    monkeypatch.setattr(cells, "CHUNK_CELLS", 2)
    truth = np.array([1, 5, 5, 3])
    same(api.decompose(truth, SCORES), api.decompose(truth // 2, SCORES))
    by_function = api.decompose(BINARY, VOTES, loss=lambda t, y: COSTS[t, y])
    same(by_function, api.decompose(BINARY, VOTES, loss=CostMatrix(COSTS)))


@pytest.mark.parametrize("loss", ["log", "brier"])
@pytest.mark.parametrize(
    ("truth", "options", "positive"),
    [
        (BINARY, {}, BINARY),
        (BINARY == 1, {}, BINARY),
        (2 * BINARY - 1, {}, BINARY),
        (WORDS[BINARY], {}, BINARY),
        (BINARY, {"pos_label": np.int8(0)}, 1 - BINARY),
        (WORDS[BINARY], {"pos_label": WORDS[0]}, 1 - BINARY),
        (WORDS[BINARY], {"labels": WORDS[1::-1]}, 1 - BINARY),
        ([0] * 4, {}, [0] * 4),
        ([True] * 4, {}, [1] * 4),
        (["ham"] * 4, {"pos_label": "spam"}, [0] * 4),
    ],
)
def test_whose_probability_a_cell_is(api, truth, options, positive, loss):
    expected = api.decompose(positive, np.stack([1 - CHANCES, CHANCES], axis=2), loss=loss)
    same(api.decompose(truth, CHANCES, loss=loss, **options), expected)


@pytest.mark.parametrize("threshold", [0, 0.3, 0.5, 1])
def test_a_threshold_is_a_probability(api, threshold):
    expected = api.decompose(BINARY, threshold <= CHANCES)
    same(api.decompose(BINARY, CHANCES, threshold=threshold), expected)
    logits = np.log(CHANCES / (1 - CHANCES))
    same(api.decompose(BINARY, logits, threshold=threshold, from_logits=True), expected)
    same(api.decompose(1 - BINARY, CHANCES, threshold=threshold, pos_label=0), expected)


def test_rows_that_sum_to_one_are_models_once_model_axis_says_so(api):
    result = api.decompose(BINARY, SCORES[:, 0], loss="brier", model_axis=1)
    assert result.loss == pytest.approx(((SCORES[:, 0] - BINARY[:, None]) ** 2).mean())


# ---- Costs --------------------------------------------------------------------------------

SHUFFLE = [2, 0, 1]
SHUFFLED_COSTS = COSTS[SHUFFLE][:, SHUFFLE]
CODE = {word: i for i, word in enumerate(WORDS)}


@cases(
    "options",
    {
        "sorted truths": {"loss": CostMatrix(COSTS.tolist())},
        "its own labels": {"loss": CostMatrix(SHUFFLED_COSTS, WORDS[SHUFFLE])},
        "decompose's labels": {"loss": CostMatrix(SHUFFLED_COSTS), "labels": WORDS[SHUFFLE]},
        "both": {"loss": CostMatrix(COSTS, WORDS), "labels": WORDS[SHUFFLE]},
        "a frame": {"loss": CostMatrix(pd.DataFrame(COSTS, WORDS, WORDS).iloc[SHUFFLE, ::-1])},
        "a reordered frame": {
            "loss": CostMatrix(pd.DataFrame(COSTS, WORDS, WORDS), WORDS[SHUFFLE])
        },
        "a function": {"loss": lambda true, predicted: COSTS[CODE[true], CODE[predicted]]},
    },
)
def test_which_class_each_cost_is_for(api, options):
    actual = api.decompose(WORDS[TRUTH], WORDS[VOTES], **options)
    assert actual.loss == pytest.approx(COSTS[TRUTH[:, None], VOTES].mean())
    same(actual, api.decompose(TRUTH, VOTES, loss=CostMatrix(COSTS)))


def test_a_class_axis_does_not_follow_the_order_of_a_cost_matrix(api):
    expected = api.decompose(TRUTH, SCORES.argmax(axis=2), loss=CostMatrix(COSTS))
    loss = CostMatrix(SHUFFLED_COSTS, WORDS[SHUFFLE])
    same(api.decompose(WORDS[TRUTH], SCORES, loss=loss), expected)


def test_a_function_is_called_once_for_each_pair_of_plain_labels(api):
    calls = []

    def distance(true, predicted):
        calls.append((true, predicted))
        return abs(true - predicted)

    assert api.decompose([0], [[0, 5, 5]], loss=distance).loss == pytest.approx(10 / 3)
    assert calls == [(0, 0), (0, 5), (5, 0), (5, 5)]
    assert {type(label) for call in calls for label in call} == {int}


def test_labels_let_a_class_that_nobody_chose_be_the_main_prediction(api):
    options = {"loss": lambda t, y: (t - y) ** 2, "labels": [0, 1, 2]}
    assert api.decompose_examples([0], [[0, 2]], **options).main_prediction.tolist() == [1]


# ---- Noise --------------------------------------------------------------------------------

OBSERVED = np.array([[0, 0, 1], [1, 2, 0], [2, 2, 2], [1, 0, 1]])
OBSERVED_COUNTS = np.eye(3)[OBSERVED].sum(axis=1)


@pytest.mark.parametrize("labels", [np.arange(3), WORDS], ids=["numbers", "words"])
@pytest.mark.parametrize(
    "convert", [np.array, np.ndarray.tolist, list, by_name, pd.DataFrame, pl.DataFrame]
)
def test_observations_always_have_a_row_per_example(api, convert, labels):
    truth = Observations(convert(labels[OBSERVED]))
    counts = ClassProbabilities(OBSERVED_COUNTS)
    same(api.decompose(truth, labels[VOTES]), api.decompose(counts, VOTES))
    same(api.decompose(truth, SCORES, loss="log"), api.decompose(counts, SCORES, loss="log"))


def test_observations_of_several_outputs(api):
    observed = SCORES[:, :2] * 4
    result = api.decompose(Observations(observed), SCORES, loss="squared")
    assert result.noise == pytest.approx(observed.var(axis=1).mean())


def test_which_class_each_soft_label_is_for(api):
    expected = api.decompose(ClassProbabilities(SOFT / SOFT.sum(axis=1, keepdims=True)), VOTES)
    named = ClassProbabilities(pd.DataFrame(SOFT[:, SHUFFLE]), WORDS[SHUFFLE])
    for truth, labels in [(named, None), (named, [*WORDS, "z"]), (ClassProbabilities(SOFT), WORDS)]:
        same(api.decompose(truth, WORDS[VOTES], labels=labels), expected)
    expected = api.decompose(ClassProbabilities(SOFT), SCORES, loss="log")
    same(api.decompose(named, SCORES[..., SHUFFLE], loss="log"), expected)
    same(api.decompose(named, SCORES, loss="log", labels=WORDS), expected)


def test_a_cost_matrix_may_have_a_class_that_soft_labels_lack(api):
    loss, padded = CostMatrix(COSTS, WORDS), np.column_stack([SOFT[:, :2], np.zeros(4)])
    actual = api.decompose(ClassProbabilities(SOFT[:, :2], WORDS[:2]), WORDS[VOTES], loss=loss)
    same(actual, api.decompose(ClassProbabilities(padded), WORDS[VOTES], loss=loss))


def test_rounded_soft_labels_are_rescaled():
    assert ClassProbabilities([[0.33, 0.33, 0.33]]).p == pytest.approx(np.full((1, 3), 1 / 3))


def test_costs_and_soft_labels_are_copied_and_can_be_pickled():
    costs, soft = COSTS.copy(), SOFT.astype(float)
    loss, truth = CostMatrix(costs), ClassProbabilities(soft)
    expected = bvd.decompose(truth, VOTES, loss=loss)
    assert soft.tolist() == SOFT.tolist()
    costs[:] = soft[:] = 1
    decompose, truth, loss = pickle.loads(pickle.dumps((bvd.decompose, truth, loss)))
    assert decompose(truth, VOTES, loss=loss) == expected


# ---- Gaps ---------------------------------------------------------------------------------


def with_none(values):
    return np.where(GAPS, None, values)


def arrow_table(values, convert=lambda array: array):
    kind = pa.array(values[0]).type
    return pa.table(by_name(with_none(values), lambda column: convert(pa.array(column, kind))))


GAPPY = {
    "None": with_none,
    "lists": lambda v: with_none(v).tolist(),
    "dict": lambda v: by_name(with_none(v), list),
    "NaN objects": lambda v: np.where(GAPS, np.nan, v.astype(object)),
    "NA objects": lambda v: np.where(GAPS, pd.NA, v.astype(object)),
    "masked": lambda v: np.ma.array(v, mask=GAPS),
    "masked, per model": lambda v: list(np.ma.array(v, mask=GAPS).T),
    "lists of masked": lambda v: [list(row) for row in np.ma.array(v, mask=GAPS)],
    "pandas": lambda v: pd.DataFrame(v).mask(GAPS),
    "pandas nullable": lambda v: pd.DataFrame(v).convert_dtypes().mask(GAPS),
    "pandas on Arrow": lambda v: arrow_table(v).to_pandas(types_mapper=pd.ArrowDtype),
    "categoricals": lambda v: pd.DataFrame(with_none(v)).astype("category"),
    "polars": lambda v: pl.from_arrow(arrow_table(v)),
    "polars, untyped": lambda v: pl.DataFrame(by_name(with_none(v), np.ndarray.tolist)),
    "Arrow": arrow_table,
    "Arrow, untyped": lambda v: pa.table(by_name(with_none(v), np.ndarray.tolist)),
    "Arrow dictionaries": lambda v: arrow_table(v, lambda array: array.dictionary_encode()),
}


@cases("convert", GAPPY)
@cases("labels", {"numbers": np.arange(3), "huge": np.arange(3) + 2**60, "words": WORDS})
def test_every_kind_of_gap_among_labels(api, convert, labels):
    if labels[0] == 2**60 and convert is GAPPY["pandas"]:
        labels = np.arange(3) * 2**40  # pandas itself turns them into floats.
    for loss, known in [("zero_one", None), ("zero_one", labels), (CostMatrix(COSTS), None)]:
        options = {"loss": loss, "nan_policy": "omit"}
        expected = api.decompose_examples(TRUTH, np.where(GAPS, np.nan, VOTES), **options)
        actual = api.decompose_examples(
            labels[TRUTH], convert(labels[VOTES]), labels=known, **options
        )
        same(actual.summary(), expected.summary())
        main = labels[expected.main_prediction[:3].astype(int)].tolist()
        assert actual.main_prediction.tolist() == [*main, None]


@cases("convert", GAPPY)
def test_every_kind_of_gap_among_real_values(api, convert):
    result = api.decompose(REAL_TRUTH, convert(REALS), loss="squared", nan_policy="omit")
    errors = np.ma.array((REAL_TRUTH[:, None] - REALS) ** 2, mask=GAPS)
    assert result.loss == pytest.approx(errors.mean(axis=1).mean())
    assert (result.n_examples, result.n_dropped) == (3, 1)


@cases("convert", {name: GAPPY[name] for name in GAPPY if name != "masked, per model"})
@cases("labels", {"numbers": np.arange(3), "words": WORDS})
def test_every_kind_of_gap_among_observations(api, convert, labels):
    counts = ClassProbabilities((np.eye(3)[VOTES] * ~GAPS[..., None]).sum(axis=1)[:3])
    truth = Observations(convert(labels[VOTES]))
    for ours, theirs in [(labels[VOTES[::-1]], VOTES[::-1]), (SCORES, SCORES)]:
        actual = api.decompose(truth, ours, nan_policy="omit").to_dict()
        expected = api.decompose(counts, theirs[:3]).to_dict() | {"n_dropped": 1}
        assert actual == pytest.approx(expected, abs=1e-12)


def rows_or_none(convert):
    """A list per model. The last model is left out, since nothing would give its rows' length."""
    return [[None if GAPS[i, j] else convert(SCORES[i, j]) for i in range(4)] for j in range(4)]


def rough(row):
    """It sums to 1 only as a float32."""
    return (row * (1 + 1e-6)).astype("f4")


@cases(
    "gappy",
    {
        "masked": np.ma.array(SCORES, mask=np.broadcast_to(GAPS[..., None], SCORES.shape)),
        "one NaN in a row": np.where(GAPS[..., None] & [False, True, False], np.nan, SCORES),
        "lists": [*rows_or_none(list), [None] * 4],
        "lists of arrays": [[None] * 4, *rows_or_none(rough)],
        "dict of lists": dict(enumerate(rows_or_none(list))),
        "dict of lists of arrays": dict(enumerate(rows_or_none(rough))),
        "Arrow lists": pa.table(rows_or_none(rough), names=list("abcd")),
        "polars lists": pl.from_arrow(pa.table(rows_or_none(rough), names=list("abcd"))),
    },
)
def test_gaps_among_rows_of_probabilities(api, gappy):
    actual = api.decompose(TRUTH, gappy, nan_policy="omit")
    actual = dataclasses.replace(actual, n_models=5)
    same(actual, api.decompose(TRUTH, with_none(SCORES.argmax(axis=2)), nan_policy="omit"))


# ---- Weights ------------------------------------------------------------------------------


@cases("convert", COLUMNS)
def test_weights_in_every_container(api, convert):
    examples, models = np.array([2, 1, 0, 3]), np.array([1, 0, 2, 1, 3])
    actual = api.decompose(
        TRUTH, VOTES, sample_weight=convert(examples), model_weight=convert(models)
    )
    repeated = api.decompose(TRUTH.repeat(examples), VOTES.repeat(examples, 0).repeat(models, 1))
    assert (actual.loss, actual.bias) == pytest.approx((repeated.loss, repeated.bias))
    assert (actual.n_examples, actual.n_models, actual.total_weight) == (4, 4, 6)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_only_the_ratios_of_model_weights_matter(api, scale):
    weights = np.array([1.0, 4, 2, 1, 2])
    same(*[api.decompose(TRUTH, VOTES, model_weight=w) for w in (weights * scale, weights)])
    assert weights.tolist() == [1, 4, 2, 1, 2]


def test_a_model_of_weight_zero_is_not_read(api):
    spoiled = np.column_stack([REALS, np.full(4, np.nan)])
    actual = api.decompose(REAL_TRUTH, spoiled, loss="squared", model_weight=[1] * 5 + [0])
    same(actual, api.decompose(REAL_TRUTH, REALS, loss="squared"))


# ---- What reaches the core ----------------------------------------------------------------


@cases("lay_out", LAYOUTS)
@pytest.mark.parametrize("dtype", ["i1", "u8", "f2", "f4"])
def test_numbers_are_not_copied(lay_out, dtype):
    votes = lay_out(VOTES.T.astype(dtype))
    for options in [{"loss": "absolute"}, {"loss": CostMatrix(COSTS)}, {"labels": range(3)}]:
        (part,) = prepare(TRUTH, votes, nan_policy="omit", **options).problem.predictions.parts
        assert np.shares_memory(part.values, votes)
        assert part.lookup is None


@pytest.mark.parametrize("loss", ["brier", lambda true, predicted: true != predicted])
def test_preparing_takes_no_memory_per_cell(loss):
    votes = np.random.default_rng(0).integers(0, 2, (2000, 5000), "u1").astype("f2")
    tracemalloc.start()
    prepare(votes[:, 0], votes, loss=loss)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < votes.size / 2


def test_both_functions_and_prepare_share_their_options():
    parameters = inspect.signature(bvd.decompose).parameters
    assert inspect.signature(bvd.reference.decompose_examples).parameters == parameters
    shared = inspect.signature(prepare).parameters
    for name in parameters.keys() - {"n_threads"}:
        assert shared[name].default == parameters[name].default
