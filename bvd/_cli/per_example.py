"""Writes each example's terms, a block at a time."""

from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

import bvd
from bvd._cli.report import inert
from bvd._dumps import arrow
from bvd._dumps.grid import Grid
from bvd._dumps.reader import Examples


class ExampleWriter:
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name
        self._is_parquet = name.lower().endswith((".parquet", ".pq"))
        self._parquet: Any = None
        self._n_written = 0

    def write(self, examples: Examples, terms: bvd.ExampleDecomposition) -> None:
        positions = np.arange(self._n_written, self._n_written + len(terms.loss))
        columns = {"id": self._keys(examples.ids) if examples.ids else arrow.from_numpy(positions)}
        if examples.groups:
            columns["group"] = self._keys(examples.groups)
        if examples.sample_weight:
            columns["sample_weight"] = arrow.from_numpy(examples.sample_weight.values)
        columns |= {name: self._cells(values) for name, values in terms._columns().items()}
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
        if self._is_parquet:
            self._write_parquet(batch)
        else:
            separator = "\t" if self._name.lower().endswith(".tsv") else ","
            options = csv.WriteOptions(include_header=not self._n_written, delimiter=separator)
            csv.write_csv(batch, self._file, options)
        self._n_written += len(positions)

    def close(self) -> None:
        if self._parquet:
            self._parquet.close()

    def _write_parquet(self, batch: pa.RecordBatch) -> None:
        from pyarrow.parquet import ParquetWriter

        self._parquet = self._parquet or ParquetWriter(self._file, batch.schema)
        try:
            self._parquet.write_batch(batch.cast(self._parquet.schema))
        except pa.ArrowInvalid:
            raise ValueError(
                f"The ids or labels are integers at first and text later, and {self._name} can "
                "hold only one type in a column. Write a CSV file instead."
            ) from None

    def _keys(self, keys: Grid) -> pa.Array:
        if keys.tokens is None:
            return arrow.from_numpy(keys.values.astype(np.result_type(keys.values, np.int64)))
        return self._texts(keys.tokens.take(arrow.from_numpy(keys.values)).to_pylist())

    def _cells(self, values: NDArray[Any]) -> pa.Array:
        if values.dtype.hasobject:
            labels = values.tolist()
            distinct = set(labels) - {None}
            if not all(type(label) is int and abs(label) < 2**63 for label in distinct):
                return self._texts(["" if label is None else str(label) for label in labels])
            numbers = np.array([label or 0 for label in labels], np.int64)
            return arrow.from_numpy(numbers, np.array([label is None for label in labels]))
        if values.dtype.kind == "f":
            return arrow.from_numpy(values.astype(np.float64, copy=False), np.isnan(values))
        return arrow.from_numpy(values.astype(np.int64) if values.dtype.kind == "i" else values)

    def _texts(self, texts: list[str]) -> pa.Array:
        coded = arrow.from_texts(texts)
        if self._is_parquet:
            return coded
        coded = coded.dictionary_encode()
        return arrow.from_texts(list(map(inert, coded.dictionary.to_pylist()))).take(coded.indices)
