"""The definitions by brute force, one example at a time.

A distribution is a list of (value, chance). Nothing here uses a closed form that a loss has.
"""

import math
from itertools import product
from statistics import fmean

import numpy as np

EPSILON = np.finfo(float).eps


def expect(distribution, function):
    return math.fsum(chance * function(value) for value, chance in distribution)


def minimisers(candidates, risk):
    least = min(map(risk, candidates))
    return [c for c in candidates if math.isclose(risk(c), least, rel_tol=1e-11)]


def unified(loss, truths, predictions, optimal, main):
    """The six terms, for one choice of the optimal and the main prediction."""
    total = expect(truths, lambda t: expect(predictions, lambda y: loss(t, y)))
    on_optimal = expect(predictions, lambda y: loss(optimal, y))
    return {
        "loss": total,
        "noise": expect(truths, lambda t: loss(t, optimal)),
        "bias": loss(optimal, main),
        "variance": expect(predictions, lambda y: loss(main, y)),
        "noise_effect": total - on_optimal,
        "net_variance": on_optimal - loss(optimal, main),
    }


def average(dicts):
    return {name: fmean(each[name] for each in dicts) for name in dicts[0]}


def share(distribution, label):
    return expect(distribution, lambda value: value == label)


def label_terms(problem, truths, predictions):
    classes = range(problem.n_classes) or sorted({label for label, _ in truths + predictions})
    costs = problem.costs

    def loss(t, y):
        return float(t != y) if costs is None else costs[t, y] - costs[t, t]

    def margin(label):
        others = [share(predictions, other) for other in classes if other != label]
        return share(predictions, label) - max(others, default=0)

    optimals = minimisers(classes, lambda c: expect(truths, lambda t: loss(t, c)))
    mains = minimisers(classes, lambda c: expect(predictions, lambda y: loss(y, c)))
    choices = []
    for optimal, main in list(product(optimals, mains))[: 1 if problem.ties == "lowest" else None]:
        terms = unified(loss, truths, predictions, optimal, main)
        terms["variance_on_unbiased"] = terms["net_variance"] * (main == optimal)
        choices.append(terms | {"margin": margin(optimal)})
    terms = average(choices)
    if problem.loss == "kohavi_wolpert":
        return kohavi_wolpert(problem, truths, predictions, classes) | {"loss": terms["loss"]}

    for ratio, effect, term in [
        ("c1", "noise_effect", "noise"),
        ("c2", "net_variance", "variance"),
    ]:
        terms[ratio] = terms[effect] / terms[term] if terms[term] else math.nan
    for name in ["loss", "noise", "noise_effect"] if costs is not None else []:
        terms[name] += expect(truths, lambda t: costs[t, t])
    return terms | {
        "optimal_prediction": optimals[0],
        "main_prediction": mains[0],
        "tied": len(optimals) > 1 or len(mains) > 1,
        "order_correct": margin(optimals[0]) > 1e-11,
    }


def kohavi_wolpert(problem, truths, predictions, classes):
    pairs = [(share(truths, c), share(predictions, c)) for c in classes]
    m = len(predictions)
    correction = 1 / (m - 1) if problem.unbiased and m > 1 else 0
    return {
        "noise": (1 - sum(t**2 for t, _ in pairs)) / 2,
        "bias": sum((t - p) ** 2 - correction * p * (1 - p) for t, p in pairs) / 2,
        "variance": (1 - sum(p**2 for _, p in pairs)) / 2,
    }


def value_terms(problem, truths, predictions):
    def loss(t, y):
        return (t - y) ** 2 if problem.loss == "squared" else abs(t - y)

    def centre(distribution):
        if problem.loss == "squared":
            return expect(distribution, float)
        values = [value for value, _ in distribution]
        best = minimisers(values, lambda c: expect(distribution, lambda y: loss(y, c)))
        return (min(best) + max(best)) / 2

    outputs, optimal, main = [], [], []
    for k in range(max(1, problem.predictions.width)):
        pair = [[(np.ravel(v)[k], chance) for v, chance in each] for each in (truths, predictions)]
        optimal.append(centre(pair[0]))
        main.append(centre(pair[1]))
        outputs.append(unified(loss, *pair, optimal[-1], main[-1]))
    return average(outputs) | {"optimal_prediction": optimal, "main_prediction": main}


def probability_terms(problem, truths, predictions):
    def as_vector(cell):
        are_logits = problem.predictions.form == "logits"
        if not problem.predictions.width:
            cell = [0 if are_logits else 1 - cell, cell][:: 1 if problem.positive else -1]
        if problem.loss == "brier" and not are_logits:
            return np.array(cell)
        odds = np.exp(cell) if are_logits else np.maximum(cell, EPSILON)
        return odds / odds.sum()

    def loss(t, y):
        if problem.loss == "brier":
            return ((t - y) ** 2).sum() / (2 if len(t) == 2 else 1)
        return sum(a * math.log(a / b) for a, b in zip(t, y, strict=True) if a)

    truths = [(np.eye(problem.n_classes)[label], chance) for label, chance in truths]
    predictions = [(as_vector(cell), chance) for cell, chance in predictions]
    optimal = sum(t * chance for t, chance in truths)
    if problem.loss == "brier":
        main = sum(y * chance for y, chance in predictions)
    else:
        main = math.prod(y**chance for y, chance in predictions)
        main /= main.sum()
    shown = slice(None) if problem.predictions.width else problem.positive
    terms = unified(loss, truths, predictions, optimal, main)
    return terms | {"optimal_prediction": optimal[shown], "main_prediction": main[shown]}


def read(problem, source, example, weights=None):
    """One example's distribution, without its gaps."""
    values, lookup, first = source.parts[0]
    if source is problem.truth and source.form == "probabilities":
        return [(label, chance) for label, chance in enumerate(values[example]) if chance]
    if values.ndim == 2 + bool(source.width):
        cells = values[example].tolist()
    else:
        cells = [part.values[example].tolist() for part in source.parts]
    found = []
    for cell, weight in zip(cells, [1] * len(cells) if weights is None else weights, strict=True):
        if not weight or np.isnan(np.array(cell, float)).any():
            continue
        if source.form == "labels":
            cell = int(cell if lookup is None else lookup[int(cell) - first])
            if cell == problem.gap:
                continue
        found.append((np.array(cell, float) if source.form == "values" else cell, weight))
    return [(cell, weight / sum(weight for _, weight in found)) for cell, weight in found]


def vote(problem, cell):
    if problem.predictions.form == "labels":
        return cell
    if problem.predictions.width:
        return cell.index(max(cell))
    return problem.positive if cell >= problem.threshold else 1 - problem.positive


def example_terms(problem, example):
    """None if the example is dropped."""
    truths = read(problem, problem.truth, example)
    predictions = read(problem, problem.predictions, example, problem.model_weight)
    if not truths or not predictions:
        return None
    if problem.loss in ("squared", "absolute"):
        return value_terms(problem, truths, predictions)
    if problem.loss in ("log", "brier"):
        return probability_terms(problem, truths, predictions)
    return label_terms(problem, truths, [(vote(problem, y), p) for y, p in predictions])
