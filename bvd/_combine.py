"""Joins the decompositions of disjoint sets of examples."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from bvd._problem import TERMS
from bvd._results import SPLIT, Decomposition, check_decomposition, to_decomposition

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
    try:
        total = math.fsum(part.total_weight for part in parts)
    except OverflowError:
        raise ValueError(
            "The total_weight of the decompositions overflows. Scale sample_weight down."
        ) from None
    # Scaling by a power of two rounds nothing, and keeps the products from overflowing.
    scaled_total, exponent = math.frexp(total)
    # A block of a Dask array may have no weight, and then it has no means.
    weighted = [part for part in parts if part.total_weight]
    weights = [math.ldexp(part.total_weight, -exponent) for part in weighted]

    means: dict[str, Any] = {"total_weight": total}
    for name in TERMS if first.variance_on_unbiased is None else TERMS + SPLIT:
        values = [getattr(part, name) for part in weighted]
        mean = math.fsum(v * w for v, w in zip(values, weights, strict=True)) / scaled_total
        # So that a value which all the parts share comes back to the last bit.
        means[name] = min(max(mean, min(values)), max(values))
    for name in ("n_examples", "n_ties"):
        means[name] = sum(getattr(part, name) for part in parts)
    n_dropped = sum(part.n_dropped for part in parts)
    return to_decomposition(means, first.n_models, n_dropped, first.loss_name, first.ties)


def _read_parts(decompositions: Any) -> list[Decomposition]:
    if not isinstance(decompositions, Iterable):
        raise TypeError(
            f"decompositions is of type {type(decompositions).__name__}. "
            "Pass a list of the results of bvd.decompose."
        )
    is_mapping = isinstance(decompositions, Mapping)
    parts = dict(decompositions if is_mapping else enumerate(decompositions))
    if not parts:
        raise ValueError("decompositions is empty. Pass at least one result of bvd.decompose.")
    first_key, first = next(iter(parts.items()))
    for key, part in parts.items():
        check_decomposition(part, f"decompositions[{key!r}]")
        for name, way_out in _MUST_AGREE.items():
            if getattr(part, name) != getattr(first, name):
                raise ValueError(
                    f"decompositions[{key!r}] has {name}={getattr(part, name)!r}, but "
                    f"decompositions[{first_key!r}] has {getattr(first, name)!r}. {way_out}"
                )
    return list(parts.values())
