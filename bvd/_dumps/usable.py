"""`decompose` refuses a block with nothing in it to count, so such a block joins a neighbour."""

from collections.abc import Iterator

import numpy as np

from bvd._dumps.options import Options
from bvd._dumps.sheet import Block, join
from bvd._dumps.spelling import number_in, tidy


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
    rows = np.arange(len(grid))
    if "weights" in block:
        rows = rows[block["weights"].values.reshape(len(grid), -1)[:, 0] > 0]
    if not options.omit:
        return len(rows) > 0

    texts = [] if grid.tokens is None else map(tidy, grid.texts())
    are_gaps = np.array(
        [options.is_gap(x) or (bool(marks) and number_in(x) in marks) for x in texts]
    )
    for values in (grid.values[some] for some in (rows[:1], rows[1:])):  # The first mostly does.
        is_gap = (
            np.isin(values, marks) | (values != values) if grid.tokens is None else are_gaps[values]
        )
        if not (is_gap.any(axis=2) if values.ndim == 3 else is_gap).all():
            return True
    return False
