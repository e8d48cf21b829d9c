"""Parses whole lines of a text table into grids, with pyarrow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bvd._dumps import arrow
from bvd._dumps.formats.dialect import Dialect
from bvd._dumps.grid import Grid, from_array, from_columns
from bvd._dumps.sheet import Block, Role, Want, Wants
from bvd._dumps.spelling import NA_WORDS, number_in

_MOST_COLUMNS, _SHORT_COLUMN_BYTES = 2000, 4000
_ALL_BYTES = bytes(range(256))
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})", re.ASCII)
_NA_SPELLINGS = [each for word in NA_WORDS for each in (word, word.upper(), word.title(), "NaN")]

Types = dict[Role, pa.DataType]


@dataclass
class ChunkParser:
    dialect: Dialect
    kept: list[int]
    """The position in a row of each of the sheet's columns."""
    empty: list[int]
    """The other positions, which must stay empty."""
    missing: Sequence[str]
    keeps_blank_rows: bool = False
    _needs_text: bool = False

    def type_of(self, want: Want) -> pa.DataType:
        """The quickest that the first rows allow. A chunk that belies it is read as text."""
        if want.kind == "numbers":
            return pa.float64()
        if want.kind == "text":
            return arrow.CODED_TEXT
        columns = [self.kept[column] for column in want.columns[:_MOST_COLUMNS]]
        rows = [row.cells for row in self.dialect.sample if len(row.cells) == self.dialect.width]
        cells = {cell.strip() for cell in {row[i] for row in rows for i in columns}} - {""}
        if all(map(_INTEGER.fullmatch, cells)):
            is_small = want.kind == "labels" and all(len(cell) < 7 for cell in cells)
            return pa.int32() if is_small else pa.int64()
        if want.kind == "labels":
            cells = {cell for cell in cells if cell.lower() not in NA_WORDS}
            numbers = (number_in(cell.replace(self.dialect.decimal, ".")) for cell in cells)
            kinds = set(map(type, numbers))
            if float in kinds and type(None) not in kinds:
                return pa.float64()
        return arrow.CODED_TEXT

    def parse(self, chunk: bytes, wants: Wants, types: Types) -> Block | None:
        """None if a row is bad. The usual chunk takes one attempt."""
        as_text = {
            role: kind if wants[role].kind == "numbers" else arrow.CODED_TEXT
            for role, kind in types.items()
        }
        if self.dialect.separator == " ":
            chunk = _single_spaced(chunk)
        block = self._attempt(chunk, wants, as_text if self._needs_text else types)
        if block is not None and not self._may_have_blank_rows(block):
            return block
        if len(cleaned := self._without_blank_rows(chunk)) < len(chunk):
            block = self._attempt(cleaned, wants, types)
        if block is None and as_text != types:
            self._needs_text = True
            block = self._attempt(cleaned, wants, as_text)
        return block or self._attempt(cleaned, wants, dict.fromkeys(types, arrow.CODED_TEXT))

    def _attempt(self, chunk: bytes, wants: Wants, types: Types) -> Block | None:
        if not chunk or chunk.isspace():
            return {role: Grid(np.empty((0, len(want.columns)))) for role, want in wants.items()}
        try:
            block = None
            if self._suits_one_column(chunk, wants, types):
                block = self._parse_as_one_column(chunk, wants, types)
            block = block or self._parse_columns(chunk, wants, types)
            return {role: self._plain(grid, wants[role]) for role, grid in block.items()}
        except pa.ArrowInvalid:
            return None

    def _parse_columns(self, chunk: bytes, wants: Wants, types: Types) -> Block:
        kinds = {self.kept[i]: types[role] for role, want in wants.items() for i in want.columns}
        kinds |= dict.fromkeys(self.empty, pa.null())
        table = self._read_csv(chunk, self.dialect.width, kinds, self.dialect.separator)
        columns = dict(zip(kinds, map(arrow.whole, table.columns), strict=True))
        return {
            role: from_columns([columns[self.kept[i]] for i in want.columns])
            for role, want in wants.items()
        }

    def _suits_one_column(self, chunk: bytes, wants: Wants, types: Types) -> bool:
        """pyarrow spends microseconds and kilobytes on a column, which short ones do not repay."""
        width = self.dialect.width
        if width > _MOST_COLUMNS:
            is_worthwhile = True
        else:
            takes_most = 2 * sum(len(want.columns) for want in wants.values()) > width
            is_short = len(chunk) < _SHORT_COLUMN_BYTES * width
            is_worthwhile = is_short and takes_most and len(set(types.values())) == 1
        is_plain = not (self.empty or self.dialect.escape)
        return is_worthwhile and is_plain and self.dialect.quote.encode() not in chunk

    def _parse_as_one_column(self, chunk: bytes, wants: Wants, types: Types) -> Block | None:
        """None unless every line is a whole row."""
        separator, width = self.dialect.separator.encode(), self.dialect.width
        lines = chunk.replace(b"\r\n", b"\n") if b"\r" in chunk else chunk
        lines = lines if lines.endswith(b"\n") else lines + b"\n"
        skeleton = lines.translate(None, _ALL_BYTES.translate(None, separator + b"\r\n"))
        if width == 1 or skeleton != (separator * (width - 1) + b"\n") * (len(skeleton) // width):
            return None
        kinds = set(types.values())
        is_uniform = len(kinds) == 1 and sum(len(want.columns) for want in wants.values()) >= width
        kind = kinds.pop() if is_uniform or width <= _MOST_COLUMNS else arrow.CODED_TEXT
        try:
            flat = lines.translate(bytes.maketrans(separator, b"\n"))
            table = self._read_csv(flat, 1, {0: kind}, None)
        except pa.ArrowInvalid:  # Perhaps only in a column that is not wanted.
            if width > _MOST_COLUMNS:
                raise
            return None
        cells = from_array(arrow.whole(table.column(0)))
        cells = Grid(cells.values.reshape(-1, width), cells.tokens)
        return {role: cells[:, _as_index(want.columns)] for role, want in wants.items()}

    def _read_csv(
        self, chunk: bytes, width: int, kinds: dict[int, pa.DataType], separator: str | None
    ) -> pa.Table:
        """Without a separator, each line is a cell."""
        dialect = self.dialect
        types = {str(column): kind for column, kind in kinds.items()}
        gaps = ["", *self.missing, *filter(None, [dialect.gap])]
        # Among integers these may be labels, which only their text can tell.
        if pa.float64() in kinds.values() and pa.int32() not in kinds.values():
            gaps += _NA_SPELLINGS
        return pyarrow.csv.read_csv(
            pa.py_buffer(chunk),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(chunk) + 1,
                column_names=list(map(str, range(width))),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator or dialect.separator,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=separator is not None,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=gaps,
                check_utf8=False,  # `_plain` checks each distinct text just once.
                decimal_point=dialect.decimal,
            ),
        )

    def _plain(self, grid: Grid, want: Want) -> Grid:
        """With this file's own decimal mark and mark for gaps replaced by the usual ones."""
        tokens, dialect = grid.tokens, self.dialect
        if tokens is not None:
            tokens.validate(full=True)
            has_lines = b"\n" in (tokens.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
            if has_lines and any(map(dialect.has_swallowed_rows, grid.texts())):
                raise pa.ArrowInvalid("A quote is left open.")
        if tokens is None or want.kind == "text" or (dialect.decimal == "." and not dialect.gap):
            return grid
        import pyarrow.compute as pc

        if dialect.gap:
            tokens = pc.replace_substring_regex(tokens, rf"^\s*{re.escape(dialect.gap)}\s*$", "")
        if dialect.decimal == ",":
            number = r"^\s*([-+]?\d*),(\d+([eE][-+]?\d+)?)\s*$"
            tokens = pc.replace_substring_regex(tokens, number, r"\1.\2")
        return Grid(grid.values, tokens)

    def _may_have_blank_rows(self, block: Block) -> bool:
        grid = min(block.values(), key=lambda each: each.values.size)
        if self.dialect.comment:
            return True
        if grid.tokens is None:
            return grid.values.dtype.kind == "f" and bool(np.isnan(grid.values[:, 0]).any())
        if len(grid.tokens) > 1000:
            import pyarrow.compute as pc

            return not pc.min(pc.binary_length(pc.utf8_trim_whitespace(grid.tokens))).as_py()
        return not all(map(str.strip, grid.tokens.to_pylist()))

    def _without_blank_rows(self, chunk: bytes) -> bytes:
        dialect = self.dialect
        blank = " \t".replace(dialect.separator, "")
        if dialect.width > 1 and not self.keeps_blank_rows:
            line = f"(?:[{re.escape(blank + dialect.separator)}]|{2 * dialect.quote})+"
        else:
            line = f"[{re.escape(blank)}]+"
        line += f"|{re.escape(dialect.comment)}[^\r\n]*" if dialect.comment else ""
        return re.sub(rf"(?<![^\r\n])(?:{line})(?![^\r\n])".encode(), b"", chunk)


def _as_index(columns: list[int]) -> slice | list[int]:
    """A slice copies nothing."""
    is_run = columns[-1] - columns[0] == len(columns) - 1 and columns == sorted(columns)
    return slice(columns[0], columns[-1] + 1) if is_run else columns


def _single_spaced(chunk: bytes) -> bytes:
    lines = chunk.replace(b"\t", b" ").replace(b"\r", b"\n")
    if any(each in lines for each in (b"  ", b"\n ", b" \n")) or lines[0] == 32 or lines[-1] == 32:
        return b"\n".join(b" ".join(line.split()) for line in lines.split(b"\n"))
    return lines
