"""Finds, from their cells, the columns or files that would count as models and are none."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bvd._dumps.grid import Grid
from bvd._dumps.keys import counts_rows
from bvd._dumps.labels import Labels
from bvd._dumps.layout import Layout
from bvd._dumps.spelling import Label

_SAMPLED_CELLS = 100_000
# On fewer examples, a real model might look the same by chance.
_FEWEST_FOREIGN, _FEWEST_COUNTED = 5, 8


def refuse_counters(truth: Grid, predictions: Grid, layout: Layout) -> None:
    """Row numbers, under any name."""
    if len(predictions) >= _FEWEST_COUNTED and predictions.values.ndim == 2:
        is_counter = counts_rows(predictions[: 4 * _FEWEST_COUNTED])
        if is_counter.any() and not counts_rows(truth[:_FEWEST_COUNTED, None]).any():
            _refuse(layout, is_counter, "it counts the rows")


def refuse_other_labels(predictions: Grid, layout: Layout, labels: Labels) -> None:
    """For the first block, after its truth was read."""
    n_models = predictions.values.shape[1]
    sample = predictions[: max(_FEWEST_FOREIGN, _SAMPLED_CELLS // n_models)].coded()
    meanings = list(map(labels.meaning, sample.texts()))

    def models_with(test: Callable[[Label], bool]) -> NDArray[np.bool_]:
        passes = np.array([label is not None and test(label) for label in meanings])
        return np.asarray(passes[sample.values].any(axis=0))

    has_fraction = models_with(lambda label: isinstance(label, float))
    if not has_fraction.all() and not labels.allows_fractions():
        _refuse(layout, has_fraction, "it holds fractions, and the truth does not")
    is_suspect = models_with(lambda _: True) & ~models_with(labels.true.__contains__)
    if not is_suspect.any():
        return
    truths = set(labels.first_truths())
    is_suspect &= ~models_with(truths.__contains__)
    if is_suspect.all():  # Then nothing is in common, which has a message of its own.
        return
    kinds = {isinstance(label, str) for label in truths}
    is_alike = models_with(lambda label: isinstance(label, str) in kinds)
    kind = "numbers, and the truth text" if True in kinds else "text, and the truth numbers"
    _refuse(layout, is_suspect & ~is_alike, f"it holds {kind}")
    if len(sample) >= _FEWEST_FOREIGN:
        _refuse(layout, is_suspect, "it has none of the truth's labels")


def _refuse(layout: Layout, is_stray: NDArray[np.bool_], reason: str) -> None:
    if is_stray.any() and (error := layout.stray(int(is_stray.argmax()), reason)):
        raise error
