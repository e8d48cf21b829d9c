"""Joins the decompositions of disjoint sets of examples."""

import math
from collections.abc import Iterable, Mapping
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._problem import TERMS
from bvd._results import SUMMED, Decomposition, check_decomposition, to_decomposition

_MUST_AGREE = {
    "loss_name": "Decompose every part with the same loss.",
    "ties": "Decompose every part with the same ties.",
    "n_models": "Every part needs the same models. To join sets of models, use bvd.Accumulator.",
}


def combine(decompositions: Iterable[Decomposition] | Mapping[Any, Decomposition]) -> Decomposition:
    """Join the results for disjoint sets of examples into the result for all of them.

    Parameters
    ----------
    decompositions : iterable or dict of Decomposition
        Of the same models, under the same loss and tie rule. Each counts by its
        `total_weight`. A result does not record its costs or its classes: where those matter,
        give every part the same ones, with ``labels=[...]``.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> import bvd
    >>> first = bvd.decompose([0, 1, 1], [[0, 0], [1, 1], [1, 1]])
    >>> second = bvd.decompose([1], [[0, 0]])
    >>> whole = bvd.combine([first, second])
    >>> whole.loss, whole.n_examples
    (0.25, 4)
    """
    parts = _read_parts(decompositions)
    first = parts[0]
    weights = _column(parts, "total_weight")
    try:
        total = math.fsum(weights.tolist())
    except OverflowError:
        raise ValueError(
            "The total_weight of the decompositions overflows. Scale sample_weight down."
        ) from None
    # A block of a Dask array may have no weight, and then it has no means.
    weighted = parts if weights.all() else list(compress(parts, weights))
    # Scaling by a power of two rounds nothing, and keeps the products from overflowing.
    scaled_total, exponent = math.frexp(total)
    weights = np.ldexp(weights[weights != 0], -exponent)

    names = TERMS if first.variance_on_unbiased is None else SUMMED
    terms = np.array([_column(weighted, name) for name in names])
    ranges = zip(terms.min(axis=1).tolist(), terms.max(axis=1).tolist(), strict=True)
    means: dict[str, Any] = {"total_weight": total}
    for name, products, (low, high) in zip(names, terms * weights, ranges, strict=True):
        # A value which all the parts share comes back to the last bit.
        mean = low if low == high else math.fsum(memoryview(products)) / scaled_total
        means[name] = min(max(mean, low), high)
    for name in ("n_examples", "n_ties", "n_dropped"):
        means[name] = sum(map(attrgetter(name), parts))
    return to_decomposition(means, first.n_models, means["n_dropped"], first.loss_name, first.ties)


def _column(parts: list[Decomposition], name: str) -> NDArray[np.float64]:
    return np.fromiter(map(attrgetter(name), parts), float, len(parts))


def _read_parts(decompositions: Any) -> list[Decomposition]:
    if not isinstance(decompositions, Iterable):
        raise TypeError(
            f"decompositions is of type {type(decompositions).__name__}. "
            "Pass a list of the results of bvd.decompose."
        )
    named = decompositions if isinstance(decompositions, Mapping) else None
    parts = list(decompositions if named is None else named.values())
    if not parts:
        raise ValueError("decompositions is empty. Pass at least one result of bvd.decompose.")
    if set(map(type, parts)) != {Decomposition} or any(
        len(set(map(attrgetter(name), parts))) > 1 for name in _MUST_AGREE
    ):
        _check_each(named or dict(enumerate(parts)))
    return parts


def _check_each(parts: Mapping[Any, Any]) -> None:
    first_key, first = next(iter(parts.items()))
    for key, part in parts.items():
        check_decomposition(part, f"decompositions[{key!r}]")
        for name, way_out in _MUST_AGREE.items():
            if getattr(part, name) != getattr(first, name):
                raise ValueError(
                    f"decompositions[{key!r}] has {name}={getattr(part, name)!r}, but "
                    f"decompositions[{first_key!r}] has {getattr(first, name)!r}. {way_out}"
                )
