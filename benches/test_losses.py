"""Times the other losses beside each baseline. `pytest benches` prints the ratios."""

from functools import lru_cache, partial
from timeit import timeit

import baselines
import numpy as np
import pytest
from loss_baselines import numba_loop
from scores import make_predictions

import bvd

# The reference works chunk by chunk, so it gets this many cells and its time is scaled up.
REFERENCE_CELLS = 25 * 10**6


@lru_cache(maxsize=1)
def _make_input(case):
    truth, cells = make_predictions(case.form, case.n_examples, case.n_models, case.n_classes)
    if case.form == "probabilities" and case.dtype == "float64":
        cells = cells / np.einsum("ijc->ij", cells, dtype=np.float64)[..., None]
    axis = 0 if case.layout == "examples" else 1
    cells = np.ascontiguousarray(cells.swapaxes(0, axis), case.dtype).swapaxes(0, axis)
    return truth if truth.dtype == np.int64 else truth.astype(case.dtype), cells


def make_input(case):
    return _make_input(case._replace(task=None))


def make_extra(case):
    """The costs or the models' weights."""
    rng, k = np.random.default_rng(0), case.n_classes
    if case.task == "costs":
        return rng.integers(1, 10, (k, k)) * (1 - np.eye(k))
    return rng.uniform(0.1, 1, case.n_models) if case.task == "weighted" else None


def decomposer(api, case, **options):
    if case.task == "costs":
        options["loss"] = bvd.CostMatrix(make_extra(case))
    elif case.task == "weighted":
        options["model_weight"] = make_extra(case)
    elif case.task != "argmax":
        options["loss"] = case.task
    return partial(api.decompose, model_axis=1, from_logits=case.form == "logits", **options)


def terms(result):
    return result.loss, result.bias, result.variance


def test_bvd(benchmark, figures, case):
    """Memory's speed on a shared machine drifts by half, so bvd and its yardsticks take turns."""
    inputs = make_input(case)
    yardsticks = {}
    if case.n_cells >= 10**6:  # A shorter read would time Python, not memory.
        yardsticks["read"] = baselines.bare_read
    if case.task in ("costs", "weighted"):
        yardsticks["plain"] = partial(bvd.decompose, model_axis=1)
    times = {name: [] for name in yardsticks}

    def time_yardsticks():
        for name, function in yardsticks.items():
            times[name].append(timeit(partial(function, *inputs), number=1))
        return inputs, {}

    benchmark.pedantic(decomposer(bvd, case), setup=time_yardsticks, rounds=9)
    figures[case, "bvd"] = benchmark.stats["min"]
    for name, theirs in times.items():
        figures[case, name] = np.median(np.divide(benchmark.stats["data"], theirs))


def test_reference(benchmark, figures, case):
    n = case.n_examples * min(REFERENCE_CELLS, case.n_cells) // case.n_cells
    inputs = [array[:n] for array in make_input(case)]
    answer = benchmark.pedantic(decomposer(bvd.reference, case), inputs, rounds=3)
    np.testing.assert_allclose(terms(answer), terms(decomposer(bvd, case)(*inputs)), rtol=1e-9)
    figures[case, "reference"] = benchmark.stats["min"] * case.n_examples / n


def test_numba(benchmark, figures, case):
    if case.layout != "examples":
        pytest.skip("The loops are written for a row per example, and that time stands for both.")
    if case.task == "zero_one":
        loop, extra = baselines.numba_histogram, case.n_classes
    else:
        loop, extra = numba_loop(case.task, case.n_classes, case.form == "logits"), make_extra(case)
    inputs = make_input(case)
    # The first round also compiles.
    answer = benchmark.pedantic(loop, (*inputs, extra), rounds=3)
    expected = terms(decomposer(bvd, case, ties="lowest")(*inputs))
    np.testing.assert_allclose(answer, expected, rtol=1e-7)
    figures[case, "numba"] = benchmark.stats["min"]
