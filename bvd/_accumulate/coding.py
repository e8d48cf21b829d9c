"""Numbers the labels of models that come one at a time, and may each bring new ones."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from bvd._accumulate import _loops
from bvd._accumulate.numbers import FLOATS, Array, as_they_are
from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._inputs.costs import costs_over
from bvd._inputs.vocabulary import GAP, Vocabulary

_LOOKED_UP = FLOATS | set(map(np.dtype, ["?", "u1", "u2", "i1", "i2", "i4", "i8"]))
# Only labels from minus this to this get a place in the table.
_REACH = 1 << 15


class Coding:
    """It never changes: new labels make another."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.size = vocabulary, len(vocabulary.codes)
        self.dtype: np.dtype[Any] = np.min_scalar_type(self.size)

    @classmethod
    def start(cls, setting: Setting) -> "Coding":
        vocabulary = Vocabulary(setting.classes)
        if not setting.classes:  # Then it is the truth that says what kind of label to expect.
            vocabulary.encode(setting.truth.expanded(), setting.omit)
            vocabulary.codes = {label: i for i, label in enumerate(vocabulary.ordered("shown"))}
        if setting.omit:
            vocabulary.codes.setdefault(GAP, len(vocabulary.codes))
        return cls(vocabulary)

    def __reduce__(self) -> tuple[Any, ...]:
        return Coding, (self.vocabulary,)

    def encode_known(self, setting: Setting, cells: Cells, out: Array) -> bool:
        """The quick way. False unless every cell is a small number or a category with a code."""
        is_numbers = cells.categories is None
        values = as_they_are(cells if is_numbers else Cells("", _signed(cells.values)), _LOOKED_UP)
        if values is None or out.itemsize > 2:
            return False
        lookup = self._lookup if is_numbers else self._lookup_for(cells.categories)
        return all(setting.in_chunks(_loops.look_up, values, *lookup, out))

    def extended(self, setting: Setting, cells: Cells) -> tuple["Coding", Array]:
        """With the codes of `cells`, whatever they hold."""
        vocabulary = self.vocabulary.copy()
        codes = vocabulary.encode(cells.expanded(), setting.omit)
        if len(vocabulary.codes) == self.size:
            return self, codes
        if setting.loss == "costs":
            costs_over(setting.options["loss"], vocabulary.ordered("shown"))  # It may refuse one.
        return Coding(vocabulary), codes

    @cached_property
    def _lookup(self) -> tuple[Array, int, int]:
        """The arguments of `look_up`."""
        codes = self.vocabulary.codes
        small = [x for x in codes if isinstance(x, int | float) and abs(x) < _REACH and not x % 1]
        low, high = int(min(small, default=0)), int(max(small, default=0))
        table = np.array([codes.get(label, -1) for label in [GAP, *range(low, high + 1)]], np.int32)
        return table, low, next((i for i in range(128) if codes.get(i) != i), 128)

    def _lookup_for(self, categories: Any) -> tuple[Array, int, int]:
        codes, table = self.vocabulary.codes, [-1]
        with suppress(TypeError):  # The table ends at a category that cannot be a label.
            for label in np.asarray(categories, object):
                table.append(codes.get(GAP if label is None else label, -1))
        return np.array(table, np.int32), 0, 0


def _signed(indices: Array) -> Array:
    """polars' indices are uint32, which `look_up` does not take."""
    return indices.view(np.int32) if indices.dtype == np.uint32 else indices
