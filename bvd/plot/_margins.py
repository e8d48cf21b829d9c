"""The distribution of the examples' margins."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from bvd._results import ExampleDecomposition
from bvd.plot import _axes
from bvd.plot._text import short_names

# Their numbers have no common factor, so 30 curves all differ.
_COLOURS = [_axes.BLUE, _axes.RED, _axes.GREEN, _axes.PURPLE, _axes.ORANGE, _axes.SKY]
_DASHES: list[Any] = ["-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5))]
# Finer steps than one in this many could not be seen, and would swell a vector file.
_STEPS = 1000


def margins(
    examples: ExampleDecomposition | Mapping[Any, ExampleDecomposition], *, ax: Axes | None = None
) -> Axes:
    """Draw the share of the examples whose margin is at most x, from -1 to 1.

    A margin is the right class's share of the votes, minus the largest share of another class.
    Under zero-one loss, the examples left of 0 are the biased ones. Examples count by their
    `sample_weight`.

    Parameters
    ----------
    examples : ExampleDecomposition, or dict from name to ExampleDecomposition
        From `bvd.decompose_examples`, under a loss over labels. A dict gives a curve for each.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bvd
    >>> from matplotlib.figure import Figure
    >>> examples = bvd.decompose_examples([0, 1], [[0, 0, 0, 1], [0, 0, 0, 1]])
    >>> bvd.plot.margins(examples, ax=Figure().subplots()).lines[0].get_data()
    (array([-1. , -0.5,  0.5,  1. ]), array([0. , 0.5, 1. , 1. ]))
    """
    if isinstance(examples, Mapping):
        _axes.check_named(examples, "examples", "the results of bvd.decompose_examples")
        steps = [_cumulate(each, f"examples[{name!r}]") for name, each in examples.items()]
    else:
        steps = [_cumulate(examples, "examples")]
    ax = _axes.get_axes(ax)
    lines = []
    for (x, y), colour, dashes in zip(steps, cycle(_COLOURS), cycle(_DASHES)):
        lines += ax.step(x, y, where="post", color=colour, linestyle=dashes, linewidth=1.4)
    ax.axvline(0, color=_axes.GREY, linewidth=0.5, zorder=1)
    ax.set(xlim=(-1.02, 1.02), ylim=(-0.01, 1.02), xticks=[-1, -0.5, 0, 0.5, 1])
    ax.set(xlabel="margin", ylabel="cumulative share of examples")
    if isinstance(examples, Mapping):
        _axes.add_legend(ax, lines, short_names(examples, 32), loc="best", handlelength=3)
    return ax


def _cumulate(examples: Any, place: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The corners of the curve."""
    if not isinstance(examples, ExampleDecomposition):
        raise TypeError(
            f"{place} is of type {type(examples).__name__}, which has no margins. "
            "Pass the result of bvd.decompose_examples."
        )
    if examples.margin is None:
        raise ValueError(
            f"{place} is for {examples.summary().loss_name} loss, but margins come from votes for "
            "classes. Decompose with loss='zero_one' or a CostMatrix."
        )
    kept, weights = ~np.isnan(examples.margin), examples._sample_weight
    levels = np.rint((examples.margin[kept] + 1) * _STEPS).astype(np.intp)
    totals = np.bincount(levels, None if weights is None else weights[kept])
    used = np.flatnonzero(totals)
    shares = totals[used].cumsum() / totals.sum()
    return np.r_[-1, used / _STEPS - 1, 1], np.r_[0, shares, 1]
