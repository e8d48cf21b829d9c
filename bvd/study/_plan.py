"""Which rows each round trains on and predicts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bvd._inputs.options import is_integer
from bvd._inputs.vocabulary import show
from bvd.study._data import Data, Rows, count_rows
from bvd.study._groups import Units
from bvd.study._seeds import derive
from bvd.study._splitters import Fold, held_out_rows, make_folds

Size = int | float | None
"""A count of units, a fraction of those at hand, or the design's default."""

_DESIGNS = ("bootstrap", "subsample", "seed")
_TEST_SHARE = 1 / 3
_SUBSAMPLE_SHARE = 0.5


@dataclass(frozen=True)
class Round:
    number: int
    draw: Rows
    """Units in random order. Every size of sample takes the first of them, so samples nest."""
    default_rows: Rows
    test: Rows


@dataclass(frozen=True)
class Plan:
    design: str
    n_rounds: int
    seed: int
    units: Units
    pool: Rows
    """The units that may be trained on."""
    tested: Rows
    """The rows that get a prediction: of X_test if there is one, else of X."""
    folds: list[Fold]
    """Empty without a splitter."""
    tests_on_folds: bool

    def rounds(self) -> Iterator[Round]:
        # This generator, used for nothing else, is what makes the bootstrap samples mlxtend's.
        rng = np.random.RandomState(self.seed)
        n = len(self.pool)
        for number in range(self.n_rounds):
            test = self.test_rows(number)
            if self.design == "bootstrap":
                draw = self.pool[rng.randint(0, n, n)]
                rows = self.units.rows(draw)
            elif self.design == "subsample":
                draw = rng.permutation(self.pool)
                rows = self.units.rows(draw[: _count(_SUBSAMPLE_SHARE, n)])
            elif self.design == "seed":
                draw = np.random.RandomState(self.seed).permutation(self.pool)
                rows = np.sort(self.units.rows(self.pool))
            else:
                rows = self.folds[number].train
                draw = rng.permutation(self.units.among(rows))
            yield Round(number, draw, rows, test)

    def test_rows(self, number: int) -> Rows:
        return self.folds[number].test if self.tests_on_folds else self.tested

    def train_rows(self, round_: Round, size: Size) -> Rows:
        if size is None:
            return round_.default_rows
        return self.units.rows(round_.draw[: _count(size, len(round_.draw))])

    def check_sizes(self, sizes: dict[str, Size]) -> None:
        """`sizes` are by the name to blame."""
        if given := {name: size for name, size in sizes.items() if size is not None}:
            counts = [len(self.units.among(fold.train)) for fold in self.folds]
            for name, size in given.items():
                _check_size(name, size, min(counts, default=len(self.pool)), self.units.noun)


def make_plan(
    data: Data, groups: Any, resampling: Any, n_rounds: Any, test_size: Any, seed: int
) -> Plan:
    is_splitter = not isinstance(resampling, str | bytes) and hasattr(resampling, "split")
    if not (is_splitter or (isinstance(resampling, str) and resampling in _DESIGNS)):
        raise ValueError(
            f"resampling is {show(resampling)}. Pass {', '.join(map(repr, _DESIGNS))}, or a "
            "scikit-learn splitter such as RepeatedKFold()."
        )
    if not is_integer(n_rounds) or n_rounds < 2:
        raise ValueError(f"n_rounds is {n_rounds!r}. Variance needs an integer of 2 or more.")
    if test_size is not None and data.X_test is not None:
        raise ValueError("test_size has no effect when X_test is given. Leave one of them out.")

    units = Units(groups, data.n_rows)
    pool: Rows = np.arange(len(units))
    tests_on_folds = is_splitter and data.X_test is None and test_size is None
    if data.X_test is not None:
        tested: Rows = np.arange(count_rows(data.X_test, "X_test"))
    elif not tests_on_folds:
        pool, tested = _hold_out(units, _TEST_SHARE if test_size is None else test_size, seed)
    if not is_splitter:
        return Plan(resampling, int(n_rounds), seed, units, pool, tested, [], False)

    folds = make_folds(resampling, data, units, pool, derive(seed, "splitter"))
    if tests_on_folds:
        tested = held_out_rows(folds, units)
    return Plan("splitter", len(folds), seed, units, pool, tested, folds, tests_on_folds)


def _hold_out(units: Units, test_size: Any, seed: int) -> tuple[Rows, Rows]:
    """The units to train on, and the rows to test on."""
    _check_size("test_size", test_size, len(units), units.noun)
    n_test = _count(test_size, len(units))
    if n_test == len(units):
        raise ValueError(
            f"test_size is {test_size:g}, which leaves none of the {len(units):,} {units.noun} to "
            f"train on. Pass a smaller one, more {units.noun}, or X_test and y_test."
        )
    order = np.random.RandomState(derive(seed, "split")).permutation(len(units))
    return np.sort(order[n_test:]), np.sort(units.rows(order[:n_test]))


def _check_size(name: str, size: Any, available: int, noun: str) -> None:
    is_number = isinstance(size, Real) and not isinstance(size, bool)
    if not is_number or not 0 < size <= (available if is_integer(size) else 1):
        raise ValueError(
            f"{name} is {size!r}. Pass a float above 0 and up to 1 for a share, or an integer "
            f"for a number of {noun}, of which there are {available:,}."
        )


def _count(size: float, available: int) -> int:
    # Without the rounding, 0.07 of 100 would be 8.
    return int(size) if is_integer(size) else max(1, math.ceil(round(size * available, 6)))
