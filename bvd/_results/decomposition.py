"""The means of the terms."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, make_dataclass
from itertools import repeat
from typing import Any

from bvd._choices import LABEL_LOSSES, Ties
from bvd._problem import TERMS
from bvd._tables import tabulate

SPLIT = ("variance_on_unbiased", "variance_on_biased")
SUMMED = TERMS + SPLIT
"""The first words of the core's ``bvd_sums``. The total weight and the counts come next."""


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
        """The fields, as plain values that `json` can write.

        Examples
        --------
        >>> import bvd
        >>> fields = bvd.decompose([0], [[0, 0, 0, 1]]).to_dict()
        >>> fields["loss"], fields["n_models"], fields["ties"]
        (0.25, 4, 'average')
        """
        return vars(self).copy()

    def __repr__(self) -> str:
        return tabulate(self)


# A frozen dataclass's own constructor takes five times as long: a fifth of a small call.
_Draft = make_dataclass(
    "_Draft", [field.name for field in fields(Decomposition)], repr=False, eq=False
)


def check_decomposition(value: Any, place: str) -> None:
    if not isinstance(value, Decomposition):
        way_out = "a result of bvd.decompose"
        if hasattr(value, "main_prediction"):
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
    draft = _Draft(
        means["loss"],
        means["noise"],
        means["bias"],
        means["variance"],
        means["noise_effect"],
        means["net_variance"],
        means["variance_on_unbiased"] if is_over_labels else None,
        means["variance_on_biased"] if is_over_labels else None,
        means["n_examples"],
        n_models,
        means["n_ties"],
        loss_name,
        ties,
        float(means["total_weight"]),
        n_dropped,
    )
    return _freeze(draft)


def variants_of(whole: Decomposition, columns: dict[str, list[Any]]) -> Iterator[Decomposition]:
    """A copy for each row of the columns, with those fields replaced."""
    values = [columns.get(name, repeat(value)) for name, value in vars(whole).items()]
    return map(_freeze, map(_Draft, *values))


def _freeze(draft: Any) -> Decomposition:
    draft.__class__ = Decomposition
    frozen: Decomposition = draft
    return frozen
