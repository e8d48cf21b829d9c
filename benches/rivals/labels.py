"""Other ways to decompose plain zero-one loss.

Each returns (loss, bias, variance) and gives ties to the lowest class. They are told the number
of classes and check nothing, so they do less than `bvd.decompose` does.
"""

from functools import cache

import numba
import numpy as np

# Examples that are counted together when there is a row per model, if their counts fit the cache.
TILE, CACHED_COUNTS = 2048, 1 << 16
# With no more models than this, comparing them all may beat a histogram.
FEW_MODELS = 8
# Below this many cells, one thread may beat two.
SMALL = 10**6


def numba_loops(truth, matrix, n_classes):
    """The loops that suit an examples x models matrix in its own orientation, as jobs."""
    has_example_rows = abs(matrix.strides[0]) > abs(matrix.strides[1])
    if has_example_rows:
        loops = {"Numba": lambda: count_rows(truth, matrix, n_classes)}
    else:
        loops = {"Numba": lambda: count_models(truth, matrix.T, n_classes)}
    if (m := matrix.shape[1]) <= FEW_MODELS and matrix.flags.forc:
        compare, cells = (
            _compare_pairs(m, has_example_rows, matrix.size >= SMALL),
            matrix.ravel("K"),
        )
        loops["Numba, pairs"] = lambda: compare(truth, cells)
    return loops


def count_rows(truth, matrix, n_classes):
    """For a row per example."""
    return _run(_count_rows, truth, matrix, n_classes)


def count_models(truth, models, n_classes):
    """For a row per model, or a list with an array per model."""
    if isinstance(models, list):
        if len(truth) * len(models) < SMALL:  # A typed list is slow to fill.
            return _run(_count_models, truth, np.array(models), n_classes)
        models = numba.typed.List(models)
    return _run(_count_models, truth, models, n_classes)


def _run(loop, truth, cells, n_classes):
    n_cells = getattr(cells, "size", SMALL)
    n_threads = numba.get_num_threads() if n_cells >= SMALL else 1
    return _compiled(loop, n_threads > 1)(truth, cells, n_classes, n_threads)


@cache
def _compiled(loop, parallel):
    return numba.njit(loop, parallel=parallel)


# Below, unsigned indices spare Numba its check for negative ones, and a maximum of
# (count << 32) - label finds the top count and its lowest class without a branch.


def _count_rows(truth, matrix, n_classes, n_threads):
    n, m = matrix.shape
    right = biased = agreeing = 0
    for thread in numba.prange(n_threads):
        # The padding keeps the threads' histograms off each other's cache lines.
        counts = np.zeros(n_classes + 64, np.int32)
        for i in range(n * thread // n_threads, n * (thread + 1) // n_threads):
            row = matrix[i]
            for j in range(m):
                counts[np.uint64(row[j])] += 1
            right += counts[np.uint64(truth[i])]
            best = 0
            if n_classes <= m:
                for label in range(n_classes):
                    best = max(best, (np.int64(counts[label]) << 32) - label)
                    counts[label] = 0
            else:
                for j in range(m):
                    cell = np.uint64(row[j])
                    best = max(best, (np.int64(counts[cell]) << 32) - np.int64(cell))
                    counts[cell] = 0
            top = (best + 0xFFFFFFFF) >> 32
            agreeing += top
            biased += (top << 32) - best != truth[i]
    return 1 - right / (n * m), biased / n, 1 - agreeing / (n * m)


def _count_models(truth, models, n_classes, n_threads):
    n, m = len(truth), len(models)
    tile = min(TILE, n, max(16, CACHED_COUNTS // n_classes))
    right = biased = agreeing = 0
    for thread in numba.prange(n_threads):
        counts = np.zeros((tile + 8, n_classes), np.int32)
        end = n * (thread + 1) // n_threads
        for start in range(n * thread // n_threads, end, tile):
            stop = min(start + tile, end)
            for j in range(m):
                votes = models[j][start:stop]
                for i in range(len(votes)):
                    counts[i, np.uint64(votes[i])] += 1
            for i in range(stop - start):
                right += counts[i, np.uint64(truth[start + i])]
                best = 0
                if n_classes <= 4 * m:
                    for label in range(n_classes):
                        best = max(best, (np.int64(counts[i, label]) << 32) - label)
                        counts[i, label] = 0
                else:
                    for j in range(m):
                        cell = np.uint64(models[j][start + i])
                        best = max(best, (np.int64(counts[i, cell]) << 32) - np.int64(cell))
                        counts[i, cell] = 0
                top = (best + 0xFFFFFFFF) >> 32
                agreeing += top
                biased += (top << 32) - best != truth[start + i]
    return 1 - right / (n * m), biased / n, 1 - agreeing / (n * m)


@cache
def _compare_pairs(m, has_example_rows, parallel):
    """The number of models is compiled in, so that the loop over the examples is vectorised."""

    @numba.njit(parallel=parallel)
    def loop(truth, cells):
        n = len(truth)
        step, model_step = (m, 1) if has_example_rows else (1, n)
        right = biased = agreeing = 0
        for i in numba.prange(n):
            best = 0
            for j in range(m):
                vote, count = cells[np.uint64(i * step + j * model_step)], 1
                for other in range(j + 1, m):
                    count += cells[np.uint64(i * step + other * model_step)] == vote
                right += vote == truth[i]
                best = max(best, (count << 32) - np.int64(vote))
            top = (best + 0xFFFFFFFF) >> 32
            agreeing += top
            biased += (top << 32) - best != truth[i]
        return 1 - right / (n * m), biased / n, 1 - agreeing / (n * m)

    return loop


def mlxtend_method(truth, matrix):
    """How mlxtend decomposes its matrix, which it does not offer as a function."""
    main = np.apply_along_axis(lambda votes: np.bincount(votes).argmax(), 1, matrix)
    loss = np.apply_along_axis(lambda model: (model != truth).mean(), 0, matrix).mean()
    variance = sum(np.count_nonzero(model != main) for model in matrix.T) / matrix.size
    return loss, (main != truth).mean(), variance
