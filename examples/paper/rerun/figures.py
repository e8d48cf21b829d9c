"""The paper's figures: the mean over the splits as lines, and their range as bands."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import bvd
from rerun.trends import TERMS

# For each experiment: its axis, and the data sets that the paper shows.
_FIGURES = {
    "depth": ("level", ["glass", "primary-tumor"]),
    "boosting": ("round", ["audiology", "splice-junctions"]),
    "knn": ("k", ["audiology", "chess"]),
}
_N_PANELS = 2
_N_BANDS = 3  # L, B and V. Bands for Vu and Vb too would hide them.


def draw_all(results: pd.DataFrame, output: Path) -> None:
    for name, rows in results.groupby("experiment"):
        if name in _FIGURES:
            draw(rows).savefig(output / f"paper_{name}.png", dpi=85)


def draw(rows: pd.DataFrame) -> Figure:
    """One experiment. Other data sets take the place of the paper's if those were not run."""
    first = rows.iloc[0]
    xlabel, wanted = _FIGURES[first["experiment"]]
    names = sorted(set(rows["dataset"]), key=lambda name: (name not in wanted, name))[:_N_PANELS]
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    figure.suptitle(
        f"{first['learner']}: mean and range over the splits (n = {rows['split'].nunique()})",
        fontsize="medium",
    )
    for name, ax in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        _draw_panel(_without_idle_levels(rows[rows["dataset"] == name]), xlabel, ax)
        ax.set_title(name, parse_math=False)
    return figure


def _without_idle_levels(rows: pd.DataFrame) -> pd.DataFrame:
    """Ends a curve of depths at the first level from which no split's terms change."""
    if np.isfinite(rows["value"]).all():
        return rows
    terms = rows.pivot(index="value", columns="split", values=list(TERMS.values()))
    changes = terms.diff().ne(0).any(axis=1)
    return rows[(rows["value"] <= changes[changes].index[-1]) & np.isfinite(rows["value"])]


def _draw_panel(rows: pd.DataFrame, xlabel: str, ax: Axes) -> None:
    by_value = rows.groupby("value")
    values = list(by_value.groups)
    # The splits' test sets are of one size, so to combine them is to take their mean.
    means = [bvd.combine(_decompositions(splits)) for _, splits in by_value]
    low, high = by_value[list(TERMS.values())].min(), by_value[list(TERMS.values())].max()
    ax.update_datalim([(values[0], high["loss"].max())])  # Keeps the legend clear of the bands.
    bvd.plot.curves(values, means, xlabel=xlabel, ax=ax)
    for term, line in zip(TERMS.values(), ax.lines[:_N_BANDS], strict=False):
        ax.fill_between(values, low[term], high[term], color=line.get_color(), alpha=0.12, lw=0)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def _decompositions(rows: pd.DataFrame) -> list[bvd.Decomposition]:
    records = rows[[field.name for field in fields(bvd.Decomposition)]].to_dict("records")
    return [bvd.Decomposition(**record) for record in records]
