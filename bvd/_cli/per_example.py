"""Writes each example's terms, a block at a time."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import bvd
from bvd._cli.output import table_format, writing
from bvd._cli.report import SEPARATORS, inert
from bvd._dumps import arrow, strings
from bvd._dumps.blocks import map_in_order
from bvd._dumps.grid import Grid
from bvd._dumps.keys import to_array
from bvd._dumps.reader import Examples

# To spell the numbers is most of the work, and each thread takes this many rows at a time.
_PIECE_ROWS = 8192

Sink = Callable[[pa.RecordBatch], None]


@contextmanager
def example_writer(path: str) -> Iterator[Callable[[Examples, bvd.ExampleDecomposition], None]]:
    form = table_format("--per-example", path, [*SEPARATORS, "parquet"])
    n_written = 0

    def write(examples: Examples, terms: bvd.ExampleDecomposition) -> None:
        nonlocal n_written
        sink(_as_batch(examples, terms, n_written))
        n_written += len(terms.loss)

    with (
        writing(path) as file,
        _parquet_sink(file) if form == "parquet" else _csv_sink(file, SEPARATORS[form]) as sink,
    ):
        yield write


@contextmanager
def _csv_sink(file: IO[bytes], separator: str) -> Iterator[Sink]:
    from pyarrow import csv

    has_header = False

    def as_text(batch: pa.RecordBatch) -> pa.Buffer:
        text = pa.BufferOutputStream()
        options = csv.WriteOptions(delimiter=separator, include_header=not len(batch))
        columns = [_inert(each) if each.type == pa.string() else each for each in batch.columns]
        csv.write_csv(pa.RecordBatch.from_arrays(columns, batch.schema.names), text, options)
        return text.getvalue()

    def write(batch: pa.RecordBatch) -> None:
        nonlocal has_header
        pieces = [batch.slice(start, _PIECE_ROWS) for start in range(0, len(batch), _PIECE_ROWS)]
        file.writelines(map_in_order(as_text, pieces if has_header else [batch[:0], *pieces]))
        has_header = True

    yield write


@contextmanager
def _parquet_sink(file: IO[bytes]) -> Iterator[Sink]:
    """A column has one type, and the last block may be the first with text. So blocks wait."""
    from pyarrow.parquet import ParquetWriter

    blocks: list[tuple[pa.Schema, int]] = []
    with tempfile.TemporaryFile(prefix="bvd-") as waiting:
        yield lambda batch: blocks.append((batch.schema, waiting.write(batch.serialize())))
        common = pa.schema(
            fields[0] if len(set(fields)) == 1 else fields[0].with_type(pa.string())
            for fields in zip(*(schema for schema, _ in blocks), strict=True)
        )
        waiting.seek(0)
        with ParquetWriter(file, common) as writer:
            for schema, size in blocks:
                batch = pa.ipc.read_record_batch(waiting.read(size), schema)
                writer.write_batch(batch if schema == common else batch.cast(common))


def _as_batch(examples: Examples, terms: bvd.ExampleDecomposition, start: int) -> pa.RecordBatch:
    positions = Grid(np.arange(start, start + len(terms.loss)))
    columns = {"id": _from_keys(examples.ids or positions)}
    if examples.groups:
        columns["group"] = _from_keys(examples.groups)
    if examples.sample_weight:
        columns["sample_weight"] = _from_numbers(examples.sample_weight.values.astype(np.float64))
    for name, values in terms._columns().items():
        is_labels = terms.margin is not None and name.endswith("_prediction")
        columns[name] = _from_labels(values) if is_labels else _from_numbers(values)
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def _from_keys(keys: Grid) -> pa.Array:
    if keys.tokens is None:
        return _from_numbers(to_array(keys))
    return keys.tokens.take(arrow.from_numpy(keys.values))


def _from_numbers(values: NDArray[Any]) -> pa.Array:
    """In the widest type of their kind, so that all blocks agree. NaN becomes null."""
    if values.dtype.kind == "f":
        return arrow.from_numpy(values.astype(np.float64, copy=False), np.isnan(values))
    is_small = values.dtype.kind in "iu" and np.can_cast(values.dtype, np.int64)
    return arrow.from_numpy(values.astype(np.int64, copy=False) if is_small else values)


def _from_labels(values: NDArray[Any]) -> pa.Array:
    """A block with gaps holds whole numbers as floats, and a dropped example's label as None."""
    if values.dtype.kind in "biu":
        return _from_numbers(values)
    labels = values.tolist()
    distinct = [int(x) if type(x) is float and x.is_integer() else x for x in set(labels) - {None}]
    numbers = np.array(distinct)
    if numbers.dtype.kind in "bif" and numbers.tolist() == distinct:
        dictionary = arrow.from_numpy(numbers)
    else:
        dictionary = strings.from_list(list(map(str, distinct)))
    positions = {None: -1} | {label: i for i, label in enumerate(distinct)}
    codes = np.fromiter(map(positions.__getitem__, labels), np.int32, len(labels))
    return dictionary.take(arrow.from_numpy(codes, codes < 0))


def _inert(texts: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    # Plain ids, of which there may be millions, are spared the trip through Python.
    if not pc.any(pc.match_substring_regex(texts, r"^\W|[^ -~]")).as_py():
        return texts
    coded = texts.dictionary_encode()
    return strings.from_list(list(map(inert, coded.dictionary.to_pylist()))).take(coded.indices)
