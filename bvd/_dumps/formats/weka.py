"""The predictions that Weka prints as CSV."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bvd._dumps import strings
from bvd._dumps.errors import DumpError
from bvd._dumps.formats.delimited import CHUNK_BYTES
from bvd._dumps.grid import Grid, from_array, stack
from bvd._dumps.options import Options
from bvd._dumps.sheet import MemorySheet, no_rows
from bvd._dumps.source import Source

_HEADER = re.compile(r"^inst#([,;\t])actual\1predicted\1error(?:\1(\w+)(\1*))?.*$", re.M)
_QUOTED = r"'(?:\\.|[^'\\])*'"


class WekaSheet(MemorySheet):
    first_line = 1

    def row_name(self, row: int) -> str:
        return f"line {self.first_line + row:,}"


def recognises(head: str) -> bool:
    """A model's description may come first, and be longer than the head."""
    # A search for one character is many times faster, and mostly enough.
    has_header = "#" in head and "inst#" in head and _HEADER.search(head) is not None
    return has_header or ("=" in head and "=== Classifier model" in head)


def open_weka(source: Source, options: Options) -> WekaSheet:
    text = b"".join(source.chunks(CHUNK_BYTES)).decode().replace("\r\n", "\n")
    headers = list(_HEADER.finditer(text))
    if len(headers) != 1:
        raise DumpError(
            f"{source.name} has {len(headers)} tables of Weka's predictions as CSV. Keep exactly "
            "one, that for the test data."
        )
    [header] = headers
    separator, first_line = header[1], text.count("\n", 0, header.end()) + 2
    n_classes = 1 + len(header[3]) if header[2] == "distribution" else 0
    if n_classes and not header[0].endswith(separator):  # The last one leads to an attribute.
        n_classes -= 1

    # No CSV parser reads these rows: quotes open in the middle of a cell, and a predicted
    # label has none even if it holds the separator.
    row = re.compile(
        rf"\s*(\d+){separator}((?:\d+:)?(?:{_QUOTED}|[^{separator}]*)){separator}(.*?){separator}"
        rf"(?:\+|\s*|\?|[-\d.E]+)(?:{separator}([*\d?].*))?"
        if header[2]
        else rf"\s*(\d+){separator}([^{separator}]*){separator}([^{separator}]*){separator}(.*)"
    )
    lines = list(takewhile(str.strip, text[header.end() + 1 :].split("\n")))
    rows = []
    for number, line in enumerate(lines, first_line):
        match = row.fullmatch(line)
        scores = (match[4] or "").replace("*", "").split(separator)[:n_classes] if match else []
        if not match or len(scores) < n_classes:
            raise DumpError(
                f"{source.name}, line {number:,}, is not a whole row of Weka's predictions. "
                "Complete or remove it."
            )
        rows.append((*match.groups()[:3], *scores))
    if not rows:
        raise no_rows(source.name)

    ids, truths, predictions, *scores = zip(*rows, strict=True)
    if not options.has_scores:
        columns = [_coded(ids), _labels(truths, by_name=True), _labels(predictions, by_name=True)]
    elif n_classes:
        # The distribution does not name its classes, so they go by their numbers.
        distribution = stack([_labels(each, by_name=True) for each in scores])
        columns = [_coded(ids), _labels(truths, by_name=False), distribution[:, None]]
    else:
        raise DumpError(
            f"{source.name} has no class probabilities: its column 'prediction' is only the "
            "confidence in the predicted class. Have Weka print them, with its -distribution."
        )
    sheet = WekaSheet(source.name, ["id", "actual", "predicted"], columns)
    sheet.first_line = first_line
    return sheet


def _coded(cells: Sequence[str]) -> Grid:
    return from_array(strings.from_list(cells))


def _labels(cells: Sequence[str], by_name: bool) -> Grid:
    """From ``2:'a name'``, either the name or the class's position, from 0."""
    grid = _coded(cells)
    labels = []
    for cell in grid.texts():
        number, colon, name = cell.partition(":")
        if not (colon and number.isdecimal()):
            name = cell
        elif not by_name and name != "?":
            name = str(int(number[:9]) - 1)
        elif re.fullmatch(_QUOTED, name):
            name = re.sub(r"\\(.)", r"\1", name[1:-1])
        labels.append("" if name == "?" else name)
    return Grid(grid.values, strings.from_list(labels))
