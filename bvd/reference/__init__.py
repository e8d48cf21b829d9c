"""The same functions in pure NumPy: the oracle for tests and the baseline for speed.

It shares the input checks and the result types with the compiled functions, and none of
their arithmetic, so the two agree to rounding. `n_threads` is checked and ignored.

>>> import bvd
>>> bvd.reference.biasvarx(0, [0, 1, 1, 2]) == bvd.biasvarx(0, [0, 1, 1, 2])
True
"""

from bvd._decompose import Functions
from bvd.reference import _measure

__all__ = ["biasvar", "biasvarx", "decompose", "decompose_examples", "kohavi_wolpert"]

_functions = Functions(_measure.measure)
biasvar = _functions.biasvar
biasvarx = _functions.biasvarx
decompose = _functions.decompose
decompose_examples = _functions.decompose_examples
kohavi_wolpert = _functions.kohavi_wolpert
