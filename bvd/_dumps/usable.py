"""`decompose` refuses a block with nothing in it to count, so such a block joins a neighbour."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bvd._dumps.options import Options
from bvd._dumps.sheet import Block, join
from bvd._dumps.spelling import NA_WORDS, number_in, tidy


def usable_blocks(blocks: Iterator[Block], options: Options) -> Iterator[Block]:
    held: list[Block] = []
    has_any = False
    for block in blocks:
        if not (options.omit or "weights" in block):
            yield block
            continue
        if _counts(block, options):
            if has_any:
                yield join(held)
                held = []
            has_any = True
        held.append(block)
    if held:
        yield join(held)


def _counts(block: Block, options: Options) -> bool:
    """Whether some example surely has both a weight and a prediction."""
    grid, marks = block["predictions"], options.missing_numbers
    rows: Any = slice(None)
    if "weights" in block:
        rows = np.flatnonzero(block["weights"].values.reshape(len(grid), -1)[:, 0] > 0)
    if not options.omit:
        return len(rows) > 0

    def may_be_gap(text: str) -> bool:
        is_marked = text in options.missing or (bool(marks) and number_in(text) in marks)
        return not text or is_marked or text.lower() in NA_WORDS

    values = grid.values[rows]
    if grid.tokens is None:
        is_gap = np.isin(values, marks) | (values != values)
    else:
        is_gap = np.array([may_be_gap(tidy(token)) for token in grid.texts()])[values]
    return not (is_gap.any(axis=2) if values.ndim == 3 else is_gap).all()
