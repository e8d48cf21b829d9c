"""Frames, lists and text. Each rival converts them to integers, and then runs a Numba loop."""

from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from decomposing import decomposing
from race import case
from rivals import losses
from rivals.labels import count_models, count_rows
from scores import make_values
from votes import make_labels

row = partial(case, "Containers and kinds of label")
NAMES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
N_MODELS = 37


def make_columns(n_cells, dtype="int64", n_models=N_MODELS, n_classes=10):
    truth, matrix = make_labels(n_cells, n_models, n_classes, dtype, "F")
    return truth, {f"m{j}": column.copy() for j, column in enumerate(matrix.T)}


def make_text(n_cells, names=NAMES):
    """An Arrow array and table."""
    truth, columns = make_columns(n_cells, n_classes=len(names))
    spell = pa.array(names, pa.large_string()).take
    return spell(truth), pa.table({name: spell(column) for name, column in columns.items()})


def buffers(*arrow_columns):
    chunks = [chunk for each in arrow_columns for chunk in getattr(each, "chunks", [each])]
    return [np.frombuffer(b, np.uint8) for chunk in chunks for b in chunk.buffers() if b]


def from_rows(rows, dtype):
    cells = np.fromiter(chain.from_iterable(rows), dtype, len(rows) * len(rows[0]))
    return cells.reshape(len(rows), -1)


def through_polars(truth, frame, names=NAMES):
    classes = pl.Enum(names)
    return polars_codes(pl.Series(truth).cast(classes), pl.DataFrame(frame).cast(classes), names)


def polars_codes(truth, frame, names=NAMES):
    models = [column.to_physical().to_numpy() for column in frame]
    return count_models(truth.to_physical().to_numpy(), models, len(names))


def through_factorize(truth, matrix):
    codes, classes = pd.factorize(matrix.ravel(), sort=True)
    return count_rows(np.searchsorted(classes, truth), codes.reshape(matrix.shape), len(classes))


@row("List of 37 arrays, int64")
def _(n_cells, folder):
    truth, columns = make_columns(n_cells)
    models = list(columns.values())
    rivals = {"Numba": lambda: count_models(truth, models, 10)}
    return decomposing(truth, models, rivals, read=[truth, *models])


