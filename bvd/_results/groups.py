"""From each example's terms to a decomposition for each group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd import _core
from bvd._inputs.groups import Grouping
from bvd._results.decomposition import SUMMED, Decomposition, variants_of
from bvd._threads import default_thread_count, run_blocks

# Fewer examples than this do not repay a thread, or a set of sums for every group.
BLOCK_EXAMPLES, BLOCK_EXAMPLES_PER_CODE = 1 << 17, 16
# Keeps the threads off each other's cache lines.
SPARE_ROWS = 4


def decompose_groups(
    arrays: dict[str, NDArray[Any] | None],
    whole: Decomposition,
    grouping: Grouping,
    with_weightless: bool,
) -> dict[Any, Decomposition]:
    """`arrays` are those that `_core.sum_groups` reads."""
    noiseless = () if whole.noise or whole.noise_effect else ("noise", "noise_effect")
    table = _sum_by_code(arrays | dict.fromkeys(noiseless), grouping)
    sums = dict(zip(_core.GROUP_SUMS, table.T, strict=True))
    if arrays["sample_weight"] is None:
        sums["total_weight"][:] = sums["n_examples"]
    shown = sums["n_examples"] + sums["n_dropped"] if with_weightless else sums["total_weight"]
    codes, names = grouping.name(shown.nonzero()[0])

    sums = dict(zip(_core.GROUP_SUMS, table.take(codes, axis=0).T, strict=True))
    divisor = np.where(sums["total_weight"] > 0, sums["total_weight"], 1)
    columns = {
        name: (sums[name] / divisor).tolist()
        for name in SUMMED
        if getattr(whole, name) is not None and name not in noiseless
    }
    columns["total_weight"] = sums["total_weight"].tolist()
    for name in ("n_examples", "n_ties", "n_dropped"):
        if getattr(whole, name):
            columns[name] = sums[name].astype(np.int64).tolist()
    return dict(zip(names, variants_of(whole, columns), strict=True))


def _sum_by_code(arrays: dict[str, NDArray[Any] | None], grouping: Grouping) -> NDArray[np.float64]:
    """Codes x `GROUP_SUMS`. Floats round, so the blocks do not depend on the threads."""
    n, n_codes = len(grouping.codes), grouping.n_codes
    n_blocks = max(1, n // max(BLOCK_EXAMPLES, BLOCK_EXAMPLES_PER_CODE * n_codes) // 2 * 2)
    block = -(-n // n_blocks)
    sums = np.zeros((n_blocks, n_codes + SPARE_ROWS, len(_core.GROUP_SUMS)))[:, :n_codes]

    def work(start: int, stop: int) -> None:
        _core.sum_groups(arrays, grouping.codes, start, stop, sums[start // block])

    if n_blocks == 1:
        work(0, n)
    else:
        run_blocks([work] * min(default_thread_count(), n_blocks), n, block)
    return np.asarray(sums[0] if n_blocks == 1 else sums.sum(axis=0))
