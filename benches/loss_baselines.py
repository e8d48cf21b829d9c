"""Parallel Numba loops for the other losses, written for a row per example.

Each returns (loss, bias, variance), sums in double precision, gives ties to the lowest class
and checks nothing. The number of classes is compiled in, so that loops over them unroll.
"""

from functools import cache

import numba
import numpy as np

step = numba.njit(fastmath=True, error_model="numpy", forceinline=True)

EPSILON = np.finfo(np.float64).eps
# A product of this many clipped probabilities cannot underflow, and needs only one logarithm.
FACTORS = 16


def over_examples(terms, scratch_size=0):
    """Averages ``terms(true, row, scratch, extra)`` over the examples, on every core."""

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def loop(truth, predictions, extra, n_threads):
        n = len(truth)
        loss = bias = variance = 0.0
        for thread in numba.prange(n_threads):
            # The padding keeps the threads off each other's cache lines.
            scratch = np.zeros(scratch_size + 32)
            for i in range(n * thread // n_threads, n * (thread + 1) // n_threads):
                each = terms(truth[i], predictions[i], scratch, extra)
                loss += each[0]
                bias += each[1]
                variance += each[2]
        return loss / n, bias / n, variance / n

    return lambda truth, predictions, extra=None: loop(
        truth, predictions, extra, numba.get_num_threads()
    )


@step
def squared(true, row, scratch, _):
    total = squares = 0.0
    for j in range(len(row)):
        error = np.float64(row[j]) - true
        total += error
        squares += error * error
    loss, bias = squares / len(row), (total / len(row)) ** 2
    return loss, bias, loss - bias


@step
def absolute(true, row, scratch, _):
    main = np.float64(np.median(row))
    loss = variance = 0.0
    for j in range(len(row)):
        loss += abs(np.float64(row[j]) - true)
        variance += abs(row[j] - main)
    return loss / len(row), abs(main - true), variance / len(row)


def brier(k, from_logits):
    @step
    def terms(true, row, scratch, _):
        m, squares = len(row), 0.0
        for c in range(k):
            scratch[c] = 0
        for j in range(m):
            scale = 1.0
            if from_logits:
                top, total = highest(row, j, k), 0.0
                for c in range(k):
                    scratch[k + c] = np.exp(row[j, c] - top)
                    total += scratch[k + c]
                scale = 1 / total
            own = 0.0
            for c in range(k):
                p = scratch[k + c] * scale if from_logits else np.float64(row[j, c])
                scratch[c] += p
                own += p * p
            squares += own
        main_squares = 0.0
        for c in range(k):
            main_squares += (scratch[c] / m) ** 2
        rest = 1 - 2 * scratch[true] / m
        return squares / m + rest, main_squares + rest, squares / m - main_squares

    return terms


def log(k, from_logits):
    @step
    def terms(true, row, scratch, _):
        m, log_totals = len(row), 0.0
        for c in range(k):
            scratch[c] = 0
        for start in range(0, m, FACTORS):
            totals = 1.0
            for c in range(k):
                scratch[k + c] = 1
            for j in range(start, min(start + FACTORS, m)):
                total = 0.0
                if from_logits:
                    top = highest(row, j, k)
                    for c in range(k):
                        scratch[c] += row[j, c] - top
                        total += np.exp(row[j, c] - top)
                else:
                    for c in range(k):
                        p = max(np.float64(row[j, c]), EPSILON)
                        scratch[k + c] *= p
                        total += p
                totals *= total
            log_totals += np.log(totals)
            if not from_logits:
                for c in range(k):
                    scratch[c] += np.log(scratch[k + c])
        total = 0.0
        for c in range(k):
            total += np.exp((scratch[c] - log_totals) / m)
        loss, variance = (log_totals - scratch[true]) / m, -np.log(total)
        return loss, loss - variance, variance

    return terms


@step
def highest(row, j, k):
    top = row[j, 0]
    for c in range(1, k):
        top = max(top, row[j, c])
    return np.float64(top)


@step
def zero_one_from_votes(true, votes, k):
    """Clears the votes."""
    right, main, top, total = votes[true], 0, 0.0, 0.0
    for c in range(k):
        main = c if votes[c] > top else main
        top = max(top, votes[c])
        total += votes[c]
        votes[c] = 0
    return 1 - right / total, 1.0 * (main != true), 1 - top / total


def argmax(k, _):
    @step
    def terms(true, row, scratch, _):
        counts = scratch.view(np.int64)
        for j in range(len(row)):
            vote, top = 0, row[j, 0]
            for c in range(1, k):
                vote = c if row[j, c] > top else vote
                top = max(top, row[j, c])
            counts[np.uint64(vote)] += 1
        return zero_one_from_votes(true, counts, k)

    return terms


def weighted(k, _):
    @step
    def terms(true, row, votes, weights):
        for j in range(len(row)):
            # Unsigned indices spare Numba its check for negative ones.
            votes[np.uint64(row[j])] += weights[j]
        return zero_one_from_votes(true, votes, k)

    return terms


def costs(k, _):
    @step
    def terms(true, row, scratch, matrix):
        m, counts = len(row), scratch.view(np.int64)
        for j in range(m):
            counts[np.uint64(row[j])] += 1
        main, least = 0, 1e300
        for c in range(k):
            cost = 0.0
            for y in range(k):
                cost += counts[y] * matrix[y, c]
            main = c if cost < least else main
            least = min(least, cost)
        loss = variance = 0.0
        for y in range(k):
            loss += counts[y] * matrix[true, y]
            variance += counts[y] * matrix[main, y]
            counts[y] = 0
        return loss / m, matrix[true, main], variance / m

    return terms


@cache
def numba_loop(task, n_classes, from_logits):
    """A function of the truth, the predictions, and the weights or costs if there are any."""
    if not n_classes:
        return over_examples({"squared": squared, "absolute": absolute}[task])
    make = {"brier": brier, "log": log, "argmax": argmax, "weighted": weighted, "costs": costs}
    return over_examples(make[task](n_classes, from_logits), 2 * n_classes)
