"""Writes one set of predictions in every format and shape, with the libraries that people use."""

import bz2
import gzip
import json
import lzma
import zipfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather

LABELS = {
    "integers": [0, 1, 2, 3],
    "sparse integers": [-7, 3, 1000, 2**40],
    "text": ["cat", "a dog", "émeu", "no", 'say "hi", twice'],
    "booleans": [False, True],
}
KINDS = [*LABELS, "values", "probabilities", "logits"]


@dataclass
class Sample:
    kind: str
    truth: np.ndarray
    predictions: np.ndarray
    options: dict
    rng: np.random.Generator

    @property
    def ids(self):
        return [f"e{3 * i}" for i in range(len(self.truth))]

    def column(self, model):
        cells = self.predictions[:, model]
        return list(cells) if cells.ndim == 2 else cells

    def wide(self):
        models = {f"m{j}": self.column(j) for j in range(self.predictions.shape[1])}
        return pd.DataFrame({"y_true": self.truth} | models)

    def model_frame(self, model):
        """Shuffled, with ids."""
        cells = self.predictions[:, model]
        columns = {"prediction": cells} if cells.ndim == 1 else dict(enumerate(cells.T))
        frame = pd.DataFrame({"id": self.ids} | {str(name): x for name, x in columns.items()})
        return frame.sample(frac=1, random_state=self.rng)

    def long(self):
        frames = [self.model_frame(j).assign(model=j) for j in range(self.predictions.shape[1])]
        truth = pd.DataFrame({"id": self.ids, "target": self.truth})
        return pd.concat(frames).merge(truth).sample(frac=1, random_state=self.rng)


def draw(kind, seed):
    rng = np.random.default_rng(seed)
    n, m = int(rng.integers(24, 90)), int(rng.integers(3, 9))
    if kind == "values":
        truth = rng.normal(size=n)
        predictions = truth[:, None] + rng.normal(size=(n, m))
        return Sample(kind, truth, predictions, {"loss": "squared"}, rng)
    if kind in LABELS:
        labels = np.array(LABELS[kind])
        truth = rng.choice(labels, n)
        predictions = np.where(rng.random((n, m)) < 0.5, truth[:, None], rng.choice(labels, (n, m)))
        return Sample(kind, truth, predictions, {}, rng)
    truth = rng.permutation(np.arange(n) % 3)
    if kind == "logits":
        options = {"loss": "log", "from_logits": True}
        return Sample(kind, truth, rng.normal(size=(n, m, 3)), options, rng)
    return Sample(kind, truth, rng.dirichlet(np.ones(3), (n, m)), {"loss": "brier"}, rng)


# ---- Formats of tables --------------------------------------------------------------------


def _records(frame):
    return [
        {key: np.asarray(value).tolist() for key, value in record.items()}
        for record in frame.to_dict("records")
    ]


def _csv(compress=bytes, encoding="utf-8", **options):
    def write(frame, path):
        path.write_bytes(compress(frame.to_csv(**{"index": False} | options).encode(encoding)))

    return write


def _zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.csv", frame.to_csv(index=False))


def _arrow_stream(frame, path):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=17)


def _categorical(frame):
    texts = [name for name in frame if isinstance(frame[name].iloc[0], str)]
    return frame.astype(dict.fromkeys(texts, "category"))


TEXT_FORMATS = {
    "csv": _csv(),
    "tsv": _csv(sep="\t"),
    "indexed.csv": _csv(index=True),
    "quoted.csv": _csv(quoting=1),
    "german.csv": _csv(sep=";", decimal=",", lineterminator="\r\n", encoding="utf-8-sig"),
    "utf16.txt": _csv(sep="\t", encoding="utf-16"),
    "mac.csv": _csv(lineterminator="\r"),
    "csv.gz": _csv(gzip.compress),
    "csv.bz2": _csv(bz2.compress),
    "csv.xz": _csv(lzma.compress),
    "csv.zst": _csv(lambda data: pa.compress(data, "zstd", asbytes=True)),
    "csv.zip": _zipped,
}
TYPED_FORMATS = {
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=19),
    "categorical.parquet": lambda frame, path: _categorical(frame).to_parquet(path),
    "feather": lambda frame, path: _categorical(frame).reset_index(drop=True).to_feather(path),
    "arrows": _arrow_stream,
    "json": lambda frame, path: path.write_text(json.dumps(_records(frame), indent=1)),
    "jsonl": lambda frame, path: path.write_text("\n".join(map(json.dumps, _records(frame)))),
}
TABLE_FORMATS = TEXT_FORMATS | TYPED_FORMATS


# ---- Shapes. Each returns the paths, and the options that they need. ----------------------


def _save(frame, folder, name, suffix):
    path = folder / f"{name}.{suffix}"
    TABLE_FORMATS[suffix](frame, path)
    return path


def _truth_with_ids(sample, folder, suffix):
    return _save(pd.DataFrame({"id": sample.ids, "label": sample.truth}), folder, "gold", suffix)


def wide(sample, folder, suffix):
    return _save(sample.wide(), folder, "wide", suffix), {}


def wide_joined(sample, folder, suffix):
    frame = sample.wide().drop(columns="y_true").assign(id=sample.ids)
    path = _save(frame.sample(frac=1, random_state=sample.rng), folder, "wide", suffix)
    return path, {"truth": _truth_with_ids(sample, folder, suffix)}


def long(sample, folder, suffix):
    return _save(sample.long(), folder, "long", suffix), {}


