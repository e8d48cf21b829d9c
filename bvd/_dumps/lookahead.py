"""What a block cannot tell: which labels the whole truth has."""

from collections.abc import Callable, Iterator

import numpy as np

from bvd._dumps.grid import Grid
from bvd._dumps.layout import Layout
from bvd._dumps.options import Options
from bvd._dumps.spelling import NA_WORDS, TRUTH_VALUES, number_in, tidy


class Lookahead:
    """The truths' spellings, read ahead of the blocks only as far as a question needs."""

    def __init__(self, layout: Layout, options: Options) -> None:
        self._layout, self._missing = layout, {"", *options.missing}
        self._grids: Iterator[Grid] | None = None
        self.texts: set[str] = set()

    def read_until(self, is_enough: Callable[[], object]) -> bool:
        self._grids = self._grids or self._layout.truths()
        while not is_enough():
            if (grid := next(self._grids, None)) is None:
                return False
            grid = grid.coded()
            tokens = grid.texts()
            self.texts |= {tidy(tokens[i]) for i in np.flatnonzero(grid.used())} - self._missing
        return True

    def has_label(self, word: str) -> bool:
        """Whether the truth is text, and has this word for a missing value."""

        def has_word() -> bool:
            return any(text.lower() == word for text in self.texts)

        def others() -> list[str]:
            return [text for text in self.texts if text.lower() not in NA_WORDS]

        def is_text() -> bool:
            return any(number_in(x) is None and x.lower() not in TRUTH_VALUES for x in others())

        return self.read_until(lambda: has_word() and is_text()) or (has_word() and not others())

    def is_boolean(self) -> bool:
        self.read_until(lambda: self.texts)
        texts = (text.lower() for text in self.texts)
        return all(x in TRUTH_VALUES or x in NA_WORDS or number_in(x) in (0, 1) for x in texts)

    def close(self) -> None:
        getattr(self._grids, "close", tuple)()
