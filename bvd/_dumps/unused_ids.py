"""Finds ids under a name that bvd does not know, where going by position would be wrong."""

from collections.abc import Sequence

import numpy as np

from bvd._dumps.blocks import Want
from bvd._dumps.columns import Columns
from bvd._dumps.errors import DumpError, quoted
from bvd._dumps.grid import Grid
from bvd._dumps.keys import as_keys, encode_keys


def refuse_unused_ids(files: Sequence[Columns]) -> None:
    """Refuses a spare column that has the same distinct values in two files, in two orders."""
    if all("ids" in file.wants and not file.index_only for file in files):
        return
    with_spares = [file for file in files if file.spare]
    if not with_spares:
        return
    first = with_spares[0]
    for column in first.spare:
        name, keys = first.sheet.names[column], None
        for other in files:
            if other is first or not (candidates := _candidates(other, name)):
                continue
            keys = keys or _distinct_keys(first, column)
            if keys is None:
                break
            if any(_is_reordered(keys, _distinct_keys(other, each)) for each in candidates):
                raise DumpError(
                    f"In {first.sheet.name}, {first.sheet.column_name(column)} seems to hold ids, "
                    f"which {other.sheet.name} has in another order. Join by them with "
                    f"--id-column {quoted(name)}, or go by position with --drop-column "
                    f"{quoted(name)}."
                )


def _candidates(file: Columns, name: str) -> Sequence[int]:
    same_name = [i for i in file.spare if file.sheet.names[i].casefold() == name.casefold()]
    return same_name or (file.wants["ids"].columns[:1] if "ids" in file.wants else [])


def _distinct_keys(file: Columns, column: int) -> Grid | None:
    cells = file.sheet.read_whole({"ids": Want([column], "keys")})["ids"]
    keys = as_keys(cells)
    if keys.tokens is not None and keys.cell(0).startswith("0."):  # A confidence, say.
        return None
    return keys if len(encode_keys([keys])[1]) == len(keys) else None


def _is_reordered(keys: Grid, others: Grid | None) -> bool:
    if others is None or len(others) != len(keys):
        return False
    (codes, other_codes), distinct = encode_keys([keys, others])
    return len(distinct) == len(keys) and not np.array_equal(codes, other_codes)
