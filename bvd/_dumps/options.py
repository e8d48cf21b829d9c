"""The options for reading a dump: `read_dump`'s keywords, and the command's flags."""

import codecs
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bvd._choices import NAN_POLICIES, VALUE_LOSSES
from bvd._dumps.errors import DumpError, quoted
from bvd._dumps.spelling import NA_WORDS, TRUTH_VALUES, Label, number_in
from bvd._inputs.options import check_choice, check_loss
from bvd._inputs.options import check_model_axis as check_axis

_REPEATABLE = (
    *("truth_column", "id_column", "model_column", "prediction_column", "drop_column"),
    *("weight_column", "by", "cluster_column", "missing", "labels"),
)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(kw_only=True)
class Options:
    """`read_dump` documents each."""

    truth: str | None = None
    predictions: str | None = None
    truth_column: Sequence[str] = ()
    id_column: Sequence[str] = ()
    model_column: Sequence[str] = ()
    prediction_column: Sequence[str] = ()
    drop_column: Sequence[str] = ()
    weight_column: Sequence[str] = ()
    by: Sequence[str] = ()
    cluster_column: Sequence[str] = ()
    model_axis: int | None = None
    loss: Any = None
    from_logits: bool = False
    pos_label: Any = None
    threshold: float | None = None
    labels: Sequence[str] = ()
    missing: Sequence[str] = ()
    nan_policy: str = "raise"
    ignore_case: bool | None = None
    as_text: bool = False
    header: bool | None = None
    truth_header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in _REPEATABLE:
            value = getattr(self, name)
            is_one = isinstance(value, str) or not hasattr(value, "__iter__")
            values = [] if value is None else [value] if is_one else value
            setattr(self, name, tuple(str(each).strip() for each in values))
        if self.truth is not None:
            self.truth = os.fspath(self.truth)
        if self.loss is not None:
            check_loss(self.loss)
        if self.model_axis is not None:
            self.model_axis = check_axis(self.model_axis)
        check_choice("nan_policy", self.nan_policy, NAN_POLICIES)
        self._check_text_options()

    @property
    def omit(self) -> bool:
        return self.nan_policy == "omit"

    @property
    def missing_numbers(self) -> list[float]:
        return [number for number in map(number_in, self.missing) if number is not None]

    @property
    def has_values(self) -> bool:
        """Whether the truth and the predictions are real values."""
        return self.loss in VALUE_LOSSES

    @property
    def has_scores(self) -> bool:
        """Whether the predictions must be probabilities or logits."""
        return self.loss in ("log", "brier") or self.from_logits or self.threshold is not None

    def is_gap(self, text: str) -> bool:
        """For tidied text, in which a word such as NA is no label."""
        return not text or text in self.missing or text.lower() in NA_WORDS

    def label_in(self, text: str, is_boolean: Callable[[], bool] = lambda: True) -> Label:
        """For tidied text. `is_boolean` says whether True is 1."""
        if not self.as_text:
            if (number := number_in(text)) is not None:
                return number
            if text.lower() in TRUTH_VALUES and is_boolean():
                return TRUTH_VALUES[text.lower()]
        return text.casefold() if self.ignore_case else text

    def _check_text_options(self) -> None:
        if self.separator is not None:
            separator = self.separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '\0\r\n"':
                raise DumpError(
                    f"The separator is {quoted(separator)}. Pass one character, as in "
                    "--separator ';', or the word tab or space."
                )
        if self.decimal not in (None, ".", ","):
            raise DumpError(
                f"The decimal mark is {quoted(self.decimal)}. Pass --decimal . or --decimal , "
                "instead."
            )
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, UnicodeError):
                raise DumpError(
                    f"{quoted(self.encoding)} is no known encoding. Pass one such as "
                    "--encoding cp1252."
                ) from None
            self.encoding = codecs.lookup(self.encoding).name
