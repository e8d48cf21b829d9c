"""How many threads a learner gets, and whether rounds may share a process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from sklearn import decomposition, preprocessing
from sklearn.neighbors._base import NeighborsBase
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from bvd.study._shortcuts import NEIGHBOURS, TREES, steps_of

_NUMPY_TRANSFORMERS = (
    decomposition.PCA,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.Normalizer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


def suits_threads(estimator: Any) -> bool:
    """Whether it releases the GIL and uses no global generator, so processes would only cost."""
    *transformers, last = steps_of(estimator).values()
    is_native = type(last) in TREES or (type(last) in NEIGHBOURS and isinstance(last.metric, str))
    return is_native and all(type(step) in _NUMPY_TRANSFORMERS for step in transformers)


def openmp_threads_for(parts: list[Any], has_shortcut: bool) -> int | None:
    """None leaves it to joblib, which divides the cores among its workers.

    A search for neighbours breaks ties by how its threads share the rows, so their number must
    not depend on n_jobs. That of this process gives the answers of a plain loop.
    """
    if not any(isinstance(part, NeighborsBase) for part in parts):
        return None
    return 1 if has_shortcut else int(_openmp_effective_n_threads())


@contextmanager
def threads_limited(user_api: str, limit: int | None) -> Iterator[None]:
    if limit is None:
        yield
    else:
        with _controller().select(user_api=user_api).limit(limits=limit):
            yield


@cache
def _controller() -> Any:
    """Finding the loaded libraries takes as long as a small fit."""
    return ThreadpoolController()
