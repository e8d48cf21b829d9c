"""How sure the terms are: a bootstrap over the examples and the models."""

import math
import sys
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd import _engine
from bvd._inputs.classes import in_order
from bvd._inputs.options import check_threads, is_integer
from bvd._intervals.bootstrap import resample
from bvd._intervals.population import find_population
from bvd._intervals.student import student_t
from bvd._problem import UnreadableLabel
from bvd._results import SPLIT, SUMMED, Interval, Intervals
from bvd._solve import Prepared, prepare_from_options
from bvd._threads import thread_limit


def confidence_interval(
    y_true: Any,
    predictions: Any,
    *,
    groups: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 200,
    random_state: int | np.random.Generator | None = 0,
    n_threads: int | None = None,
    **options: Any,
) -> Intervals:
    """Every term of `decompose`, with a confidence interval.

    An interval covers the term's expected value *for this many models*: the mean of what
    `decompose` would give if the examples and the same number of models were drawn afresh,
    again and again. It is not the limit for infinitely many models. Models trained on
    resamples of one training set are fresh only as resamples of that set.

    The interval is ``estimate ± t(k - 1) * sqrt(k / (k - 1)) * SD``. SD comes from a bootstrap
    over both examples and models, and k counts the models or the groups, whichever are fewer;
    groups of unequal weight count as fewer, by Kish's formula.
    With few models it is mostly wider than it need be, but too narrow if their losses are very
    skewed. It is not clipped to the term's range.

    Parameters
    ----------
    y_true, predictions
        As for `decompose`. The models must be independent draws from one learner.
    groups : array-like of shape (n_examples,), optional
        Examples that depend on each other, such as one patient's, share a group and are
        resampled together. By default the examples are independent.
    confidence : float
        Between 0 and 1.
    n_resamples : int
        With 200, the width is right to about 5%.
    random_state : int, numpy.random.Generator or None
        The seed; None for a new one each time.
    n_threads : int, optional
        The most threads to use. It never changes a result.
    **options
        Those of `decompose`. Weights stay with their examples and models.

    Returns
    -------
    Intervals

    Examples
    --------
    >>> import bvd, numpy as np
    >>> predictions = np.random.default_rng(0).normal(0.5, 1, size=(1000, 20))
    >>> bias = bvd.confidence_interval(np.zeros(1000), predictions, loss="squared").bias
    >>> bias.low < 0.5**2 + 1 / 20 < bias.high
    True
    """
    with thread_limit(check_threads(n_threads)):
        learners = [prepare_from_options(y_true, predictions, options)]
        return _intervals(learners, groups, confidence, n_resamples, random_state)


def compare(
    y_true: Any,
    predictions_a: Any,
    predictions_b: Any,
    *,
    groups: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 200,
    random_state: int | np.random.Generator | None = 0,
    n_threads: int | None = None,
    **options: Any,
) -> Intervals:
    """Each term for learner a minus the same for learner b, with a confidence interval.

    An interval covers the expected difference *for these numbers of models*: its mean if one
    test set for both learners, and as many models of each, were drawn afresh again and again.
    Bias and variance depend on the number of models, so give both learners the same number.

    Both learners get the same resampled examples, which removes what they have in common.
    Their models are resampled separately, as if independent.

    Parameters
    ----------
    y_true, predictions_a, predictions_b
        As for `decompose`, on the same examples.
    groups, confidence, n_resamples, random_state, n_threads, **options
        As for `confidence_interval`. The options apply to both learners.

    Returns
    -------
    Intervals

    Examples
    --------
    >>> import bvd, numpy as np
    >>> a, b = np.random.default_rng(0).normal(size=(2, 1000, 20))
    >>> difference = bvd.compare(np.zeros(1000), a, 2 * b, loss="squared")
    >>> difference.variance.high < 0
    True
    """
    named = {"predictions_a": predictions_a, "predictions_b": predictions_b}

    def prepare_both() -> list[Prepared]:
        return [prepare_from_options(y_true, each, options, name) for name, each in named.items()]

    with thread_limit(check_threads(n_threads)):
        a, b = learners = prepare_both()
        if callable(options.get("loss")) and a.classes != b.classes:
            # Both must choose their main predictions from the same classes.
            options["labels"] = in_order(dict.fromkeys(a.classes + b.classes))
            learners = prepare_both()
        return _intervals(learners, groups, confidence, n_resamples, random_state)


def _intervals(
    learners: list[Prepared],
    groups: Any,
    confidence: float,
    n_resamples: int,
    random_state: int | np.random.Generator | None,
) -> Intervals:
    """For one learner's terms, or for the first's minus the second's."""
    _check_settings(confidence, n_resamples)
    rng = _generator(random_state)
    first, *others = [learner.summarise(_engine.measure, None) for learner in learners]
    population = find_population(learners, groups)
    try:
        draws, *other_draws = resample(population, rng, int(n_resamples))
    except UnreadableLabel:
        # Only the exact count takes labels beyond int32. Anything else has them numbered.
        for learner in learners:
            learner.solve(_engine.measure, None, per_example=True)
        draws, *other_draws = resample(find_population(learners, groups), rng, int(n_resamples))
    draws = draws - other_draws[0] if others else draws
    # With gaps, a resample may hold no prediction at all.
    draws = draws[~np.isnan(draws[:, 0])]
    if len(draws) < 2:
        raise ValueError(
            f"Only {len(draws)} of {n_resamples} resamples had any prediction in them. "
            "There are too many gaps for an interval, or too few resamples."
        )
    k = min(population.n_effective_units, *population.n_models)
    factor = student_t(float(confidence), k - 1) * math.sqrt(k / (k - 1))

    terms: dict[str, Any] = dict.fromkeys(SPLIT)
    for name, spread in zip(SUMMED, _standard_deviations(draws), strict=True):
        if (estimate := getattr(first, name)) is not None:
            estimate -= getattr(others[0], name) if others else 0
            terms[name] = Interval(estimate, estimate - factor * spread, estimate + factor * spread)
    return Intervals(
        **terms,
        confidence=float(confidence),
        n_models=population.n_models,
        n_groups=population.n_units,
        n_resamples=len(draws),
        loss_name=first.loss_name,
    )


def _standard_deviations(draws: NDArray[np.float64]) -> list[float]:
    """Of each column, in units of its largest shift, whose square may overflow."""
    shifts = np.subtract(draws.T, draws[:1].T, order="C")
    units = np.abs(shifts).max(axis=1, keepdims=True, initial=sys.float_info.min)
    shifts /= units
    shifts -= shifts.sum(axis=1, keepdims=True) / len(draws)
    variances = np.square(shifts).sum(axis=1) / (len(draws) - 1)
    return list((np.sqrt(variances) * units[:, 0]).tolist())


def _check_settings(confidence: Any, n_resamples: Any) -> None:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise ValueError(f"confidence is {confidence!r}. Pass a number between 0 and 1, like 0.95.")
    if not is_integer(n_resamples) or n_resamples < 2:
        raise ValueError(f"n_resamples is {n_resamples!r}. Pass an integer of at least 2.")


def _generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state is {random_state!r}. "
            "Pass an integer from 0 up, a numpy.random.Generator or None."
        ) from None
