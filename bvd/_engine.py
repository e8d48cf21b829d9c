"""Runs the core over a whole input: blocks, threads and the instruction set."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd import _core
from bvd._threads import default_thread_count, run_blocks

instruction_set = _core.INSTRUCTION_SETS[-1]

# Less input than this does not repay starting a thread.
BLOCK_BYTES = 2 << 20
# More than this in one block would keep Ctrl-C waiting.
MAX_BLOCK_BYTES = 128 << 20
# Memory is slow unless each model is read in runs this long.
RUN_BYTES = 16 << 10
CACHE_LINE = 64


class Codes(NamedTuple):
    """Numbers that stand for labels: ``lookup[values - first]``, or else the values."""

    values: NDArray[Any]
    lookup: NDArray[np.int32] | None = None
    first: int = 0


def count(
    truth: Codes,
    predictions: list[Codes],
    ties: str,
    n_threads: int | None,
    examples: _core.Examples | None = None,
) -> dict[str, Any]:
    """The fields of ``bvd_summary``. `predictions` is one matrix, or a column per model."""
    problem = _core.Input(truth, predictions)
    total = _core.Tally(problem, ties, instruction_set)
    n_examples = len(truth.values)
    n_bytes = truth.values.nbytes + sum([part.values.nbytes for part in predictions])
    if n_bytes <= BLOCK_BYTES:
        total.add(0, n_examples, examples)
        return total.summary()

    n_threads = min(n_threads or default_thread_count(), n_bytes // BLOCK_BYTES)
    block = _block_length(predictions[0].values, n_bytes // n_examples, n_threads)
    n_threads = min(n_threads, math.ceil(n_examples / block))
    others = [_core.Tally(problem, ties, instruction_set) for _ in range(n_threads - 1)]
    workers = [partial(tally.add, examples=examples) for tally in [total, *others]]
    run_blocks(workers, n_examples, block)
    for other in others:
        total.merge(other)
    return total.summary()


def _block_length(values: NDArray[Any], example_bytes: int, n_threads: int) -> int:
    """How many examples a thread takes at a time."""
    length, multiple = max(1, BLOCK_BYTES // example_bytes), CACHE_LINE
    if values.ndim == 1 or abs(values.strides[0]) < abs(values.strides[1]):
        length = max(length, min(RUN_BYTES // values.itemsize, MAX_BLOCK_BYTES // example_bytes))
        multiple = CACHE_LINE // values.itemsize
    elif length < CACHE_LINE:
        multiple = 1
    # Equal shares, so that the threads finish together.
    n_blocks = _round_up(math.ceil(len(values) / length), n_threads)
    return _round_up(math.ceil(len(values) / n_blocks), multiple)


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple
