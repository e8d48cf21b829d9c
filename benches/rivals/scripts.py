"""What a user could write in place of the `bvd` command, and the bare read of a dump's files.

    python scripts.py FUNCTION FILE...

Each imports only what it needs, and knows the dump's shape, columns and classes beforehand.
"""

import json
import sys

import numpy as np

NAMES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def read(*paths):
    for path in paths:
        match path.removesuffix(".gz").rpartition(".")[2]:
            case "npy":
                np.load(path, "r").max()
            case "npz":
                dict(np.load(path))
            case _:
                _arrow_table(path)


def wide_numpy(path):
    table = np.loadtxt(path, np.uint8, delimiter=",", skiprows=1).T
    return _terms(table[0], table[1:])


def wide_polars(path):
    return _terms(*_polars_cells(_polars_table(path)))


def wide_pyarrow(path):
    truth, *models = _arrow_table(path).columns
    return _terms(_arrow_cells(truth), np.array(list(map(_arrow_cells, models))))


def each_example_polars(path):
    pl = _polars()
    truth, models = _polars_cells(_polars_table(path))
    main, loss, bias, variance = _each_example(truth, models)
    sign, zeros = 1 - 2.0 * bias, np.zeros(len(truth))
    columns = [truth, main, loss, 1.0 * bias, variance, sign * variance, sign, 1 - 2 * loss, bias]
    pl.DataFrame([*columns, zeros, zeros, zeros + 1]).with_row_index().write_csv(f"{path}.out")
    return loss.mean(), bias.mean(), variance.mean()


def weighted_groups_polars(path):
    frame = _polars_table(path)
    weights = frame.drop_in_place("sample_weight").to_numpy()
    groups = frame.drop_in_place("site").cast(_polars().Categorical).to_physical().to_numpy()
    terms = _each_example(*_polars_cells(frame))[1:]
    return [np.bincount(groups, weights * term).sum() / weights.sum() for term in terms]


def long_polars(path):
    pl, frame = _polars(), _polars_table(path)
    keys = frame.select("id", "model")
    if frame["id"].dtype == pl.String:
        keys = keys.cast({name: pl.Categorical(pl.Categories(name)) for name in keys.columns})
    ids, models = (column.to_physical().to_numpy() for column in keys)
    truths, [votes] = _polars_cells(frame.select("y_true", "prediction"))
    truth = np.empty(ids.max() + 1, np.uint8)
    matrix = np.empty((models.max() + 1, len(truth)), np.uint8)
    truth[ids], matrix[models, ids] = truths, votes
    return _terms(truth, matrix)


def files_polars(truth, *paths):
    """It trusts that the ids are in one order."""
    pl = _polars()
    cells = (
        pl.scan_csv(list(paths)).select(pl.col("prediction").cast(pl.UInt8)).collect().to_series()
    )
    return _terms(
        _polars_table(truth)["y_true"].to_numpy(), cells.to_numpy().reshape(len(paths), -1)
    )


def arrays_numpy(*paths):
    if len(paths) == 1:
        truth, cells = np.load(paths[0]).values()
    else:
        truth, *models = map(np.load, paths)
        cells = np.array(models)
    if cells.ndim == 3:
        logs = np.log(cells)
        mean = logs.mean(axis=0, dtype=np.float64)
        loss, variance = -mean[np.arange(len(truth)), truth], -np.log(np.exp(mean).sum(axis=1))
        return loss.mean(), (loss - variance).mean(), variance.mean()
    return _terms(truth, cells)


def rows_numpy(truth, path):
    return _terms(np.load(truth), np.loadtxt(path, np.uint8, delimiter=","))


def answers_polars(path):
    pl, frame = _polars(), _polars_table(path)
    cells = frame["samples"].explode().cast(pl.Enum(NAMES)).to_physical().to_numpy()
    truth = frame["y_true"].cast(pl.Enum(NAMES)).to_physical().to_numpy()
    return _terms(truth, cells.reshape(len(truth), -1).T)


def batch_numpy(*paths):
    return np.mean(list(map(wide_numpy, paths)), axis=0)


def _terms(truth, models):
    """From models x examples: squared loss for fractions, and else zero-one."""
    if truth.dtype.kind != "f":
        return [term.mean() for term in _each_example(truth, models)[1:]]
    mean = models.mean(axis=0)
    models -= mean
    bias, variance = np.mean((mean - truth) ** 2), np.einsum("ji,ji", models, models) / models.size
    return bias + variance, bias, variance


def _each_example(truth, models):
    """The main prediction, loss, bias and variance. The lowest class wins a tie."""
    models, count = models.astype(np.uint8, "C", copy=False), np.min_scalar_type(len(models))
    votes = np.array([(models == c).view(np.uint8).sum(0, count) for c in range(len(NAMES))])
    main, right = votes.argmax(axis=0), (models == truth).view(np.uint8).sum(0, count)
    return main, 1 - right / len(models), main != truth, 1 - votes.max(axis=0) / len(models)


def _polars():
    import polars

    return polars


def _polars_table(path):
    pl = _polars()
    readers = {"parquet": pl.read_parquet, "feather": pl.read_ipc, "jsonl": pl.read_ndjson}
    return readers.get(path.rpartition(".")[2], pl.read_csv)(path)


def _polars_cells(frame):
    """The first column and the others, with labels as bytes."""
    pl = _polars()
    if frame.dtypes[0] == pl.String:
        frame = frame.select(pl.all().cast(pl.Enum(NAMES)).to_physical())
    elif frame.dtypes[0].is_integer():
        frame = frame.cast(pl.UInt8)
    cells = frame.to_numpy(writable=True).T
    return cells[0], cells[1:]


def _arrow_table(path):
    if path.endswith(".parquet"):
        from pyarrow.parquet import ParquetFile

        return ParquetFile(path).read()
    if path.endswith(".feather"):
        from pyarrow.feather import read_table

        return read_table(path)
    if path.endswith(".jsonl"):
        from pyarrow.json import read_json

        return read_json(path)
    from pyarrow import csv

    # Its default blocks of 1 MB are slower on wide files.
    return csv.read_csv(path, csv.ReadOptions(block_size=16 << 20))


def _arrow_cells(column):
    """`to_numpy` would import pandas."""
    return np.concatenate(
        list(map(np.from_dlpack, column.chunks)), dtype=np.uint8, casting="unsafe"
    )


if __name__ == "__main__":
    result = globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(None if result is None else list(map(float, result))))
