"""Tells a file's format from its contents, and opens it as a `Sheet`."""

import re

from bvd._dumps.errors import DumpError, reading
from bvd._dumps.formats import arff, arrays, columnar, json, weka
from bvd._dumps.formats.delimited import DelimitedSheet
from bvd._dumps.formats.dialect import TABLE_SUFFIX, find_dialect
from bvd._dumps.options import Options
from bvd._dumps.sheet import Sheet
from bvd._dumps.source import ZIP, Source

_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_NOT_TEXT = re.compile(rb"\x89HDF|\xd0\xcf\x11\xe0|%PDF|\x89PNG|FEA1")


def open_sheet(path: str, options: Options, header: bool | None, is_alone: bool = False) -> Sheet:
    """`is_alone` says that the file must hold every model, and so has several columns."""
    with reading(path):
        source = Source(path, options.encoding)
        sheet = _open(source, options, header, is_alone)
    source.forget_head()
    return sheet


def _open(source: Source, options: Options, header: bool | None, is_alone: bool) -> Sheet:
    path, head = source.name, source.head
    if head.startswith(arrays.NPY):
        return arrays.open_npy(source)
    if head.startswith(ZIP):
        return arrays.open_npz(source)
    if head.startswith(columnar.PARQUET):
        return columnar.ParquetSheet(source)
    if head.startswith(columnar.ARROW):
        return columnar.ArrowSheet(source)
    if _PICKLE.match(head):
        raise arrays.pickled(source.name)
    if _NOT_TEXT.match(head) or (source.encoding == "utf-8" and b"\0" in head):
        raise DumpError(
            f"{source.name} is in a binary format that bvd does not read. Save it as CSV, "
            "Parquet, Arrow, JSON, .npy or .npz."
        )

    text = head.decode(source.encoding, "ignore")
    is_json = text.lstrip()[:1] in ("[", "{") and not TABLE_SUFFIX.search(path)
    if is_json or (".json" in path and "\n{" in text):  # Its parser names a stray first line.
        return json.open_json(source)
    if arff.recognises(text):
        return arff.open_arff(source, options)
    if weka.recognises(text):
        return weka.open_weka(source, options)
    return DelimitedSheet(source, find_dialect(source, options, header, is_alone), options)
