"""The rows that a batch has finished, kept beside its output for `--resume`.

It is JSON Lines, only ever appended to, so that a kill can spoil no more than the last line.
"""

import fcntl
import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bvd
from bvd._cli.job import Job
from bvd._cli.report import Row

_FORMAT = 1


def fingerprint(files: Iterable[str], job: Job) -> str | None:
    """Changes with the files, the options and bvd's version. A pipe has none."""
    stamps = [(file, _stamp(Path(file))) for file in files]
    if any(stamp is None for _, stamp in stamps):
        return None
    return hashlib.sha256(ascii([_FORMAT, bvd.__version__, job, stamps]).encode()).hexdigest()


class Journal:
    def __init__(self, output: str) -> None:
        self._output = Path(output).resolve()
        self._path = self._output.with_name(f".{self._output.name}.journal")
        self._entries: list[dict[str, Any]] = []
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):
                    self._entries += [entry for entry in [json.loads(line)] if type(entry) is dict]

    def wrote_output(self) -> bool:
        """Whether the output is still just as an earlier run left it, and so is no dump."""
        stamp = _stamp(self._output)
        return stamp is not None and any(entry.get("output") == stamp for entry in self._entries)

    def finished(self) -> dict[str, list[Row]]:
        """By fingerprint."""
        return {entry["key"]: entry["rows"] for entry in self._entries if "rows" in entry}

    def open(self, keep: bool) -> None:
        self._file = self._path.open("ab", buffering=0)
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            self._file.close()
            raise ValueError(
                f"Another `bvd batch` is writing {self._output}. Wait for it, or choose another "
                "--output."
            ) from None
        is_ours = self.wrote_output()
        if keep:
            self._file.write(b"\n")  # After a kill, the last line may have no end.
        else:
            self._file.truncate(0)
        if is_ours:
            self.note_output()

    def close(self) -> None:
        self._file.close()

    def add(self, key: str, rows: list[Row]) -> None:
        self._append({"key": key, "rows": rows})

    def note_output(self) -> None:
        self._append({"output": _stamp(self._output)})

    def _append(self, entry: dict[str, Any]) -> None:
        self._file.write(json.dumps(entry).encode() + b"\n")


def _stamp(path: Path) -> list[int] | None:
    if not path.is_file():
        return None
    status = path.stat()
    # Unlike the time of modification, that of change cannot be copied from another file.
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
