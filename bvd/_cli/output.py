"""Where results go: standard output, or files that are never inputs."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bvd import _files

_STANDARD_INPUT, _STANDARD_OUTPUT = 0, 1
# Programs would fail on CSV under one of these suffixes.
_NOT_CSV = (
    *("tsv", "json", "jsonl", "parquet", "arrow", "feather", "npy", "npz", "pkl", "xls", "xlsx"),
    *("gz", "bz2", "xz", "zst", "zip"),
)


def suffix_of(path: str) -> str:
    return Path(path).suffix[1:].lower()


def table_format(flag: str, path: str, formats: Collection[str]) -> str:
    """By the suffix. It is CSV if that says nothing."""
    suffix = suffix_of(path)
    suffix = {"pq": "parquet", "ndjson": "jsonl"}.get(suffix, suffix)
    if suffix not in _NOT_CSV:
        return "csv"
    if suffix not in formats:
        known = ", ".join(f".{name}" for name in formats)
        raise ValueError(f"{flag} is {path}, a format that bvd does not write. Choose {known}.")
    return suffix


def is_standard_output(path: str) -> bool:
    """To replace the file behind /dev/stdout would lose what else was written there."""
    return path == "-" or (Path(path).is_file() and _identity(path) == _identity(_STANDARD_OUTPUT))


def is_stream(path: str | Path) -> bool:
    """Whether it is a pipe or a device, which cannot be replaced."""
    return Path(path).exists() and not Path(path).is_file()


def check_outputs(outputs: dict[str, str | None], inputs: Iterable[str]) -> None:
    """Before any work. `outputs` maps each flag to its file."""
    chosen = {flag: path for flag, path in outputs.items() if path is not None}
    for flag, path in chosen.items():
        if obstacle := _find_obstacle(path):
            raise ValueError(f"{flag} is {path}, {obstacle}.")
    if len(set(map(os.path.realpath, chosen.values()))) < len(chosen):
        raise ValueError(f"{' and '.join(chosen)} name the same file. Give each its own.")
    existing = {_identity(path): flag for flag, path in chosen.items() if Path(path).is_file()}
    for name in inputs if existing else ():
        if (identity := _identity(_STANDARD_INPUT if name == "-" else name)) in existing:
            flag = existing[identity]
            raise ValueError(
                f"{flag} is {chosen[flag]}, which is also an input, and bvd never overwrites one. "
                "Choose another name, outside the dump."
            )


@contextmanager
def writing(path: str) -> Iterator[IO[bytes]]:
    """Whole or not at all, unless it is a pipe or a device."""
    with (
        naming_failures(path),
        Path(path).open("wb") if is_stream(path) else _files.writing(path) as file,
    ):
        yield file


def emit(result: str | bytes) -> None:
    """To standard output."""
    with naming_failures("Standard output"):
        try:
            if isinstance(result, bytes):
                sys.stdout.buffer.write(result)
            else:
                encoding = sys.stdout.encoding or "utf-8"
                sys.stdout.write(result.encode(encoding, "backslashreplace").decode(encoding))
            sys.stdout.flush()
        except OSError:  # Python would try again as it exits, and complain.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
            raise


@contextmanager
def naming_failures(name: str | Path) -> Iterator[None]:
    """The system's errors, such as for a full disk, name no file."""
    try:
        yield
    except OSError as error:
        if error.errno is None or isinstance(error, BrokenPipeError):
            raise
        raise OSError(
            f"{name} cannot be written: {error.strerror}. Put that right, or write elsewhere."
        ) from None


def _find_obstacle(path: str) -> str | None:
    target = Path(os.path.realpath(path))
    if target.is_dir() or path.endswith("/"):
        return "which is a folder. Pass a file's name"
    if is_standard_output(path):
        return "but standard output holds the results. Name another file"
    if is_stream(path):
        return None
    if not target.parent.is_dir():
        return "whose folder does not exist. Create it first"
    if not all(os.access(each, os.W_OK) for each in (target.parent, target) if each.exists()):
        return "which is read-only, or in a folder that is. Write elsewhere"
    return None


def _identity(file: str | int) -> tuple[int, int] | None:
    """The same for every name of one file, and for its descriptors."""
    with suppress(OSError):
        status = os.fstat(file) if isinstance(file, int) else Path(file).stat()
        return status.st_dev, status.st_ino
    return None
