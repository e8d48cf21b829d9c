"""What the public functions return."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Ties = Literal["average", "lowest"]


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
        The loss of the main prediction, which is the class with the most votes.
    variance : float
        How often a model differs from the main prediction.
    net_variance : float
        What that adds to `loss`: ``variance_on_unbiased - variance_on_biased``.
    variance_on_unbiased : float
        The paper's Vu: the loss added by straying from a right main prediction.
    variance_on_biased : float
        The paper's Vb: the loss saved by straying from a wrong one to the true class.
    n_examples, n_models : int
    n_ties : int
        Examples on which several classes share the most votes.
    loss_name, ties : str
        The options that were used.
    total_weight : float
        The sum of the examples' weights, which are all 1.
    """

    loss: float
    noise: float
    bias: float
    variance: float
    noise_effect: float
    net_variance: float
    variance_on_unbiased: float
    variance_on_biased: float
    n_examples: int
    n_models: int
    n_ties: int
    loss_name: str
    ties: Ties
    total_weight: float

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain values that `json` can write."""
        return asdict(self)

    def __repr__(self) -> str:
        title = (
            f"{self.loss_name} loss of {_counted(self.n_models, 'model')}"
            f" on {_counted(self.n_examples, 'example')}"
        )
        if self.n_ties:
            title += f" ({self.n_ties:,} tied, ties={self.ties!r})"
        # Enough decimals to show three digits of the loss.
        decimals = max(4, 2 - int(f"{self.loss:e}".split("e")[1]))

        def line(name: str, value: float, note: str = "") -> str:
            return f"{name:<15}{value:{decimals + 3}.{decimals}f}  {note}".rstrip()

        gained, saved = self.variance_on_unbiased, self.variance_on_biased
        split = f"= {gained:.{decimals}f} on unbiased examples - {saved:.{decimals}f} on biased"
        return "\n".join(
            [
                title,
                line("  bias", self.bias, "the most voted class is wrong"),
                line("+ net variance", self.net_variance, split),
                line("= loss", self.loss),
                line("  variance", self.variance, "not a term of the sum: where the most voted"),
                " " * (decimals + 20) + "class is wrong, straying from it can only help",
            ]
        )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True, repr=False, eq=False)
class ExampleDecomposition:
    """The terms of the decomposition, as arrays with a value per example.

    Attributes
    ----------
    loss, noise, bias, variance, noise_effect, net_variance : ndarray of float
        As in `Decomposition`, which holds their means.
    main_prediction : ndarray
        The class with the most votes; at a tie, the lowest of them.
    optimal_prediction : ndarray
        The true class.
    c1, c2 : ndarray of float
        The factors in ``loss = c1 * noise + bias + c2 * variance``, NaN where their term is
        0. `c2` is 1 on an unbiased example. On a biased one it is minus the multiclass
        factor: the share of the votes against the main prediction that went to the true class.
    tied : ndarray of bool
        Whether several classes share the most votes.
    order_correct : ndarray of bool
        Whether the true class has more votes than any other.
    """

    loss: NDArray[np.float64]
    bias: NDArray[np.float64]
    variance: NDArray[np.float64]
    net_variance: NDArray[np.float64]
    c2: NDArray[np.float64]
    main_prediction: NDArray[Any]
    optimal_prediction: NDArray[Any]
    tied: NDArray[np.bool_]
    _summary: Decomposition
    _index: Any = field(default=None)

    @property
    def noise(self) -> NDArray[np.float64]:
        return np.broadcast_to(0.0, self.loss.shape)

    @property
    def noise_effect(self) -> NDArray[np.float64]:
        return self.noise

    @property
    def c1(self) -> NDArray[np.float64]:
        return np.broadcast_to(np.nan, self.loss.shape)

    @property
    def order_correct(self) -> NDArray[np.bool_]:
        return np.asarray((self.bias == 0) & ~self.tied)

    def summary(self) -> Decomposition:
        """The means over the examples, exactly as `decompose` gives them."""
        return self._summary

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row per example, on the inputs' index if they had one."""
        try:
            import pandas as pd
        except ModuleNotFoundError as error:
            raise ImportError("to_frame() needs pandas: run `pip install pandas`.") from error
        return pd.DataFrame({name: getattr(self, name) for name in _ARRAYS}, index=self._index)

    def __repr__(self) -> str:
        return (
            f"Each example's terms; see .to_frame(), or the arrays by name. Their means:\n"
            f"{self._summary!r}"
        )


_ARRAYS = (
    *("optimal_prediction", "main_prediction", "loss", "noise", "bias", "variance"),
    *("noise_effect", "net_variance", "c1", "c2", "order_correct", "tied"),
)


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


def to_decomposition(summary: dict[str, Any], n_models: int, ties: Ties) -> Decomposition:
    """From the fields of the core's ``bvd_summary``."""
    # A frozen dataclass's own constructor would take a fifth of a small call.
    result = object.__new__(Decomposition)
    result.__dict__.update(
        loss=summary["loss"],
        noise=0.0,
        bias=summary["bias"],
        variance=summary["variance"],
        noise_effect=0.0,
        net_variance=summary["net_variance"],
        variance_on_unbiased=summary["variance_on_unbiased"],
        variance_on_biased=summary["variance_on_biased"],
        n_examples=summary["n_examples"],
        n_models=n_models,
        n_ties=summary["n_ties"],
        loss_name="zero_one",
        ties=ties,
        total_weight=float(summary["n_examples"]),
    )
    return result


def to_biasvar(summary: dict[str, Any]) -> BiasVar:
    """From the fields of the core's ``bvd_summary``."""
    return BiasVar(
        loss=summary["loss"],
        bias=summary["bias"],
        var=summary["net_variance"],
        varp=summary["variance_on_unbiased"],
        varn=summary["plain_variance_on_biased"],
        varc=summary["variance_on_biased"],
    )
