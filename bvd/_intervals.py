"""How sure the terms are: a bootstrap over the examples and the models."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd import _engine
from bvd._inputs.classes import in_order
from bvd._inputs.groups import encode_groups
from bvd._inputs.indexes import shared_index
from bvd._inputs.options import check_threads, is_integer
from bvd._problem import TERMS, Problem
from bvd._results import SPLIT
from bvd._solve import Prepared, prepare_from_options
from bvd._threads import default_thread_count, run_blocks

# Larger problems keep the threads busy by themselves, and need only one set of weights.
_SMALL_BYTES = 32 << 20


class Interval(NamedTuple):
    """A term's estimate, and the ends of its confidence interval.

    Examples
    --------
    >>> import bvd
    >>> bvd.confidence_interval([0, 1, 1], [[0, 0], [1, 1], [1, 1]]).loss
    Interval(estimate=0.0, low=0.0, high=0.0)
    """

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Intervals:
    """An `Interval` for each term of a `Decomposition`, or of the difference between two.

    Attributes
    ----------
    loss, noise, bias, variance, noise_effect, net_variance : Interval
    variance_on_unbiased, variance_on_biased : Interval or None
        None unless the loss is over labels.
    confidence : float
        It holds for each interval by itself, not for all at once.
    n_models : tuple of int
        For each learner, the models of positive weight.
    n_groups : int
        How many groups were resampled. Without `groups`, each example is one.
    n_resamples : int
    loss_name : str

    Examples
    --------
    >>> import bvd
    >>> result = bvd.confidence_interval([0, 1, 1], [[0, 0], [1, 0], [1, 1]])
    >>> result.n_models, result.n_groups, sorted(result.to_dict()["bias"])
    ((2,), 3, ['estimate', 'high', 'low'])
    """

    loss: Interval
    noise: Interval
    bias: Interval
    variance: Interval
    noise_effect: Interval
    net_variance: Interval
    variance_on_unbiased: Interval | None
    variance_on_biased: Interval | None
    confidence: float
    n_models: tuple[int, ...]
    n_groups: int
    n_resamples: int
    loss_name: str

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain values that `json` can write."""
        return {
            name: value._asdict() if isinstance(value, Interval) else value
            for name, value in vars(self).items()
        }

    def __repr__(self) -> str:
        terms = {name: term for name, term in vars(self).items() if isinstance(term, Interval)}
        if not any(self.noise + self.noise_effect):
            del terms["noise"], terms["noise_effect"]
        largest = max(abs(value) for term in terms.values() for value in term)
        style = ".4f" if largest == 0 or 0.01 <= largest < 1e6 else ".3e"
        models = " minus ".join(f"{count:,} models" for count in self.n_models)
        return "\n".join(
            [
                f"{self.loss_name} loss of {models}, with {100 * self.confidence:g}% intervals",
                " " * 20 + "".join(f"{name:>12}" for name in Interval._fields),
                *(
                    f"{name:<20}" + "".join(f"{value:12{style}}" for value in term)
                    for name, term in terms.items()
                ),
            ]
        )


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
        Each costs one weighted `decompose`. With 200, the width is right to about 5%.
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
    learners = [prepare_from_options(y_true, predictions, options)]
    return _intervals(learners, groups, confidence, n_resamples, random_state, n_threads)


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
    a, b = learners = [
        prepare_from_options(y_true, each, options, name) for name, each in named.items()
    ]
    if callable(options.get("loss")) and a.classes != b.classes:
        # Both must choose their main predictions from the same classes.
        options["labels"] = in_order(dict.fromkeys(a.classes + b.classes))
        learners = [
            prepare_from_options(y_true, each, options, name) for name, each in named.items()
        ]
    return _intervals(learners, groups, confidence, n_resamples, random_state, n_threads)


def _intervals(
    learners: list[Prepared],
    groups: Any,
    confidence: float,
    n_resamples: int,
    random_state: int | np.random.Generator | None,
    n_threads: int | None,
) -> Intervals:
    """For one learner's terms, or for the first's minus the second's."""
    n_threads = check_threads(n_threads) or default_thread_count()
    _check_settings(confidence, n_resamples)
    seed = _seed(random_state)
    summaries = [learner.summarise(_engine.measure, n_threads) for learner in learners]
    names = [name for name in TERMS + SPLIT if getattr(summaries[0], name) is not None]
    estimates = _contrast([[getattr(summary, name) for name in names] for summary in summaries])

    bootstrap = _Bootstrap(learners, groups, names, n_threads)
    draws = bootstrap.run(seed, n_resamples, n_threads)
    k = min(bootstrap.count_effective_groups(), *bootstrap.n_models)
    # In units of the largest draw, whose square may overflow.
    unit = np.abs(draws).max(axis=0).clip(min=np.finfo(float).tiny)
    spread = (draws / unit).std(axis=0, ddof=1) * unit
    reaches = student_t(confidence, k - 1) * math.sqrt(k / (k - 1)) * spread

    terms: dict[str, Any] = dict.fromkeys(SPLIT)
    for name, estimate, reach in zip(names, estimates.tolist(), reaches.tolist(), strict=True):
        terms[name] = Interval(estimate, estimate - reach, estimate + reach)
    return Intervals(
        **terms,
        confidence=float(confidence),
        n_models=bootstrap.n_models,
        n_groups=bootstrap.n_groups,
        n_resamples=len(draws),
        loss_name=summaries[0].loss_name,
    )


