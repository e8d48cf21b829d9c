"""Reads prediction dumps: the files in which people save many models' predictions."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._dumps.errors import DumpError
from bvd._dumps.grid import Grid
from bvd._dumps.keys import to_array
from bvd._dumps.options import Options
from bvd._dumps.paths import find_files
from bvd._dumps.reader import Reader
from bvd._inputs.cells import refuse_nan
from bvd._inputs.matrix import Matrix

_FLAG = re.compile(r"(?<= )--(no-)?([a-z-]*[a-z])( (?:[A-Z]+\b|'[^']*'|[\w,.]*\w|[,.](?= )))?")
_SWITCHES = ("from_logits", "ignore_case", "as_text", "header", "truth_header")


@dataclass(frozen=True, eq=False, repr=False)
class Dump:
    """What `read_dump` found, lined up by example.

    Attributes
    ----------
    y_true : ndarray of shape (n_examples,) or (n_examples, n_outputs)
    predictions : array-like of shape (n_examples, n_models), or with classes or outputs last
        Every function of bvd takes it as it is, and learns from it where the models are and
        which class each column of probabilities is for. Text is held as compact codes, and a
        ``.npy`` file stays mapped. ``np.asarray``, or an index, gives plain cells.
    ids : ndarray or None
        The examples' ids, if the files have any.
    model_names : list of str
    sample_weight, groups, clusters : ndarray or None
        The columns for `weight_column`, `by` and `cluster_column`.
    description : str
        One line on what was read.

    Examples
    --------
    >>> import bvd
    >>> dump = bvd.read_dump("examples/digits_trees.csv")
    >>> dump.predictions.shape, dump.model_names[:2]
    ((599, 50), ['tree0', 'tree1'])
    """

    y_true: NDArray[Any]
    predictions: Matrix
    ids: NDArray[Any] | None
    model_names: list[str]
    sample_weight: NDArray[Any] | None
    groups: NDArray[Any] | None
    clusters: NDArray[Any] | None
    description: str

    def __repr__(self) -> str:
        return f"<Dump: {self.description}>"


def read_dump(paths: Any, **options: Any) -> Dump:
    """Read many models' saved predictions and their truth, as ``bvd decompose`` does.

    Parameters
    ----------
    paths : path, or list of paths
        Files, globs or folders, or "-" for standard input. One file holds every model; of
        several, each holds one, or a part of a long table.
    truth : path, optional
        The truth's own file. It is also looked for inside a folder.
    predictions : str, optional
        A glob for the models' files inside a folder.
    truth_column, id_column, model_column, prediction_column, drop_column : str or list, optional
        Names or globs, in any case. The usual names need no keyword.
    weight_column, by, cluster_column : str or list, optional
        Columns to return as `Dump.sample_weight`, `Dump.groups` and `Dump.clusters`.
    model_axis : {0, 1}, optional
        0 for a row per model, 1 for a column per model. A square matrix needs it.
    loss, from_logits, threshold, labels : optional
        As you will pass them to `decompose`. Here they choose between a file's labels and its
        probabilities. Without them, fractions are read as numbers and all else as labels.
    missing : str or list, optional
        Further values that mark a gap.
    nan_policy : {"raise", "omit"}
        With "omit", gaps among the predictions come back as NaN or None.
    ignore_case : bool, optional
        Whether labels that differ only in case are one class. Unless told, bvd refuses them.
    as_text : bool
        Whether to compare labels as they are spelt, so that 7 and 007 differ.
    header, truth_header : bool, optional
        Whether the predictions' text files, or the truth's, start with a header.
    separator, decimal, encoding : str, optional
        For text files. By default they are found; the encoding must then be UTF-8 or UTF-16.

    Returns
    -------
    Dump

    Raises
    ------
    ValueError
        If a file is damaged or ambiguous. It names the place, and the keyword that settles it.

    Examples
    --------
    >>> import bvd
    >>> dump = bvd.read_dump("examples/digits_trees.csv", prediction_column="tree?")
    >>> bvd.decompose(dump.y_true, dump.predictions).n_models
    10
    """
    known = [field.name for field in fields(Options)]
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"There is no option {unknown[0]!r}. read_dump's are {', '.join(known)}.")
    try:
        chosen = Options(**options)
        reader = Reader(find_files(paths, chosen), chosen)
        examples = reader.whole()
    except DumpError as error:
        raise ValueError(_FLAG.sub(_as_keyword, str(error))) from None

    refuse_nan(examples.y_true.cells("y_true"))
    if not chosen.omit:
        refuse_nan(examples.predictions.cells("predictions"))
    y_true = np.array(examples.y_true)
    if y_true.dtype.hasobject and not any(isinstance(x, str) for x in reader.labels.true):
        numbers = np.array(y_true.tolist())
        y_true = numbers if (numbers == y_true).all() else y_true
    elif y_true.dtype.kind == "i":
        y_true = y_true.astype(np.int64)
    weights = examples.sample_weight
    return Dump(
        y_true,
        replace(examples.predictions, locate=None),
        _names(examples.ids),
        reader.layout.model_names,
        None if weights is None else np.array(weights),
        _names(examples.groups),
        _names(examples.clusters),
        reader.describe(),
    )


def _names(keys: Grid | None) -> NDArray[Any] | None:
    return None if keys is None else to_array(keys)


def _as_keyword(flag: re.Match[str]) -> str:
    """``--nan-policy omit`` is ``nan_policy='omit'`` in Python."""
    name, value = flag[2].replace("-", "_"), (flag[3] or "").strip()
    if name in _SWITCHES:
        return f"{name}={not flag[1]}{flag[3] or ''}"
    if name == "labels":
        return f"labels=[...]{flag[3] or ''}"
    is_literal = value.isupper() or value.isdecimal() or value.startswith("'")
    return f"{name}={value if is_literal else repr(value)}"
