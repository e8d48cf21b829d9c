"""What the command says on standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REFUSALS = ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError
"""The errors that bad input or a missing extra can raise."""

BAR_DELAY = 0.5  # Seconds.

# Controls, marks that reorder a line, and a file name's bytes that are not UTF-8.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str, keep: str = "") -> str:
    """Escapes whatever a terminal would act on, but for the characters in `keep`."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: found[0] if found[0] in keep else _escaped(found[0]), text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, REFUSALS):
        return str(error)
    return f"{error!r} is a fault in bvd. Please report it."


@contextmanager
def progress_bar(total: int | None, unit: str, quiet: bool) -> Iterator[Callable[[int], object]]:
    """Gives a function that advances it. It shows only on a terminal, once the work has lasted."""
    if quiet or not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread may be running when the workers are forked.
    scale = not total or total > 100_000
    with tqdm(total=total, unit=f" {unit}", unit_scale=scale, delay=BAR_DELAY, leave=False) as bar:
        yield bar.update


def _escaped(character: str) -> str:
    code = ord(character)
    # Python keeps the byte 0xff of a file's name as U+DCFF.
    return f"\\x{code - 0xDC00:x}" if 0xDC80 <= code <= 0xDCFF else ascii(character)[1:-1]
