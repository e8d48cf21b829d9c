"""What a batch's workers are given, and what they make of it."""

from collections.abc import Sequence
from dataclasses import replace

from bvd._cli.inventory import Entry
from bvd._cli.job import Job, Run
from bvd._cli.messages import REFUSALS, explain
from bvd._cli.report import Row, rows_of
from bvd._dumps.paths import Files

_TASK_BYTES, _TASK_DUMPS = 1 << 20, 16
# So that the workers finish at about the same time.
_TASKS_PER_WORKER = 8


def bundle(entries: Sequence[Entry], n_workers: int) -> list[list[Entry]]:
    """Small dumps travel together, since to hand one over takes half as long as to read it."""
    most = min(_TASK_DUMPS, len(entries) // (_TASKS_PER_WORKER * n_workers))
    tasks: list[list[Entry]] = []
    room = 0
    for entry in entries:
        size = _TASK_BYTES if entry.n_bytes is None else entry.n_bytes
        if size >= room or len(tasks[-1]) >= most:
            tasks.append([])
            room = _TASK_BYTES
        tasks[-1].append(entry)
        room -= size
    return tasks


def decompose_each(job: Job, entries: Sequence[Entry]) -> list[list[Row]]:
    return [_rows_for(entry, job) for entry in entries]


def decompose_each_from(folder: str, job: Job, entries: Sequence[Entry]) -> list[list[Row]]:
    """For a worker that shares the files, but not the working folder."""
    prefix = f"{folder}/./"  # The dot tells it from any path that the user typed.

    def whole(path: str) -> str:
        return path if path.startswith("/") else prefix + path

    def as_typed(row: Row) -> Row:
        return {key: x.replace(prefix, "") if isinstance(x, str) else x for key, x in row.items()}

    job, results = replace(job, costs=job.costs and whole(job.costs)), []
    for entry in entries:
        assert entry.files is not None
        predictions, truth = entry.files
        files = Files(list(map(whole, predictions)), truth and whole(truth))
        results.append(list(map(as_typed, _rows_for(replace(entry, files=files), job))))
    return results


def _rows_for(entry: Entry, job: Job) -> list[Row]:
    assert entry.files is not None
    try:
        outcome = Run(entry.files, job).finish()
    except Exception as error:  # Whatever it is, it must not stop the other dumps.
        is_placed = isinstance(error, REFUSALS) and not isinstance(error, MemoryError)
        return [{"error": explain(error) if is_placed else f"{entry.name}: {explain(error)}"}]
    rows = rows_of(outcome)
    rows[0]["notes"] = outcome.description
    if outcome.warning:
        rows[0] |= {"warning": outcome.warning, "notes": f"{outcome.description} {outcome.warning}"}
    return rows
