"""Running sums, and plain Dask reductions.

Each returns (loss, bias, variance), gives ties to the lowest class and checks nothing. The sums
of squares would lose a variance that is small beside the loss.
"""

from functools import cache

import dask
import dask.array as da
import numba
import numpy as np

EPSILON = np.finfo(np.float64).eps
# Below this many cells in a model, one thread beats two.
SMALL = 20_000


def running(job, truth, models, *arguments):
    """`job` with NumPy's version of its step, and with Numba's."""
    parallel = models[0].size >= SMALL
    return {
        "NumPy": lambda: job(job.numpy, truth, models, *arguments),
        "Numba": lambda: job(_compiled(job.numba, parallel), truth, models, *arguments),
    }


@cache
def _compiled(loop, parallel):
    return numba.njit(loop, parallel=parallel, fastmath={"reassoc"})


def _steps(numpy, numba):
    def attach(job):
        job.numpy, job.numba = numpy, numba
        return job

    return attach


def _count(counts, model, weight):
    cells = np.arange(0, counts.size, counts.shape[1]) + model
    np.add.at(counts.reshape(-1), cells, weight)


def _count_each(counts, model, weight):
    for i in numba.prange(len(model)):
        counts[i, np.uint64(model[i])] += weight


@_steps(_count, _count_each)
def votes(step, truth, models, n_classes, weights=None):
    if weights is None:
        weights = np.ones(len(models), np.min_scalar_type(len(models)))
    counts = np.zeros((len(truth), n_classes), weights.dtype)
    for model, weight in zip(models, weights, strict=True):
        step(counts, model, weight)
    main, each = counts.argmax(axis=1), np.arange(len(truth))
    right, top = (counts[each, labels].mean() / weights.sum() for labels in (truth, main))
    return 1 - right, np.mean(main != truth), 1 - top


def _add_errors(total, truth, model):
    errors = model - truth
    total += errors
    return np.einsum("i,i", errors, errors)


def _add_each_error(total, truth, model):
    squares = 0.0
    for i in numba.prange(len(model)):
        error = model[i] - truth[i]
        total[i] += error
        squares += error * error
    return squares


@_steps(_add_errors, _add_each_error)
def squared(step, truth, models):
    total, n_cells = np.zeros(len(truth)), len(truth) * len(models)
    loss = sum(step(total, truth, model) for model in models) / n_cells
    bias = np.einsum("i,i", total, total) / (n_cells * len(models))
    return loss, bias, loss - bias


def _add_present(sums, truth, model):
    present = model == model
    errors = np.where(present, model - truth, 0)
    sums[0] += present
    sums[1] += errors
    sums[2] += errors * errors


def _add_each_present(sums, truth, model):
    for i in numba.prange(len(model)):
        present = model[i] == model[i]
        error = model[i] - truth[i] if present else 0.0
        sums[0, i] += present
        sums[1, i] += error
        sums[2, i] += error * error


@_steps(_add_present, _add_each_present)
def squared_with_gaps(step, truth, models):
    sums = np.zeros((3, len(truth)))
    for model in models:
        step(sums, truth, model)
    count, total, squares = sums if sums[0].all() else sums[:, sums[0] > 0]
    loss, bias = np.mean(squares / count), np.mean((total / count) ** 2)
    return loss, bias, loss - bias


def _add_logs(total, model):
    total += np.log(np.maximum(model, EPSILON))


def _add_each_log(total, model):
    for i in numba.prange(len(model)):
        for c in range(model.shape[1]):
            total[i, c] += np.log(max(model[i, c], np.float32(EPSILON)))


@_steps(_add_logs, _add_each_log)
def log(step, truth, models):
    mean = np.zeros(models[0].shape)
    for model in models:
        step(mean, model)
    mean /= len(models)
    loss = -mean[np.arange(len(truth)), truth].mean()
    variance = -np.log(np.einsum("ij->i", np.exp(mean))).mean()
    return loss, loss - variance, variance


def dask_votes(truth, models, n_classes):
    """`models` has a row for each."""
    counter = np.min_scalar_type(len(models))
    counts = da.stack([(models == c).sum(axis=0, dtype=counter) for c in range(n_classes)])
    counts = counts.rechunk({0: -1})
    wrong, biased = (models != truth).sum(), counts.argmax(axis=0) != truth
    wrong, bias, top = dask.compute(wrong, biased.mean(), counts.max(axis=0).mean())
    return wrong / models.size, bias, 1 - top / len(models)


def dask_squared(truth, models):
    errors = models - truth
    loss, bias = dask.compute((errors**2).mean(), (errors.mean(axis=0) ** 2).mean())
    return loss, bias, loss - bias
