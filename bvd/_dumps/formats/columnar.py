"""Parquet and Arrow files."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from bvd._dumps import arrow
from bvd._dumps.blocks import BLOCK_CELLS, Block, Wants
from bvd._dumps.errors import DumpError
from bvd._dumps.grid import from_columns
from bvd._dumps.sheet import Sheet
from bvd._dumps.source import Source

PARQUET = b"PAR1"
_ARROW_FILE = b"ARROW1"
ARROW = (_ARROW_FILE, b"\xff\xff\xff\xff")
_BYTES = {pa.string().id: pa.binary(), pa.large_string().id: pa.large_binary()}

Piece = dict[int, pa.Array]


class TypedSheet(Sheet):
    """Columns with an Arrow schema."""

    def __init__(self, name: str, schema: pa.Schema) -> None:
        super().__init__(name)
        self.names, self._types = [name.strip() for name in schema.names], schema.types
        self._objects = set()
        for column, kind in enumerate(self._types):
            while arrow.is_list(kind):
                self.depths[column], kind = self.depth(column) + 1, kind.value_type
            if pa.types.is_nested(kind) or self.depth(column) > 2:
                self._objects.add(column)

    def is_plain(self, column: int) -> bool:
        return super().is_plain(column) and column not in self._objects

    def _columns(self, wants: Wants) -> list[int]:
        columns = sorted({column for want in wants.values() for column in want.columns})
        for column in columns:
            if column in self._objects:
                raise DumpError(
                    f"In {self.name}, {self.column_name(column)} holds objects, where a label, a "
                    "number or a list of those is needed. Leave it out with --drop-column NAME, "
                    "or save the field that you mean as a column of its own."
                )
        return columns

    def _load(self, piece: Piece, wants: Wants) -> Block | None:
        return {
            role: from_columns([piece[i] for i in want.columns], role == "ids")
            for role, want in wants.items()
        }


class FrameSheet(TypedSheet):
    """pandas saves an index of evenly spaced integers only as a note, which is a column here."""

    def __init__(self, name: str, schema: pa.Schema, n_rows: int | None) -> None:
        super().__init__(name, schema)
        self.n_rows, self._n_stored = n_rows, len(schema)
        self._index: range | None = None
        with suppress(ValueError, TypeError, KeyError, OverflowError):  # A note that is no such.
            [note] = schema.pandas_metadata["index_columns"]
            index = range(note["start"], note["stop"], note["step"])
            if n_rows in (None, len(index)) and max(abs(index.start), abs(index.stop)) < 2**62:
                self._index = index
                self.names.append(str(note["name"] or ""))
                self._types.append(pa.int64())

    @abstractmethod
    def _stored_pieces(self, columns: list[int], wants: Wants) -> Iterator[Piece]: ...

    def _pieces(self, wants: Wants, whole: bool) -> Iterator[Piece]:
        columns, start = self._columns(wants), 0
        stored = [i for i in columns if i < self._n_stored] or [0]
        for piece in self._stored_pieces(stored, wants):
            if self._index is not None and self._n_stored in columns:
                rows = np.arange(start, start := start + len(piece[stored[0]]))
                piece[self._n_stored] = arrow.from_numpy(
                    self._index.start + rows * self._index.step
                )
            yield piece


class ParquetSheet(FrameSheet):
    def __init__(self, source: Source) -> None:
        import pyarrow.parquet

        self._data, self._open = source.mapped(), pyarrow.parquet.ParquetFile
        parquet = self._open(self._data)
        self._metadata, self._schema = parquet.metadata, parquet.schema_arrow
        super().__init__(source.name, self._schema, self._metadata.num_rows)

    def _stored_pieces(self, columns: list[int], wants: Wants) -> Iterator[Piece]:
        names = self._schema.names
        if len(set(names)) < len(names):
            columns = list(range(len(names)))
        labels = [i for role, want in wants.items() if role != "ids" for i in want.columns]
        parquet = self._open(
            self._data,
            metadata=self._metadata,
            read_dictionary=[names[i] for i in labels if arrow.is_text(self._types[i])],
            pre_buffer=False,
        )
        chosen = None if len(columns) == len(names) else [names[i] for i in columns]
        length = _block_rows(len(columns))
        is_large = self._metadata.num_rows * len(columns) > BLOCK_CELLS // 4
        for batch in parquet.iter_batches(length, columns=chosen, use_threads=is_large):
            yield dict(zip(columns, _validated(batch), strict=True))


class ArrowSheet(FrameSheet):
    def __init__(self, source: Source) -> None:
        self._data = source.mapped()
        self._is_file = source.head.startswith(_ARROW_FILE)
        super().__init__(source.name, self._reader().schema, None)

    def _reader(self) -> pa.RecordBatchReader:
        return (pa.ipc.open_file if self._is_file else pa.ipc.open_stream)(self._data)

    def _stored_pieces(self, columns: list[int], wants: Wants) -> Iterator[Piece]:
        batches = self._reader()
        if self._is_file:
            batches = map(batches.get_batch, range(batches.num_record_batches))
        length = _block_rows(len(columns))
        for batch in batches:
            arrays = dict(zip(columns, _validated(batch.select(columns)), strict=True))
            for start in range(0, batch.num_rows, length):
                yield {i: array.slice(start, length) for i, array in arrays.items()}

    def is_quick_to_count(self) -> bool:
        return True


def _validated(batch: pa.RecordBatch) -> list[pa.Array]:
    """A damaged file could point outside its buffers. UTF-8 is checked once it is coded."""
    batch.validate()
    columns: list[pa.Array] = batch.columns
    for column in columns:
        if as_bytes := _BYTES.get(column.type.id):
            column.view(as_bytes).validate(full=True)
        elif column.null_count or not arrow.is_number(column.type):
            column.validate(full=True)
    return columns


def _block_rows(n_columns: int) -> int:
    """Each column of a block costs a few calls, so the blocks of a very wide table are larger."""
    usual = 2 * BLOCK_CELLS // max(8, n_columns)
    return max(64, usual, min(4096, 2 * usual))
