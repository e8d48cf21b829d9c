"""CSV, TSV and plain text, parsed by pyarrow a chunk at a time."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bvd._dumps import arrow
from bvd._dumps.errors import DumpError, damaged, listed, not_decodable, quoted
from bvd._dumps.formats.dialect import Dialect, Row
from bvd._dumps.grid import Grid, from_array, from_columns
from bvd._dumps.options import Options
from bvd._dumps.sheet import Block, Role, Sheet, Want, Wants
from bvd._dumps.source import Source
from bvd._dumps.spelling import NA_WORDS, number_in, tidy

CHUNK_BYTES = 4 << 20
_MOST_COLUMNS, _SHORT_COLUMN_BYTES = 2000, 4000
_ALL_BYTES = bytes(range(256))
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,17})", re.ASCII)
_NA_SPELLINGS = [each for word in NA_WORDS for each in (word, word.upper(), word.title(), "NaN")]
_LINE_END = re.compile(rb"\r\n?|\n")

Types = dict[Role, pa.DataType]


class DelimitedSheet(Sheet):
    def __init__(self, source: Source, dialect: Dialect, options: Options) -> None:
        super().__init__(source.name)
        self._source, self._dialect, self._options = source, dialect, options
        self.doubt, self.has_header = dialect.doubt, dialect.header is not None
        header = dialect.header or [""] * dialect.width
        # Spreadsheets save empty columns. Under "omit" a nameless one may be a model's gaps.
        if self.has_header:
            nameless = [i for i, name in enumerate(header) if not name]
        else:
            nameless = [] if options.omit else [dialect.width - 1]
        self._empty = [i for i in nameless if dialect.width > 1 and self._is_empty(i)]
        self._kept = list(range(dialect.width))
        for i in reversed(self._empty):
            del self._kept[i]
        self.names = [header[i] if self.has_header else str(i + 1) for i in self._kept]
        self._keeps_blank_rows = False
        self._needs_text = False

    def keep_blank_rows(self) -> None:
        """For a matrix with gaps, where such a row is an example that no model predicted."""
        self._keeps_blank_rows = True

    def first_row(self) -> str:
        line, cells = self._sample[0]
        return f"{listed(cells)} on line {line + 1:,}"

    def take_header(self) -> None:
        header = self._dialect.sample.pop(0).cells
        self.names, self.has_header = [tidy(header[i]) for i in self._kept], True
        self.doubt, self.n_rows = "none", self.n_rows and self.n_rows - 1

    def is_quick_to_count(self) -> bool:
        return self._source.is_smaller_than(4 * CHUNK_BYTES)

    def column_name(self, column: int) -> str:
        if self.has_header and self.names[column]:
            return super().column_name(column)
        return f"column {self._kept[column] + 1}"

    def row_name(self, row: int) -> str:
        number, position = self._piece_of(row)
        found = next(islice(self._rows_of(number), position, None), None)
        return f"line {found.first_line + 1:,}" if found else super().row_name(row)

    def _is_empty(self, column: int) -> bool:
        return not any("".join(row.cells[column : column + 1]).strip() for row in self._sample)

    @property
    def _sample(self) -> list[Row]:
        return self._dialect.sample

    # ---- Parsing --------------------------------------------------------------------------

    def _pieces(self, wants: Wants, whole: bool) -> Iterator[tuple[bytes, Types]]:
        types = {role: self._type_of(want) for role, want in wants.items()}
        return ((chunk, types) for chunk in self._chunks())

    def _chunks(self) -> Iterator[bytes]:
        """From the first row of data on."""
        n_skipped = self._sample[0].first_line if self._sample else 0
        for chunk in self._source.chunks(CHUNK_BYTES, self._dialect.quote.encode()):
            start = 0
            for line_end in islice(_LINE_END.finditer(chunk), n_skipped):
                start, n_skipped = line_end.end(), n_skipped - 1
            if not n_skipped and start < len(chunk):
                yield chunk[start:]

    def _type_of(self, want: Want) -> pa.DataType:
        """The quickest that the first rows allow. A chunk that belies it is read as text."""
        if want.kind == "numbers":
            return pa.float64()
        if want.kind == "text":
            return arrow.CODED_TEXT
        columns = [self._kept[column] for column in want.columns[:_MOST_COLUMNS]]
        rows = [row.cells for row in self._sample if len(row.cells) == self._dialect.width]
        cells = {cell.strip() for cell in {row[i] for row in rows for i in columns}} - {""}
        if all(map(_INTEGER.fullmatch, cells)):
            is_small = want.kind == "labels" and all(len(cell) < 7 for cell in cells)
            return pa.int32() if is_small else pa.int64()
        if want.kind == "labels":
            cells = {cell for cell in cells if cell.lower() not in NA_WORDS}
            numbers = (number_in(cell.replace(self._dialect.decimal, ".")) for cell in cells)
            kinds = set(map(type, numbers))
            if float in kinds and type(None) not in kinds:
                return pa.float64()
        return arrow.CODED_TEXT

    def _load(self, piece: tuple[bytes, Types], wants: Wants) -> Block | None:
        chunk, types = piece
        as_text = {
            role: kind if wants[role].kind == "numbers" else arrow.CODED_TEXT
            for role, kind in types.items()
        }
        if self._dialect.separator == " ":
            chunk = _single_spaced(chunk)
        block = self._parse(chunk, wants, as_text if self._needs_text else types)
        if block is not None and not self._may_have_blank_rows(block):
            return block
        if len(cleaned := self._without_blank_rows(chunk)) < len(chunk):
            block = self._parse(cleaned, wants, types)
        if block is None and as_text != types:
            self._needs_text = True
            block = self._parse(cleaned, wants, as_text)
        return block or self._parse(cleaned, wants, dict.fromkeys(types, arrow.CODED_TEXT))

    def _parse(self, chunk: bytes, wants: Wants, types: Types) -> Block | None:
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
        kinds = {self._kept[i]: types[role] for role, want in wants.items() for i in want.columns}
        kinds |= dict.fromkeys(self._empty, pa.null())
        table = self._read_csv(chunk, self._dialect.width, kinds, self._dialect.separator)
        columns = dict(zip(kinds, map(arrow.whole, table.columns), strict=True))
        return {
            role: from_columns([columns[self._kept[i]] for i in want.columns])
            for role, want in wants.items()
        }

    def _suits_one_column(self, chunk: bytes, wants: Wants, types: Types) -> bool:
        """pyarrow spends microseconds and kilobytes on a column, which short ones do not repay."""
        width = self._dialect.width
        if width > _MOST_COLUMNS:
            is_worthwhile = True
        else:
            takes_most = 2 * sum(len(want.columns) for want in wants.values()) > width
            is_short = len(chunk) < _SHORT_COLUMN_BYTES * width
            is_worthwhile = is_short and takes_most and len(set(types.values())) == 1
        is_plain = not (self._empty or self._dialect.escape)
        return is_worthwhile and is_plain and self._dialect.quote.encode() not in chunk

    def _parse_as_one_column(self, chunk: bytes, wants: Wants, types: Types) -> Block | None:
        """None unless every line is a whole row."""
        separator, width = self._dialect.separator.encode(), self._dialect.width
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
        dialect = self._dialect
        types = {str(column): kind for column, kind in kinds.items()}
        gaps = ["", *self._options.missing, *filter(None, [dialect.gap])]
        # Among integers these may be labels, which only their text can tell.
        gaps += _NA_SPELLINGS * (
            pa.float64() in kinds.values() and pa.int32() not in kinds.values()
        )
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
        tokens, dialect = grid.tokens, self._dialect
        if tokens is not None:
            tokens.validate(full=True)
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
        if self._dialect.comment:
            return True
        if grid.tokens is None:
            return grid.values.dtype.kind == "f" and bool(np.isnan(grid.values[:, 0]).any())
        if len(grid.tokens) > 1000:
            import pyarrow.compute as pc

            return not pc.min(pc.binary_length(pc.utf8_trim_whitespace(grid.tokens))).as_py()
        return not all(map(str.strip, grid.tokens.to_pylist()))

    def _without_blank_rows(self, chunk: bytes) -> bytes:
        filler = " \t" + self._dialect.separator * (not self._keeps_blank_rows)
        filler = filler.replace(self._dialect.separator, "") if self._keeps_blank_rows else filler
        quotes = '"' if self._dialect.width > 1 and not self._keeps_blank_rows else ""
        line = f"[{re.escape(filler)}][{re.escape(filler + quotes)}]*"
        line += f'|""[{re.escape(filler + quotes)}]+' if quotes else ""
        line += f"|{re.escape(self._dialect.comment)}[^\r\n]*" if self._dialect.comment else ""
        return re.sub(rf"(?<![^\r\n])(?:{line})(?![^\r\n])".encode(), b"", chunk)

    # ---- Finding a row again, for a message -----------------------------------------------

    def _rows_of(self, piece_number: int) -> Iterator[Row]:
        n_before = self._sample[0].first_line
        chunks = self._chunks()
        for chunk in islice(chunks, piece_number):
            n_before += chunk.count(b"\n") or chunk.count(b"\r")
        chunk = next(chunks)
        try:
            text = chunk.decode()
        except UnicodeDecodeError as error:
            line = n_before + chunk.count(b"\n", 0, error.start) + 1
            raise not_decodable(f"{self.name}, line {line:,},", error) from None
        try:
            for first_line, cells in self._dialect.rows(text):
                is_kept = self._keeps_blank_rows or self._dialect.width == 1
                if is_kept or any(map(str.strip, cells)):
                    yield Row(n_before + first_line, cells)
        except csv.Error:  # A cell too long for this parser.
            return

    def _explain(self, piece_number: int, wants: Wants) -> DumpError:
        width = self._dialect.width
        for first_line, cells in self._rows_of(piece_number):
            place = f"{self.name}, line {first_line + 1:,},"
            if len(cells) != width:
                return DumpError(
                    f"{place} has {len(cells):,} cell{'s' * (len(cells) > 1)}, but "
                    f"{'the header has' if self.has_header else 'the first rows have'} {width:,}. "
                    "Complete or remove that row, and quote any cell that holds the separator, "
                    f"which was taken to be {self._dialect.separator!r}. If that is wrong, pass "
                    "--separator CHARACTER."
                )
            for i in self._empty:
                if cells[i]:
                    return DumpError(
                        f"{place} has {quoted(cells[i])} in column {i + 1}, which has no name and "
                        "is empty at first. Give that column a header, or empty it."
                    )
        return damaged(self.name, "a quote is left open")


def _as_index(columns: list[int]) -> slice | list[int]:
    """A slice copies nothing."""
    is_run = columns[-1] - columns[0] == len(columns) - 1 and columns == sorted(columns)
    return slice(columns[0], columns[-1] + 1) if is_run else columns


def _single_spaced(chunk: bytes) -> bytes:
    lines = chunk.replace(b"\t", b" ").replace(b"\r", b"\n")
    if any(each in lines for each in (b"  ", b"\n ", b" \n")) or lines[0] == 32 or lines[-1] == 32:
        return b"\n".join(b" ".join(line.split()) for line in lines.split(b"\n"))
    return lines
