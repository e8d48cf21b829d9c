"""What all the pictures share: the axes, the colours and the legend."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from bvd._results import Decomposition
from bvd.plot._text import literal

# Okabe and Ito's palette, which the colour-blind can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#777777"

WIDTH, HEIGHT = 5.5, 3.6  # Inches.

_LOSS_TITLES = {
    "zero_one": "zero-one loss",
    "costs": "cost",
    "squared": "squared loss",
    "absolute": "absolute loss",
    "log": "log loss",
    "brier": "Brier loss",
}


def get_axes(ax: Axes | None, height: float = HEIGHT) -> Axes:
    if ax is None:
        # Importing pyplot chooses a backend, which a server or a command must be able to avoid.
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(WIDTH, height), layout="constrained").add_subplot()
    elif not isinstance(ax, Axes):
        raise TypeError(f"ax is of type {type(ax).__name__}. Pass one matplotlib Axes, or None.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def size_in_points(ax: Axes) -> tuple[float, float]:
    box, points_per_pixel = ax.get_window_extent(), 72 / ax.figure.dpi
    return box.width * points_per_pixel, box.height * points_per_pixel


def add_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str], **place: Any) -> Legend:
    legend = ax.legend(
        handles, [""] * len(names), frameon=False, fontsize="small", columnspacing=1.2, **place
    )
    # Given these at once, matplotlib before 3.10 drops any that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(literal(name))
    return legend


def add_legend_on_top(ax: Axes, handles: Sequence[Artist], *wordings: Sequence[str]) -> float:
    """Inside the axes, where no layout can cut it off. Returns its share of their height.

    It has the first of `wordings` that fits in two rows.
    """
    room = ax.get_window_extent()
    for names, n_rows in product(wordings, [1, 2]):
        n_columns = -(-len(names) // n_rows)
        legend = add_legend(ax, handles, names, loc="upper center", ncols=n_columns, borderpad=0)
        legend.set_in_layout(False)
        box = legend.get_window_extent()
        if box.width <= room.width:
            break
    return min(0.5, (room.y1 - box.y0) / room.height)


def loss_title(results: Collection[Decomposition]) -> str:
    names = {result.loss_name for result in results}
    return _LOSS_TITLES[names.pop()] if len(names) == 1 else "loss"


def variance_title(results: Collection[Decomposition]) -> str:
    """Under some losses the net variance is the variance itself."""
    is_plain = all(result.loss_name in ("squared", "log", "brier") for result in results)
    return "variance" if is_plain else "net variance"


def noise_title(results: Collection[Decomposition]) -> str:
    return "noise" if variance_title(results) == "variance" else "noise effect"


def check_named(results: Any, name: str, of: str) -> None:
    if not isinstance(results, Mapping):
        raise TypeError(
            f"{name} is of type {type(results).__name__}. Pass a dict from names to {of}."
        )
    if not results:
        raise ValueError(f"{name} is empty, so there is nothing to draw. Pass at least one.")
