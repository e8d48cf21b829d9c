"""Numbers the labels of models that come one at a time, and may each bring new ones."""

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
        """The quick way. False unless all the cells are small numbers that have a code."""
        values = as_they_are(cells, _LOOKED_UP)
        if values is None or out.itemsize > 2:
            return False
        return all(setting.in_chunks(_loops.look_up, values, *self._lookup, out))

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
