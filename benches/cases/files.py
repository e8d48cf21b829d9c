"""The `bvd` command, as a whole process with compiled bytecode, on files that are in the cache."""

import json
import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
from race import Race, case
from rivals import scripts
from scores import make_scores, make_values
from votes import make_labels

LIBRARIES = {"polars": "polars, NumPy", "pyarrow": "pyarrow, NumPy", "numpy": "NumPy"}
# Among fewer, a model may have none of the true labels, and the command refuses it.
FEWEST_EXAMPLES = 50
TERMS = ("loss", "bias", "variance")
# The command spares itself the start of BLAS threads, so the scripts are spared it too.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}
row = partial(case, "Files", small=None)


def run(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, env=ENVIRONMENT)


def peak_heap(*arguments):
    """Anonymous memory, which leaves out mapped files. A batch's workers count too."""
    peak, command = 0, [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            family = [process.pid, *(children.read_text().split() if children.exists() else [])]
            peak = max(peak, sum(map(_heap_of, family)))
            time.sleep(0.005)
    return peak


def _heap_of(pid):
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:  # It has just ended.
        return 0
    return 1024 * sum(map(int, re.findall(r"RssAnon:\s*(\d+)", status)))


def commanding(files, rival, *flags, command="decompose"):
    """`rival` names a function of `scripts`. A truth's own file comes first."""
    ours = ["-m", "bvd", command, *files, *flags, "--ties=lowest", "--quiet"]
    ours.append("--format=jsonl" if command == "batch" else "--format=json")

    def answer():
        output = run(*ours)
        rows = map(json.loads, output.splitlines() if command == "batch" else [output])
        return np.mean([[each[term] for term in TERMS] for each in rows], axis=0)

    def script(name):
        return lambda: json.loads(run("-P", scripts.__file__, name, *files))

    return Race(
        ours=partial(run, *ours),
        rivals={LIBRARIES[rival.rpartition("_")[2]]: script(rival)},
        read=script("read"),
        answer=answer,
        tolerance=1e-5,
        peak_bytes=partial(peak_heap, *ours) if sys.platform == "linux" else None,
    )


def save(path, columns):
    table = pa.table(columns)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path)
    elif path.suffix == ".feather":
        pyarrow.feather.write_feather(table, path)
    elif path.suffix == ".jsonl":
        pl.DataFrame(table).write_ndjson(path)
    else:
        with pa.output_stream(path) as file:
            file.write(",".join(table.column_names).encode() + b"\n")
            pyarrow.csv.write_csv(
                table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            )
    return path


def save_array(path, array):
    np.save(path, array)
    return path


def spelt(labels):
    return pa.array(scripts.NAMES).take(labels)


def named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast("string"), "_")


def wide(n_cells, n_models, kind="integers"):
    n_cells = max(n_cells, FEWEST_EXAMPLES * n_models)
    if kind == "values":
        truth, matrix = (x.round(4) for x in make_values(n_cells, n_models, order="F"))
    else:
        truth, matrix = make_labels(n_cells, n_models, order="F")
    convert = spelt if kind == "text" else np.asarray
    return {"y_true": convert(truth)} | {f"m{j}": convert(x) for j, x in enumerate(matrix.T)}


def add_wide_row(suffix, kind, n_models, share, rival="wide_polars"):
    @row(f"`{suffix}`, {kind}, {n_models:,} models", share=share)
    def _(n_cells, folder):
        path = save(folder / f"dump{suffix}", wide(n_cells, n_models, kind))
        return commanding([path], rival, *["--loss=squared"] * (kind == "values"))


