"""Both implementations, beyond plain zero-one loss: the theorems and known figures."""

import json
from fractions import Fraction

import numpy as np
import pytest
from awkward import BERT, make_votes, needs_bert
from recipes import SIX_TERMS

from bvd import ClassProbabilities, CostMatrix, Observations

seeds = pytest.mark.parametrize("seed", range(8))


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=1e-12)


def softmax(logits):
    odds = np.exp(logits)
    return odds / odds.sum(axis=-1, keepdims=True)


def noisy_votes(seed, n_classes, n=200, m=9):
    """The truth's distribution, the votes, the models' weights, and the votes' distribution."""
    rng = np.random.default_rng(seed)
    votes = make_votes("realistic", n, m, n_classes, seed)[1]
    weights = rng.dirichlet(np.ones(m))
    p_vote = np.einsum("ijc,j->ic", np.eye(n_classes)[votes], weights)
    return rng.dirichlet(np.ones(n_classes), n), votes, weights, p_vote


def assert_equation_1(each, c1, c2, loss):
    assert_near(c1 * each.noise + each.bias + c2 * each.variance, loss)
    assert_near(each.loss, loss)
    assert_near(each.c1, c1)
    assert_near(each.c2, np.where(each.variance > 0, c2, np.nan))


@pytest.mark.parametrize(
    ("truth", "predictions", "loss", "figures"),
    [
        ([1, 0], [[0, 0, 0, 0, 1]] * 2, [[0, 1], [5, 0]], "21/10 0 1/2 4 0 8/5 2 2/5"),
        ([[0, 0, 0, 1, 2]], [[0, 1, 1, 1, 2]], "zero_one", "18/25 2/5 1 2/5 -2/25 -1/5 0 1/5"),
        ([[1, 3]], [[1, 1, 2, 8]], "squared", "21/2 1 1 17/2 1 17/2"),
        ([[1, 3]], [[1, 1, 2, 8]], "absolute", "9/4 1 1/2 2 1/4 3/2"),
    ],
)
def test_worked_values(api, truth, predictions, loss, figures):
    result = api.decompose(
        Observations(truth) if np.ndim(truth) == 2 else truth,
        predictions,
        loss=loss if isinstance(loss, str) else CostMatrix(loss),
    )
    names = [*SIX_TERMS, "variance_on_unbiased", "variance_on_biased"]
    terms = [term for name in names if (term := getattr(result, name)) is not None]
    assert_near(terms, [float(Fraction(figure)) for figure in figures.split()])


@needs_bert
@pytest.mark.parametrize(
    ("loss", "figures"),
    [
        ("log", [0.4259460060, 0.3978913365, 0.0280546695]),
        ("brier", [0.2296263115, 0.2137310661, 0.0158952454]),
        ("zero_one", [0.1527967397, 0.1454406521, 0.0439327560]),
    ],
)
def test_the_logits_of_ten_bert_seeds_on_mnli(api, loss, figures):
    truth = np.loadtxt(BERT / "gold.txt", dtype=int)
    logits = np.array([json.loads(path.read_text()) for path in BERT.glob("*/logits_results.txt")])
    for result in [
        api.decompose(truth, logits, loss=loss, from_logits=True),
        api.decompose(truth, softmax(logits), loss=loss),
    ]:
        assert [result.loss, result.bias, result.variance] == pytest.approx(figures, abs=1e-10)


@seeds
def test_theorem_1(api, seed):
    p_true, votes, weights, p_vote = noisy_votes(seed, 2)
    costs = np.random.default_rng(seed).uniform(0.2, 5, (2, 2)) * (1 - np.eye(2))
    each = api.decompose_examples(
        ClassProbabilities(p_true), votes, loss=CostMatrix(costs), model_weight=weights
    )
    best, main, i = (p_true @ costs).argmin(axis=1), (p_vote @ costs).argmin(axis=1), range(200)
    ratio = costs[best, 1 - best] / costs[1 - best, best]
    c1 = p_vote[i, best] - p_vote[i, 1 - best] * ratio
    loss = np.einsum("it,tij,j->i", p_true, costs[:, votes], weights)
    assert_equation_1(each, c1, np.where(main == best, 1, -ratio), loss)


@seeds
def test_theorem_2_with_noise(api, seed):
    p_true, votes, weights, p_vote = noisy_votes(seed, 3 + seed)
    each = api.decompose_examples(ClassProbabilities(p_true), votes, model_weight=weights)
    best, main, i = p_true.argmax(axis=1), p_vote.argmax(axis=1), range(200)
    right = p_vote[i, best]
    c1 = right - ((p_vote * p_true).sum(axis=1) - right * p_true[i, best]) / (1 - p_true[i, best])
    strays = (votes != main[:, None]) @ weights
    c2 = np.where(main == best, 1, -right / np.maximum(strays, 1e-300))
    assert_equation_1(each, c1, c2, (1 - np.take_along_axis(p_true, votes, 1)) @ weights)


