"""Runs the core over a whole problem: blocks, threads and the instruction set."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd import _core
from bvd._problem import TERMS, BadValue, Chunked, Codes, Measures, Problem
from bvd._threads import default_thread_count, map_on_threads, run_blocks, thread_limit

instruction_set = _core.INSTRUCTION_SETS[-1]

# Less input than this does not repay starting a thread.
BLOCK_BYTES = 2 << 20
# `_sum` sets up its scratch memory for each block, so its blocks grow up to MAX_GROWTH times
# once there are enough to share out evenly.
ENOUGH_BLOCKS, MAX_GROWTH = 64, 8
# More than this in one block would keep Ctrl-C waiting.
MAX_BLOCK_BYTES = 128 << 20
# Memory is slow unless each model is read in runs this long.
RUN_BYTES = 16 << 10
CACHE_LINE = 64
# The core has an example in each vector lane, unless there are outputs enough to fill them.
LANES, MANY_OUTPUTS = 16, 256

Examples = dict[str, NDArray[Any]] | None
# Exact totals for plain zero-one loss. Else, or for each example's terms too, each block's sums.
Totals = tuple[_core.Tally | None, list[dict[str, Any]]]


def measure(problem: Problem, n_threads: int | None, per_example: bool = False) -> Measures:
    """Raises `UnreadableLabel` or `BadValue` if the core refuses a cell."""
    examples = _empty_examples(problem) if per_example else None
    is_chunked = isinstance(problem.predictions.parts[0].values, Chunked)
    tally, sums = (_total_chunks if is_chunked else _total)(problem, n_threads, examples)
    if tally is None:
        return Measures(_means(sums, len(problem.truth.parts[0].values)), examples)
    means = tally.summary()
    means["noise"] = means["noise_effect"] = 0.0
    means["total_weight"] = float(means["n_examples"])
    return Measures(means, examples)


def _total(problem: Problem, n_threads: int | None, examples: Examples) -> Totals:
    opened, truth = _core.Input(problem, instruction_set, examples), problem.truth
    is_plain = (
        problem.counts_every_vote_once()
        and truth.form == problem.predictions.form == "labels"
        and len(truth.parts) == truth.parts[0].values.ndim == 1
    )
    if is_plain and examples is None:
        return _count(problem, opened, n_threads), []
    return _sum(problem, opened, n_threads, is_plain)


def _count(problem: Problem, opened: _core.Input, n_threads: int | None) -> _core.Tally:
    """The exact way: a tally of integers per thread."""
    total = _core.Tally(opened)
    n_examples, n_bytes = _size(problem)
    if n_bytes <= BLOCK_BYTES:
        total.add(0, n_examples)
        return total
    n_threads = min(n_threads or default_thread_count(), n_bytes // BLOCK_BYTES)
    block = _block_length(problem, n_bytes // n_examples, BLOCK_BYTES, n_threads)
    others = [_core.Tally(opened) for _ in range(1, min(n_threads, -(-n_examples // block)))]
    run_blocks([tally.add for tally in [total, *others]], n_examples, block)
    return _merge([total, *others])


def _sum(problem: Problem, opened: _core.Input, n_threads: int | None, is_plain: bool) -> Totals:
    """Floats round, so here the blocks depend on the problem alone and not on the threads."""
    n_examples, n_bytes = _size(problem)
    # The other losses do more with each cell, so less input repays a thread.
    example_bytes = n_bytes // n_examples + 128
    n_least_blocks = example_bytes * n_examples / BLOCK_BYTES
    if n_least_blocks < 0.5 and not is_plain:
        return None, [opened.measure(0, n_examples)]
    n_parts = min(4, max(1, int(4 * n_least_blocks)))
    growth = 1 if is_plain else min(MAX_GROWTH, max(1, int(n_least_blocks / ENOUGH_BLOCKS)))
    block = _block_length(problem, example_bytes, growth * BLOCK_BYTES, n_parts)
    if problem.predictions.width < MANY_OUTPUTS and LANES * example_bytes <= MAX_BLOCK_BYTES:
        block = max(block, LANES)
    sums: list[Any] = [None] * -(-n_examples // block)

    def work(tally: _core.Tally | None, start: int, stop: int) -> None:
        sums[start // block] = opened.measure(start, stop)
        # While the block is in the cache, so that the summary is `decompose`'s to the last bit.
        if tally is not None:
            tally.add(start, stop)

    n_workers = min(n_threads or default_thread_count(), len(sums))
    tallies = [_core.Tally(opened) for _ in range(n_workers * is_plain)]
    workers: list[Callable[[int, int], None]]
    workers = [partial(work, tally) for tally in tallies] or [partial(work, None)] * n_workers
    run_blocks(workers, n_examples, block)
    return _merge(tallies) if tallies else None, sums


def _total_chunks(problem: Problem, n_threads: int | None, examples: Examples) -> Totals:
    """Each chunk is a problem of its own."""
    truth, predictions, weights = problem.truth, problem.predictions, problem.sample_weight
    columns: list[Any] = predictions.parts
    starts = columns[0].values.starts
    kept: list[_core.Tally] = []

    def total(k: int) -> list[dict[str, Any]]:
        rows = slice(starts[k], starts[k + 1])
        true = [Codes(values[rows], lookup, first) for values, lookup, first in truth.parts]
        parts = [Codes(values.chunks[k], lookup, first) for values, lookup, first in columns]
        piece = replace(
            problem,
            truth=replace(truth, parts=true),
            predictions=replace(predictions, parts=parts),
            sample_weight=None if weights is None else weights[rows],
        )
        try:
            tally, sums = _total(
                piece, None, examples and {k: v[rows] for k, v in examples.items()}
            )
        except BadValue as bad:
            raise BadValue(rows.start + bad.start, rows.start + bad.stop) from None
        if tally is not None:
            with merging:  # At once, because each holds scratch memory.
                kept[:] = [_merge([*kept, tally])]
        return sums

    merging = Lock()
    with thread_limit(n_threads):
        sums = map_on_threads(total, range(len(starts) - 1))
    return kept[0] if kept else None, [block for piece in sums for block in piece]


def _merge(tallies: list[_core.Tally]) -> _core.Tally:
    for other in tallies[1:]:
        tallies[0].merge(other)
    return tallies[0]


def _means(sums: list[dict[str, Any]], n_examples: int) -> dict[str, Any]:
    totals = sums[0]
    if len(sums) > 1:
        totals = {name: sum([block[name] for block in sums]) for name in totals}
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
        multiple = LANES if length >= 4 else 1
    n_blocks = _round_up(math.ceil(len(values) / length), n_parts)
    return _round_up(math.ceil(len(values) / n_blocks), multiple)


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple
