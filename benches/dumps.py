"""Times the `bvd` command, as a whole process, beside pyarrow's bare read and a pandas script.

    python benches/dumps.py [--cells 1e8] [--only NAME ...] [--heap 4e9]

The files go in a temporary folder: 3 GB by default, and with --heap that many bytes at a time.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from votes import make_votes

NAMES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
BVD = [sys.executable, "-m", "bvd"]
ARROW_READ = {
    # Its default blocks of 1 MB are slower on wide files.
    ".csv": "import pyarrow.csv as c; c.read_csv(path, c.ReadOptions(block_size=16 << 20))",
    ".parquet": "import pyarrow.parquet as p; p.ParquetFile(path).read()",
}
PANDAS_READ = {".csv": "pd.read_csv(path, engine='pyarrow')", ".parquet": "pd.read_parquet(path)"}
PANDAS_SCRIPT = """
import json, pandas as pd, bvd
frame = {read}
if "model" in frame:
    truth = frame.groupby("id").y_true.first()
    frame = frame.pivot(index="id", columns="model", values="prediction")
else:
    truth = frame.pop("y_true")
print(json.dumps(bvd.reference.decompose(truth, frame, loss={loss!r}).to_dict()))
"""
PANDAS_LOOP = """
import pathlib, pandas as pd, bvd
rows = []
for file in sorted(pathlib.Path(path).glob("*.csv")):
    table = pd.read_csv(file).to_numpy()
    rows.append(bvd.reference.decompose(table[:, 0], table[:, 1:]).to_dict())
pd.DataFrame(rows).to_csv(path + "/loop.out")
"""


def wide_table(kind: str, n_examples: int, n_models: int) -> pa.Table:
    truth, votes = make_votes("realistic", n_examples, n_models, len(NAMES))
    rng = np.random.default_rng(0)
    convert: Callable[[np.ndarray], object] = {
        "integers": lambda labels: labels.astype(np.int64),
        "text": pa.array(NAMES).take,
        "values": lambda labels: (labels + rng.standard_normal(n_examples)).round(4),
    }[kind]
    columns = {"y_true": truth} | {f"m{j}": column for j, column in enumerate(votes.T)}
    return pa.table({name: convert(np.ascontiguousarray(x)) for name, x in columns.items()})


def long_table(n_cells: int) -> pa.Table:
    """Of four columns, in random order."""
    truth, votes = make_votes("realistic", max(1, n_cells // 400), 100, len(NAMES))
    ids, models = np.divmod(np.random.default_rng(0).permutation(votes.size), 100)
    columns = {"id": ids, "model": models, "prediction": votes[ids, models], "y_true": truth[ids]}
    return pa.table({name: column.astype(np.int64) for name, column in columns.items()})


def open_writer(path: Path, schema: pa.Schema) -> pa.RecordBatchStreamWriter:
    if path.suffix == ".parquet":
        return pyarrow.parquet.ParquetWriter(path, schema)
    return pyarrow.csv.CSVWriter(
        path, schema, write_options=pyarrow.csv.WriteOptions(quoting_style="none")
    )


def python(code: str, path: Path) -> list[str]:
    return [sys.executable, "-c", f"path = {str(path)!r}\n{code}"]


def race(commands: list[list[str]], repeats: int) -> tuple[list[float], list[str]]:
    """Each command's best time, taking turns, and its output."""
    times, outputs = [math.inf] * len(commands), [""] * len(commands)
    for _ in range(repeats):
        for i, command in enumerate(commands):
            start = time.perf_counter()
            outputs[i] = subprocess.run(
                command, check=True, stdout=subprocess.PIPE, text=True
            ).stdout
            times[i] = min(times[i], time.perf_counter() - start)
    return times, outputs


def time_files(folder: Path, n_cells: int, only: list[str], repeats: int) -> Iterator[str]:
    yield "| Dump | bvd, s | Times pyarrow's read | Faster than pandas |\n|---|--:|--:|--:|"
    tables = {
        f"{kind}, {n_models:,} models": partial(
            wide_table, kind, max(20, n_cells // n_models), n_models
        )
        for kind, n_models in [
            ("integers", 100),
            ("text", 100),
            ("values", 100),
            ("integers", 10),
            ("integers", 1000),
        ]
    } | {"integers, long and shuffled": partial(long_table, n_cells)}
    for name, make in tables.items():
        suffixes = [each for each in ARROW_READ if all(word in f"{name}{each}" for word in only)]
        table = make() if suffixes else None
        for suffix in suffixes:
            path, loss = folder / f"dump{suffix}", "squared" if "values" in name else "zero_one"
            with open_writer(path, table.schema) as writer:
                writer.write_table(table)
            ours = [*BVD, "decompose", str(path), "-q", "--loss", loss, "--format", "json"]
            (seconds, read), (result, _) = race([ours, python(ARROW_READ[suffix], path)], repeats)
            script = PANDAS_SCRIPT.format(read=PANDAS_READ[suffix], loss=loss)
            [rival], [expected] = race([python(script, path)], 1)
            assert math.isclose(json.loads(result)["bias"], json.loads(expected)["bias"])
            form = "CSV" if suffix == ".csv" else "Parquet"
            ratios = f"{seconds / read:.2f} | {rival / seconds:.1f}"
            yield f"| {form}, {name} | {seconds:.2f} | {ratios} |"


def time_small_jobs(folder: Path, n_dumps: int, repeats: int) -> Iterator[str]:
    (seconds, bare), _ = race(
        [[*BVD, "--help"], [sys.executable, "-c", "import numpy"]], 5 * repeats
    )
    yield f"`bvd --help` takes {seconds:.3f} s, {seconds / bare:.2f} times `import numpy`."
    for kind in ("integers", "text"):
        table = wide_table(kind, 200 * n_dumps, 20)
        for i in range(n_dumps):
            with open_writer(folder / f"small{i}.csv", table.schema) as writer:
                writer.write_table(table.slice(200 * i, 200))
        ours = [*BVD, "batch", f"{folder}/small*.csv", "-q", "--output", f"{folder}/batch.out"]
        (seconds, rival), _ = race([ours, python(PANDAS_LOOP, folder)], repeats)
        yield (
            f"{n_dumps:,} CSV dumps of 200 x 20 {kind} take {seconds:.2f} s in one batch, "
            f"{rival / seconds:.1f} times faster than a loop."
        )


def measure_heap(folder: Path, n_bytes: float) -> Iterator[str]:
    """Linux only. The heap is the anonymous memory, which leaves out a mapped file."""
    yield "| Dump | GB | Heap, MB | Seconds |\n|---|--:|--:|--:|"
    for suffix, kind in [(".npy", "integers"), (".csv", "integers"), (".parquet", "values")]:
        table = wide_table(kind, int(min(1e6, n_bytes / 8000)), 100)
        for size in (n_bytes / 10, n_bytes):
            path = folder / f"large{suffix}"
            command = [
                *BVD,
                "decompose",
                str(path),
                "-q",
                *["--loss", "squared"] * (kind == "values"),
            ]
            if suffix == ".npy":
                block = np.column_stack([column.to_numpy() for column in table.columns])
                cells = np.resize(block.astype(np.int32), (int(size / 400), 101))
                np.save(path, cells[:, 1:])
                np.save(folder / "truth.npy", cells[:, 0])
                command += ["--truth", str(folder / "truth.npy")]
                del cells
            else:
                with open_writer(path, table.schema) as writer:
                    while path.stat().st_size < size:
                        writer.write_table(table)
            heap, start = 0, time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    heap = max([heap, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
                    time.sleep(0.01)
            assert process.returncode == 0
            seconds, gigabytes = time.perf_counter() - start, path.stat().st_size / 1e9
            yield f"| `{suffix}`, {kind} | {gigabytes:.1f} | {heap / 1000:.0f} | {seconds:.1f} |"
            path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=float, default=1e8)
    parser.add_argument("--only", nargs="+", default=[], help='words in a row\'s name, or "small"')
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--heap", type=float, metavar="BYTES", help="measure memory instead")
    arguments = parser.parse_args()
    cells, only, repeats = int(arguments.cells), arguments.only, arguments.repeats
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sections = [measure_heap(folder, arguments.heap)] if arguments.heap else []
        if not arguments.heap and only in ([], ["small"]):
            sections.append(time_small_jobs(folder, max(2, min(1000, cells // 100_000)), repeats))
        if not arguments.heap and only != ["small"]:
            sections.append(time_files(folder, cells, only, repeats))
        for section in sections:
            for line in section:
                print(line, flush=True)
            print()


if __name__ == "__main__":
    main()
