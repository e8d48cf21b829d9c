"""Answers for many values of a parameter from the one model fitted at the largest.

Only the exact classes named here qualify, as a subclass may fit or predict in another way.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, neighbors, tree
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from bvd._inputs.options import is_integer
from bvd.study._ranking import Neighbours

TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
NEIGHBOURS = (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTERS = (
    ensemble.AdaBoostClassifier,
    ensemble.GradientBoostingClassifier,
    ensemble.GradientBoostingRegressor,
)
_HISTOGRAM_BOOSTERS = (
    ensemble.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor,
)
# AdaBoostRegressor has staged_predict, but it starts afresh at every stage.
_COMMITTEES = (ensemble.AdaBoostRegressor, ensemble.BaggingClassifier, ensemble.BaggingRegressor)
# XGBoost and LightGBM pass on any keyword, and dropout, early stopping and the number of rounds
# each have many aliases. So only keywords that are known to be none of those are let through.
_HARMLESS_KEYWORDS = {
    "deterministic",
    "force_col_wise",
    "force_row_wise",
    "seed",
    "verbose",
    "verbosity",
}


@dataclass(frozen=True)
class Query:
    """What to ask of the fitted model."""

    X: Any
    y_train: Any
    method: str
    values: list[Any]
    """Distinct and rising, with None for no limit last."""
    neighbours: Neighbours | None
    """If they are known already."""


Reader = Callable[[Any, Query], Iterable[Any]]
"""Gives what ``getattr(model, method)(X)`` would after a fit with each of the values."""


@dataclass(frozen=True)
class Shortcut:
    reader: Reader
    values: list[Any]
    """As the user listed them."""

    @property
    def rising(self) -> list[Any]:
        return sorted(set(self.values), key=lambda value: np.inf if value is None else value)

    def answers(
        self, model: Any, X: Any, y_train: Any, method: str, neighbours: Neighbours | None = None
    ) -> list[Any]:
        *transformers, last = steps_of(model).values()
        for transformer in transformers:
            X = transformer.transform(X)
        query = Query(X, y_train, method, self.rising, neighbours)
        by_value = dict(zip(query.values, self.reader(last, query), strict=True))
        return [by_value[value] for value in self.values]


def steps_of(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """The working steps of nested pipelines, by the prefix of their parameters' names."""
    if type(estimator) is not Pipeline:
        return {prefix: estimator}
    steps: dict[str, Any] = {}
    for name, step in estimator.steps:
        if step is not None and not isinstance(step, str):
            steps |= steps_of(step, f"{prefix}{name}__")
    return steps or {prefix: estimator}


def find_shortcut(estimator: Any, param_name: str, values: list[Any], y: Any) -> Shortcut | None:
    prefix, last = steps_of(estimator).popitem()
    name = param_name.removeprefix(prefix)
    limits = [value for value in values if not (value is None and name == "max_depth")]
    # Any other value goes to the estimator, which knows how to refuse it.
    are_counts = all(is_integer(value) and value > 0 for value in limits)
    if not are_counts or not param_name.startswith(prefix) or len(values) < 2:
        return None
    reader = _reader_for(last, name)
    if reader is None or (is_classifier(last) and np.shape(y)[1:] not in [(), (1,)]):
        return None
    return Shortcut(reader, values)


def _reader_for(estimator: Any, name: str) -> Reader | None:
    kind = type(estimator)
    if kind in TREES and name == "max_depth":
        return _cut_back if _grows_top_down(estimator) else None
    if kind in NEIGHBOURS and name == "n_neighbors":
        # A function of the distances may depend on how many there are.
        return None if callable(estimator.weights) else _nearest
    if kind in _HISTOGRAM_BOOSTERS and name == "max_iter":
        return _stages
    if name != "n_estimators":
        return None
    for kinds, reader in [(_FORESTS, _first_trees), (_BOOSTERS, _stages), (_COMMITTEES, _members)]:
        if kind in kinds:
            return reader
    library = f"{kind.__module__}.{kind.__name__}"
    if library in ("xgboost.sklearn.XGBClassifier", "xgboost.sklearn.XGBRegressor"):
        # Dart reweights its earlier trees, a linear booster has none, and early stopping
        # goes back to the best round.
        is_additive = estimator.booster in (None, "gbtree") and not estimator.callbacks
        is_additive = is_additive and not estimator.early_stopping_rounds
        return _xgboost_rounds if is_additive and _has_plain_keywords(estimator) else None
    if library in ("lightgbm.sklearn.LGBMClassifier", "lightgbm.sklearn.LGBMRegressor"):
        is_additive = estimator.boosting_type == "gbdt"
        return _lightgbm_rounds if is_additive and _has_plain_keywords(estimator) else None
    return None


