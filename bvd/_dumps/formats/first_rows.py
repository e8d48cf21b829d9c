"""Which of a text table's first rows are a title, a header and data.

To skip a row of data would lose an example, so a row counts as data wherever there is doubt.
"""

from collections.abc import Sequence

from bvd._dumps import names
from bvd._dumps.sheet import Doubt
from bvd._dumps.spelling import NA_WORDS, TRUTH_VALUES, is_number

Cells = list[str]

_MOST_TITLE_ROWS = 30
# Past this many, more columns say nothing new.
_COLUMNS_JUDGED = 200


def count_titles(rows: Sequence[Cells], lines: Sequence[int], width: int) -> int:
    """`lines` has each row's line, and `width` is that of most rows."""
    body = {cell for row in rows[len(rows) // 2 :] for cell in row[:_COLUMNS_JUDGED]}
    for count, row in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        filled = _filled(row)
        if count and _names_roles(row, rows[count + 1 :]):
            return count
        is_full = len(row) == width and len(filled) >= len(_filled(rows[-1])) - (not row[0])
        if is_full and not row[0].startswith("#") and not (width == 1 and " " in row[0]):
            break

    count = 0
    while count < len(rows) - 1:
        is_set_apart = lines[count + 1] > lines[count] + 1
        if not _is_plain_title(rows[count], rows[count + 1], is_set_apart, width, body):
            break
        count += 1
    return count


def without_comment_mark(row: Cells, width: int) -> Cells:
    """np.savetxt writes its header as a comment."""
    if row[0] == "#":
        return row[1:] if len(row) > width else row
    return [row[0][1:].strip(), *row[1:]] if row[0].startswith("# ") else row


def judge_first_row(first: Cells, rest: Sequence[Cells], text: str) -> tuple[bool, Doubt]:
    """Whether it is a header, and if not, whether it might be. `text` has more of the file."""
    if _names_roles(first, rest):
        return True, "none"
    body = {cell for row in rest for cell in row[:_COLUMNS_JUDGED] if _is_value(cell)}
    numbered = first[1:] if first[0] == "" else first
    if numbered and numbered[-1] == str(len(numbered) - 1) and _counts_up(numbered):  # pandas'.
        is_over_text = bool(body) and not any(map(is_number, body))
        if numbered is not first or is_over_text or len(set(first[:_COLUMNS_JUDGED]) - body) > 3:
            return True, "none"
        return False, "slight" if len(first) == 1 else "real"

    first = first[:_COLUMNS_JUDGED]
    if _heads_a_frame(first, [row[0] for row in rest], body):
        return True, "none"
    new = {cell for cell in first if _is_value(cell) and not _is_numeric(cell)} - body
    if not new:
        return False, "none"
    if len(first) == 1:
        if text.count(first[0]) > 1:
            return False, "none"
        return (True, "none") if body and all(map(is_number, body)) else (False, "real")
    columns = zip(first, *[row for row in rest[:10] if len(row) >= len(first)], strict=False)
    over_numbers = [top for top, *below in columns if _are_numbers(below)]
    if len(first) <= 2 * len(over_numbers):
        n_words = sum(top in new for top in over_numbers)
        if n_words == 0 or n_words == len(over_numbers) or (n_words > 1 and first[0] in new):
            return n_words > 0, "none"
    is_all_new = len(new) > 1 and len(new) == len(_filled(first))
    return is_all_new, "none" if is_all_new else "real"


def _heads_a_frame(first: Cells, index: Cells, body: set[str]) -> bool:
    """Nothing above an index, and then names, which may be seeds but are never fractions."""
    corner, *rest = first
    is_index = all(index) and len(set(index)) == len(index)
    are_names = all(name.isdecimal() or (_is_value(name) and not is_number(name)) for name in rest)
    return not corner and is_index and are_names and not body.issuperset(rest)


def _is_plain_title(
    row: Cells, below: Cells, is_set_apart: bool, width: int, body: set[str]
) -> bool:
    """A comment, or words in the first cell alone."""
    if row[0] in body or is_number(row[0]):
        return False
    if row[0].startswith("#") and (row[0][1:2] in ("", " ") or len(row) != width):
        return len(without_comment_mark(row, width)) != width or below[0].startswith("#")
    if width == 1:
        return is_set_apart and " " in row[0]
    return _filled(row) in ([], row[:1]) and (width > 2 or len(row) == 1 or " " in row[0])


def _names_roles(row: Cells, rest: Sequence[Cells]) -> bool:
    """Whether it has a name such as y_true, which no row of data has as a label."""
    if rest and len(row) > 2 and 2 * len(_filled(row)) <= len(_filled(rest[-1])):
        return False
    ends = row if len(row) <= _COLUMNS_JUDGED else row[: _COLUMNS_JUDGED - 9] + row[-9:]
    test = names.names_a_role if len(set(ends)) > 1 else names.names_cells
    found = {cell for cell in ends if test(cell.removeprefix("#"))}
    if not any(cell.lower() != "true" or _is_word_among(cell, row) for cell in found):
        return False
    # A second header, as `cat` leaves, is refused later.
    return not any(other != row and not found.isdisjoint(other) for other in rest)


def _is_word_among(cell: str, row: Cells) -> bool:
    """A column may be named "true", but not beside other flags."""
    return sum(map(_is_numeric, row)) == 1 < len(row) and row.count(cell) == 1


def _counts_up(row: Cells) -> bool:
    return all(cell == str(number) for number, cell in enumerate(row))


def _are_numbers(cells: Cells) -> bool:
    values = list(filter(_is_value, cells))
    return bool(values) and all(map(_is_numeric, values))


def _is_numeric(cell: str) -> bool:
    return is_number(cell) or cell.lower() in TRUTH_VALUES


def _is_value(cell: str) -> bool:
    return bool(cell) and cell.lower() not in NA_WORDS


def _filled(row: Cells) -> Cells:
    return list(filter(None, row))
