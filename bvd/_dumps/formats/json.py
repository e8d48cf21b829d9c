"""JSON and JSON Lines.

pyarrow parses them under a schema that the first values suggest. Where later values belie it,
as when one answer is a number and the next is text, Python's parser reads every value as text.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from bvd._dumps import arrow, strings
from bvd._dumps.blocks import Block, Wants
from bvd._dumps.errors import DumpError, quoted
from bvd._dumps.formats.arrays import ArraySheet
from bvd._dumps.formats.columnar import TypedSheet
from bvd._dumps.formats.delimited import CHUNK_BYTES
from bvd._dumps.formats.dialect import read_head
from bvd._dumps.grid import from_array
from bvd._dumps.names import names_cells
from bvd._dumps.sheet import MemorySheet, Sheet, no_rows
from bvd._dumps.source import Source

MAX_DOCUMENT_BYTES = 2_000_000_000
_SAMPLE_RECORDS = 100
_OBJECTS = pa.struct([])
_FIRST_VALUE = re.compile(rb'\s*((?:\[\s*){1,3})(?:(")|([tf])|([-\dNI][^\]]{0,2000})|n)')


class JsonLinesSheet(TypedSheet):
    def __init__(self, source: Source, head: str) -> None:
        self._source = source
        records = _first_records(head, source.name)
        self._keys = list(dict.fromkeys(chain.from_iterable(records)))
        types = [_type_of([record.get(key) for record in records]) for key in self._keys]
        super().__init__(
            source.name, pa.schema(zip(map(_encodable, self._keys), types, strict=True))
        )

    def row_name(self, row: int) -> str:
        number, position = self._piece_of(row)
        return f"line {next(islice(self._lines_of(number), position, None), (0, 0))[0]:,}"

    def is_quick_to_count(self) -> bool:
        return self._source.is_smaller_than(8 * CHUNK_BYTES)

    def _pieces(self, wants: Wants, whole: bool) -> Iterator[bytes]:
        self._columns(wants)
        return self._source.chunks(CHUNK_BYTES)

    def _load(self, piece: Any, wants: Wants) -> Block | None:
        columns = self._columns(wants)
        schema = pa.schema([(_encodable(self._keys[i]), self._types[i]) for i in columns])
        table = _parse_with_arrow(piece, schema, self._takes_every_key(wants))
        if table is not None:
            arrays = list(map(arrow.whole, table.columns))
        else:
            try:
                lines = [(0, line) for line in piece.decode().split("\n") if line.strip()]
                arrays = self._parse_as_text(lines, wants)
            except DumpError:
                return None
        return super()._load(dict(zip(columns, arrays, strict=True)), wants)

    def _takes_every_key(self, wants: Wants) -> bool:
        """Then a key that the first lines lack may be a model, which must not be lost."""
        predictions = wants.get("predictions")
        is_wide = predictions is not None and len(predictions.columns) > 1
        return is_wide and len(self._columns(wants)) == len(self._keys)

    def _parse_as_text(self, lines: Sequence[tuple[int, str]], wants: Wants) -> list[pa.Array]:
        records = [_record(line, self.name, number, as_text=True) for number, line in lines]
        if self._takes_every_key(wants):
            for (number, _), record in zip(lines, records, strict=True):
                if new := record.keys() - self._keys:
                    raise DumpError(
                        f"{self.name}, line {number:,}, has the key {quoted(min(new))}, which the "
                        f"first {_SAMPLE_RECORDS} lines lack. Give every line the same keys."
                    )
        where = f"{self.name}, line {lines[0][0]:,}," if lines else self.name
        return [
            _as_text([record.get(self._keys[i]) for record in records], self.depth(i), where)
            for i in self._columns(wants)
        ]

    def _lines_of(self, piece_number: int) -> Iterator[tuple[int, str]]:
        chunks = self._source.chunks(CHUNK_BYTES)
        n_before = sum(chunk.count(b"\n") for chunk in islice(chunks, piece_number))
        lines = enumerate(next(chunks).decode().split("\n"), n_before + 1)
        return ((number, line) for number, line in lines if line.strip())

    def _explain(self, piece_number: int, wants: Wants) -> DumpError:
        try:
            for line in self._lines_of(piece_number):
                self._parse_as_text([line], wants)
        except DumpError as error:
            return error
        raise AssertionError("A chunk is bad only if one of its lines is.")


def open_json(source: Source) -> Sheet:
    text = read_head(source)
    head = text.lstrip()
    first, _, rest = head.partition("\n")
    is_lines = bool(rest.strip()) and first.rstrip()[-1:] in ("}", "]") and rest.lstrip()[0] in "{["
    if head[0] == "{" and (is_lines or re.search(r"\.(jsonl|ndjson)\b", source.name, re.I)):
        return JsonLinesSheet(source, text)

    chunks, size = [], 0
    for chunk in source.chunks(CHUNK_BYTES):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_DOCUMENT_BYTES:
            raise DumpError(f"{source.name} has over 2 GB of JSON. Save it as JSON Lines or .npy.")
    data = b"".join(chunks)
    if is_lines:  # An array on each line.
        data = b"[" + re.sub(rb"\](?=\s*\n\s*\[)", b"],", data) + b"]"
    if (array := _parse_plain_array(data)) is not None:
        return ArraySheet(source.name, {"1": from_array(array)})
    return _open_document(source.name, _parse_with_python(data.decode(), source.name, 1, True))


def _parse_plain_array(data: bytes) -> pa.Array | None:
    """Numbers, text or flags, in up to three levels of lists."""
    if not (first := _FIRST_VALUE.match(data)):
        return None
    is_whole = re.fullmatch(rb"[-\d,\s]*", first[4] or b"")
    leaves = [pa.int64(), pa.float64()][not is_whole :]
    for kind in [pa.string()] if first[2] else [pa.bool_()] if first[3] else leaves:
        for _ in range(first[1].count(b"[")):
            kind = pa.list_(kind)
        table = _parse_with_arrow(b'{"":%b}' % data, pa.schema([("", kind)]), is_strict=True)
        if table is not None and table.num_rows == 1:
            return arrow.whole(table.column(0)).values
    return None


def _open_document(name: str, document: Any) -> Sheet:
    if isinstance(document, dict) and {"columns", "data"} <= document.keys():  # pandas' "split".
        names, rows = document["columns"], document["data"]
        if _depth_of([names, rows]) == 2 and all(isinstance(row, list) for row in rows):
            index = document.get("index")
            if isinstance(index, list) and len(index) == len(rows):
                names, rows = ["", *names], [[i, *row] for i, row in zip(index, rows, strict=True)]
            document = [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if isinstance(document, dict):
        values = list(document.values())
        if values and all(isinstance(value, dict) for value in values):  # pandas' default.
            if any(map(names_cells, values[0])):  # Its "index": a record for each id.
                return _open_document(name, [{"": key} | each for key, each in document.items()])
            ids = list(dict.fromkeys(chain.from_iterable(values)))
            columns = {key: list(map(each.get, ids)) for key, each in document.items()}
            return _table(name, {"": ids} | columns)
        if not any(isinstance(value, list | dict) for value in values):
            return _table(name, {"id": list(document), "prediction": values})
        lists = {key: value for key, value in document.items() if isinstance(value, list)}
        records = [each for each in lists.values() if each and isinstance(each[0], dict)]
        if len(lists) != 1 or not records:
            arrays = {key: _as_text(each, _depth_of(each), name) for key, each in lists.items()}
            return ArraySheet(name, {key: from_array(each) for key, each in arrays.items()})
        [document] = records
    if document and all(isinstance(record, dict) for record in document):
        keys = dict.fromkeys(chain.from_iterable(document))
        return _table(name, {key: [record.get(key) for record in document] for key in keys})
    return ArraySheet(name, {"1": from_array(_as_text(document, _depth_of(document), name))})


def _table(name: str, columns: dict[str, list[Any]]) -> MemorySheet:
    """Without any columns of objects, which can hold nothing that bvd reads."""
    columns = {key: each for key, each in columns.items() if _type_of(each) != _OBJECTS}
    if not any(columns.values()):
        raise no_rows(name)
    grids = [from_array(_as_text(each, _depth_of(each), name)) for each in columns.values()]
    return MemorySheet(name, [key.strip() for key in columns], grids)


def _parse_with_arrow(data: bytes, schema: pa.Schema, is_strict: bool) -> pa.Table | None:
    try:
        table = pyarrow.json.read_json(
            pa.py_buffer(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(schema, True, "error" if is_strict else "ignore"),
        )
    except pa.ArrowInvalid:
        return None
    return None if any(map(_may_be_rounded, table.columns)) else table


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    """Whether it has floats so large that they may have been integers, and different ones."""
    values = arrow.whole(column)
    while arrow.is_list(values.type):
        values = values.values
    return values.type == pa.float64() and bool((abs(arrow.to_numpy(values, 0)) >= 2**53).any())


def _parse_with_python(text: str, name: str, first_line: int, as_text: bool) -> Any:
    try:
        return _decoder(as_text).decode(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1:,}, character {error.colno:,}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
    except (RecursionError, ValueError):
        place, cause = f"line {first_line:,}", "Lists are too deep, or a number is too long"
    raise DumpError(
        f"{name}, {place}, is not valid JSON. {cause}. Check that the file was saved whole."
    )


def _first_records(head: str, name: str) -> list[dict[str, Any]]:
    lines = head.split("\n", _SAMPLE_RECORDS)[:_SAMPLE_RECORDS]
    with suppress(DumpError):  # All in one call, and one at a time only to name a bad line.
        records = _parse_with_python(f"[{','.join(filter(str.strip, lines))}]", name, 1, False)
        if set(map(type, records)) == {dict}:
            return list(records)
    return [_record(line, name, number) for number, line in enumerate(lines, 1) if line.strip()]


def _record(line: str, name: str, number: int, as_text: bool = False) -> dict[str, Any]:
    record = _parse_with_python(line, name, number, as_text)
    if not isinstance(record, dict):
        raise DumpError(f"{name}, line {number:,}, is not an object, as the first is. Remove it.")
    return record


@cache
def _decoder(as_text: bool) -> json.JSONDecoder:
    number = str if as_text else None
    return json.JSONDecoder(
        parse_int=number,
        parse_float=number,
        parse_constant=lambda word: None if word == "NaN" else word,
    )


def _leaves(values: list[Any]) -> tuple[int, list[Any]]:
    """How many levels of lists these values have, and what is at the bottom."""
    depth = 0
    while depth < 3 and list in map(type, values):
        depth, values = depth + 1, [x for each in values if isinstance(each, list) for x in each]
    return depth, values


def _depth_of(values: list[Any]) -> int:
    return _leaves(values)[0]


def _type_of(values: list[Any]) -> pa.DataType:
    depth, leaves = _leaves(values)
    found = set(map(type, leaves)) - {type(None)}
    if found & {dict, list}:
        return _OBJECTS
    numbers = {frozenset([bool]): pa.bool_(), frozenset([int]): pa.int64()}
    is_real = float in found and found <= {int, float}
    kind = pa.float64() if is_real else numbers.get(frozenset(found), pa.string())
    for _ in range(depth):
        kind = pa.list_(kind)
    return kind


def _as_text(values: list[Any], depth: int, place: str) -> pa.Array:
    """A null stands for a cell, or for a list of them, that is missing."""
    if depth:
        if not set(map(type, values)) <= {list, type(None)}:
            raise _misshapen(place, next(x for x in values if not isinstance(x, list | None)))
        lengths = strings.offsets_for([len(value or ()) for value in values])
        items = _as_text([item for value in values for item in value or ()], depth - 1, place)
        return pa.ListArray.from_arrays(arrow.from_numpy(lengths), items)
    if not set(map(type, values)) <= {str, bool, type(None)}:
        raise _misshapen(place, next(x for x in values if isinstance(x, list | dict)))
    return strings.from_list(["" if value is None else str(value) for value in values])


def _misshapen(place: str, value: Any) -> DumpError:
    found = {"list": "a list", "dict": "an object"}.get(type(value).__name__) or quoted(value)
    return DumpError(
        f"{place} has {found} among values of another shape. Give each the same shape: a label, "
        "a number, or a list of those."
    )


def _encodable(key: str) -> str:
    return key.encode(errors="backslashreplace").decode()
