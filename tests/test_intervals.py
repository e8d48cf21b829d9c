"""`confidence_interval` and `compare`."""

import dataclasses
import json
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from awkward import make_votes
from recipes import SIX_TERMS

import bvd
from bvd._intervals.student import student_t

TRUTH, VOTES = make_votes("realistic", 300, 12, 3)
SIMULATION = Path(__file__).resolve().parents[1] / "benches" / "interval_coverage.py"


def reach(interval):
    return (interval.high - interval.low) / 2


@pytest.mark.parametrize("df", [1, 1.5, 2, 2.3, 3, 9, 57, 58, 99, 10**4, 10**7])
def test_student_t_is_scipy_s(df):
    stats = pytest.importorskip("scipy.stats")
    for confidence in (0.01, 0.5, 0.9, 0.95, 0.99, 0.9999):
        expected = stats.t.ppf((1 + confidence) / 2, df)
        assert student_t(confidence, df) == pytest.approx(expected, rel=1e-5)


@pytest.mark.skipif(not SIMULATION.exists(), reason="needs the benchmarks' folder")
@pytest.mark.parametrize("function", [bvd.confidence_interval, bvd.compare])
@pytest.mark.parametrize("loss", ["zero_one", "squared"])
def test_intervals_cover_a_known_answer(function, loss):
    simulate = runpy.run_path(SIMULATION)["simulate"]
    covered, width = simulate(function, loss, 10, 200, 60, n_resamples=40, n_threads=1)
    assert covered.min() >= 0.9
    assert width.max() < 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ties": "lowest", "labels": [2, 0, 1]},
        {"loss": "absolute", "sample_weight": np.arange(300) % 3},
        {"loss": bvd.CostMatrix([[1, 2, 3], [1, 0, 1], [4, 2, 0]]), "model_weight": np.arange(12)},
    ],
)
def test_the_estimates_are_those_of_decompose(options):
    truth, other = bvd.Observations(VOTES[:, :3]), VOTES[::-1]
    a, b = (bvd.decompose(truth, votes, **options) for votes in (VOTES, other))
    single = bvd.confidence_interval(truth, VOTES, n_resamples=20, **options)
    difference = bvd.compare(truth, VOTES, other, n_resamples=20, **options)
    for name in [*SIX_TERMS, "variance_on_unbiased", "variance_on_biased"]:
        term = getattr(single, name)
        if getattr(a, name) is None:
            assert term is getattr(difference, name) is None
        else:
            assert term.low < term.estimate == getattr(a, name) < term.high
            assert getattr(difference, name).estimate == getattr(a, name) - getattr(b, name)


@pytest.mark.parametrize("what_varies", ["examples", "models"])
def test_the_interval_of_a_plain_mean_is_student_s(what_varies):
    errors = np.random.default_rng(0).random(8)
    predictions = np.tile(errors, (30, 1))
    predictions = predictions.T if what_varies == "examples" else predictions
    result = bvd.confidence_interval(
        np.zeros(len(predictions)), predictions, loss="absolute", confidence=0.9, n_resamples=2000
    )
    assert reach(result.loss) == pytest.approx(1.8946 * errors.std(ddof=1) / 8**0.5, rel=0.05)


def test_only_the_seed_changes_the_result():
    def run(**options):
        return bvd.confidence_interval(TRUTH, VOTES, n_resamples=30, **options)

    first = run(n_threads=1)
    assert first == run(n_threads=3) == run(random_state=np.random.default_rng(0))
    assert first != run(random_state=1)


def test_labels_may_be_huge():
    huge = bvd.confidence_interval(TRUTH << 40, VOTES << 40)
    assert huge.bias == pytest.approx(bvd.confidence_interval(TRUTH, VOTES).bias, rel=0.05)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_loss_that_overflows_only_in_resamples(loss):
    predictions = np.zeros((5, 2))
    predictions[0] = 8e307 ** (0.5 if loss == "squared" else 1)
    with pytest.raises(ValueError, match="overflows in a resample"):
        bvd.confidence_interval(np.zeros(5), predictions, loss=loss)


