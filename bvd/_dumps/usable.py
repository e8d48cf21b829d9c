"""Joins the blocks that `decompose` would refuse, or would be slow over, to their neighbours."""

from collections.abc import Iterator

import numpy as np

from bvd._dumps.blocks import Block, join
from bvd._dumps.options import Options
from bvd._dumps.spelling import number_in, tidy

_MANY_NAMES, _ENOUGH_CELLS = 1000, 1 << 23


def usable_blocks(blocks: Iterator[Block], options: Options) -> Iterator[Block]:
    held: list[Block] = []
    has_any, n_cells = False, 0
    for block in blocks:
        counts = not (options.omit or "weights" in block) or _counts(block, options)
        if counts and has_any and (n_cells >= _ENOUGH_CELLS or not _has_many_names(held[-1])):
            yield join(held)
            held, n_cells = [], 0
        held.append(block)
        has_any, n_cells = has_any or counts, n_cells + block["predictions"].values.size
    if held:
        yield join(held)


def _has_many_names(block: Block) -> bool:
    """Each label and each group costs a few calls in every block."""
    groups = block["groups"].values[: 4 * _MANY_NAMES].flat if "groups" in block else ()
    return max(len(block["predictions"].tokens or ()), len(set(groups))) > _MANY_NAMES


def _counts(block: Block, options: Options) -> bool:
    """Whether some example surely has both a weight and a prediction, as `decompose` needs."""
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
