"""The public functions, on the compiled core."""

from bvd import _engine
from bvd._decompose import Functions

_functions = Functions(_engine.measure)
biasvar = _functions.biasvar
biasvarx = _functions.biasvarx
decompose = _functions.decompose
decompose_examples = _functions.decompose_examples
kohavi_wolpert = _functions.kohavi_wolpert
