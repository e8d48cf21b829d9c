"""The terms as lines: along a parameter, or against the number of models."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from bvd import _engine
from bvd._results import Decomposition, check_decomposition
from bvd._solve import prepare_from_options
from bvd.plot import _axes
from bvd.plot._text import CHARACTER_WIDTH, LINE_HEIGHT, literal, short_names, tick_font_size

_STYLES: dict[str, dict[str, Any]] = {
    "loss": {"marker": "o", "linewidth": 1.8},
    "bias": {"color": _axes.BLUE, "marker": "s", "linestyle": "--"},
    "net_variance": {"color": _axes.RED, "marker": "D", "linestyle": "-"},
    "variance_on_unbiased": {"color": _axes.GREEN, "marker": "^", "linestyle": ":", "mfc": "none"},
    "variance_on_biased": {"color": _axes.PURPLE, "marker": "v", "linestyle": "-.", "mfc": "none"},
    "noise_effect": {"color": _axes.GREY, "marker": "x", "linestyle": (0, (5, 4))},
}
_SYMBOLS = dict(zip(_STYLES, ["L", "B", "V", "Vu", "Vb"], strict=False))
_MOST_MARKERS = 25
# Values that span a smaller factor than this read well on a linear axis.
_LOG_SPAN = 30


def curves(
    param_range: Iterable[Any],
    decompositions: Iterable[Decomposition],
    *,
    xlabel: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the paper's curves along a parameter: loss L, bias B, net variance V, Vu and Vb.

    Vu and Vb appear for losses over labels, and the noise's effect where there is any.

    Parameters
    ----------
    param_range : iterable
        The parameter's values. Numbers go on a linear axis, or on a logarithmic one if they grow
        by factors. With None, text or other values, all are spaced evenly in the order given.
    decompositions : iterable of Decomposition
        One for each value.
    xlabel : str, optional
        The parameter's name.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bvd
    >>> from matplotlib.figure import Figure
    >>> results = [bvd.decompose([0], [votes]) for votes in ([1, 1, 1], [0, 1, 1], [0, 0, 1])]
    >>> ax = bvd.plot.curves([1, 4, None], results, xlabel="max_depth", ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['1', '4', 'None']
    """
    values, results = _read_list(param_range, "param_range"), _read_results(decompositions)
    if len(values) != len(results):
        raise ValueError(
            f"param_range has {len(values)} values, but decompositions has {len(results)}. "
            "Pass one decomposition for each value."
        )
    ax = _axes.get_axes(ax)
    positions = _place(values, ax)
    order = np.argsort(positions, kind="stable")

    titles = _titles(results)
    common = {"color": matplotlib.rcParams["text.color"], "linewidth": 1.2, "markersize": 4}
    common["markevery"] = math.ceil(len(values) / _MOST_MARKERS)
    lines = []
    for term, title in titles.items():
        heights = [getattr(results[i], term) for i in order]
        lines += ax.plot(positions[order], heights, label=title, **common | _STYLES[term])
    ax.axhline(0, color=_axes.GREY, linewidth=0.5, zorder=1)
    ax.set_ylabel(_axes.loss_title(results))
    if xlabel is not None:
        ax.set_xlabel(literal(str(xlabel)))

    symbols = [_SYMBOLS.get(term, title) for term, title in titles.items()]
    share = _axes.add_legend_on_top(ax, lines, list(titles.values()), symbols)
    low, high = min(0, ax.dataLim.y0), ax.dataLim.y1
    ax.update_datalim([(positions[0], low), (positions[0], low + (high - low) / (1 - share))])
    ax.autoscale_view()
    return ax