@seeds
def test_theorem_3(api, seed):
    p_true, votes, weights, p_vote = noisy_votes(seed, 2)
    each = api.decompose_examples(ClassProbabilities(p_true), votes, model_weight=weights)
    for true in (0, 1):
        margin = p_vote[:, true] - p_vote[:, 1 - true]
        sign = np.where(each.optimal_prediction == true, 1, -1)
        assert_near(sign * (2 * each.bias - 1) * (2 * each.variance - 1), margin)
        assert_near(sign * each.margin, margin)
        assert_near(each.bias, (1 - sign * np.sign(margin)) / 2)
        assert_near(each.variance, (1 - abs(margin)) / 2)
    assert each.order_correct.tolist() == (each.bias == 0).tolist()


@seeds
@pytest.mark.parametrize("metric", ["zero_one", "absolute", "distances"])
def test_the_bounds_of_a_metric_loss(api, metric, seed):
    rng = np.random.default_rng(seed)
    observed, votes = rng.integers(5, size=(300, 4)), make_votes("realistic", 300, 6, 5, seed)[1]
    points = rng.normal(size=(5, 2)) if metric == "distances" else np.arange(5)[:, None]
    costs = (
        1 - np.eye(5) if metric == "zero_one" else np.linalg.norm(points[:, None] - points, axis=2)
    )
    each = api.decompose_examples(
        Observations(observed),
        votes,
        loss=CostMatrix(costs) if metric == "distances" else metric,
        ties=["average", "lowest"][seed % 2],
    )
    loss = costs[observed[:, :, None], votes[:, None]].mean(axis=(1, 2))
    terms = np.array([each.noise, each.bias, each.variance])
    assert np.all(loss <= terms.sum(axis=0) + 1e-12)
    assert np.all(loss >= 2 * terms.max(axis=0) - terms.sum(axis=0) - 1e-12)
    assert_near(each.noise_effect + each.bias + each.net_variance, loss)


def test_a_cost_for_right_answers_is_only_noise(api):
    p_true, votes, _, _ = noisy_votes(0, 3)
    costs, extra = np.array([[0, 1, 4], [2, 0, 1], [7, 3, 0]]), np.array([1, 0, 2.5])
    plain, dearer = (
        api.decompose_examples(ClassProbabilities(p_true), votes, loss=CostMatrix(matrix))
        for matrix in (costs, costs + extra[:, None])
    )
    for name in [*SIX_TERMS, "c1", "c2"]:
        added = p_true @ extra if name in ("loss", "noise", "noise_effect") else 0
        assert_near(getattr(dearer, name), getattr(plain, name) + added)


