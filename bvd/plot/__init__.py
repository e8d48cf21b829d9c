"""Pictures of decompositions, drawn with matplotlib.

Every function draws on `ax`, or else on a new pyplot figure, and returns the axes. Line styles,
markers and hatching repeat what the colours say, so a picture also reads in greyscale.

Examples
--------
>>> import bvd
>>> from matplotlib.figure import Figure
>>> result = bvd.decompose([0, 1], [[0, 0, 1], [1, 1, 1]])
>>> bvd.plot.bars({"tree": result}, ax=Figure().subplots()).get_xlabel()
'zero-one loss'
"""

from bvd._extras import needs_extra

with needs_extra("plot", "bvd.plot"):
    from bvd.plot._bars import bars
    from bvd.plot._curves import convergence, curves
    from bvd.plot._margins import margins

__all__ = ["bars", "convergence", "curves", "margins"]
