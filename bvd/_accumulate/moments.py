"""Squared, Brier and log loss need only a running mean and variance for each example."""

from collections.abc import Iterable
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
        return _Spread(*[each[:, rows] if type(each) is np.ndarray else each for each in self])


@dataclass(frozen=True)
class Moments:
    """Of the values, the probabilities or the log probabilities. The arrays are never changed."""

    spread: _Spread | None = None

    def with_model(self, setting: Setting, cells: Cells, weight: float) -> "Moments":
        prepared = setting.prepare([cells])
        convert = log_probabilities if setting.loss == "log" else probabilities

        def chunks() -> Iterable[tuple[slice, _Spread]]:
            for rows, (values, present) in read_numbers(setting, prepared):
                weights = weight if present is None else weight * present.T
                yield rows, _Spread(weights, convert(prepared.problem, values[..., 0]))

        return self._pooled(setting, chunks(), cells.name)

    def merged(self, setting: Setting, other: "Moments") -> "Moments":
        if self.spread is None or other.spread is None:
            return other if self.spread is None else self
        chunks = [(rows, other.spread.of(rows)) for rows in setting.chunks(setting.width)]
        return self._pooled(setting, chunks, "other")

    def compacted(self, setting: Setting) -> "Moments":
        return self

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
        self, setting: Setting, chunks: Iterable[tuple[slice, _Spread]], name: str
    ) -> "Moments":
        n, is_log = setting.n_examples, setting.loss == "log"
        shape = (max(setting.width, 2 if is_log else 1), n)
        weight: Any = np.empty((1, n)) if setting.omit else None
        origin = self.spread.origin if self.spread else np.empty(shape)
        offset, variance = np.empty(shape), None if is_log else np.empty(shape)
        with np.errstate(all="ignore"):
            for rows, new in chunks:
                old = self.spread.of(rows) if self.spread else _Spread(0.0, new.origin)
                pool = _pool(old, new, offset[:, rows], None if is_log else variance[:, rows])
                _refuse_overflow(pool.offset if is_log else pool.variance, rows, name, setting)
                if not self.spread or pool.origin is not old.origin:
                    origin = (
                        origin.copy() if self.spread and origin is self.spread.origin else origin
                    )
                    origin[:, rows] = pool.origin
                if setting.omit:
                    weight[:, rows] = pool.weight
        return Moments(_Spread(weight if setting.omit else pool.weight, origin, offset, variance))


def _pool(a: _Spread, b: _Spread, offset: Any, variance: Any) -> _Spread:
    """Chan's update, into the last two arrays. There is no `variance` under log loss."""
    # A value of little weight may be far out, so the heavier side gives the origin.
    swap = b.weight > a.weight
    if swap is True:
        a, b = b, a
    elif swap is not False and swap.any():
        fields = [(x, y) for x, y in zip(a, b, strict=True) if x is not None and y is not None]
        a = _Spread(*[np.where(swap, y, x) for x, y in fields])
        b = _Spread(*[np.where(swap, x, y) for x, y in fields])
    total = a.weight + b.weight
    share = b.weight / (total + (total == 0))
    distance = b.origin - a.origin
    distance -= a.offset if type(b.offset) is float else a.offset - b.offset
    step = distance * share
    np.add(a.offset, step, out=offset)
    if variance is not None:
        step *= distance
        step += a.variance
        np.multiply(step, 1 - share, out=variance)
        if type(b.variance) is not float:
            variance += share * b.variance
    return _Spread(total, a.origin, offset, variance)


def _refuse_overflow(values: NDArray[Any], rows: slice, name: str, setting: Setting) -> None:
    if not np.isfinite(values).all():
        example = rows.start + first_true(~np.isfinite(values))[1]
        raise ValueError(
            f"For {setting.truth.place([example])}, {name} is so far from the earlier models "
            "that the loss overflows. Scale down the truth and the predictions."
        )


def _by_example(planes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(planes[0]) if len(planes) == 1 else planes.T
