"""What the public functions return."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bvd._choices import LABEL_LOSSES, Ties
from bvd._inputs.groups import encode_groups
from bvd._problem import TERMS
from bvd._tables import tabulate

if TYPE_CHECKING:
    import pandas as pd

SPLIT = ("variance_on_unbiased", "variance_on_biased")


@dataclass(frozen=True, repr=False)
class Decomposition:
    """The terms of the decomposition, each a mean over the examples.

    ``loss = noise_effect + bias + net_variance``.

    Attributes
    ----------
    loss : float
        The models' mean loss.
    noise, noise_effect : float
        The loss that no model can avoid, and what it adds to `loss`. Both are 0 with one
        true value per example: real noise then shows up as bias.
    bias : float
        The loss of the main prediction against the optimal one. The main prediction is the
        one nearest to all the models': the class with the most votes, their mean, their median.
        Under squared loss this is the *squared* bias.
    variance : float
        The models' mean loss against the main prediction.
    net_variance : float
        What that adds to `loss`. Under squared, log and Brier loss it is `variance` itself;
        over labels it is ``variance_on_unbiased - variance_on_biased``.
    variance_on_unbiased : float or None
        The paper's Vu: the loss added by straying from a right main prediction.
    variance_on_biased : float or None
        The paper's Vb: the loss saved by straying from a wrong one. Both are None unless the
        loss is over labels: zero-one, or costs.
    n_examples, n_models : int
        Without the dropped examples, and without the models of weight 0.
    n_ties : int
        Examples on which several classes tie for the main or the optimal prediction.
    loss_name, ties : str
        The options that were used. A `CostMatrix` or a function is named ``"costs"``.
    total_weight : float
        The sum of the weights of those `n_examples`.
    n_dropped : int
        Examples that ``nan_policy="omit"`` left with no prediction or no observation.

    Examples
    --------
    >>> import bvd
    >>> bvd.decompose([1.0], [[1, 1, 2, 8]], loss="squared")
    squared loss of 4 models on 1 example
      bias          4.0000  the squared error of the mean prediction
    + variance      8.5000  the models' spread around it
    = loss         12.5000
    """

    loss: float
    noise: float
    bias: float
    variance: float
    noise_effect: float
    net_variance: float
    variance_on_unbiased: float | None
    variance_on_biased: float | None
    n_examples: int
    n_models: int
    n_ties: int
    loss_name: str
    ties: Ties
    total_weight: float
    n_dropped: int = 0

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain values that `json` can write."""
        return asdict(self)

    def __repr__(self) -> str:
        return tabulate(self)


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
        """The means over the examples, exactly as `decompose` gives them."""
        return self._summary

    def by(self, groups: Any) -> dict[Any, Decomposition]:
        """A decomposition for each group of examples: each class, slice or subgroup.

        Parameters
        ----------
        groups : array-like of shape (n_examples,)
            The name of each example's group: any hashable values, such as tuples.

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
        return {name: part for name, part in self._by(groups).items() if part.total_weight}

    def _by(self, groups: Any) -> dict[Any, Decomposition]:
        """With the groups of no weight too, whose counts `combine` needs."""
        codes, names = encode_groups(groups, len(self.loss), self._index)
        kept = ~np.isnan(self.loss)
        n_dropped = np.bincount(codes[~kept], minlength=len(names)).tolist()
        codes = codes[kept]

        def sums(values: NDArray[Any] | None) -> NDArray[Any]:
            return np.bincount(codes, values, len(names))

        weights = np.ones(len(codes)) if self._sample_weight is None else self._sample_weight[kept]
        totals = sums(weights)
        shares = weights / np.where(totals > 0, totals, 1)[codes]
        terms = {name: getattr(self, name) for name in TERMS}
        if self._variance_on_unbiased is not None:
            terms["variance_on_unbiased"] = self._variance_on_unbiased
            terms["variance_on_biased"] = self._variance_on_unbiased - self.net_variance
        columns = {name: sums(values[kept] * shares) for name, values in terms.items()}
        columns["total_weight"], columns["n_examples"] = totals, sums(None)
        tied = np.zeros(len(codes)) if self.tied is None else self.tied[kept]
        columns["n_ties"] = sums(tied).astype(np.intp)

        whole = self._summary
        rows = zip(*[column.tolist() for column in columns.values()], strict=True)
        means = [dict(zip(columns, row, strict=True)) for row in rows]
        return {
            name: to_decomposition(row, whole.n_models, dropped, whole.loss_name, whole.ties)
            for name, row, dropped in zip(names, means, n_dropped, strict=True)
        }

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row per example, on the inputs' index if they had one.

        Predictions with a second axis get a column for each position on it, such as
        ``main_prediction_0``.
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


@dataclass(frozen=True)
class KohaviWolpert:
    """Kohavi and Wolpert's terms of zero-one loss: ``loss = noise + bias + variance``.

    Attributes
    ----------
    loss, noise, bias, variance : float
        Means over the examples. `bias` is their *squared* bias. Weka's correction lowers it,
        and the sum then falls short of `loss`.

    Examples
    --------
    >>> import bvd
    >>> bvd.kohavi_wolpert([0], [[0, 0, 0, 1]]).to_dict()
    {'loss': 0.25, 'noise': 0.0, 'bias': 0.0625, 'variance': 0.1875}
    """

    loss: float
    noise: float
    bias: float
    variance: float

    def to_dict(self) -> dict[str, float]:
        """The fields, as plain values that `json` can write."""
        return asdict(self)


class BiasVar(NamedTuple):
    """bvd.c's six means. ``loss = bias + var`` and ``var = varp - varc``."""

    loss: float
    bias: float
    var: float
    """Net variance."""
    varp: float
    """Variance on unbiased examples."""
    varn: float
    """Variance on biased examples, without the multiclass factor."""
    varc: float
    """Variance on biased examples, with it."""


