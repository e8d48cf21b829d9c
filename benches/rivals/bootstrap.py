"""The bootstrap of `confidence_interval`, with all the resamples in one pass over the examples.

Each way returns 3 x resamples sums, of the loss, the bias and the variance. They check nothing,
and give ties to the lowest class.
"""

import numba
import numpy as np
from rivals.losses import FAST_MATH
from scipy.special import stdtrit

N_RESAMPLES = 200
# The products of so many examples stay in the cache.
BLOCK = 2048

parallel = numba.njit(parallel=True, fastmath=FAST_MATH, error_model="numpy")


def reaches(way, truth, matrices, groups=None):
    """Half the width of each term's interval: for one matrix, or for the first minus the second."""
    units = np.arange(len(truth)) if groups is None else groups
    n_units = len(truth) if groups is None else groups.max() + 1
    times = times_drawn(n_units, 0)
    totals = len(truth) if groups is None else _total_weights(times, np.bincount(groups))
    first, *others = [
        way(truth, matrix, times_drawn(matrix.shape[1], 1 + k), times, units) / totals
        for k, matrix in enumerate(matrices)
    ]
    k = min(n_units, matrices[0].shape[1])
    return stdtrit(k - 1, 0.975) * np.sqrt(k / (k - 1)) * (first - sum(others)).std(axis=1, ddof=1)


@parallel
def times_drawn(n, seed):
    """Units x resamples. An inline generator is several times faster than NumPy's or Numba's."""
    rows = np.zeros((N_RESAMPLES, n), np.uint8)
    for r in numba.prange(N_RESAMPLES):
        state = np.uint64(seed * N_RESAMPLES + r + 1) * np.uint64(0x9E3779B97F4A7C15)
        row = rows[r]
        for _ in range(n):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            row[(state >> np.uint64(32)) * np.uint64(n) >> np.uint64(32)] += 1
    times = np.empty((n, N_RESAMPLES), np.uint8)
    for i in numba.prange(n):
        for r in range(N_RESAMPLES):
            times[i, r] = rows[r, i]
    return times


@numba.njit
def _total_weights(times, sizes):
    totals = np.zeros(N_RESAMPLES)
    for unit, size in enumerate(sizes):
        for r in range(N_RESAMPLES):
            totals[r] += times[unit, r] * size
    return totals


@parallel
def votes_in_loops(n_classes, truth, matrix, models, times, units):
    n, m = matrix.shape
    n_threads = numba.get_num_threads()
    sums = np.zeros((n_threads, 3, N_RESAMPLES))
    counts = models.astype(np.int16)
    for thread in numba.prange(n_threads):
        votes, own = np.empty((n_classes, N_RESAMPLES), np.int16), np.zeros((3, N_RESAMPLES))
        top, main = np.empty(N_RESAMPLES, np.int16), np.empty(N_RESAMPLES, np.int16)
        for i in range(n * thread // n_threads, n * (thread + 1) // n_threads):
            votes[:] = 0
            for j in range(m):
                label = matrix[i, j]
                for r in range(N_RESAMPLES):
                    votes[label, r] += counts[j, r]
            top[:] = -1
            for label in range(n_classes):
                for r in range(N_RESAMPLES):
                    main[r] = np.int16(label) if votes[label, r] > top[r] else main[r]
                    top[r] = max(top[r], votes[label, r])
            true, drawn = truth[i], times[units[i]]
            for r in range(N_RESAMPLES):
                weight = np.float64(drawn[r])
                own[0, r] += weight * (m - votes[true, r])
                own[1, r] += weight * (m if main[r] != true else 0)
                own[2, r] += weight * (m - top[r])
        sums[thread] = own
    return sums.sum(axis=0) / m


def two_classes_by_blas(truth, matrix, models, times, units):
    counts, sums = models.astype(np.float32), np.zeros((3, N_RESAMPLES))
    for start in range(0, len(truth), BLOCK):
        rows = slice(start, start + BLOCK)
        wrong = (matrix[rows] != truth[rows, None]).astype(np.float32) @ counts
        _add_two_classes(wrong, truth[rows], np.float32(len(models)), times, units[rows], sums)
    return sums / len(models)


@numba.njit(fastmath=FAST_MATH)
def _add_two_classes(wrong, truth, m, times, units, sums):
    for i, unit in enumerate(units):
        half = m / 2 - 0.25 * truth[i]
        for r in range(N_RESAMPLES):
            weight = np.float32(times[unit, r])
            sums[0, r] += weight * wrong[i, r]
            sums[1, r] += weight * (m if wrong[i, r] > half else np.float32(0))
            sums[2, r] += weight * min(wrong[i, r], m - wrong[i, r])


@parallel
def squared_in_loops(truth, matrix, models, times, units):
    n, m = matrix.shape
    n_threads = numba.get_num_threads()
    sums = np.zeros((n_threads, 3, N_RESAMPLES))
    shares = (models / m).astype(matrix.dtype)
    for thread in numba.prange(n_threads):
        own = np.zeros((3, N_RESAMPLES))
        mean, loss = np.empty(N_RESAMPLES, matrix.dtype), np.empty(N_RESAMPLES, matrix.dtype)
        for i in range(n * thread // n_threads, n * (thread + 1) // n_threads):
            mean[:] = loss[:] = 0
            for j in range(m):
                error = matrix[i, j] - truth[i]
                for r in range(N_RESAMPLES):
                    mean[r] += shares[j, r] * error
                    loss[r] += shares[j, r] * (error * error)
            drawn = times[units[i]]
            for r in range(N_RESAMPLES):
                own[0, r] += drawn[r] * loss[r]
                own[1, r] += drawn[r] * (mean[r] * mean[r])
        own[2] = own[0] - own[1]
        sums[thread] = own
    return sums.sum(axis=0)


def squared_by_blas(truth, matrix, models, times, units):
    shares, sums = (models / len(models)).astype(matrix.dtype), np.zeros((3, N_RESAMPLES))
    for start in range(0, len(truth), BLOCK):
        rows = slice(start, start + BLOCK)
        errors = matrix[rows] - truth[rows, None]
        _add_moments(
            errors @ shares, np.square(errors, out=errors) @ shares, times, units[rows], sums
        )
    sums[2] = sums[0] - sums[1]
    return sums


@numba.njit(fastmath=FAST_MATH)
def _add_moments(mean, loss, times, units, sums):
    for i, unit in enumerate(units):
        for r in range(N_RESAMPLES):
            sums[0, r] += times[unit, r] * loss[i, r]
            sums[1, r] += times[unit, r] * (mean[i, r] * mean[i, r])
