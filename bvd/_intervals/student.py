"""Student's quantile, which would otherwise be the only use for SciPy."""

import math
from statistics import NormalDist

import numpy as np

# Gauss and Legendre's rule, on [0, 1].
_nodes, _weights = np.polynomial.legendre.leggauss(32)
_NODES, _WEIGHTS = (_nodes + 1) / 2, _weights / 2


def student_t(confidence: float, df: float) -> float:
    """The t that Student's distribution stays within, on both sides, with this chance."""
    # With t = sqrt(df) tan(angle), the density is cos(angle)^(df - 1) on a bounded range,
    # and it vanishes within 12 standard deviations.
    root = math.sqrt(df)
    edge = min(math.pi / 2, 12 / root)
    whole = edge * float(np.cos(edge * _NODES) ** (df - 1) @ _WEIGHTS)
    # Newton's method, from the first terms of Cornish and Fisher's series.
    z = -NormalDist().inv_cdf((1 - confidence) / 2)
    angle = math.atan((z + (z**3 + z) / (4 * df)) / root)
    for _ in range(100):
        span = edge - angle
        tail = span * float(np.cos(angle + span * _NODES) ** (df - 1) @ _WEIGHTS)
        step = (tail - (1 - confidence) * whole) / math.cos(angle) ** (df - 1)
        angle = min(angle + step, edge)
        if abs(step) <= 1e-4 * min(angle, span):
            break
    return root * math.tan(angle)