def _grows_top_down(estimator: Any) -> bool:
    """Whether a node's split depends on nothing but its own rows.

    Random features and thresholds come from one stream, which deeper nodes use up. A budget of
    leaves and cost-complexity pruning both weigh one branch against another.
    """
    takes_all = estimator.max_features is None or repr(estimator.max_features) == "1.0"
    is_local = estimator.max_leaf_nodes is None and estimator.ccp_alpha == 0
    return bool(estimator.splitter == "best" and takes_all and is_local)


def _has_plain_keywords(estimator: Any) -> bool:
    known = set(_HARMLESS_KEYWORDS)
    for base in type(estimator).__mro__:
        known.update(inspect.signature(base.__init__).parameters)  # type: ignore[misc]
    return known.issuperset(estimator.get_params(deep=False))


def _cut_back(model: Any, query: Query) -> Iterator[Any]:
    paths = model.decision_path(query.X)
    roots, leaves = paths.indptr[:-1], paths.indptr[1:] - 1
    for depth in query.values:
        is_whole = depth is None or depth >= model.get_depth()
        nodes = paths.indices[leaves if is_whole else np.minimum(roots + depth, leaves)]
        yield _from_means(model, _node_values(model, nodes), query.method)


def _first_trees(model: Any, query: Query) -> Iterator[Any]:
    leaves, wanted, total = model.apply(query.X), set(query.values), np.zeros(())
    for count, (member, nodes) in enumerate(zip(model.estimators_, leaves.T, strict=True), 1):
        total = total + _node_values(member, nodes)
        if count in wanted:
            yield _from_means(model, total / count, query.method)


def _nearest(model: Any, query: Query) -> Iterator[Any]:
    distances, nearest = query.neighbours or model.kneighbors(query.X)
    weights = np.ones(nearest.shape)
    if model.weights == "distance":
        with np.errstate(divide="ignore"):
            weights = 1 / distances
        exact = np.isinf(weights[:, 0])
        weights[exact] = np.isinf(weights[exact])

    y, rows, votes = np.asarray(query.y_train), np.arange(len(nearest)), is_classifier(model)
    y = np.searchsorted(model.classes_, y.ravel()) if votes else y.reshape(len(y), -1)
    totals = np.zeros((len(rows), len(model.classes_) if votes else y.shape[1]))
    total_weights, wanted = weights.cumsum(axis=1), set(query.values)
    for k, (neighbour, weight) in enumerate(zip(nearest.T, weights.T, strict=True), 1):
        if votes:
            totals[rows, y[neighbour]] += weight
        else:
            totals += y[neighbour] * weight[:, None]
        if k in wanted:
            yield _from_means(model, totals / total_weights[:, k - 1, None], query.method)


def _stages(model: Any, query: Query) -> Iterator[Any]:
    """A booster that stopped early would have stopped there with any larger limit."""
    if type(model) is ensemble.AdaBoostClassifier:
        stages = _adaboost_stages(model, query)
    else:
        stages = getattr(model, f"staged_{query.method}")(query.X)
    answer, count = next(stages), 1
    for value in query.values:
        for _ in range(value - count):
            answer = next(stages, answer)
        count = value
        yield np.atleast_1d(answer)


def _adaboost_stages(model: Any, query: Query) -> Iterator[Any]:
    if len(model.classes_) == 1:  # Its stages would divide by zero.
        yield getattr(model, query.method)(query.X)
    elif query.method == "predict_proba":
        yield from model.staged_predict_proba(query.X)
    else:  # Its staged_predict drops a frame's column names, and then warns that they are missing.
        for scores in model.staged_decision_function(query.X):
            yield model.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))


def _members(model: Any, query: Query) -> Iterator[Any]:
    for count in query.values:
        smaller = copy(model)
        smaller.n_estimators, smaller.estimators_ = count, model.estimators_[:count]
        yield getattr(smaller, query.method)(query.X)


def _xgboost_rounds(model: Any, query: Query) -> Iterator[Any]:
    for count in query.values:
        yield getattr(model, query.method)(query.X, iteration_range=(0, count))


def _lightgbm_rounds(model: Any, query: Query) -> Iterator[Any]:
    for count in query.values:
        yield getattr(model, query.method)(query.X, num_iteration=count)


def _node_values(model: Any, nodes: NDArray[Any]) -> NDArray[Any]:
    """A row of class shares, or of outputs, for each of a tree's nodes."""
    values: NDArray[Any] = model.tree_.value[nodes]
    return values.reshape(len(nodes), -1)


def _from_means(model: Any, means: NDArray[Any], method: str) -> Any:
    votes = is_classifier(model) and method == "predict"
    return model.classes_[means.argmax(axis=1)] if votes else means