def _contrast(terms: list[list[float]]) -> NDArray[np.float64]:
    return np.array(terms[0]) if len(terms) == 1 else np.subtract(terms[0], terms[1])


class _Bootstrap:
    """Resamples through the weights, so that the predictions are never copied."""

    def __init__(
        self, learners: list[Prepared], groups: Any, names: list[str], n_threads: int
    ) -> None:
        self.names = names
        indexed = [(each.name, each.index) for each in learners if each.index is not None]
        index = shared_index(indexed) if indexed else None
        self.problems = [learner.problem for learner in learners]
        self.model_weights = [
            np.ones(each.n_models) if problem.model_weight is None else problem.model_weight
            for each, problem in zip(learners, self.problems, strict=True)
        ]
        self.n_models = tuple(int(np.count_nonzero(each)) for each in self.model_weights)
        _require_two(min(self.n_models), "models")

        n, weight = learners[0].n_examples, self.problems[0].sample_weight
        counted = np.ones(n, bool) if weight is None else weight > 0
        if self.problems[0].omit:
            counted &= np.any([_kept(problem, n_threads) for problem in self.problems], axis=0)
        _require_two(int(counted.sum()), "examples")
        # At most 1, so that their multiples cannot overflow.
        self.sample_weight = counted.astype(float)
        if weight is not None:
            self.sample_weight *= weight / weight.max()

        self.codes: NDArray[np.intp] | None = None
        self.n_groups = n
        if groups is not None or not counted.all():
            codes = np.arange(n) if groups is None else encode_groups(groups, n, index)[0]
            # Only groups with an example that counts are drawn.
            present, ranks = np.unique(codes[counted], return_inverse=True)
            self.codes, self.n_groups = np.zeros(n, np.intp), len(present)
            self.codes[counted] = ranks
            _require_two(self.n_groups, "groups")

    def count_effective_groups(self) -> float:
        """Kish's measure, which is lower the more the groups differ in weight."""
        weights = self.sample_weight
        if self.codes is not None:
            weights = np.bincount(self.codes, weights)
        return max(2.0, float(weights.sum() ** 2 / np.square(weights).sum()))

    def run(self, seed: int, n_resamples: int, n_threads: int) -> NDArray[np.float64]:
        """Resamples x terms. Each has its own generator, so any thread may take it."""
        draws = np.empty((n_resamples, len(self.names)))
        n_bytes = sum(part.values.nbytes for part in self.problems[0].predictions.parts)
        n_workers = min(n_threads, n_resamples) if n_bytes <= _SMALL_BYTES else 1

        def work(index: int, _: int) -> None:
            draws[index] = self._draw(np.random.default_rng([seed, index]), n_threads // n_workers)

        run_blocks([work] * n_workers, n_resamples, 1)
        # With gaps, a resample may hold no prediction at all.
        draws = draws[~np.isnan(draws).any(axis=1)]
        if len(draws) < 2:
            raise ValueError(
                f"Only {len(draws)} of {n_resamples} resamples had any prediction in them. "
                "There are too many gaps for an interval, or too few resamples."
            )
        return draws

    def _draw(self, rng: np.random.Generator, n_threads: int) -> NDArray[np.float64]:
        times = _times_drawn(rng, self.n_groups)
        sample_weight: NDArray[Any] = self.sample_weight * (
            times if self.codes is None else times[self.codes]
        )
        terms = []
        for problem, weights, m in zip(
            self.problems, self.model_weights, self.n_models, strict=True
        ):
            drawn = weights.copy()
            drawn[weights > 0] *= _times_drawn(rng, m)
            resample = replace(
                problem, sample_weight=sample_weight, model_weight=drawn / drawn.max()
            )
            means = _engine.measure(resample, n_threads, False).means
            terms.append([means[name] for name in self.names])
        return _contrast(terms)


def _kept(problem: Problem, n_threads: int) -> NDArray[np.bool_]:
    examples = _engine.measure(problem, n_threads, True).examples
    assert examples is not None
    return np.asarray(~np.isnan(examples["loss"]))


def _times_drawn(rng: np.random.Generator, count: int) -> NDArray[np.intp]:
    return np.bincount(rng.integers(count, size=count), minlength=count)


def student_t(confidence: float, df: float) -> float:
    """The t that Student's distribution stays within, on both sides, with this chance."""
    # With t = sqrt(df) tan(angle), the density is cos(angle)^(df - 1) on a bounded range,
    # and it vanishes within 12 standard deviations.
    edges = np.linspace(min(math.pi / 2, 12 / math.sqrt(df)), 0, 1 << 14)
    tail = np.append(0, np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (df - 1)))
    return math.sqrt(df) * math.tan(np.interp(1 - confidence, tail / tail[-1], edges))


def _check_settings(confidence: Any, n_resamples: Any) -> None:
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise ValueError(f"confidence is {confidence!r}. Pass a number between 0 and 1, like 0.95.")
    if not is_integer(n_resamples) or n_resamples < 2:
        raise ValueError(f"n_resamples is {n_resamples!r}. Pass an integer of at least 2.")


def _seed(random_state: Any) -> int:
    try:
        return int(np.random.default_rng(random_state).integers(2**63))
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state is {random_state!r}. "
            "Pass an integer from 0 up, a numpy.random.Generator or None."
        ) from None


def _require_two(count: int, things: str) -> None:
    if count < 2:
        raise ValueError(
            f"An interval needs at least 2 {things} to resample, but there is only {count}. "
            "Those of weight 0 do not count."
        )
