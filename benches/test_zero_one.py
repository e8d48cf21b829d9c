"""Times `bvd.decompose` beside each baseline. `pytest benches` prints the ratios."""

from functools import lru_cache
from timeit import timeit

import baselines
import numpy as np
import pytest
from grid import Case
from votes import make_votes

import bvd

CONTENDERS = {
    "bvd": lambda truth, matrix, _: terms(bvd.decompose(truth, matrix, model_axis=1)),
    "numba": baselines.numba_histogram,
    "reference": lambda truth, matrix, _: terms(
        bvd.reference.decompose(truth, matrix, model_axis=1)
    ),
    "scalar C": baselines.scalar_c,
    "mlxtend": baselines.mlxtend_method,
}


def count_timed_examples(contender, case):
    """The slow contenders would take hours, so they get the first examples and are scaled up."""
    if contender == "reference":
        return 10**7 // case.n_models
    # These two scan every class for every example.
    steps = {"scalar C": 10**7, "mlxtend": 10**6}.get(contender)
    return max(500, steps // (case.n_models + case.n_classes + 100)) if steps else case.n_examples


def terms(result):
    return result.loss, result.bias, result.variance


@lru_cache(maxsize=1)
def make_input(case: Case):
    truth, matrix = make_votes(case.votes, case.n_examples, case.n_models, case.n_classes)
    order = "C" if case.layout == "examples" else "F"
    return truth.astype(case.dtype), matrix.astype(case.dtype, order=order)


@pytest.mark.benchmark(min_rounds=3, max_time=0.1)
@pytest.mark.parametrize("contender", CONTENDERS)
def test_decompose(benchmark, figures, contender, case):
    truth, matrix = make_input(case)
    if (n := count_timed_examples(contender, case)) < case.n_examples:
        truth, matrix = truth[:n], matrix[:n].copy(order="K")

    # The first call also compiles whatever needs it.
    answer = CONTENDERS[contender](truth, matrix, case.n_classes)
    ties = "average" if contender in ("bvd", "reference") else "lowest"
    expected = terms(bvd.decompose(truth, matrix, model_axis=1, ties=ties))
    np.testing.assert_allclose(answer, expected, atol=1e-8)

    benchmark(CONTENDERS[contender], truth, matrix, case.n_classes)
    figures[case, contender] = benchmark.stats["min"] * case.n_examples / len(truth)


def test_bare_read(benchmark, figures, case):
    """Memory's speed on a shared machine drifts by half, so the read and bvd take turns."""
    if case.n_cells < 10**6:
        pytest.skip("So short a read would time Python, not memory.")
    truth, matrix = make_input(case)
    ours = []

    def time_bvd():
        ours.append(timeit(lambda: bvd.decompose(truth, matrix, model_axis=1), number=1))

    benchmark.pedantic(baselines.bare_read, (truth, matrix), setup=time_bvd, rounds=15)
    figures[case, "read"] = np.median(np.divide(ours, benchmark.stats["data"]))
