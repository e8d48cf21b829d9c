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
        "margin": [0.4, -0.4, 0, 1],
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


def test_a_table_with_noise_shows_both_the_effect_and_the_noise():
    result = bvd.decompose(bvd.Observations([[1, 3]]), [[1, 1, 2, 8]], loss="absolute")
    assert repr(result).splitlines() == [
        "absolute loss of 4 models on 1 example",
        "  noise effect  0.2500  what the noise adds",
        "+ bias          0.5000  the error of the median prediction",
        "+ net variance  1.5000  what the variance adds",
        "= loss          2.2500",
        "  noise         1.0000  not a term of the sum: the least possible loss",
        "  variance      2.0000  not a term of the sum: straying from the median",
        "                        towards the truth helps",
    ]


CHANCES = (VOTES + 1) / 4
PROBLEMS = {
    "zero_one": (TRUTH, VOTES, {}),
    "costs": (TRUTH, VOTES, {"loss": lambda true, predicted: 1 + abs(2 * true - 2 * predicted)}),
    "annotators": (bvd.Observations(VOTES[::-1]), VOTES, {}),
    "squared": (bvd.Observations(VOTES[::-1]), VOTES * 100, {"loss": "squared"}),
    "absolute": (TRUTH, VOTES, {"loss": "absolute"}),
    "log": (TRUTH % 2, CHANCES, {"loss": "log"}),
    "brier": (TRUTH % 2, np.stack([1 - CHANCES, CHANCES], axis=2), {"loss": "brier"}),
}
each_problem = pytest.mark.parametrize(
    ("truth", "predictions", "options"), PROBLEMS.values(), ids=PROBLEMS
)


@each_problem
def test_the_printed_terms_add_up(truth, predictions, options):
    lines = repr(bvd.decompose(truth, predictions, **options)).splitlines()[1:]
    end = next(i for i, line in enumerate(lines) if line.startswith("= loss"))
    *terms, loss = [float(line[15:].split()[0]) for line in lines[: end + 1]]
    assert sum(terms) == pytest.approx(loss, abs=2e-4)
    assert len({line.index(".") for line in lines[: end + 1]}) == 1


@pytest.mark.parametrize(("scale", "shown"), [(1e-20, "5.0000e-41"), (1e20, "5.0000e+39")])
def test_extreme_losses_print_with_an_exponent(scale, shown):
    assert shown in repr(bvd.decompose([0], [[0, scale]], loss="squared"))


@each_problem
def test_only_losses_over_labels_have_the_fields_for_labels(api, truth, predictions, options):
    examples = api.decompose_examples(truth, predictions, **options)
    summary = examples.summary()
    assert summary == api.decompose(truth, predictions, **options)
    assert bvd.Decomposition(**json.loads(json.dumps(summary.to_dict()))) == summary
    fields = [examples.margin, examples.order_correct, examples.tied]
    fields += [summary.variance_on_unbiased, summary.variance_on_biased]
    assert {field is None for field in fields} == {isinstance(options.get("loss"), str)}


@each_problem
def test_each_group_is_the_decomposition_of_its_examples(api, truth, predictions, options):
    weights, groups = np.array([1, 0.5, 2, 3]), np.array(["b", "a", "b", "a"])
    options = options | {"model_weight": [1, 2, 0, 1, 1]}
    examples = api.decompose_examples(truth, predictions, sample_weight=weights, **options)
    parts = examples.by(groups)
    assert list(parts) == ["a", "b"]
    for name, part in parts.items():
        rows = groups == name
        noisy = isinstance(truth, bvd.Observations)
        some = bvd.Observations(truth.values[rows]) if noisy else truth[rows]
        alone = api.decompose(some, predictions[rows], sample_weight=weights[rows], **options)
        assert part.to_dict() == pytest.approx(alone.to_dict(), abs=1e-9)
        assert list(map(type, vars(part).values())) == list(map(type, vars(alone).values()))


DAYS = np.array(["2020-01-02", "2020-01-01"], "M8[D]")


@pytest.mark.parametrize(
    "groups",
    [
        [1.5, 0.5, 1.5, 0.5],
        np.array([True, False] * 2),
        [1, "a", 1, "a"],
        [("f", 2), ("f", 1)] * 2,
        pd.Categorical(["y", "x"] * 2, ["z", "y", "x"]),
        pd.cut([9, 1, 8, 2], 3),
        np.tile(DAYS, 2),
        pd.Series(np.tile(DAYS, 2)),
    ],
)
def test_any_values_name_groups(groups):
    parts = bvd.decompose_examples(TRUTH, VOTES).by(groups)
    assert list(parts) == [groups[1], groups[0]]
    assert [part.loss for part in parts.values()] == pytest.approx([0.4, 0.5])


