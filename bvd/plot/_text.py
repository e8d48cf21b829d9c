"""Users' names and values, as text that fits."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import matplotlib
import numpy as np
from matplotlib.font_manager import FontProperties

# Of an average character, and of a line, in units of the font size.
CHARACTER_WIDTH, LINE_HEIGHT = 0.6, 1.2
# How much of a shared start or end stays beside the part in which names differ.
_CONTEXT = 6


def literal(text: str) -> str:
    """Keeps matplotlib from reading what is between dollar signs as mathematics."""
    return text.replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else text


def tick_font_size(axis: str) -> float:
    key: Any = f"{axis}tick.labelsize"
    return FontProperties(size=matplotlib.rcParams[key]).get_size_in_points()


def short_names(values: Iterable[Any], limit: int) -> list[str]:
    """One line each, of about `limit` characters at most, and distinct if the values' text is."""
    names = [" ".join(_show(value).split()) for value in values]
    short = names
    if len(set(names)) > 1 and max(map(len, names)) > limit:
        # Paths and settings mostly differ in a small part, which may be anywhere.
        backwards = _without_shared_start([name[::-1] for name in names], limit // 2)
        short = _without_shared_start([name[::-1] for name in backwards], limit)
    head = (limit - 1) // 2
    short = [s if len(s) <= limit else f"{s[:head]}…{s[head + 1 - limit :]}" for s in short]
    uses = Counter(text for text, _ in set(zip(short, names, strict=True)))
    return [text if uses[text] == 1 else f"{text} #{i}" for i, text in enumerate(short, 1)]


def _without_shared_start(names: list[str], limit: int) -> list[str]:
    excess = max(map(len, names)) - limit + 1
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    cut = min(len(list(shared)) - _CONTEXT, excess)
    return [f"…{name[cut:]}" for name in names] if cut > 1 else names


def _show(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)
