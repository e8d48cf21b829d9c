"""Gets at the arrays inside lists, frames and tensors, without copying numbers.

Other libraries are recognised but never imported: whoever holds their objects has done so.
Each library's own kind of gap becomes NaN or None, and whoever reads the cells judges those.
"""

from bvd._inputs.containers.arrays import unwrap
from bvd._inputs.containers.kinds import describe, is_lazy
from bvd._inputs.containers.tables import (
    Table,
    unwrap_block,
    unwrap_column,
    unwrap_rows,
    unwrap_table,
)

__all__ = [
    "Table",
    "describe",
    "is_lazy",
    "unwrap",
    "unwrap_block",
    "unwrap_column",
    "unwrap_rows",
    "unwrap_table",
]