def long_in_shards(sample, folder, suffix):
    frame = sample.long()
    return [_save(frame[start::2], folder, f"part{start}", suffix) for start in (0, 1)], {}


def table_per_model(sample, folder, suffix):
    for model in range(sample.predictions.shape[1]):
        _save(sample.model_frame(model), folder, f"seed{model}", suffix)
    return folder / "seed*", {"truth": _truth_with_ids(sample, folder, suffix)}


def answers(sample, folder, suffix):
    columns = {"question": sample.ids, "gold": sample.truth, "samples": sample.predictions.tolist()}
    return _save(pd.DataFrame(columns), folder, "answers", suffix), {}


def _save_array(array, path):
    if path.suffix == ".npy":
        np.save(path, array)
    elif path.suffix == ".json":
        path.write_text(json.dumps(array.tolist()))
    elif path.suffix == ".txt" and array.dtype.kind in "if":
        np.savetxt(path, array, header="saved by NumPy, with a note")
    else:
        pd.DataFrame(array).to_csv(path, header=path.stem.endswith("_named"), index=False)
    return path


def matrix(sample, folder, suffix, turn=False):
    cells = sample.predictions.swapaxes(0, 1) if turn else sample.predictions
    path = _save_array(cells, folder / f"matrix.{suffix}")
    options = {"truth": _save_array(sample.truth, folder / f"y.{suffix}")}
    return path, options


def matrix_turned(sample, folder, suffix):
    return matrix(sample, folder, suffix, turn=True)


def frame_turned(sample, folder, suffix):
    frame = sample.wide().drop(columns="y_true").T
    frame.to_csv(folder / "turned.csv")
    return folder / "turned.csv", {"truth": _save_array(sample.truth, folder / "y.npy")}


def array_per_model(sample, folder, suffix):
    for model in range(sample.predictions.shape[1]):
        _save_array(sample.predictions[:, model], folder / f"run{model}.{suffix}")
    _save_array(sample.truth, folder / f"y_true.{suffix}")
    return folder, {}


def named_arrays(sample, folder, suffix):
    arrays = {"y_true": sample.truth, "predictions": sample.predictions.swapaxes(0, 1)}
    path = folder / f"arrays.{suffix}"
    if suffix == "npz":
        np.savez_compressed(path, **arrays)
    else:
        path.write_text(json.dumps({name: array.tolist() for name, array in arrays.items()}))
    return path, {}


def _quoted_for_weka(label):
    text = str(label)
    return text if text.isalnum() else "'" + text.replace('"', '\\"') + "'"


def weka(sample, folder, suffix):
    classes = sorted(set(sample.truth.tolist()) | set(sample.predictions.flat))
    for model, column in enumerate(sample.predictions.T):
        lines = ["", "=== Predictions on test data ===", "", "inst#,actual,predicted,error"]
        lines[-1] += "" if sample.kind == "values" else ",prediction"
        for i, (true, said) in enumerate(zip(sample.truth.tolist(), column.tolist(), strict=True)):
            if sample.kind == "values":
                lines.append(f"{i + 1},{true!r},{said!r},{said - true:.3f}")
            else:
                actual = f"{classes.index(true) + 1}:{_quoted_for_weka(true)}"
                predicted = f"{classes.index(said) + 1}:{said}"
                lines.append(f"{i + 1},{actual},{predicted},{'+' * (true != said)},0.9")
        (folder / f"boot{model}.csv").write_text("\n".join([*lines, "", "=== Summary ==="]))
    return folder, {}


def openml(sample, folder, suffix):
    is_scores = sample.predictions.ndim == 3
    names = ["repeat", "fold", "sample", "row_id", "prediction", "correct"]
    names += [f"confidence.{k}" for k in range(3)] * is_scores
    lines = [
        "% A run",
        "@RELATION 'a task'",
        "",
        *(f"@ATTRIBUTE {x} STRING" for x in names),
        "@DATA",
    ]
    for model, column in enumerate(sample.predictions.swapaxes(0, 1)):
        for row in sample.rng.permutation(len(column)):
            said, scores = (column[row].argmax(), column[row]) if is_scores else (column[row], [])
            labels = map(_quoted_for_weka, [said, sample.truth[row]])
            lines.append(",".join(map(str, [model, row % 10, 0, row, *labels, *scores])))
    (folder / "predictions.arff").write_text("\n".join([*lines, "%", "%"]))
    return folder / "predictions.arff", {}


def _forms():
    flat = [kind for kind in KINDS if kind not in ("probabilities", "logits")]
    for shape, suffixes, kinds in [
        (wide, TEXT_FORMATS, flat),
        (wide, TYPED_FORMATS, KINDS),
        (wide_joined, TABLE_FORMATS, flat),
        (long, TABLE_FORMATS, KINDS),
        (long_in_shards, ["csv", "parquet"], KINDS),
        (table_per_model, TABLE_FORMATS, KINDS),
        (answers, TYPED_FORMATS, KINDS),
        (matrix, ["npy", "json"], KINDS),
        (matrix, ["csv", "txt"], flat),
        (matrix_turned, ["npy", "json"], KINDS),
        (matrix_turned, ["csv", "txt"], flat),
        (frame_turned, ["csv"], flat),
        (array_per_model, ["npy", "json", "csv", "txt"], KINDS),
        (named_arrays, ["npz", "json"], KINDS),
        (weka, ["csv"], flat),
        (openml, ["arff"], KINDS),
    ]:
        yield from ((shape, suffix, kinds) for suffix in suffixes)


FORMS = list(_forms())
