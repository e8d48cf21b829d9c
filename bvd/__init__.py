"""Domingos' unified bias-variance decomposition, from many models' predictions."""

from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING

if _find_spec("bvd._core") is None:
    raise ImportError(
        f"{__path__[0]} is bvd's source folder, and its compiled core is not built there. "
        "To use the bvd that you installed, start Python in another folder. "
        "To use this one, run `pip install -e .` in the checkout."
    )

from bvd import _decompose, _engine, reference
from bvd._accumulate import Accumulator
from bvd._combine import combine
from bvd._inputs.costs import CostMatrix
from bvd._inputs.truths import ClassProbabilities, Observations
from bvd._intervals import Interval, Intervals, compare, confidence_interval
from bvd._results import BiasVar, BiasVarX, Decomposition, ExampleDecomposition, KohaviWolpert

__version__ = "0.1.0"

_compiled = _decompose.Functions(_engine.measure)
decompose = _compiled.decompose
decompose_examples = _compiled.decompose_examples
kohavi_wolpert = _compiled.kohavi_wolpert
biasvar = _compiled.biasvar
biasvarx = _compiled.biasvarx

# These load other libraries, so they wait for their first use.
if TYPE_CHECKING:
    from bvd import plot as plot
    from bvd import study as study
    from bvd._dumps import Dump, read_dump
else:

    def __getattr__(name):
        if name in ("plot", "study"):
            return _import_module(f"bvd.{name}")
        if name in ("Dump", "read_dump"):
            return getattr(_import_module("bvd._dumps"), name)
        raise AttributeError(f"module 'bvd' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


# Without `plot` and `study`, so that `import *` and `help` need no extra.
__all__ = [
    "Accumulator",
    "BiasVar",
    "BiasVarX",
    "ClassProbabilities",
    "CostMatrix",
    "Decomposition",
    "Dump",
    "ExampleDecomposition",
    "Interval",
    "Intervals",
    "KohaviWolpert",
    "Observations",
    "biasvar",
    "biasvarx",
    "combine",
    "compare",
    "confidence_interval",
    "decompose",
    "decompose_examples",
    "kohavi_wolpert",
    "read_dump",
    "reference",
]
