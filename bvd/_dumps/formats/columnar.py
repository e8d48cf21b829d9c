"""Parquet and Arrow files."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from bvd._dumps import arrow
from bvd._dumps.errors import DumpError
from bvd._dumps.grid import from_columns
from bvd._dumps.sheet import BLOCK_CELLS, Block, Sheet, Wants
from bvd._dumps.source import Source

PARQUET = b"PAR1"
_ARROW_FILE = b"ARROW1"
ARROW = (_ARROW_FILE, b"\xff\xff\xff\xff")

Piece = dict[int, pa.Array]


class TypedSheet(Sheet):
    """Columns with an Arrow schema."""

    def __init__(self, name: str, schema: pa.Schema) -> None:
        super().__init__(name)
        self.names, self._types = [name.strip() for name in schema.names], schema.types

    def depth(self, column: int) -> int:
        return self._leaf(column)[0]

    def is_plain(self, column: int) -> bool:
        return not pa.types.is_nested(self._types[column])

    def _leaf(self, column: int) -> tuple[int, pa.DataType]:
        depth, kind = 0, self._types[column]
        while arrow.is_list(kind):
            depth, kind = depth + 1, kind.value_type
        return depth, kind

    def _columns(self, wants: Wants) -> list[int]:
        columns = sorted({column for want in wants.values() for column in want.columns})
        for column in columns:
            if pa.types.is_nested(self._leaf(column)[1]) or self.depth(column) > 2:
                raise DumpError(
                    f"In {self.name}, {self.column_name(column)} holds objects, where a label, a "
                    "number or a list of those is needed. Leave it out with --drop-column NAME, "
                    "or save the field that you mean as a column of its own."
                )
        return columns

    def _load(self, piece: Piece, wants: Wants) -> Block | None:
        return {
            role: from_columns([piece[i] for i in want.columns]) for role, want in wants.items()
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

        self._source, self._open = source, pyarrow.parquet.ParquetFile
        with source.seekable(mapped=False) as file:
            parquet = self._open(file)
        self._metadata, self._schema = parquet.metadata, parquet.schema_arrow
        super().__init__(source.name, self._schema, self._metadata.num_rows)

    def _stored_pieces(self, columns: list[int], wants: Wants) -> Iterator[Piece]:
        names = self._schema.names
        if len(set(names)) < len(names):
            columns = list(range(len(names)))
        labels = [i for role, want in wants.items() if role != "ids" for i in want.columns]
        with self._source.seekable(mapped=False) as file:
            parquet = self._open(
                file,
                metadata=self._metadata,
                read_dictionary=[names[i] for i in labels if _is_text(self._types[i])],
                # Otherwise a whole row group is read at once, and that may be the whole file.
                buffer_size=1 << 16,
                pre_buffer=False,
            )
            chosen = None if len(columns) == len(names) else [names[i] for i in columns]
            length = _block_rows(len(columns))
            is_large = self._metadata.num_rows > length
            for batch in parquet.iter_batches(length, columns=chosen, use_threads=is_large):
                batch.validate(full=True)  # A damaged file could point outside its buffers.
                yield dict(zip(columns, batch.columns, strict=True))


class ArrowSheet(FrameSheet):
    def __init__(self, source: Source) -> None:
        with source.seekable(mapped=True) as file:
            self._data = file.read_buffer()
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
            batch.validate(full=True)
            for start in range(0, batch.num_rows, length):
                yield dict(
                    zip(columns, batch.select(columns).slice(start, length).columns, strict=True)
                )

    def is_quick_to_count(self) -> bool:
        return True


def _block_rows(n_columns: int) -> int:
    """Each column of a block costs a few calls, so the blocks of a very wide table are larger."""
    usual = BLOCK_CELLS // max(4, n_columns)
    return max(64, usual, min(4096, 4 * usual))


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))
