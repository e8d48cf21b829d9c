"""CSV, TSV and plain text: their columns, their chunks, and the line of each row."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from bvd._dumps.blocks import Block, Wants
from bvd._dumps.errors import DumpError, damaged, listed, not_decodable, quoted
from bvd._dumps.formats.chunks import ChunkParser, Types
from bvd._dumps.formats.dialect import Dialect, Row
from bvd._dumps.options import Options
from bvd._dumps.sheet import Sheet
from bvd._dumps.source import Source
from bvd._dumps.spelling import tidy

CHUNK_BYTES = 2 << 20
_LINE_END = re.compile(rb"\r\n?|\n")


class DelimitedSheet(Sheet):
    def __init__(self, source: Source, dialect: Dialect, options: Options) -> None:
        super().__init__(source.name)
        self._source, self._dialect = source, dialect
        self.doubt, self.has_header = dialect.doubt, dialect.header is not None
        # Spreadsheets save empty columns. Under "omit" a nameless one may be a model's gaps.
        if dialect.header:
            nameless = [i for i, name in enumerate(dialect.header) if not name]
        else:
            nameless = [] if options.omit else [dialect.width - 1]
        self._empty = [i for i in nameless if dialect.width > 1 and self._is_empty(i)]
        self._kept: Sequence[int] = range(dialect.width)
        self.names = dialect.header or list(map(str, range(1, dialect.width + 1)))
        if empty := set(self._empty):
            self._kept = [i for i in self._kept if i not in empty]
            self.names = [self.names[i] for i in self._kept]
        self._parser = ChunkParser(dialect, self._kept, self._empty, options.missing)

    def keep_blank_rows(self) -> None:
        """For a matrix with gaps, where such a row is an example that no model predicted."""
        self._parser.keeps_blank_rows = True

    def first_row(self) -> str:
        line, cells = self._sample[0]
        return f"{listed(cells)} on line {line + 1:,}"

    def take_header(self) -> None:
        header = self._dialect.sample.pop(0).cells
        self.names, self.has_header = [tidy(header[i]) for i in self._kept], True
        self.doubt, self.n_rows = "none", self.n_rows and self.n_rows - 1

    def is_quick_to_count(self) -> bool:
        return self.n_rows is not None or self._source.is_smaller_than(8 * CHUNK_BYTES)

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

    def _pieces(self, wants: Wants, whole: bool) -> Iterator[tuple[bytes, Types]]:
        types = {role: self._parser.type_of(want) for role, want in wants.items()}
        return ((chunk, types) for chunk in self._chunks())

    def _chunks(self) -> Iterator[bytes]:
        """From the first row of data on."""
        n_skipped = self._sample[0].first_line if self._sample else 0
        size = CHUNK_BYTES * (1 + (self._dialect.width > 200))  # Each column costs a few calls.
        for chunk in self._source.chunks(size, self._dialect.quote.encode()):
            start = 0
            for line_end in islice(_LINE_END.finditer(chunk), n_skipped):
                start, n_skipped = line_end.end(), n_skipped - 1
            if not n_skipped and start < len(chunk):
                yield chunk[start:]

    def _load(self, piece: tuple[bytes, Types], wants: Wants) -> Block | None:
        return self._parser.parse(piece[0], wants, piece[1])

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
                is_kept = self._parser.keeps_blank_rows or self._dialect.width == 1
                if is_kept or any(map(str.strip, cells)):
                    yield Row(n_before + first_line, cells)
        except csv.Error:  # A cell too long for this parser.
            return

    def _explain(self, piece_number: int, wants: Wants) -> DumpError:
        width = self._dialect.width
        for first_line, cells in self._rows_of(piece_number):
            place = f"{self.name}, line {first_line + 1:,},"
            if any(map(self._dialect.has_swallowed_rows, cells)):
                return DumpError(
                    f"{place} opens a quote that takes in the rows below it. Close or remove that "
                    "quote; or, if the cell really has those lines, save the table as Parquet."
                )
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
