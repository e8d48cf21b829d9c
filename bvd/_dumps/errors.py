"""How a dump is refused."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa


class DumpError(ValueError):
    """Names the file, the place, the cause and the flag that settles it."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Gives a library's complaint about a file that file's name."""
    try:
        yield
    except UnicodeError as error:
        raise not_decodable(name, error) from None
    except MemoryError as error:
        raise DumpError(
            f"{name} does not fit in memory: {error}. If it is not damaged, and its ids and models "
            "are the right columns, save it as .npy or as a wide table, which are read in blocks."
        ) from None
    except (pa.ArrowException, OSError, EOFError, zipfile.BadZipFile, *_CODEC_ERRORS) as error:
        if isinstance(error, OSError) and error.filename:
            raise DumpError(f"{name} cannot be read: {error.strerror}.") from None
        raise damaged(name, error) from None


_CODEC_ERRORS = lzma.LZMAError, zlib.error


def damaged(name: str, cause: object) -> DumpError:
    detail = str(cause).strip().partition("\n")[0][:200].rstrip(".")
    return DumpError(f"{name} is cut short or damaged: {detail}. Save or copy it again.")


def not_decodable(place: str, error: UnicodeError) -> DumpError:
    return DumpError(
        f"{place} is not {getattr(error, 'encoding', 'readable')} text. Save it as UTF-8, or name "
        "its encoding, as in --encoding cp1252."
    )


def refuse_beyond_memory(n_bytes: int, what: str) -> None:
    """Call it while `reading`."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if n_bytes > memory:
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.0f} GB, and this machine has {memory / 1e9:,.0f}"
        )


def quoted(value: Any) -> str:
    """A user's label or name, short and safe to print."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:45]}...{text[-12:]}"


def listed(values: Sequence[Any], most: int = 6) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more
