"""Names on an axis are compared, never aligned."""

from typing import Any

from bvd._inputs.cells import Cells
from bvd._inputs.vocabulary import show


def shared_index(indexed: list[tuple[str, Any]], of: str = "examples") -> Any:
    """The first of these named pandas indexes or lists, which must agree."""
    first_name, first = indexed[0]
    for name, index in indexed[1:]:
        if not isinstance(first, list) and index.equals(first):
            continue
        # equals() also minds the indexes' types, which say nothing about the examples.
        names = first if isinstance(first, list) else first.tolist()
        for position, (ours, theirs) in enumerate(zip(names, index.tolist(), strict=True)):
            if (ours == theirs) is not True and repr(ours) != repr(theirs):
                raise ValueError(
                    f"The indexes of {first_name} and {name} disagree: at position {position} they "
                    f"are {ours!r} and {theirs!r}. To match {of} by index, reindex one of "
                    "them; to match them by position, pass .to_numpy()."
                )
    return first


def check_lines_up(cells: Cells, length: int, index: Any, of: str) -> None:
    """That a column of weights or groups has one value for each example, or each model."""
    if len(cells.values) != length:
        raise ValueError(
            f"{cells.name} has {len(cells.values):,} values, but there are {length:,} {of}. "
            "Pass one for each."
        )
    if index is not None and cells.index is not None:
        shared_index([(f"the {of}", index), (cells.name, cells.index)], of)


def named_frames(parts: list[Cells]) -> list[Cells]:
    """Those with names on their last axis, other than the positions that pandas puts there."""
    return [p for p in parts if p.columns and p.columns != list(range(len(p.columns)))]


def check_columns_agree(parts: list[Cells]) -> None:
    if named := [part for part in parts if part.columns]:
        name, names = f"those of {named[0].name}", named[0].columns or []
        check_column_order(named, name, names, "Put them in one order.")


def _is_reordering(columns: list[Any], names: list[Any]) -> bool:
    if set(columns) != set(names):  # polars and CSV headers have only text.
        columns, names = list(map(str, columns)), list(map(str, names))
    return columns != names and set(columns) == set(names)


def check_column_order(parts: list[Cells], name: str, names: list[Any], way_out: str) -> None:
    """Refuses a frame that has these names on its class or output axis in another order."""
    for part in parts:
        if part.columns and _is_reordering(part.columns, names):
            raise ValueError(
                f"{part.name} has the columns {show(part.columns)}, but {name} are in the order "
                f"{show(names)}, and columns are matched by position. {way_out}"
            )
