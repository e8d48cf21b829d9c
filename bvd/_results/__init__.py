"""What the public functions return."""

from bvd._results.decomposition import (
    SPLIT,
    SUMMED,
    Decomposition,
    check_decomposition,
    to_decomposition,
)
from bvd._results.examples import ExampleDecomposition, concatenate_examples, to_examples
from bvd._results.intervals import Interval, Intervals
from bvd._results.others import BiasVar, BiasVarX, KohaviWolpert, to_biasvar

__all__ = [
    "SPLIT",
    "SUMMED",
    "BiasVar",
    "BiasVarX",
    "Decomposition",
    "ExampleDecomposition",
    "Interval",
    "Intervals",
    "KohaviWolpert",
    "check_decomposition",
    "concatenate_examples",
    "to_biasvar",
    "to_decomposition",
    "to_examples",
]
