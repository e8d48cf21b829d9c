"""Estimators and fit-and-predict functions, behind one interface."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import get_tags

from bvd.study._copies import can_weigh_copies, with_copies_as_weights
from bvd.study._data import Data, Rows, Sample
from bvd.study._ranking import Ranking
from bvd.study._seeds import derive, is_random_splitter, seeds_to_set
from bvd.study._shortcuts import NEIGHBOURS, Shortcut, steps_of
from bvd.study._threads import openmp_threads_for, suits_threads, threads_limited

_CALL = "f(X_train, y_train, X_test)"


class Answers(NamedTuple):
    """From one fit."""

    by_value: Iterable[Any]
    classes: Any = None
    """The model's own order of columns, if it has one."""


class Estimator:
    """Anything with fit and predict, at one setting."""

    def __init__(
        self, estimator: Any, setting: dict[str, Any], reseed: bool, shortcut: Shortcut | None
    ) -> None:
        self.template = clone(estimator, safe=False)
        if setting:
            self.template.set_params(**clone_values(setting))
        self.shortcut = shortcut
        self._ranking: Ranking | None = None
        params = self.template.get_params() if hasattr(self.template, "get_params") else {}
        self._seeds = seeds_to_set(params, reseed)
        self._splitters = [
            name
            for name, value in params.items()
            if is_random_splitter(value) and (reseed or value.random_state is None)
        ]
        self._last_prefix, last = steps_of(self.template).popitem()
        self._needs_codes = any(base.__name__ == "XGBClassifier" for base in type(last).__mro__)
        self._openmp_threads = openmp_threads_for([last, *params.values()], shortcut is not None)
        self._weighs_copies = can_weigh_copies(self.template)
        self.suits_threads = suits_threads(self.template)
        tags = _tags(self.template)
        self.kind: str | None = tags and tags.estimator_type
        self.pairwise = bool(tags and tags.input_tags.pairwise)

    def check(self, method: str, keywords: list[str]) -> None:
        last = steps_of(self.template).popitem()[1]
        # Some, such as a stack of classifiers, only admit to a method once they are fitted.
        if not hasattr(last, method) and not hasattr(type(last), method):
            way_out = "Pass a classifier that gives probabilities, or choose another loss."
            raise TypeError(
                f"The loss needs {method}, which {type(last).__name__} does not have. "
                + (way_out if method == "predict_proba" else "End the pipeline with a predictor.")
            )
        if "sample_weight" in keywords and not _accepts(last.fit, "sample_weight"):
            raise TypeError(
                f"sample_weight is given, but {type(last).__name__}.fit does not take it. Leave "
                "it out; to weight only the test set, pass X_test and sample_weight_test."
            )

    def rank_neighbours(self, data: Data, train: Rows, test: Rows) -> None:
        """Not for a pipeline, whose earlier steps learn other distances from each sample."""
        if self.shortcut and type(self.template) in NEIGHBOURS:
            with suppress(TypeError, ValueError):  # A round will report it.
                self._ranking = Ranking(self.template, data.sample(train, test, self.pairwise))

    def answer(self, sample: Sample, seed: int, method: str) -> Answers:
        if self.shortcut and self._ranking and (neighbours := self._ranking.among(sample.rows)):
            model = self._ranking.model
            answers = self.shortcut.answers(model, sample.X_test, sample.y, method, neighbours)
            return Answers(answers, getattr(model, "classes_", None))
        return self._fit_and_answer(sample, seed, method)

    def _fit_and_answer(self, sample: Sample, seed: int, method: str) -> Answers:
        if self._weighs_copies:
            sample = with_copies_as_weights(sample)
        model, y, fit_params = self._fresh(seed), sample.y, dict(sample.fit_params)
        if sample.sample_weight is not None:
            prefix = "" if get_config()["enable_metadata_routing"] else self._last_prefix
            fit_params[f"{prefix}sample_weight"] = sample.sample_weight
        # XGBoost takes only the classes 0, 1, 2..., and a sample may miss one. An eval_set
        # has labels of its own, which must keep their meaning.
        classes = None
        has_eval_set = any(name.endswith("eval_set") for name in fit_params)
        if self._needs_codes and not has_eval_set and np.ndim(y) == 1:
            classes, y = np.unique(np.asarray(y), return_inverse=True)

        with threads_limited("openmp", self._openmp_threads):
            model.fit(sample.X, y, **fit_params)
            if self.shortcut:
                answers = self.shortcut.answers(model, sample.X_test, y, method)
            else:
                answers = [getattr(model, method)(sample.X_test)]
        if classes is None:
            return Answers(answers, getattr(model, "classes_", None))
        if method == "predict":
            return Answers([classes[codes] for codes in answers], classes)
        # For one class, XGBoost still gives two columns.
        return Answers([p if len(classes) > 1 else np.ones(len(p)) for p in answers], classes)

    def _fresh(self, seed: int) -> Any:
        model = clone(self.template, safe=False)
        if self._seeds:
            model.set_params(**{name: derive(seed, name) for name in self._seeds})
        for name in self._splitters:
            model.get_params()[name].random_state = derive(seed, name)
        return model


