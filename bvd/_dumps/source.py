"""A file's bytes, from wherever they come and however they are compressed."""

# pathlib is slow for thousands of files.
# ruff: noqa: PTH113, PTH123, PTH202

import io
import json
import lzma
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from bvd._dumps.errors import DumpError

STANDARD_INPUT = "-"
HEAD_BYTES = 1 << 16
MAX_LINE_BYTES = 1 << 29
ZIP = b"PK\x03\x04"

_CODECS = {
    b"\x1f\x8b\x08": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zXZ\x00": "xz",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}


class Source:
    """Can be read more than once, so a pipe is first copied to a temporary file."""

    def __init__(self, path: str, encoding: str | None) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else path
        self._path = path
        if path == STANDARD_INPUT:
            self._spool(sys.stdin.buffer)
        elif not os.path.isfile(path):
            with open(self._path, "rb") as pipe:
                self._spool(pipe)

        self._codec: str | None = None
        with self.open() as stream:
            self.head = stream.read(HEAD_BYTES)
        if codec := self._find_codec():
            self._codec = codec
            with self.open() as stream:
                self.head = stream.read(HEAD_BYTES)
        self.is_small = len(self.head) < HEAD_BYTES
        found = json.detect_encoding(self.head)
        self.encoding = found if encoding in (None, "utf-8") else str(encoding)

    def open(self) -> IO[bytes]:
        if self._codec is None:
            return open(self._path, "rb")
        if self._codec == "xz":
            return lzma.open(self._path)
        if self._codec == "zip":
            with zipfile.ZipFile(self._path) as archive:
                return archive.open(_members(archive)[0])
        return io.BufferedReader(pa.CompressedInputStream(open(self._path, "rb"), self._codec))

    def forget_head(self) -> None:
        """Once the format is known, since a dump may have thousands of files."""
        self.head = self.head if self.is_small else b""

    def is_smaller_than(self, n_bytes: int) -> bool:
        ratio = 10 if self._codec else 1
        return self.is_small or os.path.getsize(self._path) * ratio < n_bytes

    def mapped(self) -> pa.Buffer:
        """All the bytes. They stay readable after the file is closed, and hold no descriptor."""
        if self.is_small:
            return pa.py_buffer(self.head)
        if self._codec:
            with self.open() as stream:
                return pa.py_buffer(stream.read())
        with pa.memory_map(os.fsencode(self._path)) as file:
            return file.read_buffer()

    def chunks(self, size: int, quote: bytes = b"") -> Iterator[bytes]:
        """Whole lines as UTF-8, about `size` bytes at a time, and never cut inside quotes."""
        with io.BytesIO(self.head) if self.is_small else self.open() as stream:
            is_utf8 = self.encoding == "utf-8"
            text = None if is_utf8 else io.TextIOWrapper(stream, self.encoding, newline="")
            rest = b""
            while more := text.read(size).encode() if text else stream.read(size):
                data, rest = rest + more, b""
                if len(more) >= size:
                    end = _end_of_lines(data, quote)
                    data, rest = data[:end], data[end:]
                if len(rest) > MAX_LINE_BYTES:
                    raise DumpError(
                        f"{self.name} has a line of over {MAX_LINE_BYTES >> 20} MB. Save it with "
                        "a row per example, or as .npy."
                    )
                size = max(size, len(rest))
                if data:
                    yield data
            if rest:
                yield rest

    def _spool(self, pipe: IO[bytes]) -> None:
        copy = tempfile.NamedTemporaryFile(prefix="bvd-")  # noqa: SIM115
        weakref.finalize(self, copy.close)
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        self._path = copy.name

    def _find_codec(self) -> str | None:
        if self.head.startswith(ZIP):
            with zipfile.ZipFile(self._path) as archive:
                members = _members(archive)
            return "zip" if len(members) == 1 and not members[0].endswith(".npy") else None
        return next((name for magic, name in _CODECS.items() if self.head.startswith(magic)), None)


def _members(archive: zipfile.ZipFile) -> list[str]:
    names = archive.namelist()
    return [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX")]


def _end_of_lines(data: bytes, quote: bytes) -> int:
    newline = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(newline, 0, -1) + 1
    if not quote or quote not in data:
        return last
    is_inside = data.count(quote, 0, end) % 2
    while is_inside and end:
        start = data.rfind(newline, 0, max(0, data.rfind(quote, 0, end))) + 1
        is_inside ^= data.count(quote, start, end) % 2
        end = start
    return end or last  # A lone quote inside a cell opens nothing.