class BiasVarX(NamedTuple):
    """bvd.c's terms for one example. Here `var` is the variance, not the net variance."""

    loss: float
    bias: float
    var: float


def check_decomposition(value: Any, place: str) -> None:
    if not isinstance(value, Decomposition):
        way_out = "a result of bvd.decompose"
        if isinstance(value, ExampleDecomposition):
            way_out = "its .summary()"
        elif hasattr(value, "decomposition"):
            way_out = "its .decomposition"
        raise TypeError(
            f"{place} is of type {type(value).__name__}, not a Decomposition. Pass {way_out}."
        )


def to_decomposition(
    means: dict[str, Any], n_models: int, n_dropped: int, loss_name: str, ties: Ties
) -> Decomposition:
    """From `Measures.means`."""
    is_over_labels = loss_name in LABEL_LOSSES
    # A frozen dataclass's own constructor would take a fifth of a small call.
    result = object.__new__(Decomposition)
    result.__dict__.update(
        loss=means["loss"],
        noise=means["noise"],
        bias=means["bias"],
        variance=means["variance"],
        noise_effect=means["noise_effect"],
        net_variance=means["net_variance"],
        variance_on_unbiased=means["variance_on_unbiased"] if is_over_labels else None,
        variance_on_biased=means["variance_on_biased"] if is_over_labels else None,
        n_examples=means["n_examples"],
        n_models=n_models,
        n_ties=means["n_ties"],
        loss_name=loss_name,
        ties=ties,
        total_weight=float(means["total_weight"]),
        n_dropped=n_dropped,
    )
    return result


def to_examples(
    arrays: dict[str, NDArray[Any]],
    decode: Callable[[NDArray[Any], int], NDArray[Any]] | None,
    summary: Decomposition,
    sample_weight: NDArray[np.float64] | None,
    index: Any,
) -> ExampleDecomposition:
    """From `Measures.examples`. There is a `decode` if the loss is over labels."""
    fields: dict[str, Any] = {
        name: arrays[name] if decode or name not in _LABEL_ARRAYS else None for name in _ARRAYS
    }
    dropped = np.isnan(arrays["loss"]) if summary.n_dropped else None
    for name, stack in [("optimal_prediction", 0), ("main_prediction", -1)]:
        if decode and dropped is None:
            fields[name] = decode(arrays[name], stack)
        elif decode and dropped is not None:
            fields[name] = np.full(len(dropped), None)
            fields[name][~dropped] = decode(arrays[name][~dropped], stack)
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


def concatenate_examples(
    parts: list[ExampleDecomposition], summary: Decomposition, index: Any
) -> ExampleDecomposition:
    """From consecutive blocks of the examples."""
    fields: dict[str, Any] = {}
    for name in (*_ARRAYS, "_variance_on_unbiased", "_sample_weight"):
        arrays = [getattr(part, name) for part in parts]
        fields[name] = None if arrays[0] is None else np.concatenate(arrays)
    return ExampleDecomposition(**fields, _summary=summary, _index=index)


def to_biasvar(summary: dict[str, Any]) -> BiasVar:
    """From `Measures.means`."""
    return BiasVar(
        loss=summary["loss"],
        bias=summary["bias"],
        var=summary["net_variance"],
        varp=summary["variance_on_unbiased"],
        varn=summary["plain_variance_on_biased"],
        varc=summary["variance_on_biased"],
    )
