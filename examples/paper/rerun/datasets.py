"""Data sets, from a folder of ARFF files or from scikit-learn."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from rerun.errors import INSTALL, InputError

Integers = NDArray[np.intp]

_SHIPPED = {"iris": load_iris, "wine": load_wine, "wisconsin-cancer": load_breast_cancer}
_FEWEST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """Symbols and classes are numbered in the order of their declaration. NaN is a gap."""

    name: str
    X: NDArray[np.float64]
    y: Integers
    n_symbols: tuple[int, ...]  # For each attribute: 0 if it is numeric.
    n_classes: int

    def digest(self) -> str:
        header = repr((self.n_symbols, self.n_classes)).encode()
        return hashlib.sha256(header + self.X.tobytes() + self.y.tobytes()).hexdigest()[:16]


def load(folder: Path | None, names: Collection[str] | None) -> list[Dataset]:
    """The named data sets, or all. With no folder, those that ship with scikit-learn."""
    if folder is None:
        return [_load_shipped(name) for name in _choose(names, _SHIPPED, "scikit-learn")]
    paths = {path.stem: path for path in folder.glob("*.[aA][rR][fF][fF]")}
    if not paths:
        problem = "has no .arff file" if folder.is_dir() else "is not a folder"
        raise InputError(
            f"{folder} {problem}. Pass a folder of ARFF files, or leave out --data to use "
            "scikit-learn's data."
        )
    return [read_arff(paths[name]) for name in _choose(names, paths, str(folder))]


def read_arff(path: Path) -> Dataset:
    """The last attribute is the class."""
    try:
        import arff
    except ImportError as error:
        raise InputError(f"--data needs liac-arff. Run `{INSTALL}`.") from error
    try:
        # Old files have Latin-1 in their comments.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            content = arff.load(file, encode_nominal=True)
    except OSError as error:
        raise _unusable(path, error.strerror or str(error)) from error
    except (arff.ArffException, ValueError) as error:
        raise _unusable(path, str(error)) from error

    for name, kind in content["attributes"]:
        if kind == "STRING":
            raise _unusable(path, f"Attribute {name!r} is text, not numeric or nominal")
    *n_symbols, n_classes = (
        len(kind) if isinstance(kind, list) else 0 for _, kind in content["attributes"]
    )
    if not n_symbols or n_classes < 2:
        raise _unusable(path, "It needs attributes and then, last, a nominal class of 2+ values")
    if len(content["data"]) < _FEWEST_ROWS:
        raise _unusable(path, f"A split into thirds needs at least {_FEWEST_ROWS} rows")
    table = np.array(content["data"], float)
    faults = {"no class": np.isnan(table[:, -1]), "an infinite value": np.isinf(table).any(axis=1)}
    for fault, rows in faults.items():
        if rows.any():
            raise _unusable(path, f"Data row {rows.argmax() + 1} has {fault}")
    return Dataset(
        path.stem, table[:, :-1], table[:, -1].astype(np.intp), tuple(n_symbols), n_classes
    )


def _unusable(path: Path, problem: str) -> InputError:
    return InputError(
        f"{path}: {problem.rstrip('.')}. Correct the file, or pick others with --datasets."
    )


def _choose(names: Collection[str] | None, available: Collection[str], source: str) -> list[str]:
    for name in names or ():
        if name not in available:
            raise InputError(
                f"{source} has no data set {name!r}. Choose from {', '.join(sorted(available))}."
            )
    return sorted(set(names or available))


def _load_shipped(name: str) -> Dataset:
    X, y = _SHIPPED[name](return_X_y=True)
    return Dataset(name, X, y, (0,) * X.shape[1], int(y.max()) + 1)
