"""Domingos' unified bias-variance decomposition, from many models' predictions."""

from importlib.util import find_spec as _find_spec

if _find_spec("bvd._core") is None:
    raise ImportError(
        f"{__path__[0]} is bvd's source folder, and its compiled core is not built there. "
        "To use the bvd that you installed, start Python in another folder. "
        "To use this one, run `pip install -e .` in the checkout."
    )

from bvd import _decompose, _engine, reference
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

__all__ = [
    "BiasVar",
    "BiasVarX",
    "ClassProbabilities",
    "CostMatrix",
    "Decomposition",
    "ExampleDecomposition",
    "Interval",
    "Intervals",
    "KohaviWolpert",
    "Observations",
    "biasvar",
    "biasvarx",
    "compare",
    "confidence_interval",
    "decompose",
    "decompose_examples",
    "kohavi_wolpert",
    "reference",
]
