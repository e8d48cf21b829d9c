"""Squared, Brier and log loss need only a running mean and variance for each example."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd import _engine
from bvd._accumulate.setting import Setting, read_numbers
from bvd._inputs.cells import Cells, first_true
from bvd._inputs.truths import Observations
from bvd._problem import Codes
from bvd._results import Decomposition
from bvd.reference._numbers import geometric_mean, log_probabilities, probabilities


class _Spread(NamedTuple):
    """Of some models' values. Each field is outputs or classes x examples, or broadcasts to it."""

    weight: Any
    origin: Any
    """One of the values. The mean is this plus `offset`, which keeps a small spread's digits."""
    offset: Any = 0.0
    variance: Any = 0.0

    def of(self, rows: slice) -> "_Spread":
        return _Spread(*[each[..., rows] if type(each) is np.ndarray else each for each in self])


@dataclass(frozen=True)
class Moments:
    """Of the values, the probabilities or the log probabilities."""

    spread: _Spread | None = None
    spare: _Spread | None = None
    """The one before, which the next overwrites. So a failed update harms nothing, and a good
    one is spared the cost of fresh memory."""

    def with_model(self, setting: Setting, cells: Cells, weight: float) -> "Moments":
        prepared = setting.prepare([cells])
        values = prepared.problem.predictions.parts[0].values
        if self.spread and setting.loss == "squared" and not setting.omit:
            # A value that is not finite shows in the variance, and is then looked for below.
            with suppress(ValueError):
                return self._pooled(setting, _in_chunks(setting, _Spread(weight, values.T)), "")
        convert = log_probabilities if setting.loss == "log" else probabilities

        def chunks() -> Iterator[tuple[slice, _Spread]]:
            for rows, (values, present) in read_numbers(setting, prepared):
                weights = weight if present is None else weight * present.T
                yield rows, _Spread(weights, convert(prepared.problem, values[..., 0]))

        return self._pooled(setting, chunks(), cells.name)

    def merged(self, setting: Setting, other: "Moments") -> "Moments":
        assert other.spread is not None
        return self._pooled(setting, _in_chunks(setting, other.spread), "other")

    def compacted(self, setting: Setting) -> "Moments":
        return Moments(deepcopy(self.spread))

    def summarise(self, setting: Setting, sample_weight: Any, n_threads: Any) -> Decomposition:
        """The core gives the noise and the bias of the main prediction. The variance just adds."""
        assert self.spread is not None
        weight, origin, offset, variances = self.spread
        options: dict[str, Any] = {"from_logits": setting.loss == "log"}
        if setting.loss == "log":
            main, variance = geometric_mean(origin, offset)
            options["pos_label"] = None
        elif setting.loss == "brier":
            main = (origin + offset).clip(0, None if setting.width else 1)
            variance = variances.sum(axis=0) / (2 if setting.width == 2 else 1)
        else:
            main, variance = offset, variances.mean(axis=0)
        main = np.where(weight > 0, main, np.nan)

        prepared = setting.prepare([Cells("predictions", _by_example(main))], **options)
        problem = prepared.problem
        problem.sample_weight = sample_weight
        problem.tolerance = 1.0  # Each model met its own.
        if setting.loss == "squared":
            shift = _by_example(origin)
            shift = shift[:, None] if isinstance(setting.y_true, Observations) else shift
            problem.truth.parts = [Codes(problem.truth.parts[0].values - shift)]
        measures = prepared.solve_piece(_engine.measure, n_threads, per_example=setting.omit)
        result = prepared.to_summary(measures)
        if not result.total_weight:
            return result

        shares = np.ones(len(variance)) if sample_weight is None else sample_weight.copy()
        if measures.examples:
            shares[np.isnan(measures.examples["loss"])] = 0
        mean = float((variance * (shares / result.total_weight)).sum())
        return replace(result, loss=result.loss + mean, variance=mean, net_variance=mean)

    def _pooled(
        self, setting: Setting, chunks: Iterator[tuple[slice, _Spread]], name: str
    ) -> "Moments":
        out = self.spare or _allocate(setting)
        origin = self.spread.origin if self.spread else np.empty_like(out.offset)
        with np.errstate(all="ignore"):
            for rows, new in chunks:
                old = self.spread.of(rows) if self.spread else _Spread(0.0, new.origin)
                pool = _pool(old, new, out.of(rows))
                _refuse_overflow(pool, rows, name, setting)
                if self.spread is None or pool.origin is not old.origin:
                    if self.spread and origin is self.spread.origin:
                        origin = origin.copy()
                    origin[:, rows] = pool.origin
                if setting.omit:
                    out.weight[:, rows] = pool.weight
        weight = out.weight if setting.omit else pool.weight
        return Moments(out._replace(weight=weight, origin=origin), self.spread)


def _allocate(setting: Setting) -> _Spread:
    """Only gaps give the examples different weights, and log loss has no use for a variance."""
    n, is_log = setting.n_examples, setting.loss == "log"
    shape = (max(setting.width, 2 if is_log else 1), n)
    weight = np.empty((1, n)) if setting.omit else None
    return _Spread(weight, None, np.empty(shape), None if is_log else np.empty(shape))


def _in_chunks(setting: Setting, spread: _Spread) -> Iterator[tuple[slice, _Spread]]:
    return ((rows, spread.of(rows)) for rows in setting.chunks(setting.width))


def _pool(a: _Spread, b: _Spread, out: _Spread) -> _Spread:
    """Chan's update, which writes the offset and the variance to `out`."""
    # A value of little weight may be far out, so the heavier side gives the origin.
    swap = b.weight > a.weight
    if swap is True:
        a, b = b, a
    elif swap is not False and swap.any():
        fields = [(x, y) for x, y in zip(a, b, strict=True) if x is not None and y is not None]
        a = _Spread(*[np.where(swap, y, x) for x, y in fields])
        b = _Spread(*[np.where(swap, x, y) for x, y in fields])
    is_one_model = type(b.offset) is float
    total = a.weight + b.weight
    share = b.weight / (total + (total == 0))
    distance = np.subtract(b.origin, a.origin, dtype=np.float64)
    distance -= a.offset if is_one_model else a.offset - b.offset
    step = distance * share
    np.add(a.offset, step, out=out.offset)
    if out.variance is not None:
        step *= distance
        step += a.variance
        variance = np.multiply(step, 1 - share, out=out.variance)
        if not is_one_model:
            variance += share * b.variance
    return _Spread(total, a.origin, out.offset, out.variance)


def _refuse_overflow(pool: _Spread, rows: slice, name: str, setting: Setting) -> None:
    finite = np.isfinite(pool.offset if pool.variance is None else pool.variance)
    if not finite.all():
        place = setting.truth.place([rows.start + first_true(~finite)[1]])
        raise ValueError(
            f"For {place}, {name} is so far from the earlier models that the loss overflows. "
            "Scale down the truth and the predictions."
        )


def _by_example(planes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(planes[0]) if len(planes) == 1 else planes.T
