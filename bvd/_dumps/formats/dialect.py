"""How a text table is laid out: its separator, title, header and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from bvd._dumps.errors import DumpError, not_decodable, quoted
from bvd._dumps.formats.first_rows import count_titles, judge_first_row, without_comment_mark
from bvd._dumps.names import names_a_role
from bvd._dumps.options import Options
from bvd._dumps.sheet import Doubt, no_rows
from bvd._dumps.source import HEAD_BYTES, Source
from bvd._dumps.spelling import NUMBER, is_number, tidy

# Where several fit, the comma comes late, since it may be a decimal mark.
_SEPARATORS = "\t;|, "
_ONE_COLUMN = "\x1f"
_ENOUGH_ROWS, _MOST_ROWS = 16, 200
TABLE_SUFFIX = re.compile(r"\.[ct]sv(\.\w+)?$", re.I)
_ZERO_LINE = re.compile(r"[\r\n]0(?![^\r\n])")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}", re.ASCII)


class Row(NamedTuple):
    first_line: int
    """Counted from 0."""
    cells: list[str]


@dataclass
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None
    decimal: str = "."
    gap: str | None = None
    """The format's own mark for a missing value."""
    width: int = 1
    header: list[str] | None = None
    doubt: Doubt = "none"
    sample: list[Row] = field(default_factory=list)
    """The first rows of data."""

    def rows(self, text: str) -> Iterator[Row]:
        """Slowly, but with their lines. Rows of blank cells are among them."""
        lines: Iterator[str] = (line[0] for line in _LINE.finditer(text))
        if self.separator == " ":
            lines = (" ".join(line.split()) for line in lines)
        if self.comment:
            lines = ("" if line.startswith(self.comment) else line for line in lines)
        reader = csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote, escapechar=self.escape
        )
        first_line = 0
        for cells in reader:
            if len(cells) > 1 or (cells and cells[0].strip()) or cells == [""]:
                yield Row(first_line, cells)
            first_line = reader.line_num

    def has_swallowed_rows(self, cell: str) -> bool:
        """Whether every further line of a cell is a whole row, as after a stray quote."""
        lines = [line for line in cell.split("\n")[1:] if line.strip()]
        is_row = [line.count(self.separator) == self.width - 1 for line in lines]
        return self.width > 1 and any(is_row) and all(is_row[:-1])

    def take_sample(self, text: str) -> list[Row]:
        """Up to where the rows are surely past any title."""
        rows: list[Row] = []
        width = n_alike = 0
        for row in islice(self.rows(text), _MOST_ROWS):
            is_filled = bool(row.cells[-1].strip() or "".join(row.cells).strip())
            if is_filled or len(row.cells) == width:
                rows.append(row)
                n_alike, width = is_filled + n_alike * (len(row.cells) == width), len(row.cells)
            is_plain = width > 1 or self.separator == _ONE_COLUMN
            is_enough = n_alike >= _rows_needed(width)
            if is_enough and is_plain and 3 * n_alike > 2 * len(rows) and row.cells[0][:1] != "#":
                break
        return rows


def read_head(source: Source, n_lines: int = _ENOUGH_ROWS) -> str:
    """At least the first `n_lines`, whole."""
    chunks, n_found = [], 0
    for chunk in source.chunks(HEAD_BYTES, b'"'):
        chunks.append(chunk)
        n_found += len(chunk.split(b"\n" if b"\n" in chunk else b"\r", n_lines)) - 1
        if n_found >= n_lines:
            break
    head = b"".join(chunks)
    try:
        return head.decode()
    except UnicodeDecodeError as error:
        line = head.count(b"\n", 0, error.start) + 1
        raise not_decodable(f"{source.name}, line {line:,},", error) from None


def find_dialect(source: Source, options: Options, header: bool | None, is_alone: bool) -> Dialect:
    text = read_head(source)
    dialect = _find_separator(text, options.separator, is_alone)
    if not (is_alone or options.separator) and _splits_decimals(source.name, dialect, options):
        dialect = _find_separator(text, _ONE_COLUMN, is_alone)
    rows = dialect.sample
    if not any(cell.strip(" \t,;") for row in rows for cell in row.cells[:100]):
        raise no_rows(source.name)

    table = _tidied(rows, text)
    n_titles = count_titles(table, [row.first_line for row in rows], dialect.width)
    del rows[:n_titles], table[:n_titles]
    first = without_comment_mark(table[0], dialect.width)
    if header is None:
        header, dialect.doubt = judge_first_row(first, table[1:], text)
        if dialect.doubt == "slight" and (
            TABLE_SUFFIX.search(source.name) or not _ZERO_LINE.search(text)
        ):
            dialect.doubt = "zero"
    if header:
        del rows[0], table[0]
        if not rows:
            raise no_rows(source.name)
        dialect.header = _fit(first, rows, dialect)
    if dialect.separator == ";" and "," in text:  # The first rows may all be whole numbers.
        table.append([cell.strip() for cell in re.split(r"[;\r\n]", text[:HEAD_BYTES])])
    if options.decimal:
        dialect.decimal = options.decimal
    elif "," in text and (dialect.separator != "," or '"' in text):
        dialect.decimal = _find_decimal(source.name, dialect, table, options)
    return dialect