@dataclass(frozen=True)
class Function:
    """A function that fits and predicts, at one setting."""

    function: Callable[..., Any]
    setting: dict[str, Any]
    reseed: bool
    all_at_once: bool

    kind = None
    pairwise = False
    suits_threads = False

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def check(self, method: str, keywords: list[str]) -> None:
        keywords = list(self._keywords(dict.fromkeys([*self.setting, *keywords]), 0))
        try:
            self._signature.bind(None, None, None, **dict.fromkeys(keywords))
        except TypeError as error:
            call = ", ".join([_CALL[:-1], *(f"{name}=..." for name in keywords)])
            raise TypeError(
                f"estimator is a function, which will be called as {call}), but cannot be: "
                f"{error}. Change its parameters to match."
            ) from None

    def answer(self, sample: Sample, seed: int, method: str) -> Answers:
        keywords = self._keywords(sample.fit_params | clone_values(self.setting), seed)
        if sample.sample_weight is not None:
            keywords["sample_weight"] = sample.sample_weight
        result = self.function(sample.X, sample.y, sample.X_test, **keywords)
        if result is None or hasattr(result, "predict"):
            raise TypeError(
                f"the function returned {type(result).__name__}. Return the predictions for X_test."
            )
        return Answers(result if self.all_at_once else [result])

    def _keywords(self, given: dict[str, Any], seed: int) -> dict[str, Any]:
        """With the round's seed, unless the function has its own."""
        parameter = self._signature.parameters.get("random_state")
        if parameter is None or "random_state" in self.setting:
            return given
        own = given.get("random_state", parameter.default)
        is_set = own is not None and own is not parameter.empty and not self.reseed
        return given if is_set else given | {"random_state": derive(seed, "random_state")}


Learner = Estimator | Function


def is_estimator(estimator: Any) -> bool:
    """False for a function. Anything that is neither is refused."""
    name = type(estimator).__name__
    if isinstance(estimator, type):
        raise TypeError(
            f"estimator is the class {estimator.__name__}. Pass an instance: "
            f"{estimator.__name__}()."
        )
    if callable(estimator) and hasattr(estimator, "compile"):  # Keras and PyTorch alike.
        raise TypeError(
            f"estimator is a {name}, a network that would carry its weights into every round. "
            f"Pass a function {_CALL} that builds one, trains it and returns its predictions."
        )
    if not hasattr(estimator, "fit") and not callable(estimator):
        raise TypeError(
            f"estimator is of type {name}. Pass an object with fit and predict, or a function "
            f"{_CALL} that returns predictions."
        )
    return hasattr(estimator, "fit")


def clone_values(setting: dict[str, Any]) -> dict[str, Any]:
    """A value may itself be an estimator, or a list that a function changes."""
    return {name: clone(value, safe=False) for name, value in setting.items()}


def _tags(estimator: Any) -> Any:
    try:
        return get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
    except AttributeError:  # A step, or a mixin, without scikit-learn's base class.
        return None


def _accepts(function: Any, keyword: str) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(each.name == keyword or each.kind is each.VAR_KEYWORD for each in parameters)
