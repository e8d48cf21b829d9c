"""Writes files whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def check_outputs(outputs: dict[str, str | None], inputs: Iterable[str]) -> None:
    """Before any work. `outputs` maps each flag to its file."""
    chosen = {flag: Path(path) for flag, path in outputs.items() if path is not None}
    if len({path.resolve() for path in chosen.values()}) < len(chosen):
        raise ValueError(f"{' and '.join(chosen)} name the same file. Give each its own.")
    for flag, path in chosen.items():
        if path.is_dir():
            raise ValueError(f"{flag} is {path}, which is a folder. Pass a file's name.")
        if not (path.exists() and not path.is_file()) and not os.access(
            path.resolve().parent, os.W_OK
        ):
            raise ValueError(
                f"{flag} is {path}, whose folder is missing or read-only. Create it first."
            )
    existing = {identity(path): flag for flag, path in chosen.items() if path.is_file()}
    for name in inputs if existing else ():
        if (found := identity(name)) in existing:
            flag = existing[found]
            raise ValueError(
                f"{flag} is {chosen[flag]}, which is also an input, and bvd never overwrites one. "
                "Choose another name, outside the dump."
            )


def identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every name of one file. The name - is standard input."""
    with suppress(OSError):
        status = os.fstat(0) if path == "-" else Path(path).stat()
        return status.st_dev, status.st_ino
    return None


@contextmanager
def writing(path: str | Path) -> Iterator[IO[bytes]]:
    """The file takes its name only once it is whole."""
    target = Path(path)
    if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    partial = target.with_name(f".{target.name[:200]}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            with suppress(FileNotFoundError):
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
