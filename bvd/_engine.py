"""Runs the core over a whole problem: blocks, threads and the instruction set."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd import _core
from bvd._problem import TERMS, BadValue, Measures, Problem
from bvd._threads import default_thread_count, run_blocks

instruction_set = _core.INSTRUCTION_SETS[-1]

# Less input than this does not repay starting a thread.
BLOCK_BYTES = 2 << 20
# `_average` sets up its scratch memory for each block, so its blocks grow up to MAX_GROWTH times
# once there are enough to share out evenly.
ENOUGH_BLOCKS, MAX_GROWTH = 64, 8
# More than this in one block would keep Ctrl-C waiting.
MAX_BLOCK_BYTES = 128 << 20
# Memory is slow unless each model is read in runs this long.
RUN_BYTES = 16 << 10
CACHE_LINE = 64


def measure(problem: Problem, n_threads: int | None, per_example: bool = False) -> Measures:
    """Raises `UnreadableLabel` or `BadValue` if the core refuses a cell."""
    is_plain = _is_plain_zero_one(problem)
    if is_plain and not per_example:
        return Measures(_count(problem, n_threads))
    examples = _empty_examples(problem) if per_example else None
    means = _average(problem, n_threads, examples)
    # So that the summary is the same to the last bit with and without the examples.
    return Measures(_count(problem, n_threads) if is_plain else means, examples)


def _is_plain_zero_one(problem: Problem) -> bool:
    truth = problem.truth
    return (
        problem.loss == "zero_one"
        and truth.form == problem.predictions.form == "labels"
        and len(truth.parts) == truth.parts[0].values.ndim == 1
        and problem.sample_weight is None
        and problem.model_weight is None
        and not problem.omit
    )


def _count(problem: Problem, n_threads: int | None) -> dict[str, Any]:
    """The exact way: a tally of integers per thread."""
    opened = _core.Input(problem, instruction_set)
    total = _core.Tally(opened)
    n_examples, n_bytes = _size(problem)
    if n_bytes <= BLOCK_BYTES:
        total.add(0, n_examples)
    else:
        n_threads = min(n_threads or default_thread_count(), n_bytes // BLOCK_BYTES)
        block = _block_length(problem, n_bytes // n_examples, BLOCK_BYTES, n_threads)
        others = [_core.Tally(opened) for _ in range(1, min(n_threads, -(-n_examples // block)))]
        run_blocks([tally.add for tally in [total, *others]], n_examples, block)
        for other in others:
            total.merge(other)
    means = total.summary()
    means["noise"] = means["noise_effect"] = 0.0
    means["total_weight"] = float(n_examples)
    return means


def _average(
    problem: Problem, n_threads: int | None, examples: dict[str, NDArray[Any]] | None
) -> dict[str, Any]:
    """Floats round, so here the blocks depend on the problem alone and not on the threads."""
    opened = _core.Input(problem, instruction_set, examples)
    n_examples, n_bytes = _size(problem)
    # The other losses do more with each cell, so less input repays a thread.
    example_bytes = n_bytes // n_examples + 128
    n_least_blocks = example_bytes * n_examples / BLOCK_BYTES
    n_parts = min(4, max(1, int(4 * n_least_blocks)))
    growth = min(MAX_GROWTH, max(1, int(n_least_blocks / ENOUGH_BLOCKS)))
    block = _block_length(problem, example_bytes, growth * BLOCK_BYTES, n_parts)
    sums: list[Any] = [None] * -(-n_examples // block)

    def work(start: int, stop: int) -> None:
        sums[start // block] = opened.measure(start, stop)

    if len(sums) == 1:
        work(0, n_examples)
    else:
        run_blocks([work] * min(n_threads or default_thread_count(), len(sums)), n_examples, block)

    totals = {name: sum([block[name] for block in sums]) for name in sums[0]}
    weight = totals["total_weight"]
    if not math.isfinite(totals["loss"] + totals["variance"] + weight):
        raise BadValue(0, n_examples)
    for name in (*TERMS, "variance_on_unbiased", "variance_on_biased"):
        totals[name] = totals[name] / weight if weight else math.nan
    del totals["bad_start"], totals["bad_stop"]
    return totals


def _empty_examples(problem: Problem) -> dict[str, NDArray[Any]]:
    n, width = len(problem.truth.parts[0].values), problem.predictions.width
    arrays: dict[str, NDArray[Any]] = {name: np.empty(n) for name in (*TERMS, "c1", "c2")}
    if problem.loss == "kohavi_wolpert":
        return arrays
    over_labels = problem.loss in ("zero_one", "costs")
    for name in ("main_prediction", "optimal_prediction"):
        arrays[name] = (
            np.empty(n, np.int32) if over_labels else np.empty((n, width) if width else n)
        )
    if over_labels:
        arrays |= {name: np.empty(n) for name in ("variance_on_unbiased", "margin")}
        arrays |= {name: np.empty(n, np.bool_) for name in ("order_correct", "tied")}
    return arrays


def _size(problem: Problem) -> tuple[int, int]:
    """In examples and in bytes."""
    truth = problem.truth.parts
    return len(truth[0].values), sum([p.values.nbytes for p in truth + problem.predictions.parts])


def _block_length(problem: Problem, example_bytes: int, block_bytes: int, n_parts: int) -> int:
    """How many examples a thread takes at a time, for a multiple of `n_parts` equal blocks."""
    values, width = problem.predictions.parts[0].values, problem.predictions.width
    length, multiple = max(1, block_bytes // example_bytes), CACHE_LINE
    if values.ndim == 1 + bool(width) or abs(values.strides[0]) < abs(values.strides[1]):
        cell_bytes = values.itemsize * max(width, 1)
        length = max(length, min(RUN_BYTES // cell_bytes, MAX_BLOCK_BYTES // example_bytes))
    if length < CACHE_LINE:
        multiple = 16 if length >= 4 else 1
    n_blocks = _round_up(math.ceil(len(values) / length), n_parts)
    return _round_up(math.ceil(len(values) / n_blocks), multiple)


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple
