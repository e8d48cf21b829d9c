"""Means by group, and frames, from each example's terms. They check nothing."""

from operator import attrgetter

import numba
import numpy as np
import pandas as pd
import polars as pl

MEANS = ("loss", "bias", "variance", "net_variance", "variance_on_unbiased")


def by_bincount(columns, groups):
    """Like the next two, a dict from each name in order to its means, ties and examples."""
    counts = np.bincount(groups)
    names = np.flatnonzero(counts)
    means = [np.bincount(groups, values)[names] / counts[names] for values in columns.values()]
    return _to_dict(names, [*means, counts[names]])


def by_numba(columns, groups):
    """Anything but small integers is numbered by pandas."""
    if isinstance(groups, np.ndarray) and groups.dtype.kind == "i":
        codes, names = groups, np.arange(groups.max() + 1)
    elif groups.dtype == "category":
        codes, names = groups.array.codes, groups.array.categories
    else:
        codes, names = pd.factorize(groups, sort=True)
    sums = _sum_by_code(codes, len(names), *columns.values())
    present = sums[:, -1] > 0
    sums = sums[present].T
    return _to_dict(names[present], [*sums[:-1] / sums[-1], sums[-1]])


def by_polars(columns, groups):
    frame = pl.DataFrame(columns).with_columns(group=groups)
    means = frame.group_by("group").agg(pl.all().mean(), pl.len()).sort("group")
    return dict(zip(means["group"].to_list(), means.drop("group").rows(), strict=True))


def _to_dict(names, columns):
    rows = zip(*[column.tolist() for column in columns], strict=True)
    return dict(zip(names.tolist(), rows, strict=True))


@numba.njit(parallel=True)
def _sum_by_code(codes, n_codes, loss, bias, variance, net_variance, on_unbiased, tied):
    n, n_threads = len(codes), numba.get_num_threads()
    # The padding keeps the threads off each other's cache lines.
    sums = np.zeros((n_threads, n_codes + 4, 7))
    for thread in numba.prange(n_threads):
        own = sums[thread]
        for i in range(n * thread // n_threads, n * (thread + 1) // n_threads):
            code = codes[i]
            own[code, 0] += loss[i]
            own[code, 1] += bias[i]
            own[code, 2] += variance[i]
            own[code, 3] += net_variance[i]
            own[code, 4] += on_unbiased[i]
            own[code, 5] += tied[i]
            own[code, 6] += 1
    return sums.sum(axis=0)[:n_codes]


def weighted_means(results):
    """The terms, and then the counts."""
    terms = (*MEANS, "noise", "noise_effect", "variance_on_biased")
    weights = np.fromiter(map(attrgetter("total_weight"), results), float, len(results))
    means = [np.fromiter(map(attrgetter(name), results), float, len(results)) for name in terms]
    counts = [sum(map(attrgetter(name), results)) for name in ("n_examples", "n_ties", "n_dropped")]
    return [*(np.array(means) @ weights / weights.sum()), *counts]
