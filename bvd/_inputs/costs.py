"""Losses that are a table of costs, or a function that makes one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells, first_true
from bvd._inputs.containers import describe, unwrap_rows
from bvd._inputs.indexes import check_column_order, named_frames
from bvd._inputs.numbers import finite_floats
from bvd._inputs.vocabulary import read_labels, show

# A function is called once for each pair of classes: at this many, a million times.
MAX_FUNCTION_CLASSES = 1000


@dataclass(frozen=True, eq=False, init=False)
class CostMatrix:
    """A loss that gives each kind of mistake its own cost.

    Parameters
    ----------
    costs : array-like of shape (n_classes, n_classes)
        ``costs[true][predicted]``. Every wrong answer must cost more than the right one in
        its row. No model can avoid the cost of a right answer, so that counts as noise.
    labels : sequence, optional
        The class of each row and column. By default, the names on a pandas frame that has
        the same ones on both axes; else the `labels` given to `decompose`; else the sorted
        true labels, if there are `n_classes` of them; else 0 to ``n_classes - 1``.

    Examples
    --------
    >>> import bvd
    >>> loss = bvd.CostMatrix([[0, 1], [5, 0]], labels=["well", "ill"])
    >>> bvd.decompose(["ill"], [["ill", "ill", "ill", "well"]], loss=loss).loss
    1.25
    """

    costs: NDArray[np.float64]
    labels: tuple[Any, ...] | None
    _named_axes: list[Cells] = field(repr=False)

    def __init__(self, costs: Any, labels: Any = None) -> None:
        if isinstance(costs, Mapping):
            raise TypeError(
                "costs is a mapping. Pass a list with a row per true class, and labels=[...]."
            )
        cells = unwrap_rows(costs, "costs")
        shape = cells.values.shape
        if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
            raise ValueError(
                f"costs {describe(costs, shape)}. Pass a square matrix, with a row per true "
                "class and a column per predicted class."
            )
        values = finite_floats(cells).copy()
        names = None if cells.index is None else cells.index.tolist()
        named_axes = named_frames(
            [Cells("costs", values, columns=cells.columns), Cells("costs.T", values, columns=names)]
        )
        if names and cells.columns and set(names) == set(cells.columns):
            named_axes = []
            values = values.take([cells.columns.index(name) for name in names], axis=1)
            if labels is None and names != list(range(len(names))):
                labels = names
            elif labels is not None and set(labels := read_labels(labels)) == set(names):
                values = _reordered(values, names, labels)
        if labels is not None:
            labels = tuple(read_labels(labels))
            if len(labels) != len(values):
                raise ValueError(
                    f"costs has {len(values)} rows, but labels has {len(labels)} classes. "
                    "List the class of each row."
                )
            check_column_order(named_axes, "the labels", list(labels), "Put them in one order.")
        _check_order(values, lambda true, predicted: f"costs[{true}][{predicted}]")
        values.flags.writeable = False
        self.__dict__.update(costs=values, labels=labels, _named_axes=named_axes)


def costs_over(loss: CostMatrix | Callable[[Any, Any], Any], labels: list[Any]) -> NDArray[Any]:
    """The cost of each pair of `labels`, all of which a matrix must have."""
    if not isinstance(loss, CostMatrix):
        return _tabulate(loss, labels)
    if loss.labels is None:
        return loss.costs.copy()
    return _reordered(loss.costs, list(loss.labels), labels)


def _reordered(costs: NDArray[Any], labels: list[Any], wanted: list[Any]) -> NDArray[Any]:
    positions = {label: i for i, label in enumerate(labels)}
    rows = [positions[label] for label in wanted]
    return costs.take(rows, axis=0).take(rows, axis=1)


def _tabulate(function: Callable[[Any, Any], Any], labels: list[Any]) -> NDArray[np.float64]:
    if len(labels) > MAX_FUNCTION_CLASSES:
        raise ValueError(
            f"loss is a function, which serves at most {MAX_FUNCTION_CLASSES:,} classes, and there "
            "are more. For regression, pass loss='squared' or 'absolute'; for this many "
            "classes, a bvd.CostMatrix."
        )

    def call(true: int, predicted: int) -> str:
        return f"loss({show(labels[true])}, {show(labels[predicted])})"

    results = np.empty((len(labels), len(labels)), object)
    for i, true in enumerate(labels):
        for j, predicted in enumerate(labels):
            try:
                results[i, j] = function(true, predicted)
            except Exception as error:
                error.add_note(f"bvd called {call(i, j)}, with one true and one predicted label.")
                raise
    try:
        costs = finite_floats(Cells("loss", results))
    except (TypeError, ValueError):
        i, j = next(at for at, result in np.ndenumerate(results) if not _is_cost(result))
        raise ValueError(
            f"{call(i, j)} is {show(results[i, j])}. Return a finite number for every pair."
        ) from None
    _check_order(costs, call)
    return costs


def _is_cost(result: Any) -> bool:
    try:
        finite_floats(Cells("loss", np.fromiter([result], object)))
    except (TypeError, ValueError):
        return False
    return True


def _check_order(costs: NDArray[np.float64], place: Callable[[int, int], str]) -> None:
    too_cheap = costs <= costs.diagonal()[:, None]
    np.fill_diagonal(too_cheap, False)
    if too_cheap.any():
        true, wrong = first_true(too_cheap)
        raise ValueError(
            f"{place(true, wrong)} is {costs[true, wrong]:g}, so that wrong answer costs no more "
            f"than the right one, {place(true, true)} = {costs[true, true]:g}. Make every wrong "
            "answer cost more, or merge the two classes. The true class comes first, and "
            "gains or scores need their sign changed."
        )
