"""`bvd batch`."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

import bvd
from bvd._cli import report, workers
from bvd._cli.job import Job, Run
from bvd._cli.journal import Journal, fingerprint
from bvd._cli.messages import REFUSALS, explain, printable, progress_bar, say
from bvd._cli.output import check_outputs, writing
from bvd._cli.picture import check_plot, draw
from bvd._cli.report import Row
from bvd._dumps.paths import Files, expand, find_files, without
from bvd._dumps.source import STANDARD_INPUT
from bvd._tables import counted
from bvd._threads import default_thread_count

# Small dumps travel together, since to hand one to a worker takes half as long as to read it.
_TASK_BYTES, _TASK_DUMPS = 1 << 20, 16
_FORMATS = {".tsv": "tsv", ".json": "json", ".jsonl": "jsonl", ".parquet": "parquet"}
_ERRORS_SHOWN = 10


@dataclass
class Dump:
    name: str
    files: Files | None = None
    key: str | None = None
    rows: list[Row] | None = None


def run(arguments: argparse.Namespace) -> int:
    job, output = Job.from_arguments(arguments), arguments.output
    if arguments.resume and output is None:
        raise ValueError(
            "--resume goes on with an earlier run's table. Name it with --output FILE."
        )
    if STANDARD_INPUT in (*arguments.paths, job.options.truth, job.costs):
        raise ValueError("A batch cannot read standard input. Save it as a file.")
    check_plot(arguments.plot)
    is_file = output is not None and (Path(output).is_file() or not Path(output).exists())
    journal = Journal(output) if is_file else None
    dumps = _find_dumps(
        arguments.paths, job, output if journal and journal.wrote_output() else None
    )
    check_outputs({"--output": output, "--plot": arguments.plot}, _inputs(dumps, job, journal))

    with ExitStack() as stack:
        if journal:
            journal.open(keep=arguments.resume)
            stack.enter_context(closing(journal))
        finished = journal.finished() if journal and arguments.resume else {}
        for dump in dumps:
            dump.rows = dump.rows or finished.get(dump.key or "")
        n_kept = sum(dump.key in finished for dump in dumps)
        try:
            _fill_in([dump for dump in dumps if dump.rows is None], job, journal, arguments)
        except (KeyboardInterrupt, SystemExit):
            if journal:
                n_done = sum(dump.rows is not None for dump in dumps)
                say(f"Stopped after {n_done:,} of {len(dumps):,} dumps. Add --resume to go on.")
            raise
        rows = [{"dump": dump.name, **row} for dump in dumps for row in dump.rows or []]
        _write(rows, ["dump", *report.columns_for(job), "error", "notes"], output, arguments.format)
        if journal:
            journal.note_output()

    errors = [row["error"] for row in rows if "error" in row]
    for line in errors[:_ERRORS_SHOWN]:
        say(f"bvd: error: {line}")
    for row in [row for row in rows if "warning" in row][:_ERRORS_SHOWN]:
        say(f"bvd: warning: {row['dump']}: {row['warning']}")
    if errors or not arguments.quiet:
        kept = f", {n_kept:,} of them kept from before" if arguments.resume else ""
        done = counted(len(dumps) - len(errors), "dump")
        say(
            f"Decomposed {done}{kept}; {len(errors):,} refused."
            if errors
            else f"Decomposed {done}{kept}."
        )
    if arguments.plot and len(errors) < len(dumps):
        draw(_results(rows), arguments.plot)
    return int(bool(errors))


def decompose_each(job: Job, dumps: Sequence[Files]) -> list[list[Row]]:
    """A worker's task."""
    return [_rows_for(files, job) for files in dumps]


def _rows_for(files: Files, job: Job) -> list[Row]:
    try:
        outcome = Run(files, job).finish()
    except REFUSALS as error:
        return [{"error": explain(error)}]
    except Exception as error:  # Whatever it is, it must not stop the other dumps.
        return [{"error": f"{files.predictions[0]} met a fault in bvd: {error!r}"}]
    rows = report.rows_of(outcome)
    rows[0]["notes"] = outcome.description
    if outcome.warning:
        rows[0]["warning"] = explain(UserWarning(outcome.warning))
        rows[0]["notes"] += f" Warning: {rows[0]['warning']}"
    return rows


def _find_dumps(patterns: Sequence[str], job: Job, old_output: str | None) -> list[Dump]:
    names = []
    for pattern in patterns:
        try:
            names += expand([pattern])
        except FileNotFoundError:
            names.append(pattern)
    for other in filter(None, [job.options.truth, job.costs, old_output]):
        names = without(names, other)  # A glob may have caught them.
    if truth := job.options.truth:
        names = [name for name in names if _truth_beside(name, truth) != name]
    if not names:
        raise ValueError("There is no dump among the paths. Pass files or folders of predictions.")

    dumps = list(map(Dump, names))
    for dump in dumps:
        options = job.options
        if truth and (beside := _truth_beside(dump.name, truth)):
            options = replace(options, truth=beside)
        try:
            files = find_files(dump.name, options, leave_out=[job.costs, old_output])
        except REFUSALS as error:
            dump.rows = [{"error": explain(error)}]
        else:
            dump.files, dump.key = files, fingerprint(_paths(files, job), job)
    return dumps


