"""Domingos' unified bias-variance decomposition, from many models' predictions.

>>> import bvd
>>> result = bvd.decompose([0, 1], {"a": [0, 1], "b": [0, 0], "c": [1, 0]})
>>> result.loss, result.bias, result.net_variance
(0.5, 0.5, 0.0)
"""

from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING

if _find_spec("bvd._core") is None:
    raise ImportError(
        f"{__path__[0]} is bvd's source folder, and its compiled core is not built there. "
        "To use the bvd that you installed, start Python in another folder. "
        "To use this one, run `pip install -e .` in the checkout."
    )

__version__ = "0.1.0"

# Each name waits for its first use, so that nobody loads a library that they have no use for.
if TYPE_CHECKING:
    from bvd import plot as plot
    from bvd import reference
    from bvd import study as study
    from bvd._accumulate import Accumulator
    from bvd._combine import combine
    from bvd._compiled import biasvar, biasvarx, decompose, decompose_examples, kohavi_wolpert
    from bvd._dumps import Dump, read_dump
    from bvd._inputs.costs import CostMatrix
    from bvd._inputs.truths import ClassProbabilities, Observations
    from bvd._intervals import compare, confidence_interval
    from bvd._results import (
        BiasVar,
        BiasVarX,
        Decomposition,
        ExampleDecomposition,
        Interval,
        Intervals,
        KohaviWolpert,
    )
else:
    _HOMES = {
        "_accumulate": "Accumulator",
        "_combine": "combine",
        "_compiled": "biasvar biasvarx decompose decompose_examples kohavi_wolpert",
        "_dumps": "Dump read_dump",
        "_inputs.costs": "CostMatrix",
        "_inputs.truths": "ClassProbabilities Observations",
        "_intervals": "compare confidence_interval",
        "_results": "BiasVar BiasVarX Decomposition ExampleDecomposition KohaviWolpert "
        "Interval Intervals",
    }

    def __getattr__(name):
        if name in ("plot", "reference", "study"):
            return _import_module(f"bvd.{name}")
        for home, names in _HOMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(_import_module(f"bvd.{home}"), name))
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
