"""Domingos' unified bias-variance decomposition, from many models' predictions."""

from importlib.util import find_spec as _find_spec

if _find_spec("bvd._core") is None:
    raise ImportError(
        f"{__path__[0]} is bvd's source folder, and its compiled core is not built there. "
        "To use the bvd that you installed, start Python in another folder. "
        "To use this one, run `pip install -e .` in the checkout."
    )

from bvd import reference
from bvd._decompose import biasvar, biasvarx, decompose, decompose_examples
from bvd._results import BiasVar, BiasVarX, Decomposition, ExampleDecomposition

__version__ = "0.1.0"

__all__ = [
    "BiasVar",
    "BiasVarX",
    "Decomposition",
    "ExampleDecomposition",
    "biasvar",
    "biasvarx",
    "decompose",
    "decompose_examples",
    "reference",
]
