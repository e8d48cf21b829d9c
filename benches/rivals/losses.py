"""Parallel Numba loops for all but plain zero-one loss, most for a row per example.

Each returns (loss, bias, variance), sums in double precision, gives ties to the lowest class
and checks nothing. The number of classes is compiled in, so that loops over them unroll.
"""

from functools import cache, partial

import numba
import numpy as np

# All but the assumption that there is no NaN.
FAST_MATH = {"ninf", "nsz", "arcp", "contract", "afn", "reassoc"}
step = numba.njit(fastmath=FAST_MATH, error_model="numpy", forceinline=True)

EPSILON = np.finfo(np.float64).eps
# A product of this many clipped probabilities cannot underflow, and needs only one logarithm.
FACTORS = 16
TILE = 2048
# Below this many cells, one thread beats two.
SMALL = 20_000


@cache
def over_examples(terms, *settings, weighted=False, keep=False):
    """Averages ``terms(true, row, scratch, extra)`` over the examples, on every core.

    With `settings`, the first of which is the number of classes, `terms` makes that function.
    If `weighted`, `extra` holds the examples' weights. With `keep` it gives each example's terms.
    """
    terms = terms(*settings) if settings else terms

    def loop(truth, predictions, extra, kept, scratch_size, n_threads):
        n = len(truth)
        loss = bias = variance = total = 0.0
        for thread in numba.prange(n_threads):
            # The padding keeps the threads off each other's cache lines.
            scratch = np.zeros(scratch_size + 32)
            for i in range(n * thread // n_threads, n * (thread + 1) // n_threads):
                each = terms(truth[i], predictions[i], scratch, extra)
                weight = extra[i] if weighted else 1.0
                loss += weight * each[0]
                bias += weight * each[1]
                variance += weight * each[2]
                total += weight
                if keep:
                    kept[0, i], kept[1, i], kept[2, i] = each
                    kept[3, i] = each[0] - each[1]
        return loss / total, bias / total, variance / total

    compile_it = partial(numba.njit, loop, fastmath=FAST_MATH, error_model="numpy")
    serial, parallel = compile_it(), compile_it(parallel=True)

    def run(truth, predictions, extra=None):
        width = settings[0] if settings else predictions[0, 0].size
        kept = np.empty((4, len(truth) * keep))
        if predictions.size < SMALL:
            return serial(truth, predictions, extra, kept, 2 * width, 1)
        return parallel(truth, predictions, extra, kept, 2 * width, numba.get_num_threads())

    return run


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
    if len(row) == 3:
        main = np.float64(max(min(row[0], row[1]), min(max(row[0], row[1]), row[2])))
    else:
        main = np.float64(np.median(row))
    loss = variance = 0.0
    for j in range(len(row)):
        loss += abs(np.float64(row[j]) - true)
        variance += abs(row[j] - main)
    return loss / len(row), abs(main - true), variance / len(row)


@step
def squared_with_gaps(true, row, scratch, _):
    total = squares = count = 0.0
    for j in range(len(row)):
        is_there = not np.isnan(row[j])
        error = np.float64(row[j]) - true if is_there else 0.0
        total += error
        squares += error * error
        count += is_there
    loss, bias = squares / count, (total / count) ** 2
    return loss, bias, loss - bias


@step
def squared_with_weights(true, row, scratch, shares):
    mean = loss = 0.0
    for j in range(len(row)):
        error = np.float64(row[j]) - true
        mean += shares[j] * error
        loss += shares[j] * error * error
    return loss, mean**2, loss - mean**2


@step
def squared_with_noise(observed, row, scratch, _):
    optimal = observed.mean()
    loss, bias, variance = squared(optimal, row, scratch, _)
    return loss + squared(optimal, observed, scratch, _)[0], bias, variance


@step
def squared_with_outputs(true, row, scratch, _):
    (m, k), loss, bias = row.shape, 0.0, 0.0
    for j in range(m):
        for c in range(k):
            error = np.float64(row[j, c]) - true[c]
            scratch[c] += error
            scratch[k + c] += error * error
    for c in range(k):
        loss += scratch[k + c] / (m * k)
        bias += (scratch[c] / m) ** 2 / k
        scratch[c] = scratch[k + c] = 0
    return loss, bias, loss - bias


@step
def binary_log(true, row, scratch, _):
    m, ones, zeros = len(row), 0.0, 0.0
    for start in range(0, m, FACTORS):
        one = zero = 1.0
        for j in range(start, min(start + FACTORS, m)):
            one *= max(np.float64(row[j]), EPSILON)
            zero *= max(1 - np.float64(row[j]), EPSILON)
        ones += np.log(one) / m
        zeros += np.log(zero) / m
    loss, variance = -ones if true else -zeros, -np.log(np.exp(ones) + np.exp(zeros))
    return loss, loss - variance, variance


@step
def thresholded(true, row, scratch, threshold):
    m, ones = len(row), 0
    for j in range(m):
        ones += row[j] >= threshold
    return (m - ones if true else ones) / m, 1.0 * ((2 * ones > m) != true), min(ones, m - ones) / m


def brier(k, from_logits):
    scale_of_loss = 0.5 if k == 2 else 1.0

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
        loss, bias = scale_of_loss * (squares / m + rest), scale_of_loss * (main_squares + rest)
        return loss, bias, loss - bias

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


def argmax(k):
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


def weighted(k):
    @step
    def terms(true, row, votes, weights):
        for j in range(len(row)):
            # Unsigned indices spare Numba its check for negative ones.
            votes[np.uint64(row[j])] += weights[j]
        return zero_one_from_votes(true, votes, k)

    return terms


def costs(k):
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


def gapped(k):
    @step
    def terms(true, row, scratch, _):
        counts = scratch.view(np.int64)
        for j in range(len(row)):
            counts[np.uint64(k if np.isnan(row[j]) else row[j])] += 1
        return zero_one_from_votes(np.int64(true), counts, k)

    return terms


def annotated(k):
    @step
    def terms(observed, row, scratch, _):
        m, n, counts = len(row), len(observed), scratch.view(np.int64)
        for j in range(m):
            counts[np.uint64(row[j])] += 1
        agreeing = 0
        for j in range(n):
            counts[np.uint64(k + observed[j])] += 1
            agreeing += counts[np.uint64(observed[j])]
        optimal = counts[k : 2 * k].argmax()
        counts[k : 2 * k] = 0
        _, bias, variance = zero_one_from_votes(optimal, counts, k)
        return 1 - agreeing / (m * n), bias, variance

    return terms


def softly_labelled(k):
    @step
    def terms(shares, row, scratch, _):
        m, counts, agreeing = len(row), scratch.view(np.int64), 0.0
        for j in range(m):
            counts[np.uint64(row[j])] += 1
        for c in range(k):
            agreeing += counts[c] * shares[c]
        _, bias, variance = zero_one_from_votes(shares.argmax(), counts, k)
        return 1 - agreeing / m, bias, variance

    return terms


def counted(k):
    @step
    def terms(true, row, scratch, _):
        counts = scratch.view(np.int64)
        for j in range(len(row)):
            counts[np.uint64(row[j])] += 1
        if k <= len(row):
            return zero_one_from_votes(true, counts, k)
        m, right, best = len(row), counts[np.uint64(true)], 0
        for j in range(m):
            best = max(best, (counts[np.uint64(row[j])] << 32) - row[j])
            counts[np.uint64(row[j])] = 0
        top = (best + 0xFFFFFFFF) >> 32
        return 1 - right / m, 1.0 * ((top << 32) - best != true), 1 - top / m

    return terms


def kohavi_wolpert(k):
    @step
    def terms(true, row, scratch, _):
        m, counts, squares = len(row), scratch.view(np.int64), 0
        for j in range(m):
            counts[np.uint64(row[j])] += 1
        loss = 1 - counts[true] / m
        for c in range(k):
            squares += counts[c] ** 2
            counts[c] = 0
        variance = (1 - squares / m**2) / 2
        return loss, loss - variance, variance

    return terms


@numba.njit(parallel=True, fastmath=FAST_MATH, error_model="numpy")
def squared_by_model(truth, models):
    """For a row, or an array, per model."""
    n, m = len(truth), len(models)
    loss = bias = 0.0
    tile = min(TILE, -(-n // 2))
    for number in numba.prange(-(-n // tile)):
        true = truth[number * tile : (number + 1) * tile]
        totals, squares = np.zeros(len(true)), 0.0
        for j in range(m):
            values = models[j][number * tile : (number + 1) * tile]
            for i in range(len(true)):
                error = np.float64(values[i]) - true[i]
                totals[i] += error
                squares += error * error
        loss += squares / m
        bias += (totals * totals).sum() / m**2
    return loss / n, bias / n, (loss - bias) / n
