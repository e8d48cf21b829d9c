"""A digest of data, estimators and functions that is the same in the next process.

A hash of the pickle would not do: it knows a function only by name, and changes with the layout
of a frame, the caches of a sparse matrix and the order of a set.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from importlib.util import find_spec
from itertools import pairwise
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from bvd.study._bytecode import ANY_PART, Uses, is_mutator

# An estimator predicts the same whatever these are.
_INERT_PARAMETERS = {"n_jobs", "verbose", "verbosity", "memory"}
_PLAIN = (type(None), bool, int, float, complex, str, bytes)


def fingerprint(value: Any) -> str:
    return _digest(value, {}).hex()


def _digest(value: Any, known: dict[int, tuple[Any, bytes]]) -> bytes:
    """`known` ends cycles, and keeps each object alive so that its id stays its own."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in _PLAIN:
        return hashlib.sha256(value if type(value) is bytes else ascii(value).encode()).digest()
    if id(value) not in known:
        known[id(value)] = value, b""
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            digest = hashlib.sha256(f"{value.dtype.descr} {value.shape}".encode())
            digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        else:
            parts = [_digest(part, known) for part in _parts(value)]
            digest = hashlib.sha256(b"".join(sorted(parts) if isinstance(value, Set) else parts))
        known[id(value)] = value, digest.digest()
    return known[id(value)][1]


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple | Set):
        return value
    if isinstance(value, ModuleType):
        members = vars(value).items() if _is_users(value) else ()
        public = [(k, v) for k, v in members if k[0] != "_" and not isinstance(v, ModuleType)]
        return [value.__name__, *sorted(public, key=lambda item: item[0])]
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: str(item[0]))
    if isinstance(value, type):
        return _parts_of_class(value)
    if isinstance(value, FunctionType):
        return _parts_of_function(value)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if hasattr(value, "get_params"):  # With what it has learnt, for it may be frozen.
        state = vars(value)
        return type(value), {name: state[name] for name in state.keys() - _INERT_PARAMETERS}
    return _parts_of_data(value) or _parts_of_object(value)


def _parts_of_data(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.ravel().tolist()
    if issparse(value):
        matrix = value.tocsr(copy=True)
        matrix.sum_duplicates()
        return matrix.shape, matrix.data, matrix.indices.astype(int), matrix.indptr.astype(int)
    if hasattr(value, "to_pandas"):
        return [value.to_pandas()]
    if hasattr(value, "iloc") and value.ndim == 2:
        return [column for _, column in value.items()]
    if hasattr(value, "iloc"):
        categories = list(getattr(value.dtype, "categories", []))
        return value.name, str(value.dtype), categories, value.to_numpy()
    if hasattr(value, "detach"):
        return str(value.dtype), value.detach().cpu().double().numpy()
    return None


def _parts_of_object(value: Any) -> Any:
    with suppress(Exception):  # A lock, a file or a foreign object has only its type to give.
        state = value.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in state]
    return [type(value)]


def _parts_of_class(kind: type, changed: Set[Any] = frozenset()) -> Any:
    """Its methods, and the attributes that are settings rather than counters or logs."""
    if version := _library_version(kind):
        return kind.__module__, kind.__qualname__, version
    members = {name: _unwrapped(each) for name, each in vars(kind).items()}
    methods = {name: each for name, each in members.items() if isinstance(each, FunctionType)}
    steps = [step for each in methods.values() for step in dis.get_instructions(each)]
    changed = changed | {step.argval for step in steps if step.opname == "STORE_ATTR"}
    changed |= {before.argval for before, step in pairwise(steps) if is_mutator(step)}
    settings = {
        name: each
        for name, each in members.items()
        if not name.startswith("_") and name not in changed
    }
    return kind.__qualname__, settings | methods, kind.__bases__


def _unwrapped(member: Any) -> Any:
    """The function in a property, a static or class method, or a cache."""
    if isinstance(member, property):
        return member.fget
    is_wrapper = isinstance(member, staticmethod | classmethod) or hasattr(member, "cache_info")
    return member.__wrapped__ if is_wrapper else member


def _parts_of_function(function: FunctionType) -> Any:
    """Its code, and the values that it reads from outside."""
    code = function.__code__
    outside = {} if _library_version(function) else dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is empty.
            outside[name] = cell.cell_contents
    uses = Uses().read(code)
    captured = _reached({name: outside[name] for name in uses.names if name in outside}, uses)
    for name, fromlist, level in [] if _library_version(function) else uses.imports:
        with suppress(Exception):  # The first fit will report it.
            if level or _is_users_file(name, find_spec(name.partition(".")[0])):
                module = __import__(name, function.__globals__, None, fromlist, level)
                captured[f"import {name}"] = _reached({module.__name__: module}, uses)
    return code, function.__defaults__, function.__kwdefaults__, captured


def _reached(
    values: dict[str, Any], uses: Uses, owner: str | None = None, path: tuple[Any, ...] = ()
) -> dict[str, Any]:
    """Of a module of the user's, the attributes that the code names. `path` ends cycles."""
    reached = {}
    for name, value in values.items():
        changed = uses.changes[owner, name]
        if not isinstance(value, ModuleType) or not _is_users(value):
            reached[name] = _lasting(value, changed)
        elif name in uses.passed_on or "__dict__" in uses.attributes:
            reached[name] = value
        elif value not in path:
            named = [each for each in uses.attributes - changed if not each.startswith("__")]
            members = {each: getattr(value, each) for each in named if hasattr(value, each)}
            reached[name] = _reached(members, uses, name, (*path, value))
    return reached


def _lasting(value: Any, changed: set[Any]) -> Any:
    """The part of a value that the fits leave as it is, so that an interrupted study resumes."""
    if not changed:
        return _unwrapped(value)
    if isinstance(value, type):
        return _parts_of_class(value, changed)
    if ANY_PART in changed:  # Fitting leaves an estimator's parameters alone.
        return clone(value) if hasattr(value, "get_params") else None
    if isinstance(value, Mapping):
        return {key: each for key, each in value.items() if key not in changed}
    if isinstance(value, ModuleType) or not hasattr(value, "__dict__"):
        return None
    return type(value), _lasting(vars(value), changed)


def _library_version(definition: type | FunctionType) -> str | None:
    """None for the user's own code, which may have been edited under the same name."""
    package = (definition.__module__ or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return "standard"
    module = sys.modules.get(package)
    is_installed = "-packages" in (getattr(module, "__file__", None) or "")
    return str(getattr(module, "__version__", "unknown")) if is_installed else None


def _is_users(module: ModuleType) -> bool:
    """By its package, since some libraries' submodules have no file."""
    package = sys.modules.get(module.__name__.partition(".")[0], module)
    return _is_users_file(module.__name__, getattr(package, "__spec__", None))


def _is_users_file(name: str, spec: Any) -> bool:
    place = spec and (spec.origin or list(spec.submodule_search_locations or ()))
    return name.partition(".")[0] not in sys.stdlib_module_names and "-packages" not in str(place)
