"""A digest of data, estimators and functions that is the same in the next process.

A hash of the pickle would not do: it knows a function only by name, and changes with the layout
of a frame, the caches of a sparse matrix and the order of a set.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from scipy.sparse import issparse

# An estimator predicts the same whatever these are.
_INERT_PARAMETERS = {"n_jobs", "verbose", "verbosity", "memory"}
_MUTATORS = {"add", "append", "extend", "fit", "pop", "setdefault", "update", "write"}
_ITEM_ASSIGNMENTS = {("STORE_SUBSCR", None), ("COPY", 2)}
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
        return [value.__name__]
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


def _parts_of_class(kind: type) -> Any:
    if version := _library_version(kind):
        return kind.__module__, kind.__qualname__, version
    methods = {name: each for name, each in vars(kind).items() if isinstance(each, FunctionType)}
    return kind.__qualname__, methods, kind.__bases__


def _parts_of_function(function: FunctionType) -> Any:
    """Its code, and the values that it reads from outside but does not change."""
    code = function.__code__
    outside = {} if _library_version(function) else dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is empty.
            outside[name] = cell.cell_contents
    read, changed = _names_used(code)
    captured = {name: outside[name] for name in read - changed if name in outside}
    return code, function.__defaults__, function.__kwdefaults__, captured


def _library_version(definition: type | FunctionType) -> str | None:
    """None for the user's own code, which may have been edited under the same name."""
    package = (definition.__module__ or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return "standard"
    module = sys.modules.get(package)
    is_installed = "-packages" in (getattr(module, "__file__", None) or "")
    return str(getattr(module, "__version__", "unknown")) if is_installed else None


def _names_used(code: CodeType) -> tuple[set[str], set[str]]:
    """Outside names that are read, and those that are changed, as counters and caches are."""
    read, changed = set(), set()
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for position, step in enumerate(steps):
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            changed.add(step.argval)
        elif step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            read.add(step.argval)
            following = steps[position + 1 : position + 3]
            calls_mutator = following[0].opname in ("LOAD_ATTR", "LOAD_METHOD")
            calls_mutator = calls_mutator and following[0].argval in _MUTATORS
            # x[key] = ... stores at once, and x[key] += ... first copies x and the key.
            sets_item = (following[-1].opname, following[-1].arg) in _ITEM_ASSIGNMENTS
            if calls_mutator or sets_item:
                changed.add(step.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_read, inner_changed = _names_used(inner)
            read |= inner_read
            changed |= inner_changed
    return read, changed
