"""How a text table is laid out: its separator, title, header and decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from bvd._dumps.errors import DumpError, not_decodable, quoted
from bvd._dumps.names import names_a_role
from bvd._dumps.options import Options
from bvd._dumps.sheet import Doubt, no_rows
from bvd._dumps.source import HEAD_BYTES, Source
from bvd._dumps.spelling import NA_WORDS, NUMBER, tidy

# Where several fit, the comma comes late, since it may be a decimal mark.
_SEPARATORS = "\t;|, "
_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_ROWS = 60, 400, 8
_COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?", re.ASCII)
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
        lines: Iterator[str] = io.StringIO(text, newline="")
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

    def take_sample(self, text: str) -> list[Row]:
        rows: list[Row] = []
        for row in self.rows(text):
            if any(map(str.strip, row.cells)) or (rows and len(row.cells) == len(rows[-1].cells)):
                rows.append(row)
            is_enough = len(rows) >= _FEWEST_ROWS and len(rows) * len(row.cells) > _SAMPLE_CELLS
            if len(rows) >= _SAMPLE_ROWS or (is_enough and all(rows[-4].cells[:2])):
                break
        return rows


def read_head(source: Source, n_lines: int = 2 * _FEWEST_ROWS) -> str:
    """At least the first `n_lines`, whole."""
    head = b""
    for chunk in source.chunks(HEAD_BYTES, b'"'):
        head += chunk
        if max(head.count(b"\n"), head.count(b"\r")) >= n_lines:
            break
    try:
        return head.decode()
    except UnicodeDecodeError as error:
        line = head.count(b"\n", 0, error.start) + 1
        raise not_decodable(f"{source.name}, line {line:,},", error) from None


def find_dialect(source: Source, options: Options, header: bool | None, is_alone: bool) -> Dialect:
    text = read_head(source)
    dialect = _find_separator(text, options.separator, is_alone)
    rows = dialect.sample
    if not rows:
        raise no_rows(source.name)

    body = {tidy(cell) for row in rows[len(rows) // 2 :] for cell in row.cells}
    while len(rows) > 1 and _is_title(rows, dialect.width, body):
        del rows[0]
    first = [tidy(cell) for cell in rows[0].cells]
    if first[0].startswith("#") and len(first[0]) > 1 and first[0] not in body:
        first[0] = first[0][1:].strip()
    elif first[0] == "#" and len(first) == dialect.width + 1:  # As np.savetxt writes a header.
        del first[0]

    cells = set(map(tidy, chain.from_iterable(row.cells for row in rows[1:])))
    if header is None:
        header, dialect.doubt = _judge_first_row(first, cells, dialect.width, text)
    if header:
        del rows[0]
        if not rows:
            raise no_rows(source.name)
        dialect.header = _fit(first, rows, dialect)
    else:
        cells.update(first)
    dialect.decimal = options.decimal or _find_decimal(source.name, dialect, cells, options)
    return dialect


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
        best = Dialect("\x1f")  # One column, whatever is in it.
        try:
            best.sample = best.take_sample(text)
        except csv.Error:
            best.sample = [Row(0, [text[:100]])]
    return best


def _are_spaces_separators(rows: list[Row]) -> bool:
    """Otherwise they are inside labels, such as ``class 1``."""
    is_numbers = all(map(NUMBER.fullmatch, rows[-1].cells))
    return is_numbers or sum(map(names_a_role, rows[0].cells)) > 1


def _is_title(rows: list[Row], width: int, body: set[str]) -> bool:
    """Never a row that might be data, since to skip that would lose an example."""
    cells = [tidy(cell) for cell in rows[0].cells]
    filled = [cell for cell in cells if cell]
    if not filled:
        return True
    if filled[0] in body or NUMBER.fullmatch(filled[0]):
        return False
    later = rows[1:_FEWEST_ROWS]
    if any(len(row.cells) in (width, width - 1) and _names_roles(row, body) for row in later):
        return len(cells) != width or len(filled) <= 2 or not any(map(names_a_role, cells))
    if filled[0].startswith("#"):
        return len(cells) != width + (cells[0] == "#") or rows[1].cells[0].startswith("#")
    if width == 1:  # A blank line sets a title apart.
        return rows[1].first_line > rows[0].first_line + 1 and " " in filled[0]
    return (
        len(filled) == 1
        and not names_a_role(filled[0])
        and cells[0] != ""
        and (width > 2 or len(cells) == 1 or " " in filled[0])
    )


def _names_roles(row: Row, body: set[str]) -> bool:
    cells = [tidy(cell) for cell in row.cells]
    is_name = [names_a_role(cell) and cell.lower() not in ("true", "y") for cell in cells[:1000]]
    return any(is_name) and not any(cell in body for cell in cells if names_a_role(cell))


def _judge_first_row(first: list[str], body: set[str], width: int, text: str) -> tuple[bool, Doubt]:
    """Whether it is a header, and if not, whether it might be."""
    numbered = first[1:] if first[0] == "" and len(first) > 1 else first
    body = {cell for cell in body if cell and cell.lower() not in NA_WORDS}
    if numbered[-1] == str(len(numbered) - 1) and numbered == list(map(str, range(len(numbered)))):
        is_unlike_body = bool(body) and not any(cell.lstrip("-").isdecimal() for cell in body)
        is_text = is_unlike_body and not any(map(_is_number, body))
        if numbered is not first or is_text or len(set(first) - body) > 3:
            return True, "none"
        return False, "slight" if len(first) == 1 else "real"

    words = [cell for cell in first if cell and cell.lower() not in NA_WORDS]
    words = [cell for cell in words if not _is_number(cell)]
    new = [word for word in words if word not in body and word.lower() not in ("true", "false")]
    if not new:
        is_names = "true" in map(str.lower, words) and len(words) == 1 and "True" not in words
        return False, "real" if is_names and words[0] not in body else "none"
    if any(map(names_a_role, new)) and (body or len(first) > 1):
        return True, "none"
    is_all_new = len(new) == len(words) and len(words) >= sum(map(bool, first)) - 1
    if is_all_new and body and all(map(_is_number, body)):
        return True, "none"
    if width == 1:
        return False, "none" if text.count(new[0]) > 1 else "real"
    if is_all_new and len(set(new)) == len(new) > 1:
        return True, "none"
    return False, "real"


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _COMMA_NUMBER.fullmatch(cell))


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


def _find_decimal(name: str, dialect: Dialect, cells: set[str], options: Options) -> str:
    with_commas = [cell for cell in cells if "," in cell and _COMMA_NUMBER.fullmatch(cell)]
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