def sample(loss, seed, shape=(), n=60, m=7):
    """The truth, and float64 predictions with a row per model."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(m, n, *shape))
    if loss in ("squared", "absolute"):
        return rng.normal(size=(n, *shape)), numbers
    truth = rng.permutation(n) % (shape[0] if shape else 2)
    if shape:
        return truth, softmax(numbers)
    return truth, (numbers > 0).astype(int) if loss == "zero_one" else 1 / (1 + np.exp(-numbers))


METRICS = {
    "zero_one": "zero_one_loss",
    "squared": "mean_squared_error",
    "absolute": "mean_absolute_error",
    "log": "log_loss",
    "brier": "brier_score_loss",
}
every_loss = pytest.mark.parametrize("loss", METRICS)
every_shape = pytest.mark.parametrize("shape", [(), (2,), (5,)], ids=str)


@every_loss
@every_shape
@pytest.mark.parametrize("weighted", [False, True])
def test_each_loss_is_scikit_learn_s_metric(api, loss, shape, weighted):
    metric = getattr(pytest.importorskip("sklearn.metrics"), METRICS[loss])
    truth, predictions = sample(loss, 0, shape)
    rng = np.random.default_rng(1)
    by_model, by_example = (rng.random(7), rng.random(60)) if weighted else (None, None)
    result = api.decompose(
        truth, predictions, loss=loss, model_weight=by_model, sample_weight=by_example
    )
    if loss == "zero_one" and shape:
        predictions = predictions.argmax(axis=-1)
    scores = [metric(truth, model, sample_weight=by_example) for model in predictions]
    assert_near(result.loss, np.average(scores, weights=by_model))
    assert_near(result.noise_effect + result.bias + result.net_variance, result.loss)


@every_loss
@every_shape
def test_whole_weights_are_repeats(api, loss, shape):
    truth, predictions = sample(loss, 1, shape)
    by_model, by_example = np.array([1, 0, 3, 2, 1, 1, 2]), np.arange(60) % 4
    weighted = api.decompose(
        truth, predictions, loss=loss, model_weight=by_model / 10, sample_weight=by_example
    )
    repeated = api.decompose(
        truth.repeat(by_example, 0),
        predictions.repeat(by_model, 0).repeat(by_example, 1),
        loss=loss,
    )
    for name in SIX_TERMS:
        assert_near(getattr(weighted, name), getattr(repeated, name))


@every_loss
@every_shape
def test_a_gap_is_a_model_left_out(api, loss, shape):
    truth, predictions = sample(loss, 2, shape)
    gappy = predictions.astype(float)
    gappy[:3, :30] = gappy[3:, 30:] = gappy[:, 59] = np.nan
    each = api.decompose_examples(truth, gappy, loss=loss, nan_policy="omit")
    first, last = (api.decompose_examples(truth, p, loss=loss) for p in np.split(predictions, [3]))
    for name in SIX_TERMS:
        expected = np.r_[getattr(last, name)[:30], getattr(first, name)[30:59]]
        assert_near(getattr(each, name), [*expected, np.nan])
        assert_near(getattr(each.summary(), name), expected.mean())
    assert each.summary().n_examples == 59


@every_loss
@every_shape
@pytest.mark.parametrize("order", "CF")
def test_models_that_agree_have_no_variance_at_all(api, loss, shape, order):
    truth, predictions = sample(loss, 3, shape)
    same = np.array(predictions[[0] * 7], order=order)
    for weights in (None, np.arange(1, 8) / 7):
        each = api.decompose_examples(truth, same, loss=loss, model_weight=weights)
        assert not each.variance.any()
        assert np.isnan(each.c2).all()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n_observations", [1, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_squared_loss_keeps_its_digits_near_1e9(api, order, n_observations, weighted):
    rng = np.random.default_rng(0)
    observed = 1e9 + rng.normal(size=(40, n_observations))
    predictions = np.array(1e9 + rng.normal(size=(40, 50)), order=order)
    weights = rng.integers(1, 9, 50) if weighted else np.ones(50, int)
    each = api.decompose_examples(
        Observations(observed),
        predictions,
        loss="squared",
        model_weight=weights if weighted else None,
    )
    exact = np.vectorize(Fraction, [object])
    t, y = exact(observed), exact(predictions.repeat(weights, axis=1))
    expected = {
        "loss": ((t[:, :, None] - y[:, None]) ** 2).mean(axis=(1, 2)),
        "noise": ((t.T - t.mean(axis=1)) ** 2).mean(axis=0),
        "bias": (t.mean(axis=1) - y.mean(axis=1)) ** 2,
        "variance": ((y.T - y.mean(axis=1)) ** 2).mean(axis=0),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(each, name), values.astype(float), rtol=1e-9)
        assert getattr(each.summary(), name) == pytest.approx(float(values.mean()), rel=1e-9)
        assert getattr(each, name).min() >= 0


def test_a_wild_model_of_almost_no_weight_costs_no_digits(api):
    result = api.decompose([0], [[1e9, 0.1, 0.7]], loss="squared", model_weight=[2e-18, 1, 1])
    assert_near([result.loss, result.bias], [1.25, (0.4 + 1e-9) ** 2])


def test_nor_does_one_whose_weight_is_outgrown_slowly(api):
    predictions = 1e9 + np.random.default_rng(0).normal(size=500)
    predictions[0] += 1e6
    weights = 2.0 ** np.arange(500)
    offsets = predictions - 1e9
    expected = np.average((offsets - np.average(offsets, weights=weights)) ** 2, weights=weights)
    result = api.decompose([1e9], [predictions.tolist()], loss="squared", model_weight=weights)
    assert result.variance == pytest.approx(expected, rel=1e-9)


def test_log_loss_clips_probabilities_but_not_logits(api):
    options = {"loss": "log", "labels": [0, 1], "model_axis": 1}
    for dtype in ("float16", "float32", "float64"):
        certain = np.array([[[0, 1], [1, 0]]], dtype)
        result = api.decompose([0], certain, **options)
        assert_near([result.loss, result.bias], [-np.log(np.finfo(float).eps) / 2, np.log(2)])
        result = api.decompose([0], 5000 * certain, from_logits=True, **options)
        assert_near([result.loss, result.bias], [2500, np.log(2)])


def test_kohavi_wolpert(api):
    truth, votes = Observations([[0, 0, 0, 1, 2]]), [[0, 1, 1, 1, 2]]
    plain, weka = (api.kohavi_wolpert(truth, votes, unbiased=flag) for flag in (False, True))
    assert_near([plain.loss, plain.noise, plain.bias, plain.variance], [0.72, 0.28, 0.16, 0.28])
    assert_near([weka.loss, weka.noise, weka.bias, weka.variance], [0.72, 0.28, 0.09, 0.28])
