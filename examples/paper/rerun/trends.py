"""Rules that turn curves into the counts, changes and tests of which the paper speaks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

TERMS = {
    "L": "loss",
    "B": "bias",
    "V": "net_variance",
    "Vu": "variance_on_unbiased",
    "Vb": "variance_on_biased",
}
# The paper does not say what is a marked change, or no change. These are in percentage points.
MARKED = 5
SLIGHT = 0.5
# Rounding to this many decimals makes sums equal that differ only in their order.
_DECIMALS = 9


@dataclass(frozen=True)
class Trends:
    """One experiment on one split. Series have an entry for each data set."""

    results: pd.DataFrame
    tolerance: float = 0  # A change no larger than this counts as none.

    def __getitem__(self, symbol: str) -> pd.DataFrame:
        """A term in percentage points, with a row for each data set and a column for each value."""
        term = self.results.pivot(index="dataset", columns="value", values=TERMS[symbol])
        return (100 * term).round(_DECIMALS)

    def change(self, symbol: str, until: float = np.inf) -> pd.Series:
        """From the first value to the last."""
        term = self[symbol].loc[:, :until]
        return (term.iloc[:, -1] - term.iloc[:, 0]).round(_DECIMALS)

    def rises(self, symbol: str) -> pd.Series:
        return self.change(symbol) > self.tolerance

    def falls(self, symbol: str) -> pd.Series:
        return self.change(symbol) < -self.tolerance

    def best(self) -> pd.Series:
        """Where the loss is lowest: "first", "last" or "between", in that order at a tie."""
        loss = self["L"]
        is_best = loss.le(loss.min(axis=1) + self.tolerance, axis=0)
        ends = [is_best.iloc[:, 0], is_best.iloc[:, -1]]
        return pd.Series(np.select(ends, ["first", "last"], "between"), loss.index)

    def bias_drops(self) -> pd.Series:
        """It gets below its first value, and does not end above it."""
        bias = self["B"]
        return (bias.iloc[:, 0] - bias.min(axis=1) > self.tolerance) & ~self.rises("B")

    def bias_rebounds(self, by: float = 0) -> pd.Series:
        bias = self["B"]
        return self.bias_drops() & (bias.iloc[:, -1] - bias.min(axis=1) > max(by, self.tolerance))

    def variance_rises_evenly(self) -> pd.Series:
        """It never steps down, and its steps up are at most half the bias's largest step down."""
        steps, bias_steps = self["V"].diff(axis=1), self["B"].diff(axis=1)
        is_slow = steps.max(axis=1) <= -bias_steps.min(axis=1) / 2
        return self.rises("V") & (steps.min(axis=1) >= -self.tolerance) & is_slow

    def largest_range(self, start: float) -> pd.Series:
        """Of the loss, the bias and the net variance, from this value on."""
        terms = [self[symbol].loc[:, start:] for symbol in ("L", "B", "V")]
        ranges = [term.max(axis=1) - term.min(axis=1) for term in terms]
        return pd.concat(ranges, axis=1).max(axis=1)

    def offset(self) -> pd.Series:
        """Vb as a percentage of Vu over all the data sets, for each value."""
        return 100 * self["Vb"].sum() / self["Vu"].sum()

    def early_share(self, symbol: str, until: float) -> float:
        """The percentage of the fall that has come by this value, over the sets where it falls."""
        falls = self.falls(symbol)
        if not falls.any():
            return np.nan
        early, whole = self.change(symbol, until)[falls], self.change(symbol)[falls]
        return float(100 * early.sum() / whole.sum())

    def drift_after(self, value: float) -> pd.Series:
        """The size of the loss's change from this value on. NaN if there are no later ones."""
        drift = (self.change("L") - self.change("L", value)).abs()
        return drift if self["L"].columns[-1] > value else drift * np.nan

    def p_of_fall(self, symbol: str, test: str) -> float:
        """Two-sided, by the "sign" or the "wilcoxon" test, or 1 if the term tends to rise."""
        changes = self.change(symbol)
        changes = changes[changes != 0]
        if changes.empty:
            return 1
        if test == "sign":
            result = stats.binomtest(int((changes > 0).sum()), len(changes), alternative="less")
        else:
            result = stats.wilcoxon(changes, alternative="less")
        return min(1, 2 * float(result.pvalue))
