"""A sheet, and what to take from it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bvd._dumps.blocks import Block, Role, Wants, as_index, join, length_of
from bvd._dumps.numbers import as_numbers
from bvd._dumps.options import Options
from bvd._dumps.sheet import Sheet


@dataclass
class Columns:
    sheet: Sheet
    wants: Wants
    options: Options
    index_only: bool = False
    """Whether the ids are only a frame's index, which need not name the examples."""
    spare: Sequence[int] = ()
    """The columns that were neither taken nor dropped."""

    def only(self, role: Role) -> "Columns":
        return replace(self, wants={role: self.wants[role]})

    def names(self, role: Role) -> list[str]:
        columns, names = as_index(self.wants[role].columns), self.sheet.names
        return names[columns] if isinstance(columns, slice) else [names[i] for i in columns]

    def depth(self, role: Role) -> int:
        return self.sheet.depth(self.wants[role].columns[0])

    def read(self, whole: bool = False) -> Iterator[Block]:
        """Rows x columns for each role, and an axis more for each level of lists."""
        start = 0
        for block in self.sheet.read(self.wants, whole):
            for role, want in self.wants.items():
                if want.kind == "numbers":
                    locate = shifted(self.place, role, start)
                    block[role] = as_numbers(block[role], self.options, locate)
            start += length_of(block)
            yield block

    def read_whole(self) -> Block:
        return join(self.read(whole=True))

    def place(self, role: Role, position: Sequence[int]) -> str:
        """For a position in what `read` gives, or in that without its axis of one column."""
        columns, (row, *inner) = self.wants[role].columns, position
        has_axis = len(columns) > 1 or len(inner) > self.depth(role)
        column = columns[inner.pop(0)] if has_axis and inner else columns[0]
        return self.sheet.place(row, column if len(columns) == 1 or position[1:] else None, inner)


def shifted(
    place: Callable[[Role, Sequence[int]], str], role: Role, start: int
) -> Callable[[Sequence[int]], str]:
    """`place`, for positions in a block that begins at row `start`."""
    return lambda position: place(role, [start + position[0], *position[1:]])
