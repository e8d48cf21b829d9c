"""Squared, Brier and log loss need only running sums for each example."""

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
    """Of some models' values. Each field is outputs or classes x examples, or broadcasts to it.

    The sums are of distances from the heaviest model, in units of its weight. That model is part
    of the variance, so taking out the mean magnifies rounding by at most the number of models.
    """

    unit: Any
    origin: Any
    weight: Any = 1.0
    total: Any = 0.0
    squares: Any = 0.0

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
            # A value that is not finite shows in the squares, and is then looked for below.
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
        unit, origin, weight, total, squares = self.spread
        offset = total / weight
        variances: Any = None if squares is None else (squares / weight - offset**2).clip(0)
        options: dict[str, Any] = {"from_logits": setting.loss == "log"}
        if setting.loss == "log":
            main, variance = geometric_mean(origin, offset)
            options["pos_label"] = None
        elif setting.loss == "brier":
            main = (origin + offset).clip(0, None if setting.width else 1)
            variance = variances.sum(axis=0) / (2 if setting.width == 2 else 1)
        else:
            main, variance = offset, variances.mean(axis=0)
        main = np.where(unit > 0, main, np.nan)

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
        origin = self.spread.origin if self.spread else np.empty_like(out.total)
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
                    out.unit[:, rows], out.weight[:, rows] = pool.unit, pool.weight
        if not setting.omit:
            out = out._replace(unit=pool.unit, weight=pool.weight)
        return Moments(out._replace(origin=origin), self.spread)


def _allocate(setting: Setting) -> _Spread:
    """Only gaps give the examples different weights, and log loss has no use for squares."""
    n, is_log = setting.n_examples, setting.loss == "log"
    shape = (max(setting.width, 2 if is_log else 1), n)
    unit, weight = np.empty((2, 1, n)) if setting.omit else (None, None)
    return _Spread(unit, None, weight, np.empty(shape), None if is_log else np.empty(shape))


def _in_chunks(setting: Setting, spread: _Spread) -> Iterator[tuple[slice, _Spread]]:
    return ((rows, spread.of(rows)) for rows in setting.chunks(setting.width))


def _pool(a: _Spread, b: _Spread, out: _Spread) -> _Spread:
    """Writes the sums to `out`, and for a model of the usual weight needs no other memory."""
    swap = b.unit > a.unit
    if swap is True:
        a, b = b, a
    elif swap is not False and swap.any():
        fields = [(x, y) for x, y in zip(a, b, strict=True) if x is not None and y is not None]
        a = _Spread(*[np.where(swap, y, x) for x, y in fields])
        b = _Spread(*[np.where(swap, x, y) for x, y in fields])
    ratio = b.unit / (a.unit + (a.unit == 0))
    distance = np.subtract(b.origin, a.origin, dtype=np.float64, out=out.total)
    is_one_model = type(b.total) is float
    gain = distance if is_one_model else b.total + b.weight * distance
    if type(ratio) is not float or ratio != 1:
        gain = ratio * gain
    if out.squares is not None:
        squares = np.multiply(distance, gain, out=out.squares)
        if not is_one_model:
            squares += ratio * b.squares + (ratio * b.total) * distance
        squares += a.squares
    total = np.add(gain, a.total, out=out.total)
    return _Spread(a.unit, a.origin, a.weight + ratio * b.weight, total, out.squares)


def _refuse_overflow(pool: _Spread, rows: slice, name: str, setting: Setting) -> None:
    finite = np.isfinite(pool.total if pool.squares is None else pool.squares)
    if not finite.all():
        place = setting.truth.place([rows.start + first_true(~finite)[1]])
        raise ValueError(
            f"For {place}, {name} is so far from the earlier models that the loss overflows. "
            "Scale down the truth and the predictions."
        )


def _by_example(planes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(planes[0]) if len(planes) == 1 else planes.T