def test_copies_within_a_group_add_no_certainty():
    copies = TRUTH.repeat(4), VOTES.repeat(4, axis=0)
    grouped = bvd.confidence_interval(*copies, groups=np.arange(300).repeat(4))
    assert grouped.n_groups == 300
    assert grouped.bias == pytest.approx(bvd.confidence_interval(TRUTH, VOTES).bias)
    assert reach(bvd.confidence_interval(*copies).loss) < 0.8 * reach(grouped.loss)


def test_what_has_no_weight_or_no_prediction_is_not_resampled():
    expected = bvd.confidence_interval(TRUTH[:200], VOTES[:200, :10], n_resamples=30)
    gappy = VOTES.astype(float)
    gappy[200:250] = np.nan
    result = bvd.confidence_interval(
        TRUTH,
        gappy,
        nan_policy="omit",
        sample_weight=np.arange(300) < 250,
        model_weight=np.arange(12) < 10,
        n_resamples=30,
    )
    assert (result.n_groups, result.n_models) == (200, (10,))
    assert result.bias == pytest.approx(expected.bias)


def test_resamples_with_only_gaps_are_left_out():
    diagonal = np.where(np.eye(2), [1, 2], np.nan)
    result = bvd.confidence_interval(
        [0, 0], diagonal, loss="squared", nan_policy="omit", model_axis=1
    )
    assert 150 < result.n_resamples < 200
    assert result.loss.low < 2.5 < result.loss.high


def test_compare_cancels_what_the_learners_share():
    rng = np.random.default_rng(0)
    truth = rng.normal(5, 1, 100)
    a, b = rng.normal(0, 0.01, (100, 20)), rng.normal(0.05, 0.01, (100, 9))
    difference = bvd.compare(truth, a, b, loss="absolute")
    assert difference.n_models == (20, 9)
    assert 0.045 < difference.loss.low < difference.loss.high < 0.055
    assert reach(bvd.confidence_interval(truth, a, loss="absolute").loss) > 0.1


def test_results_are_frozen_picklable_and_printable():
    result = bvd.compare(TRUTH, VOTES, VOTES[:, :5], confidence=0.9, n_resamples=10)
    assert pickle.loads(pickle.dumps(result)) == result
    assert json.loads(json.dumps(result.to_dict()))["bias"]["low"] == result.bias.low
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.bias = None
    title, _, _, bias, *_ = repr(result).splitlines()
    assert title == "zero_one loss of 12 models minus 5 models, with 90% intervals"
    assert bias.split() == ["bias", *(f"{value:.4f}" for value in result.bias)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predictions": VOTES[:, :1]}, "at least 2 models"),
        ({"model_weight": np.arange(12) == 3}, "at least 2 models"),
        ({"y_true": TRUTH[:1], "predictions": VOTES[:1]}, "at least 2 examples"),
        ({"sample_weight": np.arange(300) == 3}, "at least 2 examples"),
        ({"groups": ["a"] * 300}, "at least 2 groups"),
        ({"groups": [1, 2]}, "groups"),
        ({"confidence": 95}, "confidence is 95"),
        ({"confidence": "0.9"}, "confidence is '0.9'"),
        ({"n_resamples": 1}, "n_resamples is 1"),
        ({"random_state": -1}, "random_state is -1"),
        ({"n_threads": 0}, "n_threads is 0"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        bvd.confidence_interval(**{"y_true": TRUTH, "predictions": VOTES} | arguments)


def test_a_mistyped_option_is_named():
    with pytest.raises(TypeError, match=r"no option 'los'.*loss, model_axis"):
        bvd.confidence_interval([0, 1, 1], [[0, 1], [1, 1], [0, 1]], los="zero_one")
