"""The terms as stacked bars, to compare learners or groups."""

import math
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bvd._results import Decomposition, check_decomposition
from bvd.plot import _axes
from bvd.plot._text import CHARACTER_WIDTH, LINE_HEIGHT, literal, short_names, tick_font_size

_STYLES: dict[str, dict[str, Any]] = {
    "noise_effect": {"facecolor": "#DDDDDD"},
    "bias": {"facecolor": _axes.BLUE},
    "net_variance": {"facecolor": "#F6C98B", "hatch": "////"},
}
# In points.
_SMALLEST_FONT, _ROW, _TIGHT_ROW = 5, 22, 10
_MOST_INCHES = 200


def bars(results: Mapping[Any, Decomposition], *, ax: Axes | None = None) -> Axes:
    """Draw a bar of bias and net variance for each learner or group, and mark its loss.

    A negative term lies left of zero, and the loss then falls short of the bar's end by as much.

    Parameters
    ----------
    results : dict from name to Decomposition
        Drawn from the top down. `ExampleDecomposition.by` returns such a dict. Long names are
        shortened to the part in which they differ.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure that is tall enough. In axes with under 5 points of
        height for each bar, only some of the bars are named.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bvd
    >>> from matplotlib.figure import Figure
    >>> examples = bvd.decompose_examples([0, 1], [[0, 0, 0, 1], [0, 0, 0, 1]])
    >>> ax = bvd.plot.bars(examples.by(["easy", "hard"]), ax=Figure().subplots())
    >>> ax.containers[1].get_label(), ax.containers[1].datavalues
    ('net variance', array([ 0.25, -0.25]))
    """
    _axes.check_named(results, "results", "the results of bvd.decompose")
    for name, result in results.items():
        check_decomposition(result, f"results[{name!r}]")
    parts, rows = results.values(), np.arange(len(results))
    points = max(_ROW * min(len(rows), 16), _TIGHT_ROW * len(rows))
    ax = _axes.get_axes(ax, height=min(1.1 + points / 72, _MOST_INCHES))
    row_height = 0.9 * _axes.size_in_points(ax)[1] / len(rows)
    ink = matplotlib.rcParams["text.color"]

    titles = {"bias": "bias", "net_variance": _axes.variance_title(parts)}
    if any(part.noise_effect for part in parts):
        titles = {"noise_effect": _axes.noise_title(parts)} | titles
    edges: dict[str, Any] = {"edgecolor": ink, "linewidth": min(0.5, row_height / 30)}
    left_ends, right_ends = np.zeros((2, len(rows)))
    handles: list[Artist] = []
    for term, title in titles.items():
        widths = np.array([getattr(part, term) for part in parts])
        starts = np.where(widths < 0, left_ends, right_ends)
        drawn = ax.barh(rows, widths, 0.65, starts, label=title, **edges, **_STYLES[term])
        for bar in drawn:  # Otherwise the axis may end at the start of a bar of width 0.
            bar.sticky_edges.x[:] = [0]
        handles.append(drawn[0])
        left_ends += widths.clip(max=0)
        right_ends += widths.clip(min=0)
    size = min(5.5, max(1.5, row_height / 2))
    marker: dict[str, Any] = {"markersize": size, "mfc": "white", "mec": ink, "mew": size / 6}
    handles += ax.plot([part.loss for part in parts], rows, "D", label="loss", **marker)
    ax.set_xlabel(_axes.loss_title(parts))

    _name_rows(ax, list(results), row_height)
    share = _axes.add_legend_on_top(ax, handles, [*titles.values(), "loss"])
    ax.axvline(0, ymax=1 - share, color=ink, linewidth=0.8, zorder=1.5)
    ax.set_ylim(len(rows) - 0.4, -0.6 - (len(rows) + 0.2) * share / (1 - share))
    return ax


def _name_rows(ax: Axes, names: list[Any], row_height: float) -> None:
    font_size = min(tick_font_size("y"), max(_SMALLEST_FONT, row_height / LINE_HEIGHT))
    step = math.ceil(min(font_size, _SMALLEST_FONT) / row_height)
    # The bars keep over half of the width.
    limit = max(12, int(0.55 * _axes.size_in_points(ax)[0] / (CHARACTER_WIDTH * font_size)))
    labels = list(map(literal, short_names(names, limit)))
    ax.set_yticks(range(0, len(names), step), labels[::step], fontsize=font_size)
    ax.tick_params(axis="y", length=0 if step == 1 else 2)
    ax.spines["left"].set_visible(False)
