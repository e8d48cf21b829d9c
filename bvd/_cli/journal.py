"""What a batch has finished, kept beside its output for `--resume`.

It is JSON Lines, only ever appended to, so that a kill can spoil no more than the last line.
"""

import fcntl
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bvd._cli.output import naming_failures
from bvd._cli.report import Row


class Journal:
    def __init__(self, output: str) -> None:
        self._output = output
        target = Path(output).resolve()
        self._path = target.with_name(f".{target.name}.journal")
        self.finished: dict[str, list[Row]] = {}
        """By each dump's fingerprint."""
        self._digests: set[str] = set()
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else []:
            with suppress(ValueError, TypeError):
                match json.loads(line):
                    case {"dump": str(fingerprint), "rows": list(rows)}:
                        self.finished[fingerprint] = rows
                    case {"wrote": str(digest)}:
                        self._digests.add(digest)

    def wrote(self, path: str) -> bool:
        """Whether the file is just as an earlier run left it, and so is no dump."""
        if not self._digests or not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() in self._digests

    @contextmanager
    def recording(self, resume: bool) -> Iterator[None]:
        with naming_failures(self._path):
            self._file = self._path.open("ab", buffering=0)
        with self._file:
            self._lock()
            if resume:
                self._write("\n")  # After a kill, the last line may have no end.
            else:
                self._file.truncate(0)
                for digest in self._digests:
                    self._append(wrote=digest)
            yield

    def add_rows(self, fingerprint: str, rows: list[Row]) -> None:
        self._append(dump=fingerprint, rows=rows)

    def add_file(self, contents: bytes) -> None:
        """Before it is written, so that no kill can come between."""
        self._append(wrote=hashlib.sha256(contents).hexdigest())

    def _lock(self) -> None:
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise ValueError(
                f"Another `bvd batch` is writing {self._output}. Wait for it, or choose another "
                "--output."
            ) from None
        except OSError:  # Some network file systems have no locks.
            pass

    def _append(self, **entry: Any) -> None:
        self._write(json.dumps(entry) + "\n")

    def _write(self, text: str) -> None:
        with naming_failures(self._path):
            self._file.write(text.encode())
