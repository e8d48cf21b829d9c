"""Draws `--plot`."""

import io
import warnings
from collections.abc import Mapping

import bvd
from bvd._cli.messages import printable, say
from bvd._cli.output import suffix_of
from bvd._extras import needs_extra


def check_plot(path: str | None) -> None:
    """Before any work."""
    if path is None:
        return
    if suffix_of(path) not in ("png", "pdf", "svg"):
        raise ValueError(f"--plot is {path}. End its name in .png, .pdf or .svg.")
    with needs_extra("plot", "--plot"):
        import matplotlib

    matplotlib.use("agg")  # There may be no screen.


def draw(results: Mapping[str, bvd.Decomposition], path: str) -> bytes:
    """The contents for a file of this name."""
    from matplotlib import pyplot

    picture = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        bvd.plot.bars({printable(name): result for name, result in results.items()})
        pyplot.gcf().savefig(picture, format=suffix_of(path), dpi=200)
        pyplot.close()
    if caught:  # Mostly one for each letter that the font lacks.
        say(f"bvd: warning: {path}: {caught[0].message}")
    return picture.getvalue()