@pytest.mark.parametrize(
    ("groups", "says"),
    [
        ([0, 1], "groups has 2 values, but there are 4 examples"),
        ([0, 1, np.nan, 1], r"groups\[2\] is NaN"),
        (VOTES, r"groups needs one name per example, but has shape \(4, 5\)"),
        ("class", "groups needs one name per example"),
        (pd.Series(TRUTH)[::-1], "the examples and groups disagree"),
    ],
)
def test_groups_that_do_not_fit(groups, says):
    with pytest.raises(ValueError, match=says):
        bvd.decompose_examples(pd.Series(TRUTH), VOTES).by(groups)


@pytest.mark.parametrize("loss", ["zero_one", "absolute"])
def test_a_dropped_example_keeps_its_place(api, loss):
    votes = np.where([[0], [1], [0], [0]], np.nan, VOTES)
    examples = api.decompose_examples(TRUTH, votes, loss=loss, nan_policy="omit")
    assert "on 3 examples (" in repr(examples)
    assert "1 more dropped)" in repr(examples)
    frame = examples.to_frame()
    assert frame.iloc[1].drop(["order_correct", "tied"], errors="ignore").isna().all()
    whole = api.decompose_examples(TRUTH, VOTES, loss=loss).to_frame()
    pd.testing.assert_frame_equal(frame.drop(1), whole.drop(1), check_dtype=False)

    parts = examples.by([0, 0, 1, 1])
    assert [(part.n_examples, part.n_dropped) for part in parts.values()] == [(1, 1), (2, 0)]
    assert list(examples.by(range(4))) == [0, 2, 3]


def test_a_group_without_weight_is_left_out(api):
    examples = api.decompose_examples(TRUTH, VOTES, sample_weight=[1, 0, 1, 0])
    assert list(examples.by(TRUTH)) == [0, 2]


def test_to_frame_gives_each_output_a_column(api):
    predictions = np.stack([VOTES, -VOTES], axis=2)
    frame = api.decompose_examples(VOTES[:, :2], predictions, loss="squared").to_frame()
    assert frame["main_prediction_1"].tolist() == pytest.approx(-VOTES.mean(axis=1))
    assert frame["optimal_prediction_0"].tolist() == VOTES[:, 0].tolist()
    assert "margin" not in frame


def test_kohavi_wolpert_is_a_small_frozen_result():
    result = bvd.kohavi_wolpert(np.array(list("abc"))[TRUTH], np.array(list("abc"))[VOTES])
    assert result.to_dict() == pytest.approx(bvd.kohavi_wolpert(TRUTH, VOTES).to_dict())
    assert list(result.to_dict()) == ["loss", "noise", "bias", "variance"]
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.bias = 0


@pytest.mark.parametrize(
    "groups",
    [
        np.array([7, 3, 3, 200], "uint8"),
        np.array([-1, 3, 3, -128], "int8"),
        np.array([7, 3, 3, 0], ">i4"),
        np.array([7, 0, 3, 0, 3, 0, 9, 0])[::2],
        np.array([2**63 - 1, 2**63 - 3, 2**63 - 3, 2**63 - 2]),
        np.array([2**64 - 1, 2**64 - 3, 2**64 - 3, 2**64 - 2], "uint64"),
        np.array([-(2**63), 3, 3, 2**63 - 1]),
        pd.Categorical(["z", "b", "b", "a"], ["z", "unused", "b", "a"]),
        pd.Categorical([0.5, 2, 2, 1]),
        pd.Series(["z", "b", "b", "a"]),
    ],
    ids=repr,
)
def test_every_kind_of_code_finds_its_group(groups):
    weights = [1, 1, 1, 0]
    examples = bvd.decompose_examples(
        np.zeros(4), [[1], [2], [4], [8]], loss="absolute", sample_weight=weights
    )
    first, second, *_ = groups.tolist()
    losses = [(name, part.loss) for name, part in examples.by(groups).items()]
    assert losses == sorted([(first, 1), (second, 3)])


def test_threads_do_not_change_the_groups(monkeypatch):
    monkeypatch.setattr("bvd._results.groups.BLOCK_EXAMPLES", 100)
    values = np.random.default_rng(0).random((1001, 3))
    examples = bvd.decompose_examples(values[:, 0], values, loss="squared")
    groups = np.arange(1001) % 3
    parts = examples.by(groups, n_threads=1)
    assert parts == examples.by(groups, n_threads=3)
    assert parts[1].loss == pytest.approx(examples.loss[1::3].mean())
    assert [part.n_examples for part in parts.values()] == [334, 334, 333]


def test_a_frame_shares_nothing_with_its_result():
    examples = bvd.decompose_examples(TRUTH, VOTES)
    expected = examples.to_frame().copy()
    frame = examples.to_frame()
    frame.loc[0, "loss"] = frame["new"] = 7
    assert examples.loss[0] == expected["loss"][0]
    assert examples.to_frame().equals(expected)
    examples.bias[0] = 9
    assert frame["bias"].equals(expected["bias"])


@pytest.mark.parametrize("label", [1, -5, 10**6])
def test_labels_around_a_dropped_example(api, label):
    votes = [[label, label], [None, None], [0, 0]]
    examples = api.decompose_examples([0, 0, 0], votes, nan_policy="omit")
    assert examples.main_prediction.tolist() == [label, None, 0]
