"""Class scores vote the same way in every resample, so their votes are found only once."""

from dataclasses import replace

import numpy as np

from bvd import _engine
from bvd._problem import Codes, Problem, Source


def with_labels_for_scores(problem: Problem) -> Problem:
    """For a loss over labels. A model's votes are the main predictions of that model alone."""
    source, weights, gap = problem.predictions, problem.model_weight, problem.n_classes
    models = source.parts
    if models[0].values.ndim == 2 + bool(source.width):
        models = [Codes(values) for values in models[0].values.swapaxes(0, 1)]
    votes = np.zeros((len(models), len(models[0].values)), np.min_scalar_type(gap))
    alone = replace(problem, loss="zero_one", costs=None, sample_weight=None, model_weight=None)
    for j in range(len(models)) if weights is None else np.flatnonzero(weights).tolist():
        alone.predictions = replace(source, parts=[models[j]])
        means, examples = _engine.measure(alone, None, True)
        assert examples is not None
        votes[j] = examples["main_prediction"]
        if means["n_examples"] < votes.shape[1]:
            votes[j, np.isnan(examples["loss"])] = gap
    return replace(problem, predictions=Source([Codes(votes.T)]), gap=gap if problem.omit else None)
