"""What the text of a cell or of a header stands for."""

import re
import unicodedata
from decimal import Decimal

Label = int | float | str

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
NA_WORDS = frozenset(["na", "nan", "none", "null", "n/a", "#n/a", "<na>"])
"""Gaps, unless the truth has them as labels."""
TRUTH_VALUES = {"true": True, "false": False}

_MOST_DIGITS = 400
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")


def tidy(cell: str) -> str:
    """Without the spaces around it, nor the quotes that a space hid from the parser.

    An accent may be saved as one character or as two, and becomes one.
    """
    text = cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell).strip()
    if cell[:1] == " " and len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"').strip()
    return text


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return text.isdecimal() or NUMBER.fullmatch(text.replace(",", ".")) is not None


def number_in(text: str) -> int | float | None:
    """Whole numbers are exact however they are spelt, so that 1 and 1.0 are one label."""
    if len(text) > _MOST_DIGITS or not NUMBER.fullmatch(text):
        return None
    if text.isdecimal():
        return int(text)
    exact = Decimal(text)
    return int(exact) if exact == exact.to_integral_value() else float(exact)


def words_in(name: str) -> list[str]:
    """The same for ``Row ID``, ``rowId`` and ``row_id``."""
    return [word.lower() for word in _WORD.findall(name)]


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts seed_2 before seed_10."""
    parts = re.split(r"(\d+)", text)
    return [(len(part.lstrip("0")) if i % 2 else 0, part) for i, part in enumerate(parts)]
