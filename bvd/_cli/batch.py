"""`bvd batch`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path

import bvd
from bvd._cli import report, tasks, workers
from bvd._cli.arguments import BATCH_FORMATS
from bvd._cli.inventory import Entry, find_entries, inputs_of
from bvd._cli.job import Job
from bvd._cli.journal import Journal
from bvd._cli.messages import progress_bar, say
from bvd._cli.output import (
    check_outputs,
    emit,
    is_standard_output,
    is_stream,
    table_format,
    writing,
)
from bvd._cli.picture import check_plot, draw
from bvd._cli.report import Row
from bvd._tables import counted

_MOST_SHOWN = 10
_DIED = (
    "The process that read {} died, and again when it ran alone, perhaps for want of memory. "
    "Save it as .npy or as a wide table, which are read in blocks."
)


def run(arguments: argparse.Namespace) -> int:
    job, output, plot = Job.from_arguments(arguments), arguments.output, arguments.plot
    form = arguments.format or _format_for(output)
    if output and is_standard_output(output):
        output = None
    check_plot(plot)
    journal = Journal(output) if output and not is_stream(output) else None
    old_outputs = [path for path in (output, plot) if path and journal and journal.wrote(path)]
    entries = find_entries(arguments.paths, job, old_outputs)
    check_outputs({"--output": output, "--plot": plot}, inputs_of(entries, job, old_outputs))

    with journal.recording(arguments.resume) if journal else nullcontext():
        n_kept = _keep_finished(entries, journal) if journal and arguments.resume else 0
        try:
            _fill_in([entry for entry in entries if not entry.rows], job, journal, arguments)
        except BaseException:
            if journal and (n_done := sum(bool(entry.rows) for entry in entries)):
                say(f"Stopped after {n_done:,} of {len(entries):,} dumps. Add --resume to go on.")
            raise
        rows = [{"dump": entry.name, **row} for entry in entries for row in entry.rows or []]
        table = report.render(rows, ["dump", *report.columns_for(job), "error", "notes"], form)
        if output:
            _save(table.encode() if isinstance(table, str) else table, output, journal)
        else:
            emit(table)
        if plot and (results := _results(rows)):
            _save(draw(results, plot), plot, journal)

    if output or form != "table" or not sys.stdout.isatty():  # Else they are on the screen.
        _show(rows, "error")
    _show(rows, "warning")
    n_refused = sum("error" in row for row in rows)
    if n_refused or not arguments.quiet:
        kept = f", {n_kept:,} of them kept from before" if arguments.resume else ""
        refused = f"; {n_refused:,} refused" if n_refused else ""
        say(f"Decomposed {counted(len(entries) - n_refused, 'dump')}{kept}{refused}.")
    return 1 if n_refused else 0


def _format_for(output: str | None) -> str:
    return "table" if output is None else table_format("--output", output, BATCH_FORMATS)


def _keep_finished(entries: Sequence[Entry], journal: Journal) -> int:
    kept = [entry for entry in entries if entry.fingerprint in journal.finished]
    for entry in kept:
        entry.rows = journal.finished[str(entry.fingerprint)]
    return len(kept)


def _fill_in(
    entries: Sequence[Entry], job: Job, journal: Journal | None, arguments: argparse.Namespace
) -> None:
    if not entries:
        return
    with ExitStack() as stack:
        if arguments.scheduler:
            pool = stack.enter_context(workers.dask_pool(arguments.scheduler))
            work = partial(tasks.decompose_each_from, str(Path.cwd()), job)
        else:
            pool, work = workers.local_pool(arguments.jobs), partial(tasks.decompose_each, job)
        advance = stack.enter_context(progress_bar(len(entries), "dumps", arguments.quiet))
        finished = workers.run_all(work, tasks.bundle(entries, pool.n_workers), pool)
        for entry, rows in stack.enter_context(closing(finished)):
            rows = rows or [{"error": _DIED.format(entry.name)}]
            if journal and entry.fingerprint and "error" not in rows[0]:
                journal.add_rows(entry.fingerprint, rows)
            entry.rows = rows
            advance(1)


def _save(contents: bytes, path: str, journal: Journal | None) -> None:
    if journal:
        journal.add_file(contents)
    with writing(path) as file:
        file.write(contents)


def _show(rows: Sequence[Row], kind: str) -> None:
    """Says the first few errors or warnings."""
    lines = [row[kind] for row in rows if kind in row]
    for line in lines[:_MOST_SHOWN]:
        say(f"bvd: {kind}: {line}")
    if len(lines) > _MOST_SHOWN:
        say(f"bvd: {counted(len(lines) - _MOST_SHOWN, f'more {kind}')} in the table.")


def _results(rows: Sequence[Row]) -> dict[str, bvd.Decomposition]:
    return {
        row["dump"]: bvd.Decomposition(**{name: row[name] for name in report.RESULT_FIELDS})
        for row in rows
        if "error" not in row and "group" not in row
    }
