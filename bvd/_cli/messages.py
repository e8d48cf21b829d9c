"""What the command says on standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REFUSALS = ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError
"""The errors that bad input or a missing extra can raise."""

_KEYWORD = re.compile(r"(?<= )(nan_policy|loss|pos_label|model_axis|ties)=('\w+'|[^\s.,]+)")
_PHRASES = {
    "from_logits=True": "--from-logits",
    "labels=[...]": "--labels",
    "a threshold": "a --threshold",
    "sample_weight": "the weight",
}


def printable(text: str) -> str:
    """Escapes whatever a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def explain(error: BaseException) -> str:
    """In terms of flags, where the library speaks of keywords."""
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    message = _KEYWORD.sub(
        lambda m: f"--{m[1].replace('_', '-')} {m[2].strip(chr(39))}", str(error)
    )
    for phrase, flag in _PHRASES.items():
        message = re.sub(rf"(?<![^ ]){re.escape(phrase)}", flag, message)
    return message


@contextmanager
def progress_bar(total: int | None, unit: str, quiet: bool) -> Iterator[Callable[[int], object]]:
    """Gives a function that advances it. It shows only on a terminal, once the work has lasted."""
    if quiet or not sys.stderr.isatty():
        yield int
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # That thread would be forked into the workers.
    is_large = not total or total > 100_000
    with tqdm(total=total, unit=f" {unit}", unit_scale=is_large, delay=0.5, leave=False) as bar:
        yield bar.update
