"""What a study returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bvd._extras import needs_extra
from bvd._inputs.vocabulary import show
from bvd._problem import TERMS
from bvd._results import Decomposition

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """The fields that both results have."""

    predictions: NDArray[Any]
    y_true: Any
    test_indices: NDArray[np.intp] | None
    labels: list[Any] | None
    sample_weight: NDArray[np.float64] | None
    random_state: int
    n_fits: int


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Study):
    """A learner's decomposition, and the predictions behind it.

    Attributes
    ----------
    decomposition : Decomposition
    predictions : ndarray of shape (n_rounds, n_test)
        With a last axis of classes under log and Brier loss, or of several outputs. When a
        splitter's folds are the test sets, row i holds each example's i-th prediction; if
        some examples have fewer than others, the array is masked.
    y_true : ndarray of shape (n_test,)
        Or `y_test` itself, if that is `Observations` or `ClassProbabilities`.
    test_indices : ndarray of int, or None
        The positions in `X` of the test examples. None if `X_test` was given.
    labels : list or None
        All the classes, in the order of the class axis. None under squared and absolute loss.
    sample_weight : ndarray of shape (n_test,), or None
        The test examples' weights.
    random_state : int
        The seed that repeats the study, even if none was given.
    n_fits : int
        The models fitted, counting those from a checkpoint.

    Examples
    --------
    >>> import bvd
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> study = bvd.study.estimate(DecisionTreeClassifier(), X, y, n_rounds=10, random_state=0)
    >>> examples = bvd.decompose_examples(study.y_true, study.predictions)
    >>> examples.summary() == study.decomposition
    True
    """

    decomposition: Decomposition

    def __repr__(self) -> str:
        return repr(self.decomposition)


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Study):
    """A decomposition for each value of a parameter, and the predictions behind them.

    Attributes
    ----------
    param_name : str
    param_range : list
    decompositions : list of Decomposition
        One for each value, in order.
    predictions : ndarray of shape (n_values, n_rounds, n_test)
        For each value, as in `Estimate`.
    y_true, test_indices, labels, sample_weight, random_state, n_fits
        As in `Estimate`. With a shortcut, `n_fits` is the number of rounds.

    Examples
    --------
    >>> import bvd
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> curve = bvd.study.sweep(KNeighborsClassifier(), X, y, param_name="n_neighbors",
    ...                         param_range=[1, 5, 15], n_rounds=10, random_state=0)
    >>> curve.predictions.shape, curve.n_fits
    ((3, 10, 50), 10)
    """

    param_name: str
    param_range: list[Any]
    decompositions: list[Decomposition]

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row per value: the value, then the fields of its decomposition.

        If the parameter has the name of a field, such as ``loss``, its column is ``param_loss``.

        Examples
        --------
        >>> import bvd
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> curve = bvd.study.sweep(Ridge(), *load_diabetes(return_X_y=True), param_name="alpha",
        ...                         param_range=[0.01, 1, 100], n_rounds=5, random_state=0)
        >>> curve.to_frame().columns[:4].tolist()
        ['alpha', 'loss', 'noise', 'bias']
        """
        with needs_extra("study", "to_frame()"):
            import pandas as pd

        frame = pd.DataFrame([each.to_dict() for each in self.decompositions])
        name = f"param_{self.param_name}" if self.param_name in frame else self.param_name
        # pandas would turn [1, None] into floats and NaN.
        is_mixed = len(set(map(type, self.param_range))) > 1
        frame.insert(0, name, pd.Series(self.param_range, dtype=object if is_mixed else None))
        return frame

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the paper's curves along the parameter, with `bvd.plot.curves` and its options.

        Examples
        --------
        >>> import bvd
        >>> from matplotlib.figure import Figure
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> curve = bvd.study.sweep(Ridge(), *load_diabetes(return_X_y=True), param_name="alpha",
        ...                         param_range=[0.01, 1, 100], n_rounds=5, random_state=0)
        >>> ax = curve.plot(Figure().subplots())
        >>> ax.get_xlabel(), ax.get_xscale()
        ('alpha', 'log')
        """
        from bvd.plot import curves

        options.setdefault("xlabel", self.param_name)
        return curves(self.param_range, self.decompositions, ax=ax, **options)

    def __repr__(self) -> str:
        first = self.decompositions[0]
        terms = [name for name in TERMS if first.noise or not name.startswith("noise")]
        columns = [[self.param_name, *map(show, self.param_range)]]
        for name in terms:
            columns.append([name, *(f"{getattr(each, name):.4f}" for each in self.decompositions)])
        aligned = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        title = repr(first).partition("\n")[0].partition(" (")[0]
        return "\n".join([title, *map("  ".join, zip(*aligned, strict=True))])