@row("List of 100,000 arrays of 50 examples, int64", share=0.05)
def _(n_cells, folder):
    truth, columns = make_columns(n_cells, n_models=max(2, n_cells // 50))
    models = list(columns.values())

    def joined():
        matrix = np.frombuffer(b"".join(models), np.int64).reshape(len(models), -1)
        return count_models(truth, matrix, 10)

    rivals = {"NumPy, Numba": joined}
    return decomposing(truth, models, rivals, read=[])


@row("List of 37 arrays, squared loss, float64")
def _(n_cells, folder):
    truth, matrix = make_values(n_cells, N_MODELS, order="F")
    models = [column.copy() for column in matrix.T]
    rivals = {"Numba": lambda: losses.squared_by_model(truth, tuple(models))}
    return decomposing(truth, models, rivals, read=[truth, *models], loss="squared")


@row("List of lists, integers", share=0.1)
def _(n_cells, folder):
    truth, rows = (array.tolist() for array in make_labels(n_cells, N_MODELS))
    rivals = {"NumPy, Numba": lambda: count_rows(np.array(truth), from_rows(rows, np.int64), 10)}
    return decomposing(truth, rows, rivals, read=[], model_axis=1)


@row("List of lists, squared loss", share=0.1)
def _(n_cells, folder):
    truth, rows = (array.tolist() for array in make_values(n_cells, N_MODELS))
    loop = losses.over_examples(losses.squared)
    rivals = {"NumPy, Numba": lambda: loop(np.array(truth), from_rows(rows, np.float64))}
    return decomposing(truth, rows, rivals, read=[], model_axis=1, loss="squared")


@row("pandas frame, int64")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, N_MODELS, order="F")
    series, frame = pd.Series(truth, copy=False), pd.DataFrame(matrix, copy=False)
    rivals = {"Numba": lambda: count_models(series.to_numpy(), frame.to_numpy().T, 10)}
    return decomposing(series, frame, rivals, read=[truth, matrix])


@row("pandas frame, categorical")
def _(n_cells, folder):
    truth, columns = make_columns(n_cells, "int8")
    named = partial(pd.Categorical.from_codes, categories=NAMES)
    series = pd.Series(named(truth))
    frame = pd.DataFrame({name: named(column) for name, column in columns.items()})

    def codes():
        return count_models(series.array.codes, [c.array.codes for _, c in frame.items()], 10)

    return decomposing(series, frame, {"Numba": codes}, read=[truth, *columns.values()])


@row("pandas frame, text", share=0.2)
def _(n_cells, folder):
    truth, table = make_text(n_cells)
    series, frame = truth.to_pandas(), table.to_pandas()
    rivals = {"polars, Numba": lambda: through_polars(series, frame)}
    return decomposing(series, frame, rivals, read=buffers(truth, *table.columns))


@row("pandas frame, nullable integers with gaps", share=0.2)
def _(n_cells, folder):
    truth, columns = make_columns(n_cells)
    gaps = np.random.default_rng(2).random((N_MODELS, len(truth)), np.float32) < 0.3
    gaps[0] = False
    frame = pd.DataFrame(dict(enumerate(map(pd.arrays.IntegerArray, columns.values(), gaps))))
    loop = losses.over_examples(losses.gapped, 10)
    rivals = {"pandas, Numba": lambda: loop(truth, frame.to_numpy(np.float32, na_value=np.nan))}
    read = [truth, gaps, *columns.values()]
    return decomposing(truth, frame, rivals, read=read, nan_policy="omit")


@row("polars frame, int64")
def _(n_cells, folder):
    truth, columns = make_columns(n_cells)
    series, frame = pl.Series(truth), pl.DataFrame(columns)
    rivals = {"Numba": lambda: polars_codes(series, frame)}
    return decomposing(series, frame, rivals, read=[truth, *columns.values()])


@row("polars frame, categorical")
def _(n_cells, folder):
    truth, columns = make_columns(n_cells, "uint32")
    spell = pl.Series(NAMES, dtype=pl.Categorical(pl.Categories("benchmark"))).gather
    series, frame = spell(truth), pl.DataFrame({k: spell(c) for k, c in columns.items()})
    rivals = {"Numba": lambda: polars_codes(series, frame)}
    return decomposing(series, frame, rivals, read=[truth, *columns.values()])


@row("polars frame, text", share=0.2)
def _(n_cells, folder):
    truth, table = make_text(n_cells)
    series, frame = pl.Series(truth), pl.DataFrame(table)
    rivals = {"polars, Numba": lambda: through_polars(series, frame)}
    views = frame.to_arrow(compat_level=pl.CompatLevel.newest())
    return decomposing(series, frame, rivals, read=buffers(*views.columns))


@row("Arrow table in chunks of 65,536, int64")
def _(n_cells, folder):
    truth, columns = make_columns(n_cells)
    table = pa.Table.from_batches(pa.table(columns).to_batches(1 << 16))

    def in_batches():
        sums, start = 0, 0
        for batch in table.to_batches():
            models, stop = [column.to_numpy() for column in batch], start + len(batch)
            sums += np.multiply(len(batch), count_models(truth[start:stop], models, 10))
            start = stop
        return sums / len(truth)

    return decomposing(truth, table, {"Numba": in_batches}, read=[truth, *columns.values()])


@row("Arrow table, text, 20,000 classes", share=0.1)
def _(n_cells, folder):
    names = [f"word{number:05}" for number in range(min(20_000, 2 + n_cells // 100))]
    truth, table = make_text(n_cells, names)
    rivals = {"polars, Numba": lambda: through_polars(truth, table, names)}
    return decomposing(truth, table, rivals, read=buffers(truth, *table.columns))


@row("NumPy text, `<U10`", share=0.1)
def _(n_cells, folder):
    names = np.array(NAMES)
    truth, matrix = (names[array] for array in make_labels(n_cells, N_MODELS))

    def search():
        return count_rows(np.searchsorted(names, truth), np.searchsorted(names, matrix), 10)

    rivals = {"NumPy, Numba": search, "pandas, Numba": lambda: through_factorize(truth, matrix)}
    return decomposing(truth, matrix, rivals)


@row("NumPy objects, text", share=0.2)
def _(n_cells, folder):
    truth, matrix = (np.array(NAMES, object)[array] for array in make_labels(n_cells, N_MODELS))
    return decomposing(truth, matrix, {"pandas, Numba": lambda: through_factorize(truth, matrix)})


@row("64-bit ids as labels, each example's terms", share=0.2)
def _(n_cells, folder):
    ids = np.sort(np.random.default_rng(2).integers(2**62, size=min(1000, 2 + n_cells // 1000)))
    truth, matrix = (ids[array] for array in make_labels(n_cells, N_MODELS, len(ids)))
    rivals = {"pandas, Numba": lambda: through_factorize(truth, matrix)}
    return decomposing(truth, matrix, rivals, call="decompose_examples")
