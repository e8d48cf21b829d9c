"""Each example's terms under the losses over labels, from the classes' shares."""

import numpy as np

from bvd._problem import Problem
from bvd.reference._samples import TIE, Array, Sample
from bvd.reference._votes import renumber, shares


def label_terms(problem: Problem, truth: Sample, votes: Sample, details: bool) -> dict[str, Array]:
    """Tables are classes x examples. `details` adds what only a result per example shows."""
    n = len(votes.values)
    if problem.costs is None and problem.truth.form == "labels":
        true_labels, labels, names = renumber(truth.values, votes.values)
        truth, votes = Sample(true_labels, truth.weights), Sample(labels, votes.weights)
    else:
        names = np.broadcast_to(np.arange(problem.n_classes)[:, None], (problem.n_classes, n))
    p_true, p_vote = shares(truth, len(names)), shares(votes, len(names))

    costs = None if problem.costs is None else problem.costs - problem.costs.diagonal()[:, None]
    is_optimal, is_main = _best(p_true, costs), _best(p_vote, costs)
    optimal, main = _chances(is_optimal, problem), _chances(is_main, problem)

    def cost_if_true(predicted: Array) -> Array:
        return 1 - predicted if costs is None else np.asarray(costs @ predicted)

    models_cost = cost_if_true(p_vote)
    loss, loss_on_optimal = _dot(p_true, models_cost), _dot(optimal, models_cost)
    bias = _dot(optimal, cost_if_true(main))
    on_unbiased = _dot(optimal * main, models_cost)
    terms = {
        "loss": loss,
        "noise": _dot(p_true, cost_if_true(optimal)),
        "bias": bias,
        "variance": _dot(main, models_cost),
        "noise_effect": loss - loss_on_optimal,
        "net_variance": loss_on_optimal - bias,
        "variance_on_unbiased": on_unbiased,
        "variance_on_biased": bias - (loss_on_optimal - on_unbiased),
        "tied": (is_optimal.sum(axis=0) > 1) | (is_main.sum(axis=0) > 1),
    }
    if problem.loss == "kohavi_wolpert":
        terms |= _kohavi_wolpert(p_true, p_vote, votes if problem.unbiased else None)
    if details:
        lowest, each = is_optimal.argmax(axis=0), np.arange(n)
        rivals = _strongest_rivals(p_vote)
        terms |= {
            "optimal_prediction": names[lowest, each],
            "main_prediction": names[is_main.argmax(axis=0), each],
            "margin": _dot(optimal, p_vote - rivals),
            "order_correct": p_vote[lowest, each] * (1 - TIE) > rivals[lowest, each],
        }
    if problem.costs is not None:
        terms["unavoidable"] = problem.costs.diagonal() @ p_true
    return terms


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ci,ci->i", a, b))


def _best(p: Array, costs: Array | None) -> Array:
    """Marks the predictions of least expected cost, if the truth is drawn from `p`."""
    if costs is None:
        return np.asarray(p >= p.max(axis=0) * (1 - TIE))
    expected = costs.T @ p
    return np.asarray(expected <= expected.min(axis=0) * (1 + TIE))


def _chances(is_best: Array, problem: Problem) -> Array:
    """How often the tie rule picks each class."""
    if problem.ties == "lowest":
        return np.asarray(np.arange(len(is_best))[:, None] == is_best.argmax(axis=0), float)
    return np.asarray(is_best / is_best.sum(axis=0))


def _strongest_rivals(p: Array) -> Array:
    """For each class, the largest share of any other."""
    is_leader = np.arange(len(p))[:, None] == p.argmax(axis=0)
    return np.asarray(np.where(is_leader, (p * ~is_leader).max(axis=0), p.max(axis=0)))


def _kohavi_wolpert(p_true: Array, p_vote: Array, corrected: Sample | None) -> dict[str, Array]:
    """`corrected` is the votes, if Weka's correction is wanted."""
    noise, variance = _dot(p_true, 1 - p_true) / 2, _dot(p_vote, 1 - p_vote) / 2
    bias = np.square(p_true - p_vote).sum(axis=0) / 2
    if corrected is not None:
        labels, weights = corrected
        m = labels.shape[1] if weights is None else np.count_nonzero(weights, axis=-1)
        # One prediction has no variance, so any divisor will do.
        bias -= variance / np.maximum(m - 1, 1)
    return {
        "noise": noise,
        "bias": bias,
        "variance": variance,
        "noise_effect": noise,
        "net_variance": variance,
    }
