"""Each example's terms under the losses over numbers and probabilities.

Arrays are outputs or classes x examples, and then x models if they have three axes.
"""

import numpy as np

from bvd._problem import Problem
from bvd.reference._samples import TIE, Array, Sample
from bvd.reference._votes import shares

_EPSILON = np.finfo(np.float64).eps


def squared_terms(problem: Problem, truth: Sample, predictions: Sample) -> dict[str, Array]:
    true_origin, true_offset, noise = _moments(truth, truth.values)
    origin, offset, variance = _moments(predictions, predictions.values)
    bias = np.square((origin - true_origin) + (offset - true_offset))
    return _additive(
        noise.mean(axis=0),
        bias.mean(axis=0),
        variance.mean(axis=0),
        optimal=true_origin + true_offset,
        main=origin + offset,
    )


def absolute_terms(problem: Problem, truth: Sample, predictions: Sample) -> dict[str, Array]:
    def distance(sample: Sample, point: Array) -> Array:
        errors = sample.values - point[..., None]
        return sample.mean(np.abs(errors, out=errors))

    optimal, main = _median(truth), _median(predictions)
    loss = loss_on_optimal = distance(predictions, optimal)
    if truth.values.shape[-1] > 1:
        each = [distance(predictions, observed) for observed in np.moveaxis(truth.values, -1, 0)]
        loss = truth.mean(np.stack(each, axis=-1))
    bias = np.abs(optimal - main)
    terms = {
        "loss": loss,
        "noise": distance(truth, optimal),
        "bias": bias,
        "variance": distance(predictions, main),
        "noise_effect": loss - loss_on_optimal,
        "net_variance": loss_on_optimal - bias,
    }
    means = {name: term.mean(axis=0) for name, term in terms.items()}
    return means | {"optimal_prediction": optimal.T, "main_prediction": main.T}


def brier_terms(problem: Problem, truth: Sample, predictions: Sample) -> dict[str, Array]:
    p_true, p = shares(truth, problem.n_classes), probabilities(problem, predictions.values)
    if not problem.predictions.width:
        p_true = p_true[[problem.positive]]
    origin, offset, variance = _moments(predictions, p)
    main = origin + offset
    scale = 0.5 if len(p) == 2 else 1.0
    return _additive(
        scale * (p_true * (1 - p_true)).sum(axis=0),
        scale * np.square(p_true - main).sum(axis=0),
        scale * variance.sum(axis=0),
        optimal=p_true,
        main=main,
    )


def log_terms(problem: Problem, truth: Sample, predictions: Sample) -> dict[str, Array]:
    p_true = shares(truth, problem.n_classes)
    origin, offset = _centre(predictions, log_probabilities(problem, predictions.values))
    log_main, variance = geometric_mean(origin, offset)
    log_true = np.log(np.where(p_true > 0, p_true, 1))
    shown = slice(None) if problem.predictions.width else [problem.positive]
    return _additive(
        0 - (p_true * log_true).sum(axis=0),
        np.maximum((p_true * (log_true - log_main)).sum(axis=0), 0),
        variance,
        optimal=p_true[shown],
        main=np.exp(log_main[shown]),
    )


def geometric_mean(origin: Array, offset: Array) -> tuple[Array, Array]:
    """Its log, and the variance about it, from the two parts of the mean log probability."""
    log_total = _log_sum_exp(origin + offset)
    # The first term is 0 but for rounding, which then cancels if the models agree.
    return origin + offset - log_total, np.maximum(_log_sum_exp(origin) - log_total, 0)


def _additive(
    noise: Array, bias: Array, variance: Array, optimal: Array, main: Array
) -> dict[str, Array]:
    """The terms of a loss whose c1 and c2 are 1."""
    return {
        "loss": noise + bias + variance,
        "noise": noise,
        "bias": bias,
        "variance": variance,
        "noise_effect": noise,
        "net_variance": variance,
        "optimal_prediction": optimal.T,
        "main_prediction": main.T,
    }


def _centre(sample: Sample, values: Array) -> tuple[Array, Array]:
    """The mean, as one of the values plus an offset, which keeps the digits of a small spread.

    Leaves `values` measured from that origin.
    """
    origin = sample.heaviest(values)
    values -= origin[..., None]
    return origin, sample.mean(values)


def _moments(sample: Sample, values: Array) -> tuple[Array, Array, Array]:
    """The two parts of the mean, and the variance. Overwrites `values`."""
    origin, offset = _centre(sample, values)
    values -= offset[..., None]
    if sample.weights is not None and sample.weights.ndim == 2:
        values *= sample.weights > 0  # The square at a gap could overflow.
    return origin, offset, sample.mean(values, values)


def _median(sample: Sample) -> Array:
    """The midpoint of the interval that minimises the absolute loss."""
    values, weights = sample
    if weights is None:
        ordered, m = values.copy(order="C"), values.shape[-1]
        ordered.sort()
        return np.asarray(ordered[..., (m - 1) // 2] / 2 + ordered[..., m // 2] / 2)
    order = values.argsort()
    below = np.take_along_axis(np.broadcast_to(weights, values.shape), order, -1).cumsum(axis=-1)
    above = below[..., -1:] - below
    ends = [(below >= above * (1 - TIE)).argmax(-1), (below * (1 - TIE) > above).argmax(-1)]
    models = np.take_along_axis(order, np.stack(ends, axis=-1), -1)
    return np.asarray((np.take_along_axis(values, models, -1) / 2).sum(axis=-1))


def probabilities(problem: Problem, values: Array) -> Array:
    """Overwrites `values`."""
    if problem.predictions.form != "logits":
        return values
    return _softmax(values) if problem.predictions.width else np.asarray(1 / (1 + np.exp(-values)))


def _softmax(logits: Array) -> Array:
    logits -= logits.max(axis=0)
    p = np.exp(logits, out=logits)
    p /= p.sum(axis=0)
    return np.asarray(p)


def _log_sum_exp(logits: Array) -> Array:
    top = logits.max(axis=0)
    shifted = logits - top
    return np.asarray(top + np.log(np.exp(shifted, out=shifted).sum(axis=0)))


def log_probabilities(problem: Problem, values: Array) -> Array:
    """A plane for every class. Overwrites `values`."""
    are_logits = problem.predictions.form == "logits"
    if not problem.predictions.width:
        other = np.zeros_like(values) if are_logits else 1 - values
        values = np.concatenate([other, values] if problem.positive else [values, other])
    if are_logits:
        values -= values.max(axis=0)
        values -= np.log(np.exp(values).sum(axis=0))
        return values
    np.maximum(values, _EPSILON, out=values)
    values /= values.sum(axis=0)
    return np.asarray(np.log(values, out=values))