def add_long_row(suffix, kind, share):
    @row(f"`{suffix}`, long and shuffled, {kind}", share=share)
    def _(n_cells, folder):
        truth, matrix = make_labels(max(n_cells // 4, FEWEST_EXAMPLES * 37), 37)
        models, ids = np.divmod(np.random.default_rng(0).permutation(matrix.size), len(truth))
        columns = [ids, models, matrix[ids, models], truth[ids]]
        if kind == "text":
            columns = [named("question", ids), named("seed", models), *map(spelt, columns[2:])]
        names = ["id", "model", "prediction", "y_true"]
        path = save(folder / f"dump{suffix}", dict(zip(names, columns, strict=True)))
        return commanding([path], "long_polars")


def add_file_per_model_row(suffix, rival):
    @row(f"`{suffix}`, 1,000 files of one model", share=0.1)
    def _(n_cells, folder):
        truth, matrix = make_labels(max(n_cells, 200), min(1000, 2 + n_cells // 100), order="F")
        ids, files = np.arange(len(truth)), []
        for name, labels in [("y_true", truth), *enumerate(matrix.T)]:
            path = folder / f"{name}{suffix}"
            columns = {"id": ids, "prediction" if files else "y_true": labels}
            files.append(save_array(path, labels) if suffix == ".npy" else save(path, columns))
        return commanding(files, rival)


add_wide_row(".csv", "integers", 7, 2e-5, "wide_numpy")
add_wide_row(".csv", "integers", 37, 0.5)
add_wide_row(".csv", "text", 37, 0.3)
add_wide_row(".csv", "values", 37, 0.2)
add_wide_row(".csv.gz", "integers", 3, 0.2)
add_wide_row(".parquet", "integers", 100, 1)
add_wide_row(".parquet", "integers", 3000, 0.3, "wide_pyarrow")
add_wide_row(".feather", "text", 37, 0.2)
add_long_row(".csv", "text", 0.2)
add_long_row(".parquet", "integers", 0.4)
add_file_per_model_row(".csv", "files_polars")
add_file_per_model_row(".npy", "arrays_numpy")


@row("`.csv`, a row for each of 100 models", share=0.5)
def _(n_cells, folder):
    truth, matrix = make_labels(max(n_cells, FEWEST_EXAMPLES * 100), 100, dtype="uint8")
    text = np.full((*matrix.T.shape, 2), ord(","), np.uint8)
    text[..., 0], text[:, -1, 1] = matrix.T + ord("0"), ord("\n")
    text.tofile(path := folder / "dump.csv")
    files = [save_array(folder / "y_true.npy", truth), path]
    # pyarrow takes half a minute and 6 GB for so many columns, which is no bound on anything.
    return commanding(files, "rows_numpy", "--model-axis=0")._replace(read=None)


@row("`.npz`, int64, 37 models", share=0.3)
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 37, order="F")
    np.savez(path := folder / "dump.npz", y_true=truth, predictions=matrix.T)
    return commanding([path], "arrays_numpy")


@row("`.npy`, 20 files of probabilities, log loss", share=0.5)
def _(n_cells, folder):
    truth, scores = make_scores(n_cells, 20, 10, order="F")
    arrays = [("y_true", truth), *enumerate(scores.swapaxes(0, 1))]
    files = [save_array(folder / f"{name}.npy", x) for name, x in arrays]
    return commanding(files, "arrays_numpy", "--loss=log")


@row("`.jsonl`, lists of 64 sampled answers", share=0.05)
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 64)
    samples = pa.FixedSizeListArray.from_arrays(spelt(matrix.ravel()), 64)
    path = save(folder / "dump.jsonl", {"y_true": spelt(truth), "samples": samples})
    return commanding([path], "answers_polars")


@row("`.parquet`, each example's terms to CSV", share=0.2)
def _(n_cells, folder):
    path = save(folder / "dump.parquet", wide(n_cells, 20))
    return commanding([path], "each_example_polars", "--per-example", folder / "terms.csv")


@row("`.csv`, weights, and 300 groups", share=0.2)
def _(n_cells, folder):
    columns, rng = wide(n_cells, 20), np.random.default_rng(0)
    n_examples = len(columns["y_true"])
    columns["site"] = named("site", rng.integers(300, size=n_examples))
    columns["sample_weight"] = rng.integers(1, 100, n_examples) / 8
    return commanding([save(folder / "dump.csv", columns)], "weighted_groups_polars", "--by=site")


@row("Batch of 1,000 `.csv`, 200 examples, 20 models", share=0.04)
def _(n_cells, folder):
    table = pa.table(wide(max(n_cells, 8000), 20))
    parts = table.to_batches(200)
    files = [save(folder / f"{i}.csv", pa.table(part)) for i, part in enumerate(parts)]
    return commanding(files, "batch_numpy", command="batch")
