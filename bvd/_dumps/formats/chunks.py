"""Parses whole lines of a text table into grids.

pyarrow parses any of them. It spends microseconds on each column and nanoseconds on each byte, so
lines without quotes are cut into spans here, which is several times faster.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bvd._dumps import _spans, arrow, strings
from bvd._dumps.blocks import Block, Role, Want, Wants, as_index
from bvd._dumps.formats.dialect import Dialect
from bvd._dumps.grid import Grid, from_array, from_columns
from bvd._dumps.spelling import NA_WORDS, number_in

_MOST_COLUMNS, _SHORT_COLUMN_BYTES = 2000, 4000
# Each type with the digits that it surely holds. The floats are for integers with gaps.
_INTEGER_TYPES = [(np.int8, 2), (np.int32, 9), (np.int64, 18), (np.float32, 7)]
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})", re.ASCII)
_NA_SPELLINGS = [each for word in NA_WORDS for each in (word, word.upper(), word.title(), "NaN")]

Types = dict[Role, pa.DataType]


@dataclass
class ChunkParser:
    dialect: Dialect
    kept: Sequence[int]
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
            block = self._parse_spans(chunk, wants, types) or self._parse_columns(
                chunk, wants, types
            )
            return {role: self._plain(grid, wants[role]) for role, grid in block.items()}
        except pa.ArrowInvalid:
            return None

    def _parse_columns(self, chunk: bytes, wants: Wants, types: Types) -> Block:
        # Ids such as 007 and 7 differ, wherever in the file they come.
        marks = ord(self.dialect.separator), ord(self.dialect.quote)
        integers = [role for role, kind in types.items() if pa.types.is_integer(kind)]
        if integers and _spans.has_padded_number(chunk, *marks):
            types = types | dict.fromkeys(integers, arrow.CODED_TEXT)
        kinds = {self.kept[i]: types[role] for role, want in wants.items() for i in want.columns}
        kinds |= dict.fromkeys(self.empty, pa.null())
        table = self._read_csv(chunk, self.dialect.width, kinds, self.dialect.separator)
        columns = dict(zip(kinds, map(arrow.whole, table.columns), strict=True))
        return {
            role: from_columns([columns[self.kept[i]] for i in want.columns])
            for role, want in wants.items()
        }

    def _parse_spans(self, chunk: bytes, wants: Wants, types: Types) -> Block | None:
        """None unless every line is a whole row."""
        width = self.dialect.width
        n_real = sum(len(wants[role].columns) for role in wants if types[role] == pa.float64())
        # pyarrow converts the fractions either way, and long columns repay its overhead.
        if width <= min(2 * n_real, len(chunk) // _SHORT_COLUMN_BYTES):
            return None
        lines = self._as_plain_lines(chunk)
        ends = _spans.split(lines, ord(self.dialect.separator), width) if lines else None
        if ends is None:
            return None
        starts, nexts = ends[:-1].reshape(-1, width), ends[1:].reshape(-1, width)
        if width == 1 and (nexts - starts).min() == 1:  # An empty line is no row.
            return None
        if self.empty:
            if (nexts[:, self.empty] - starts[:, self.empty]).max() > 1:
                return None
            starts, nexts = starts[:, self.kept], nexts[:, self.kept]
        block = {}
        for role, want in wants.items():
            columns = as_index(want.columns)
            block[role] = self._convert(
                lines, starts[:, columns], nexts[:, columns], types[role], role == "ids"
            )
        return block

    def _as_plain_lines(self, chunk: bytes) -> bytes:
        """Empty if a separator or a line's end could be quoted or escaped."""
        dialect = self.dialect
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n")
        if not chunk.endswith(b"\n") or chunk.endswith(b"\n\n"):
            chunk = chunk.rstrip(b"\n") + b"\n"
        if dialect.width > _MOST_COLUMNS and b'"' in chunk:  # As around R's row names.
            ends = re.escape(dialect.separator) + "\n"
            chunk = re.sub(f'"(?<![^{ends}]")([^"{ends}]*)"(?=[{ends}])'.encode(), rb"\1", chunk)
        return b"" if dialect.escape or b'"' in chunk or b"\r" in chunk else chunk

    def _convert(
        self,
        lines: bytes,
        starts: NDArray[Any],
        nexts: NDArray[Any],
        kind: pa.DataType,
        are_ids: bool,
    ) -> Grid:
        for dtype, most_digits in _INTEGER_TYPES if pa.types.is_integer(kind) else []:
            out: NDArray[Any] = np.empty(starts.shape, dtype)
            if _spans.read_integers(lines, starts, nexts, out, most_digits):
                return Grid(out)
        if kind != pa.float64():
            texts = strings.from_spans(*_spans.gather(lines, starts, nexts, skip=True))
            return from_columns([texts], are_ids).reshaped(starts.shape)
        data, offsets = _spans.gather(lines, starts, nexts, skip=False)
        data[offsets[1:] - 1] = ord("\n")
        table = self._read_csv(data, 1, {0: kind}, None)
        return from_array(arrow.whole(table.column(0))).reshaped(starts.shape)

    def _read_csv(
        self,
        chunk: bytes | NDArray[np.uint8],
        width: int,
        kinds: dict[int, pa.DataType],
        separator: str | None,
    ) -> pa.Table:
        """Without a separator, each line is a cell."""
        import pyarrow.csv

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
            if strings.may_hold(tokens, "\n") and any(
                map(dialect.has_swallowed_rows, grid.texts())
            ):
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
        if strings.are_plain(grid.tokens):
            return False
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


def _single_spaced(chunk: bytes) -> bytes:
    lines = chunk.replace(b"\t", b" ").replace(b"\r", b"\n")
    if any(each in lines for each in (b"  ", b"\n ", b" \n")) or lines[0] == 32 or lines[-1] == 32:
        return b"\n".join(b" ".join(line.split()) for line in lines.split(b"\n"))
    return lines
