"""Each example's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.groups import read_groups
from bvd._inputs.options import check_threads
from bvd._problem import TERMS
from bvd._results.decomposition import Decomposition
from bvd._results.groups import decompose_groups
from bvd._threads import thread_limit

if TYPE_CHECKING:
    import pandas as pd

Decode = Callable[[NDArray[Any], int], NDArray[Any]]


@dataclass(frozen=True, repr=False, eq=False)
class ExampleDecomposition:
    """The terms of the decomposition, as arrays with a value per example.

    Attributes
    ----------
    loss, noise, bias, variance, noise_effect, net_variance : ndarray of float
        As in `Decomposition`, which holds their means.
    main_prediction : ndarray
        The prediction nearest to all the models'; at a tie, the lowest class. Under log and
        Brier loss it holds probabilities. It has a second axis if the predictions have one
        of outputs, or of classes under those two losses.
    optimal_prediction : ndarray
        The true value, or with noise the prediction that loses least against it.
    c1, c2 : ndarray of float
        The factors in ``loss = c1 * noise + bias + c2 * variance``, NaN where their term is
        0. Under zero-one loss `c2` is 1 on an unbiased example. On a biased one it is minus
        the share of the votes against the main prediction that went to the optimal one.
        A cost for right answers is part of `noise` but not of `c1`, and adds to the loss as it is.
    margin : ndarray of float, or None
        The optimal class's share of the votes, minus the largest share of another class.
    order_correct : ndarray of bool, or None
        Whether the optimal class has more votes than any other.
    tied : ndarray of bool, or None
        Whether several classes tie for the main or the optimal prediction.

    The last three are None unless the loss is over labels. A dropped example keeps its place,
    with NaN for numbers, None for labels and False for flags.

    Examples
    --------
    >>> import bvd
    >>> examples = bvd.decompose_examples([0, 0], [[0, 0, 0, 1], [0, 1, 1, 2]])
    >>> examples.margin, examples.order_correct
    (array([ 0.5 , -0.25]), array([ True, False]))
    """

    loss: NDArray[np.float64]
    noise: NDArray[np.float64]
    bias: NDArray[np.float64]
    variance: NDArray[np.float64]
    noise_effect: NDArray[np.float64]
    net_variance: NDArray[np.float64]
    c1: NDArray[np.float64]
    c2: NDArray[np.float64]
    main_prediction: NDArray[Any]
    optimal_prediction: NDArray[Any]
    margin: NDArray[np.float64] | None
    order_correct: NDArray[np.bool_] | None
    tied: NDArray[np.bool_] | None
    _variance_on_unbiased: NDArray[np.float64] | None
    _summary: Decomposition
    _sample_weight: NDArray[np.float64] | None
    _index: Any

    def summary(self) -> Decomposition:
        """The means over the examples, exactly as `decompose` gives them.

        Examples
        --------
        >>> import bvd
        >>> bvd.decompose_examples([0, 0], [[0, 0, 0, 1], [0, 1, 1, 2]]).summary().bias
        0.5
        """
        return self._summary

    def by(self, groups: Any, *, n_threads: int | None = None) -> dict[Any, Decomposition]:
        """A decomposition for each group of examples: each class, slice or subgroup.

        Parameters
        ----------
        groups : array-like of shape (n_examples,)
            The name of each example's group: any hashable values, such as tuples.
        n_threads : int, optional
            The most threads to use. It never changes a result.

        Returns
        -------
        dict
            Sorted by name. Averaged by their `total_weight`, the groups' terms give those of
            `summary`. A group with no weight has no means, and is left out.

        Examples
        --------
        >>> import bvd
        >>> examples = bvd.decompose_examples([0, 0, 1], [[0, 0], [0, 1], [0, 0]])
        >>> {name: part.loss for name, part in examples.by(["a", "a", "b"]).items()}
        {'a': 0.25, 'b': 1.0}
        """
        return self._by(groups, check_threads(n_threads), with_weightless=False)

    def _by(
        self, groups: Any, n_threads: int | None = None, with_weightless: bool = True
    ) -> dict[Any, Decomposition]:
        """`combine` needs the counts of the groups that have no weight."""
        arrays = {name: getattr(self, name) for name in (*TERMS, "tied")}
        arrays["variance_on_unbiased"] = self._variance_on_unbiased
        arrays["sample_weight"] = self._sample_weight
        with thread_limit(n_threads):
            grouping = read_groups(groups, len(self.loss), self._index)
            return decompose_groups(arrays, self._summary, grouping, with_weightless)

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row per example, on the inputs' index if they had one.

        Predictions with a second axis get a column for each position on it, such as
        ``main_prediction_0``.

        Examples
        --------
        >>> import bvd
        >>> examples = bvd.decompose_examples([0, 0], [[0, 0, 0, 1], [0, 1, 1, 2]])
        >>> examples.to_frame()[["main_prediction", "loss", "margin"]]
           main_prediction  loss  margin
        0                0  0.25    0.50
        1                1  0.75   -0.25
        """
        try:
            import pandas as pd
        except ModuleNotFoundError as error:
            raise ImportError("to_frame() needs pandas: run `pip install pandas`.") from error
        return pd.DataFrame(self._columns(), index=self._index)

    def _columns(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {}
        for name in _ARRAYS:
            values = getattr(self, name)
            if values is not None and values.ndim == 2:
                columns |= {f"{name}_{k}": column for k, column in enumerate(values.T)}
            elif values is not None:
                columns[name] = values
        return columns

    def __repr__(self) -> str:
        return (
            f"Each example's terms; see .to_frame(), or the arrays by name. Their means:\n"
            f"{self._summary!r}"
        )


_LABEL_ARRAYS = ("margin", "order_correct", "tied")
_ARRAYS = ("optimal_prediction", "main_prediction", *TERMS, "c1", "c2", *_LABEL_ARRAYS)


def to_examples(
    arrays: dict[str, NDArray[Any]],
    decode: Decode | None,
    summary: Decomposition,
    sample_weight: NDArray[np.float64] | None,
    index: Any,
) -> ExampleDecomposition:
    """From `Measures.examples`. There is a `decode` if the loss is over labels."""
    fields: dict[str, Any] = {
        name: arrays[name] if decode or name not in _LABEL_ARRAYS else None for name in _ARRAYS
    }
    dropped = np.flatnonzero(np.isnan(arrays["loss"])) if summary.n_dropped else None
    for name, stack in [("optimal_prediction", 0), ("main_prediction", -1)]:
        if decode and dropped is None:
            fields[name] = decode(arrays[name], stack)
        elif decode and dropped is not None:
            fields[name] = _decode_around(dropped, arrays[name], decode, stack)
    if dropped is not None:
        for values in fields.values():
            if values is not None and not values.dtype.hasobject:
                values[dropped] = np.nan if values.dtype.kind == "f" else False
    return ExampleDecomposition(
        **fields,
        _variance_on_unbiased=arrays["variance_on_unbiased"] if decode else None,
        _summary=summary,
        _sample_weight=None if sample_weight is None else sample_weight.copy(),
        _index=index,
    )


def _decode_around(
    dropped: NDArray[np.intp], codes: NDArray[Any], decode: Decode, stack: int
) -> NDArray[np.object_]:
    """With None for the dropped examples."""
    kept = np.delete(codes, dropped)
    if len(kept) and 0 <= kept.min() <= kept.max() < len(codes):
        # An object for each label is made much sooner than one for each example.
        labels = decode(np.arange(kept.max() + 1), stack).astype(object).take(codes, mode="clip")
        labels[dropped] = None
        return labels
    labels = np.full(len(codes), None)
    labels[np.delete(np.arange(len(codes)), dropped)] = decode(kept, stack)
    return labels


def concatenate_examples(
    parts: list[ExampleDecomposition], summary: Decomposition, index: Any
) -> ExampleDecomposition:
    """From consecutive blocks of the examples."""
    fields: dict[str, Any] = {}
    for name in (*_ARRAYS, "_variance_on_unbiased", "_sample_weight"):
        arrays = [getattr(part, name) for part in parts]
        fields[name] = None if arrays[0] is None else np.concatenate(arrays)
    return ExampleDecomposition(**fields, _summary=summary, _index=index)
