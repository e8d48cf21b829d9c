"""Seeded arguments for `decompose`, over every loss and option, with a column per model."""

from functools import partial

import numpy as np
import pytest

import bvd

LOSSES_AND_FORMS = [
    *(
        (loss, form)
        for loss in ["zero_one", "matrix", "function"]
        for form in ["labels", "rows", "one"]
    ),
    *((loss, form) for loss in ["squared", "absolute"] for form in ["one", "rows"]),
    *((loss, form) for loss in ["log", "brier"] for form in ["one", "rows"]),
]
NAMES = [np.arange(50), np.arange(50) * 7 - 9, np.array([f"c{i:02}" for i in range(50)])]


def uneven_costs(true, predicted):
    return (true != predicted) * (2 + (true < predicted)) + 0.5


def draw_case(loss, form, seed):
    """y_true, the predictions and the options. The examples are sorted by their class."""
    rng = np.random.default_rng([seed, *map(ord, loss + form)])
    n, m = rng.choice([13, 40]), rng.choice([1, 4, 19, 37])
    has_gaps = rng.random() < 0.4
    options = {"loss": loss, "model_axis": 1, "ties": str(rng.choice(["average", "lowest"]))}
    if loss in ("squared", "absolute"):
        outputs = (3,) * (form == "rows")
        offset = rng.choice([0, 1e9])
        predictions = offset + rng.normal(size=(n, m, *outputs))
        truth = offset + rng.normal(size=(n, 3, *outputs))
    else:
        truth, predictions = _draw_classes(rng, n, m, form, options)

    kind = rng.choice(["plain", "plain", "observations", "soft"])
    if kind == "soft" and loss not in ("squared", "absolute"):
        labels = np.union1d(truth, predictions if form == "labels" else truth[0])
        y_true = bvd.ClassProbabilities((truth[..., None] == labels).sum(axis=1), labels)
    elif kind == "observations":
        y_true = bvd.Observations(_punch(rng, truth, 0.5, n // 2) if has_gaps else truth)
        y_true.values[:, 0] = y_true.values[:, 0] if truth.dtype.kind == "f" else truth[:, 0]
    else:
        y_true = truth[:, 0]
    if has_gaps:
        predictions, options["nan_policy"] = _punch(rng, predictions, 0.3, 0), "omit"
    for name, count in [("sample_weight", n), ("model_weight", m)]:
        if rng.random() < 0.5:
            options[name] = rng.integers(4, size=count) / 10
            options[name][: count // 3] = 0
            options[name][-1] = 0.3
    return y_true, predictions, options


def _draw_classes(rng, n, m, form, options):
    loss = options["loss"]
    n_classes = 2 if form == "one" else rng.choice([2, 3, 5])
    names = NAMES[rng.integers(3)]
    truth = rng.integers(n_classes, size=(n, 3))
    truth[:, 0] = np.arange(n) * n_classes // n
    if loss == "matrix":
        costs = rng.integers(1, 4, (n_classes, n_classes)) * (1 - np.eye(n_classes))
        options["loss"] = bvd.CostMatrix(costs, names[:n_classes] if rng.random() < 0.5 else None)
    elif loss == "function":
        options["loss"] = uneven_costs
    if form == "labels":
        # Without a matrix, models may answer with classes that are never true.
        n_answers = n_classes if loss == "matrix" else rng.choice([n_classes, 7, 50])
        others = rng.integers(n_answers, size=(n, m))
        return names[truth], names[np.where(rng.random((n, m)) < 0.4, truth[:, :1], others)]

    logits = rng.normal(size=(n, m, n_classes)) + 2 * np.eye(n_classes)[truth[:, :1]]
    scores = np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True)
    if rng.random() < 0.5:
        scores, options["from_logits"] = logits - logits[..., ::-1] * (form == "one"), True
    if form == "one":
        positive = rng.integers(2)
        scores, options["pos_label"] = scores[..., positive], names[positive]
        if loss not in ("log", "brier"):
            options["threshold"] = 0.4
    elif rng.random() < 0.3:
        scores, options["labels"] = scores[..., ::-1], names[:n_classes][::-1]
    return names[truth], scores.astype(rng.choice(["float32", "float64"]))


def _punch(rng, cells, share, empty_example):
    gaps = rng.random(cells.shape[:2]) < share
    gaps[empty_example], gaps[-1] = True, False
    cells = cells.astype({"U": object, "i": float}.get(cells.dtype.kind, cells.dtype))
    cells[gaps] = None if cells.dtype == object else np.nan
    return cells


def assert_same(result, expected):
    close = partial(pytest.approx, rel=1e-11, abs=1e-13)
    fields = expected.to_dict().items()
    assert result.to_dict() == {k: close(v) if isinstance(v, float) else v for k, v in fields}