def _rows_needed(width: int) -> int:
    """A long row says as much as several short ones."""
    return 4 if width > 10_000 else 8 if width >= 32 else _ENOUGH_ROWS


def _find_separator(text: str, given: str | None, is_alone: bool) -> Dialect:
    """The one that splits the most rows into the same number of cells."""
    best, best_share = None, 0.0 if given else 0.5
    for separator in given or [each for each in _SEPARATORS if each in text]:
        dialect = Dialect(separator)
        try:
            dialect.sample = rows = dialect.take_sample(text)
        except csv.Error:  # A cell too long to be one.
            continue
        if not rows:
            continue
        # Titles come first, so at a tie the later rows decide.
        widths = Counter(len(row.cells) for row in reversed(rows))
        dialect.width, count = widths.most_common(1)[0]
        if separator == " " and not (given or is_alone or _are_spaces_separators(rows)):
            continue
        share = count / len(rows) + 0.01 * (separator != " ")
        if (dialect.width > 1 or given) and share > best_share + 0.1 * (best is not None):
            best, best_share = dialect, share
            if share >= 1:
                break
    if best is None:
        best = Dialect(_ONE_COLUMN)
        try:
            best.sample = best.take_sample(text)
        except csv.Error:
            best.sample = [Row(0, [text[:100]])]
    return best


def _splits_decimals(name: str, dialect: Dialect, options: Options) -> bool:
    """Whether what seem two columns of integers are one of numbers with decimal commas."""
    if dialect.separator != "," or dialect.width != 2:
        return False
    rows = [",".join(row.cells).strip() for row in dialect.sample]
    if not all(map(is_number, rows[1:])):
        return False
    if options.decimal or any(len(row.cells) == 1 for row in dialect.sample):
        return options.decimal != "."
    if is_number(rows[0]) and (options.has_values or options.has_scores):
        raise DumpError(
            f"{name}, line {dialect.sample[0].first_line + 1:,}, has {quoted(rows[0])}, which may "
            "be one number or two. Pass --decimal , for one, or --separator , for two."
        )
    return False


def _are_spaces_separators(rows: list[Row]) -> bool:
    """Otherwise they are inside labels, such as ``class 1``."""
    is_numbers = all(map(NUMBER.fullmatch, rows[-1].cells))
    return is_numbers or sum(map(names_a_role, rows[0].cells)) > 1


def _tidied(rows: list[Row], text: str) -> list[list[str]]:
    has_spaces = " " in text or "\t" in text
    return [list(map(tidy, row.cells)) if has_spaces else row.cells for row in rows]


def _fit(header: list[str], rows: list[Row], dialect: Dialect) -> list[str]:
    """A name for each cell of a row. Rows of any other width are refused later."""
    if all(len(row.cells) == len(header) + 1 for row in rows):
        if not any(row.cells[-1].strip() for row in rows):
            return [*header, ""]
        if len({row.cells[0] for row in rows}) == len(rows) and dialect.separator != ",":
            return ["", *header]  # R gives its row names no header.
    while header[-1] == "" and len(header) > dialect.width:
        header.pop()
    dialect.width = len(header)
    return header


def _find_decimal(name: str, dialect: Dialect, table: list[list[str]], options: Options) -> str:
    cells = set(chain.from_iterable(table))
    with_commas = [cell for cell in cells if "," in cell and is_number(cell)]
    if not with_commas or options.as_text:
        return "."
    if dialect.separator != ";" and all(map(_THOUSANDS.fullmatch, with_commas)):
        cell = min(with_commas)
        line = next(row.first_line for row in dialect.sample if cell in map(tidy, row.cells))
        raise DumpError(
            f"{name}, line {line + 1:,}, has {quoted(cell)}, whose comma may mark decimals or "
            "thousands. Pass --decimal , for the first; for the second, save the numbers "
            "without it. If they are labels, pass --as-text."
        )
    return ","
