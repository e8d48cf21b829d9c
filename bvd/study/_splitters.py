"""The folds of a scikit-learn splitter, seeded, in whole groups and checked for leaks."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as selection

from bvd.study._data import Data, Rows, take
from bvd.study._groups import Units
from bvd.study._seeds import is_random_splitter

# These know nothing of groups, and care nothing for the order of what they split.
_PLAIN = (
    selection.KFold,
    selection.RepeatedKFold,
    selection.ShuffleSplit,
    selection.LeaveOneOut,
    selection.LeavePOut,
)
_STRATIFIED = (
    selection.StratifiedKFold,
    selection.RepeatedStratifiedKFold,
    selection.StratifiedShuffleSplit,
)


class Fold(NamedTuple):
    train: Rows
    test: Rows


def make_folds(splitter: Any, data: Data, units: Units, pool: Rows, seed: int) -> list[Fold]:
    """Splits the units in `pool`. The folds hold rows of X."""
    splitter = deepcopy(splitter)
    if is_random_splitter(splitter) and splitter.random_state is None:
        splitter.random_state = seed
    splits_groups = units.groups is not None and type(splitter) in _PLAIN + _STRATIFIED
    split = _split_groups if splits_groups else _split_rows
    narrow = np.min_scalar_type(data.n_rows)
    folds = [
        Fold(train.astype(narrow), test.astype(narrow))
        for train, test in split(splitter, data, units, pool)
    ]
    if len(folds) < 2 or not all(len(fold.train) for fold in folds):
        raise ValueError(
            f"resampling is {splitter!r}, which gives fewer than 2 splits, or one with no "
            "training rows. Pass a splitter that gives several training sets."
        )
    return folds


def held_out_rows(folds: list[Fold], units: Units) -> Rows:
    """The folds' own test rows, if those can measure variance and were not trained on."""
    for number, (train, test) in enumerate(folds, 1):
        leaks = np.isin(units.of_row[test], units.of_row[train])
        if leaks.any():
            raise ValueError(
                f"Split {number} of resampling both trains and tests on some {units.noun}, as "
                f"with row {test[leaks][0]} of X. Pass a splitter that keeps them apart."
            )
    n_tests = np.bincount(np.concatenate([fold.test for fold in folds]))
    if n_tests.max(initial=0) < 2:
        raise ValueError(
            "resampling tests no example more than once, and one prediction has no variance. "
            "Pass a splitter that repeats, such as RepeatedKFold. Or pass X_test or test_size, "
            "so that every fold's model predicts the same test set."
        )
    return np.flatnonzero(n_tests)


def _split_rows(splitter: Any, data: Data, units: Units, pool: Rows) -> Iterator[Fold]:
    rows = np.sort(units.rows(pool))
    # scikit-learn's splitters need only know who belongs together, and cannot sort every name.
    is_plain = type(splitter).__module__.startswith("sklearn.")
    groups = (
        None if units.groups is None else take(units.of_row if is_plain else units.groups, rows)
    )
    if type(splitter) is selection.PredefinedSplit and len(splitter.test_fold) != len(rows):
        raise ValueError(
            f"resampling is a PredefinedSplit of {len(splitter.test_fold):,} rows, but there are "
            f"{len(rows):,} to split. Pass X_test and y_test, and a fold for each row of X."
        )
    for train, test in splitter.split(take(data.X, rows), take(data.y, rows), groups):
        yield Fold(rows[train], rows[test])


def _split_groups(splitter: Any, data: Data, units: Units, pool: Rows) -> Iterator[Fold]:
    classes = None
    if type(splitter) in _STRATIFIED:
        of_row = np.unique(np.asarray(data.y), return_inverse=True)[1].ravel()
        of_group = np.empty(len(units), np.intp)
        of_group[units.of_row] = of_row
        if (mixed := of_group[units.of_row] != of_row).any():
            raise ValueError(
                f"resampling is a {type(splitter).__name__}, which needs one class per group, but "
                f"the group of row {mixed.argmax()} has several. Pass RepeatedKFold, or "
                "StratifiedGroupKFold with test_size."
            )
        classes = of_group[pool]
    for train, test in splitter.split(pool, classes):
        yield Fold(units.rows(pool[train]), units.rows(pool[test]))