def convergence(y_true: Any, predictions: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw the terms of the first 1, 2, 3... models, to see whether there were enough.

    There were if the curves have levelled off. With few models the bias is too high, because
    their main prediction still has variance of its own.

    Parameters
    ----------
    y_true, predictions
        As for `bvd.decompose`.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    **options
        Those of `bvd.decompose`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import bvd
    >>> from matplotlib.figure import Figure
    >>> ax = bvd.plot.convergence([0.0], [[2, 0, 1]], loss="squared", ax=Figure().subplots())
    >>> ax.lines[1].get_label(), ax.lines[1].get_ydata()
    ('bias (B)', array([4., 1., 1.]))
    """
    n_threads = options.pop("n_threads", None)
    prepared = prepare_from_options(y_true, predictions, options)
    n_models = prepared.summarise(_engine.measure, n_threads).n_models
    counts: NDArray[Any] = np.arange(1, n_models + 1)
    if n_models > _LOG_SPAN:  # The counts then add up to a small multiple of all the models.
        counts = np.unique(np.geomspace(1, n_models, _MOST_MARKERS).round().astype(int))
    results = prepared.summarise_first_models(counts.tolist(), _engine.measure, n_threads)
    return curves([each.n_models for each in results], results, xlabel="number of models", ax=ax)


def _read_list(items: Any, name: str) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(f"{name} is of type {type(items).__name__}. Pass a list.")
    return list(items)


def _read_results(decompositions: Any) -> list[Decomposition]:
    results = _read_list(decompositions, "decompositions")
    if not results:
        raise ValueError("decompositions is empty, so there is nothing to draw. Pass at least one.")
    for i, result in enumerate(results):
        check_decomposition(result, f"decompositions[{i}]")
    return results


def _titles(results: list[Decomposition]) -> dict[str, str]:
    """Of the terms that these results have."""
    titles = {"loss": "loss (L)", "bias": "bias (B)"}
    titles["net_variance"] = f"{_axes.variance_title(results)} (V)"
    if all(result.variance_on_unbiased is not None for result in results):
        titles["variance_on_unbiased"] = "on unbiased (Vu)"
        titles["variance_on_biased"] = "on biased (Vb)"
    if any(result.noise_effect for result in results):
        titles["noise_effect"] = _axes.noise_title(results)
    return titles


def _place(values: list[Any], ax: Axes) -> NDArray[np.float64]:
    """Each value's position, on an x axis that this sets up to suit them."""
    if not all(map(_is_quantity, values)):
        return _place_evenly(values, ax)
    numbers = np.array(values, float)
    distinct = np.unique(numbers)
    if distinct[0] > 0 and _grow_by_factors(distinct):
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
        if distinct[0] >= 1e-3 and distinct[-1] < 1e5:
            steps = (1, 2, 5) if distinct[-1] <= 1e3 * distinct[0] else (1,)
            ax.xaxis.set_major_locator(LogLocator(subs=steps, numticks=99))
            ax.xaxis.set_major_formatter("{x:g}")
    elif distinct[0] == 0 and _grow_by_factors(distinct[1:]):  # A logarithmic axis has no 0.
        return _place_evenly(distinct.tolist(), ax)[np.searchsorted(distinct, numbers)]
    elif not (distinct % 1).any():
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
    return numbers


def _is_quantity(value: Any) -> bool:
    return type(value) is not bool and isinstance(value, Real) and math.isfinite(value)


def _grow_by_factors(ascending: NDArray[np.float64]) -> bool:
    """Whether these positive numbers leave a smaller hole on a logarithmic axis."""
    if len(ascending) < 3 or ascending[-1] < _LOG_SPAN * ascending[0]:
        return False
    linear, log = (np.diff(x).max() / np.ptp(x) for x in (ascending, np.log(ascending)))
    return bool(log < linear)


def _place_evenly(values: list[Any], ax: Axes) -> NDArray[np.float64]:
    positions = np.arange(len(values), dtype=float)
    names = short_names(values, 24)
    room = _axes.size_in_points(ax)[0] / len(values) / tick_font_size("x")
    slant: dict[str, Any] = {}
    if (max(map(len, names)) + 1) * CHARACTER_WIDTH > room:
        slant = {"rotation": 45, "horizontalalignment": "right", "rotation_mode": "anchor"}
    # Counted from the last, which is often the odd one out, such as None.
    step = math.ceil(LINE_HEIGHT * math.sqrt(2) / room)
    shown = slice((len(values) - 1) % step, None, step)
    ax.set_xticks(positions[shown], list(map(literal, names[shown])), **slant)
    return positions
