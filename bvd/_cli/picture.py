"""Draws `--plot`."""

from collections.abc import Mapping
from pathlib import Path

import bvd
from bvd._cli.output import writing
from bvd._extras import needs_extra


def check_plot(path: str | None) -> None:
    """Before any work."""
    if path is None:
        return
    with needs_extra("plot", "--plot"):
        from matplotlib.backend_bases import FigureCanvasBase

    if _format_of(path) not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot is {path}. End its name in .png, .pdf or .svg.")


def draw(results: Mapping[str, bvd.Decomposition], path: str) -> None:
    import matplotlib

    matplotlib.use("agg")  # There may be no screen.
    figure = bvd.plot.bars(results).get_figure(root=True)
    assert figure is not None
    with writing(path) as file:
        figure.savefig(file, format=_format_of(path), dpi=200)


def _format_of(path: str) -> str:
    return Path(path).suffix[1:].lower()
