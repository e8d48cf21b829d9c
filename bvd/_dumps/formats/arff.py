"""ARFF, in which OpenML keeps a run's predictions."""

import re

from bvd._dumps.errors import DumpError, damaged
from bvd._dumps.formats.delimited import DelimitedSheet
from bvd._dumps.formats.dialect import Dialect, Row
from bvd._dumps.options import Options
from bvd._dumps.sheet import no_rows
from bvd._dumps.source import HEAD_BYTES, Source

_RELATION = re.compile(r"(?:\s|%[^\n]*\n)*+@relation\s", re.I)
_ATTRIBUTE = re.compile(
    r"""^\s*@attribute\s+(?:'((?:\\.|[^'\\])*)'|"([^"]*)"|(\S+))""", re.I | re.M
)
_DATA = re.compile(rb"^[ \t]*@data[ \t]*\r?\n\s*\S[^\n]*(\n|\Z)", re.I | re.M)


def recognises(head: str) -> bool:
    return _RELATION.match(head) is not None


def open_arff(source: Source, options: Options) -> DelimitedSheet:
    head, data = b"", None
    for chunk in source.chunks(16 * HEAD_BYTES):
        head += chunk
        if data := _DATA.search(head):
            break
    if data is None:
        raise no_rows(source.name)
    start = head.index(b"\n", data.start()) + 1
    header, body = head[:start].decode(), head[start:].decode()
    names = [re.sub(r"\\(.)", r"\1", "".join(found)) for found in _ATTRIBUTE.findall(header)]
    if not names:
        raise damaged(source.name, "it declares no @attribute")
    if "correct" in names and "truth" not in names:  # OpenML's name for the true class.
        names[names.index("correct")] = "truth"

    quote = '"' if re.search(r'(^|,)\s*"', body, re.M) else "'"
    dialect = Dialect(",", quote, "\\", comment="%", gap="?", width=len(names), header=names)
    n_lines = header.count("\n")
    dialect.sample = [Row(n_lines + line, cells) for line, cells in dialect.take_sample(body)]
    if not dialect.sample:
        raise no_rows(source.name)
    if dialect.sample[0].cells[0].lstrip().startswith("{"):
        raise DumpError(f"{source.name} is sparse ARFF. Save it dense, or as CSV.")
    return DelimitedSheet(source, dialect, options)
