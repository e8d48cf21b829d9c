"""Bad values, probabilities, costs, weights and options are refused, with the way out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from awkward import TRUTH, VOTES
from test_errors import WORDS, refused, spoiled
from test_forms import BINARY, CHANCES, COSTS, OBSERVED, REAL_TRUTH, REALS, SCORES, SOFT, per_model

import bvd
from bvd import ClassProbabilities, CostMatrix, Observations

SQUARED, LOG, OMIT = {"loss": "squared"}, {"loss": "log"}, {"nan_policy": "omit"}
NAN_REALS = spoiled(REALS, np.nan, float)
TWO_COSTS = CostMatrix([[0, 1], [5, 0]])


def table(cases):
    names = ("y_true", "predictions", "options", "says")
    return pytest.mark.parametrize(names, cases.values(), ids=cases)


def frames(*columns):
    return [pd.DataFrame(SCORES[:, j], columns=list(each)) for j, each in enumerate(columns)]


@table(
    {
        "NaN": (REAL_TRUTH, NAN_REALS, SQUARED, ["predictions[2, 3] is NaN", "nan_policy='omit'"]),
        "transposed": (REAL_TRUTH, NAN_REALS.T, SQUARED, ["predictions[3, 2] is NaN"]),
        "frame": (REAL_TRUTH, pd.DataFrame(NAN_REALS), SQUARED, ["predictions.iloc[2, 3] is NaN"]),
        "dict": (REAL_TRUTH, dict(enumerate(NAN_REALS.T)), SQUARED, ["predictions[3][2] is NaN"]),
        "None": (REAL_TRUTH, spoiled(REALS, None), SQUARED, ["predictions[2, 3] is missing"]),
        "masked": (REAL_TRUTH, np.ma.masked_invalid(NAN_REALS), SQUARED, ["[2, 3] is masked"]),
        "infinity": (TRUTH, spoiled(REALS, np.inf, "f2"), SQUARED, ["[2, 3] is inf", "finite"]),
        "infinity is no gap": (TRUTH, spoiled(REALS, -np.inf), SQUARED | OMIT, ["[2, 3] is -inf"]),
        "infinite truth": (spoiled(TRUTH, np.inf), REALS, SQUARED, ["y_true[2] is inf"]),
        "huge integer": (TRUTH, spoiled(REALS, 10**400), SQUARED, ["[2, 3] is inf"]),
        "overflow": (TRUTH, spoiled(REALS, 1e200), SQUARED, ["overflows", "Scale down"]),
        "weightless NaN": (
            TRUTH,
            np.column_stack([np.full(4, np.nan), NAN_REALS]),
            SQUARED | {"model_weight": [0, 1, 1, 1, 1, 1]},
            ["predictions[2, 4] is NaN"],
        ),
        "observation": (Observations(NAN_REALS), REALS, SQUARED, ["y_true.values[2, 3]", "omit"]),
        "annotator": (Observations(spoiled(VOTES, None)), VOTES, {}, ["values[2, 3]", "omit"]),
        "ragged observations": (Observations([[0, 1], [0]]), [[0], [1]], {}, ["values[1]", "pad"]),
        "one observation": (Observations(TRUTH), VOTES, {}, ["a column per observation", "(4,)"]),
        "outputs of labels": (Observations(SCORES), VOTES, {}, ["(4, 5, 3)", "third axis"]),
        "only gaps": (TRUTH, REALS * np.nan, SQUARED | OMIT, ["No examples are left"]),
        "only None": (WORDS[TRUTH], [[None] * 5] * 4, OMIT, ["No examples are left"]),
        "no weight left": (
            [0, 1],
            {"a": [0, None]},
            OMIT | {"sample_weight": [0, 1]},
            ["No weight is left", "sample_weight"],
        ),
        "outputs in the truth": (SOFT, REALS, SQUARED, ["y_true has 3", "Observations"]),
        "outputs in predictions": (TRUTH, SCORES, SQUARED, ["y_true has 1", "predictions has 3"]),
        "outputs differ": (SOFT[:, :2], SCORES, SQUARED, ["y_true has 2", "same outputs"]),
        "outputs reordered": (
            pd.DataFrame(SOFT, columns=list("xyz")),
            frames("xzy", "xzy"),
            SQUARED,
            ["predictions[0] has the columns ['x', 'z', 'y']", "y_true", "one order"],
        ),
        "soft labels": (ClassProbabilities(SOFT), SCORES, SQUARED, ["loss='brier'"]),
    }
)
def test_values(api, y_true, predictions, options, says):
    for function in (api.decompose, api.decompose_examples):
        refused(function, y_true, predictions, **options, says=says)


@pytest.mark.parametrize("loss", ["zero_one", "squared"])
@pytest.mark.parametrize(
    "truth",
    [
        spoiled(TRUTH, np.nan, float),
        spoiled(TRUTH, None),
        pd.Categorical(spoiled(TRUTH, None)),
        pl.Series(spoiled(TRUTH, None).tolist()),
        np.ma.masked_equal(TRUTH, 2),
    ],
)
def test_a_plain_truth_never_has_gaps(api, truth, loss):
    with pytest.raises(ValueError, match=r"y_true\[2\] is .* drop that example\.$"):
        api.decompose(truth, spoiled(VOTES, None), loss=loss, **OMIT)


@pytest.mark.parametrize("text", [REALS.astype(str), spoiled(REALS, "1.5")])
def test_text_is_not_a_number(api, text):
    says = ["predictions[", "of type str", ".astype(float)"]
    refused(api.decompose, TRUTH, text, **SQUARED, error=TypeError, says=says)


def test_a_bad_value_is_found_far_into_a_large_input(api):
    values = np.zeros((3, 400_000), "f4")
    values[1, 399_990] = np.inf
    refused(api.decompose, values[0], values, **SQUARED, says=["predictions[1, 399990] is inf"])


@table(
    {
        "logits": (TRUTH, np.log(SCORES), LOG, ["predictions[0, 0] sums to", "are these logits?"]),
        "argmax": (TRUTH, SCORES * 2, {}, ["sums to 2", "from_logits=True"]),
        "nearly 1": (TRUTH, spoiled(SCORES, 0.3333, float), LOG, ["[2, 3] sums to 0.9999"]),
        "per model": (
            TRUTH,
            per_model(np.array)(spoiled(SCORES, 0.5, float)),
            LOG,
            ["predictions[3][2] sums to 1.5"],
        ),
        "negative": (TRUTH, spoiled(SCORES, [0.75, -0.5, 0.75], float), LOG, ["[2, 3, 1] is -0.5"]),
        "one cell": (BINARY, spoiled(CHANCES, 1.5), LOG, ["[2, 3] is 1.5", "are these logits?"]),
        "infinite logit": (
            TRUTH,
            spoiled(SCORES, [0, np.inf, 0], float),
            {"from_logits": True},
            ["predictions[2, 3, 1] is inf"],
        ),
        "one model": (TRUTH, SCORES[:, 0], LOG, ["one model's predict_proba", "model_axis"]),
        "one frame": (BINARY, pd.DataFrame(SCORES[:, 0]), LOG, ["predict_proba"]),
        "too few columns": ([0, 1, 2, 3], SCORES, LOG, ["more than 3 classes", "has length 3"]),
        "unknown columns": (WORDS[BINARY], SCORES, LOG, ["['a', 'b']", "length 3", "labels=[...]"]),
        "beyond the indices": (BINARY * 3, SCORES, {}, ["[0, 3]", "labels=[...]"]),
        "labels do not fit": (BINARY, SCORES, {"labels": [0, 1]}, ["2 classes in", "length 3"]),
        "truth outside labels": (TRUTH, SCORES, {"labels": [0, 1, 5]}, ["y_true[2] is 2"]),
        "classes in the middle": (TRUTH, SCORES.transpose(1, 2, 0), LOG, ["last axis", "moveaxis"]),
        "square": (TRUTH, SCORES[:, :4], LOG, ["square", "model_axis"]),
        "four axes": (TRUTH, SCORES[..., None], LOG, ["(4, 5, 3, 1)", "reshape"]),
        "a class unseen": (TRUTH, [SCORES[:, 0], SCORES[:, 1, :2]], LOG, ["[1] has shape (4, 2)"]),
        "frames differ": (WORDS[TRUTH], frames("abc", "acb"), LOG, ["predictions[1]", "order"]),
        "frames unsorted": (
            WORDS[TRUTH],
            frames("cab", "cab"),
            LOG,
            ["['c', 'a', 'b']", "labels="],
        ),
        "three classes": (TRUTH, CHANCES, LOG, ["more than 2 classes", "one probability"]),
        "three labels": (BINARY, CHANCES, LOG | {"labels": [0, 1, 2]}, ["3 classes in labels"]),
        "one class": (["a"] * 4, CHANCES, LOG, ["only the labels ['a']", "labels=[...]"]),
        "no threshold": (BINARY, CHANCES, {}, ["predictions[0, 0]", "pass a threshold"]),
        "fractional truth": (CHANCES[:, 0], CHANCES, LOG, ["y_true[", "ClassProbabilities"]),
        "soft columns": (ClassProbabilities(SOFT[:, :2]), SCORES, LOG, ["length 3", "2 columns"]),
        "soft, unnamed": (ClassProbabilities(SOFT), WORDS[VOTES], {}, ["[0, 0] is 'a'", "labels="]),
        "soft, too few": (
            ClassProbabilities(SOFT[:, :2], [0, 1]),
            VOTES,
            {},
            ["predictions[0, 4] is 2", "Give it a column"],
        ),
        "soft, outside labels": (
            ClassProbabilities(SOFT, WORDS),
            VOTES,
            {"labels": [0, 1, 2]},
            ["is 'a', which is not in labels"],
        ),
    }
)
def test_probabilities(api, y_true, predictions, options, says):
    refused(api.decompose, y_true, predictions, **options, says=says)


@table(
    {
        "labels": (TRUTH, VOTES, SQUARED | {"labels": [0, 1, 2]}, ["labels has no effect"]),
        "logits": (TRUTH, REALS, SQUARED | {"from_logits": True}, ["from_logits has no effect"]),
        "pos_label": (TRUTH, REALS, SQUARED | {"pos_label": 0}, ["pos_label has no effect"]),
        "threshold": (BINARY, CHANCES, LOG | {"threshold": 0.5}, ["threshold has no", "'log'"]),
        "logits of labels": (BINARY, REALS, {"from_logits": True}, ["Pass a threshold"]),
        "pos_label of labels": (TRUTH, VOTES, {"pos_label": 1}, ["leave pos_label out"]),
        "axis, threshold": (TRUTH, SCORES, {"threshold": 0.5}, ["class axis", "[..., 1]"]),
        "axis, pos_label": (TRUTH, SCORES, LOG | {"pos_label": 1}, ["pos_label", "class axis"]),
        "unknown pos_label": (BINARY, CHANCES, LOG | {"pos_label": "1"}, ["is '1'", "[0, 1]"]),
        "logit threshold": (BINARY, REALS, {"threshold": -1, "from_logits": True}, ["from 0 to 1"]),
        "NaN threshold": (BINARY, CHANCES, {"threshold": np.nan}, ["threshold is nan"]),
        "flag": (TRUTH, SCORES, {"from_logits": "no"}, ["from_logits is 'no'", "True or False"]),
        "policy": (TRUTH, VOTES, {"nan_policy": "drop"}, ["Pass 'raise' or 'omit'"]),
        "bare costs": (TRUTH, VOTES, {"loss": COSTS}, ["of type ndarray", "bvd.CostMatrix"]),
    }
)
def test_options_that_do_not_apply(api, y_true, predictions, options, says):
    refused(api.decompose, y_true, predictions, **options, says=says)


@table(
    {
        "prediction": (BINARY, VOTES, {"loss": TWO_COSTS}, ["[0, 4] is 2", "cost matrix"]),
        "truth": (TRUTH, VOTES, {"loss": TWO_COSTS}, ["[0, 1, 2]", "cost matrix has 2 classes"]),
        "named": (
            WORDS[TRUTH],
            WORDS[VOTES],
            {"loss": CostMatrix(COSTS, ["a", "b", "z"])},
            ["y_true[2] is 'c'", "cost matrix", "a row and a column"],
        ),
        "one of labels": (
            TRUTH,
            VOTES,
            {"loss": CostMatrix(COSTS, range(3)), "labels": range(4)},
            ["labels is 3", "cost matrix"],
        ),
        "class axis": (BINARY, SCORES, {"loss": TWO_COSTS}, ["length 3", "matrix has 2"]),
        "too cheap": (TRUTH, VOTES, {"loss": lambda t, y: t > y}, ["loss(0, 1) is 0", "no more"]),
        "no number": (TRUTH, VOTES, {"loss": lambda t, y: None}, ["loss(0, 0) is None", "finite"]),
        "regression": (TRUTH, REALS, {"loss": lambda t, y: 1}, ["Is this regression", "squared"]),
        "many classes": (
            [0],
            np.arange(10**6)[None],
            {"loss": lambda t, y: 1 / 0},
            ["at most 1,000 classes", "CostMatrix"],
        ),
    }
)
def test_costs_that_do_not_fit(api, y_true, predictions, options, says):
    refused(api.decompose, y_true, predictions, **options, says=says)


def test_an_error_inside_a_loss_says_which_call_it_was():
    with pytest.raises(ZeroDivisionError) as caught:
        bvd.decompose(TRUTH, VOTES, loss=lambda true, predicted: true / predicted)
    assert "loss(0, 0)" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("kind", "arguments", "says"),
    [
        (CostMatrix, [[[0, 1], [0, 0]]], ["costs[1][0] is 0", "no more than the right one"]),
        (CostMatrix, [[[2, 1], [3, 0]]], ["costs[0][1] is 1", "costs[0][0] = 2"]),
        (CostMatrix, [[[0, np.inf], [1, 0]]], ["costs[0, 1] is inf", "finite"]),
        (CostMatrix, [[[0, np.nan], [1, 0]]], ["costs[0, 1] is NaN"]),
        (CostMatrix, [SOFT], ["(4, 3)", "square"]),
        (CostMatrix, [[]], ["square"]),
        (CostMatrix, [COSTS, ["a", "b"]], ["3 rows", "2 classes"]),
        (CostMatrix, [COSTS, ["a", "b", "a"]], ["labels[2] repeats"]),
        (ClassProbabilities, [[0.5, 0.25]], ["(2,)", "column_stack"]),
        (ClassProbabilities, [[[1, -1]]], ["p[0, 1] is -1", "Are these logits?"]),
        (ClassProbabilities, [[[1, 2], [0, 0]]], ["p[1] sums to 0", "at least one vote"]),
        (ClassProbabilities, [[[0.3, 0.3]]], ["p[0] sums to 0.6", "sum to 1"]),
        (ClassProbabilities, [[[np.nan, 1]]], ["p[0, 0] is NaN"]),
        (ClassProbabilities, [SOFT, ["a", "b"]], ["3 columns", "2 classes"]),
    ],
)
def test_costs_and_soft_labels_are_checked_at_once(kind, arguments, says):
    refused(kind, *arguments, says=says)


@pytest.mark.parametrize(("name", "n"), [("sample_weight", 4), ("model_weight", 5)])
def test_weights(api, name, n):
    ones = np.ones(n)
    for weights, says in [
        (spoiled(ones, -1), [f"{name}[2] is -1", "negative"]),
        (spoiled(ones, np.inf), [f"{name}[2] is inf", "finite"]),
        (spoiled(ones, np.nan), [f"{name}[2] is NaN"]),
        (ones * 0, [f"{name} is all zero", "positive weight"]),
        (ones[1:], [f"{name} has {n - 1} values", f"there are {n}"]),
        (np.ones((n, 2)), [name, f"({n}, 2)"]),
        (2.0, [name, "of type float"]),
        (pd.Series(ones)[::-1], [name, "disagree", ".to_numpy()"]),
    ]:
        refused(api.decompose, TRUTH, pd.DataFrame(VOTES), **{name: weights}, says=says)


def test_weights_whose_sum_overflows(api):
    refused(api.decompose, TRUTH, VOTES, sample_weight=[1e308] * 4, says=["overflows", "Scale"])


def test_model_weights_are_compared_with_the_keys_of_a_dict(api):
    weights, models = pd.Series({"b": 1, "a": 2}), {"a": TRUTH, "b": TRUTH}
    refused(api.decompose, TRUTH, models, model_weight=weights, says=["'a' and 'b'", "models"])


@pytest.mark.parametrize("kind", [Observations, ClassProbabilities])
def test_the_index_of_an_uncertain_truth_is_compared(api, kind):
    truth = kind(pd.DataFrame(OBSERVED)[::-1])
    refused(api.decompose, truth, pd.DataFrame(VOTES), says=["y_true", "disagree"])


def test_kohavi_wolpert_corrects_only_for_several_equal_models():
    arguments = bvd.kohavi_wolpert, TRUTH
    refused(*arguments, VOTES, unbiased=True, model_weight=[1] * 5, says=["model_weight"])
    refused(*arguments, VOTES[:, :1], unbiased=True, says=["has one", "more models"])
    refused(*arguments, VOTES, unbiased="weka", says=["unbiased is 'weka'"])


def reversed_problem(n=60):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, n)
    return truth, 1 - 2 * truth[:, None] + rng.normal(size=(n, 20))


@pytest.mark.parametrize("options", [LOG, {"loss": "brier"}, {"threshold": 0.5}])
@pytest.mark.parametrize(
    "convert",
    [
        lambda t: WORDS[t],
        lambda t: Observations(WORDS[np.column_stack([t, t])]),
        lambda t: ClassProbabilities(np.eye(2)[t], WORDS[:2]),
    ],
)
def test_cells_that_fit_the_other_class_warn(api, convert, options):
    truth, logits = reversed_problem()
    for cells, from_logits in [(list(logits.T), True), (1 / (1 + np.exp(-logits)), False)]:
        with pytest.warns(UserWarning, match="probability of 'b'.* pos_label='a'") as caught:
            api.decompose(convert(truth), cells, from_logits=from_logits, **options)
        assert [warning.filename for warning in caught] == [__file__]
        api.decompose(convert(truth), cells, from_logits=from_logits, pos_label="a", **options)


def test_the_warning_copes_with_gaps_and_labels_that_need_a_lookup(api):
    truth, logits = reversed_problem(3000)
    logits[::2] = logits[:, ::3] = np.nan
    with pytest.warns(UserWarning, match="pos_label=-1"):
        api.decompose(2.0 * truth - 1, logits, from_logits=True, **LOG, **OMIT)


@pytest.mark.parametrize("n", [3, 10, 30, 300])
def test_useless_models_do_not_warn(api, n, recwarn):
    rng = np.random.default_rng(n)
    for _ in range(20):
        api.decompose(rng.integers(0, 2, n), rng.random((n, 1)).repeat(4, axis=1), **LOG)
    assert not recwarn
