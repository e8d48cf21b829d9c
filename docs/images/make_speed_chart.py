"""Draws speed.png from the table in docs/speed.md: python docs/images/make_speed_chart.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

HERE = Path(__file__).parent
# The chart's label for each row of the table that it shows.
ROWS = {
    "100 models, 10 classes, int64, by example": "Zero-one loss, int64",
    "100 models, 10 classes, uint8, by example": "Zero-one loss, uint8",
    "polars frame, text": "Zero-one loss, text in polars",
    "Omitted cells: 63% are NaN, 100 models, float64": "Zero-one loss, out of bag",
    "Costs, 100 models": "A cost matrix",
    "Squared, 100 models, float64, by example": "Squared loss",
    "Log, one probability per cell, 37 models, float64": "Log loss, two classes",
    "Squared, each example's terms, 37 models": "Squared loss, each example's terms",
    "`.csv`, integers, 37 models": "The command, on CSV",
    "`.parquet`, integers, 100 models": "The command, on Parquet",
}
COLOURS = {"just reading the input": "#b8bec6", "bvd": "#1f6fb2", "best alternative": "#e08a2e"}


def read_table():
    rows, header = {}, []
    for line in (HERE.parent / "speed.md").read_text(encoding="utf-8").splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if cells[:1] == ["Case"]:
            header = cells
        elif cells and len(cells) == len(header):
            rows[cells[0]] = dict(zip(header, cells, strict=True))
    return rows


def main():
    table = read_table()
    rows = [table[name] for name in ROWS]
    ours, faster = (
        np.array([float(row[column].strip("*").replace(",", "")) for row in rows])
        for column in ("Read", "Faster")
    )
    figure, ax = plt.subplots(figsize=(8, 0.5 * len(rows) + 1), layout="constrained")
    places, times = np.arange(len(rows)), [np.ones(len(rows)), ours, ours * faster]
    for shift, (name, colour), each in zip((-0.27, 0, 0.27), COLOURS.items(), times, strict=True):
        bars = ax.barh(places + shift, each, 0.26, color=colour, label=name)
    ax.bar_label(bars, [row["Than"] for row in rows], padding=3, fontsize=8)
    ax.set_yticks(places, ROWS.values())
    ax.set_xlabel("Time, in multiples of just reading the input (shorter is faster)")
    ax.invert_yaxis()
    ax.margins(x=0.15, y=0.02)
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(HERE / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