def _truth_beside(path: str, truth: str) -> str | None:
    """The truth of a dump that is one file, if it has one of that name in its own folder."""
    beside = os.path.join(os.path.dirname(path), truth)  # noqa: PTH118, PTH120
    return beside if Path(beside).is_file() and not Path(path).is_dir() else None


def _paths(files: Files, job: Job) -> list[str]:
    return list(filter(None, [*files.predictions, files.truth, job.costs]))


def _inputs(dumps: Sequence[Dump], job: Job, journal: Journal | None) -> Iterator[str]:
    yield from filter(None, [job.options.truth, job.costs])
    for dump in dumps:
        if dump.files:
            yield from _paths(dump.files, job)
        elif not Path(dump.name).is_dir():
            yield dump.name
        elif not (journal and journal.wrote_output()):  # Any of its files may be meant as one.
            yield from map(str, Path(dump.name).rglob("*"))


def _fill_in(
    dumps: Sequence[Dump], job: Job, journal: Journal | None, arguments: argparse.Namespace
) -> None:
    by_files = {id(dump.files): dump for dump in dumps}
    n_processes = min(arguments.jobs or default_thread_count(), len(dumps))
    results: Iterator[tuple[Files, list[Row] | None]]
    if arguments.scheduler:
        pool = partial(workers.dask_pool, arguments.scheduler)
        results = workers.run_all(partial(_decompose_in, Path.cwd(), job), _tasks(dumps, 256), pool)
    elif n_processes > 1:
        pool = partial(workers.local_pool, n_processes)
        results = workers.run_all(partial(decompose_each, job), _tasks(dumps, n_processes), pool)
    else:
        results = ((dump.files, _rows_for(dump.files, job)) for dump in dumps if dump.files)

    with closing(results), progress_bar(len(dumps), "dumps", arguments.quiet) as advance:  # type: ignore[type-var]
        for files, rows in results:
            dump = by_files[id(files)]
            died = (
                f"The process that read {dump.name} died, perhaps for want of memory. Try --jobs 1."
            )
            dump.rows = rows or [{"error": died}]
            if journal and dump.key and "error" not in dump.rows[0]:
                journal.add(dump.key, dump.rows)
            advance(1)


def _decompose_in(folder: Path, job: Job, dumps: Sequence[Files]) -> list[list[Row]]:
    """For a worker that shares the files, but not the working folder."""
    job = replace(job, costs=job.costs and str(folder / job.costs))
    absolute = [
        Files([str(folder / path) for path in predictions], truth and str(folder / truth))
        for predictions, truth in dumps
    ]
    return decompose_each(job, absolute)


def _tasks(dumps: Sequence[Dump], n_workers: int) -> list[list[Files]]:
    most = min(_TASK_DUMPS, max(1, len(dumps) // (8 * n_workers)))
    tasks: list[list[Files]] = []
    room = 0
    for dump in dumps:
        assert dump.files is not None
        paths = map(Path, dump.files.predictions)
        size = sum(path.stat().st_size for path in paths) if dump.key else _TASK_BYTES
        if size >= room or len(tasks[-1]) >= most:
            tasks.append([])
            room = _TASK_BYTES
        tasks[-1].append(dump.files)
        room -= size
    return tasks


def _write(rows: list[Row], columns: list[str], output: str | None, form: str | None) -> None:
    form = form or (_FORMATS.get(Path(output).suffix.lower(), "csv") if output else "table")
    if form == "parquet":
        data = _as_parquet(rows, columns)
    elif form == "table":
        data = report.as_table(rows, columns).encode()
    elif form.startswith("json"):
        data = report.as_json(rows, columns, lines=form == "jsonl").encode()
    else:
        data = report.as_delimited(rows, columns, "\t" if form == "tsv" else ",").encode()
    if output is None:
        sys.stdout.buffer.write(data)
        return
    with writing(output) as file:
        file.write(data)


def _as_parquet(rows: list[Row], columns: list[str]) -> bytes:
    import pyarrow.parquet

    def cells(name: str) -> list[object]:
        values = (row.get(name) for row in rows)
        return [printable(value) if isinstance(value, str) else value for value in values]

    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(pa.table({name: cells(name) for name in columns}), sink)
    return bytes(sink.getvalue())


def _results(rows: list[Row]) -> dict[str, bvd.Decomposition]:
    return {
        row["dump"]: bvd.Decomposition(**{name: row[name] for name in report.RESULT_FIELDS})
        for row in rows
        if "error" not in row and "group" not in row
    }
