"""The terms with their confidence intervals."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Interval(NamedTuple):
    """A term's estimate, and the ends of its confidence interval.

    Examples
    --------
    >>> import bvd
    >>> bvd.confidence_interval([0, 1, 1], [[0, 0], [1, 1], [1, 1]]).loss
    Interval(estimate=0.0, low=0.0, high=0.0)
    """

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Intervals:
    """An `Interval` for each term of a `Decomposition`, or of the difference between two.

    Attributes
    ----------
    loss, noise, bias, variance, noise_effect, net_variance : Interval
    variance_on_unbiased, variance_on_biased : Interval or None
        None unless the loss is over labels.
    confidence : float
        It holds for each interval by itself, not for all at once.
    n_models : tuple of int
        For each learner, the models of positive weight.
    n_groups : int
        How many groups were resampled. Without `groups`, each example is one.
    n_resamples : int
    loss_name : str

    Examples
    --------
    >>> import bvd
    >>> result = bvd.confidence_interval([0, 1, 1], [[0, 0], [1, 0], [1, 1]])
    >>> result.n_models, result.n_groups, result.bias.low < result.bias.high
    ((2,), 3, True)
    """

    loss: Interval
    noise: Interval
    bias: Interval
    variance: Interval
    noise_effect: Interval
    net_variance: Interval
    variance_on_unbiased: Interval | None
    variance_on_biased: Interval | None
    confidence: float
    n_models: tuple[int, ...]
    n_groups: int
    n_resamples: int
    loss_name: str

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain values that `json` can write.

        Examples
        --------
        >>> import bvd
        >>> bvd.confidence_interval([0, 1, 1], [[0, 0], [1, 1], [1, 1]]).to_dict()["bias"]
        {'estimate': 0.0, 'low': 0.0, 'high': 0.0}
        """
        return {
            name: value._asdict() if isinstance(value, Interval) else value
            for name, value in vars(self).items()
        }

    def __repr__(self) -> str:
        terms = {name: term for name, term in vars(self).items() if isinstance(term, Interval)}
        if not any(self.noise + self.noise_effect):
            del terms["noise"], terms["noise_effect"]
        largest = max(abs(value) for term in terms.values() for value in term)
        style = ".4f" if largest == 0 or 0.01 <= largest < 1e6 else ".3e"
        models = " minus ".join(f"{count:,} models" for count in self.n_models)
        return "\n".join(
            [
                f"{self.loss_name} loss of {models}, with {100 * self.confidence:g}% intervals",
                " " * 20 + "".join(f"{name:>12}" for name in Interval._fields),
                *(
                    f"{name:<20}" + "".join(f"{value:12{style}}" for value in term)
                    for name, term in terms.items()
                ),
            ]
        )
