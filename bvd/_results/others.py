"""The terms in the forms that other programs give: Weka's, and bvd.c's."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple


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
    >>> bvd.kohavi_wolpert([0], [[0, 0, 0, 1]]).variance
    0.1875
    """

    loss: float
    noise: float
    bias: float
    variance: float

    def to_dict(self) -> dict[str, float]:
        """The fields, as plain values that `json` can write.

        Examples
        --------
        >>> import bvd
        >>> bvd.kohavi_wolpert([0], [[0, 0, 0, 1]]).to_dict()
        {'loss': 0.25, 'noise': 0.0, 'bias': 0.0625, 'variance': 0.1875}
        """
        return asdict(self)


class BiasVar(NamedTuple):
    """bvd.c's six means. ``loss = bias + var`` and ``var = varp - varc``.

    Examples
    --------
    >>> import bvd
    >>> loss, bias, var, varp, varn, varc = bvd.biasvar([0, 0], [[0, 0, 0, 1], [0, 1, 1, 2]])
    >>> loss, bias + varp - varc
    (0.5, 0.5)
    """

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
    """bvd.c's terms for one example. Here `var` is the variance, not the net variance.

    Examples
    --------
    >>> import bvd
    >>> bvd.biasvarx(0, [0, 1, 1, 2]).var
    0.5
    """

    loss: float
    bias: float
    var: float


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
