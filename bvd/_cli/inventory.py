"""Which dumps a batch has, which files each is made of, and whether those have changed."""

import hashlib
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import bvd
from bvd._cli.job import Job
from bvd._cli.messages import REFUSALS, explain
from bvd._cli.report import Row
from bvd._dumps.errors import DumpError
from bvd._dumps.paths import Files, expand, find_files, without


@dataclass
class Entry:
    """One dump of a batch."""

    name: str
    files: Files | None = None
    """None if they could not be found. `rows` then says why."""
    fingerprint: str | None = None
    """It changes with the files, the options and bvd's version. A pipe has none."""
    n_bytes: int | None = None
    rows: list[Row] | None = None


def find_entries(patterns: Sequence[str], job: Job, old_outputs: Sequence[str]) -> list[Entry]:
    names = []
    for pattern in patterns:
        try:
            names += expand([pattern])
        except FileNotFoundError:
            names.append(pattern)  # It gets a row with its error.
    # A glob may have caught files that are no dumps.
    truth, others = job.options.truth, [job.costs, *old_outputs]
    names = _without_any(names, [truth, *others])
    names = [name for name in names if name.rpartition("/")[2] != truth]
    if not names:
        raise ValueError("There is no dump among the paths. Pass files or folders of predictions.")

    entries, setting = list(map(Entry, names)), ascii([bvd.__version__, job])
    for entry in entries:
        try:
            own = _truth_beside(entry.name, truth) if truth else None
            options = replace(job.options, truth=own) if own else job.options
            entry.files = find_files(entry.name, options, others)
        except REFUSALS as error:
            entry.rows = [{"error": explain(error)}]
        else:
            _measure(entry, job.inputs(entry.files), setting)
    return entries


def inputs_of(entries: Sequence[Entry], job: Job, old_outputs: Sequence[str]) -> Iterator[str]:
    yield from filter(None, [job.options.truth, job.costs])
    for entry in entries:
        if entry.files:
            yield from job.inputs(entry.files)
        else:  # Any file of such a folder may be meant as one.
            inside = map(str, Path(entry.name).rglob("*"))
            yield from _without_any([entry.name, *inside], old_outputs)


def _without_any(paths: list[str], unwanted: Sequence[str | None]) -> list[str]:
    return reduce(without, filter(None, unwanted), paths)


def _truth_beside(name: str, truth: str) -> str | None:
    """For a dump that is one file, a truth of that name in its own folder."""
    beside = Path(name).parent / truth
    if beside == Path(truth) or not beside.is_file() or Path(name).is_dir():
        return None
    if Path(truth).is_file() and not beside.samefile(truth):
        raise DumpError(
            f"{truth} and {beside} could both be the truth of {name}. Give --truth by its whole "
            "path; or, for each folder's own, pass the folders and --predictions GLOB."
        )
    return str(beside)


def _measure(entry: Entry, paths: list[str], setting: str) -> None:
    with suppress(OSError):  # Reading the dump will say what is wrong.
        found = [Path(path).stat() for path in paths]
        if all(stat.S_ISREG(each.st_mode) for each in found):
            # Unlike the time of modification, that of change cannot be copied from another file.
            stamps = [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]
            entry.fingerprint = hashlib.sha256(f"{setting}{paths!a}{stamps}".encode()).hexdigest()
            entry.n_bytes = sum(each.st_size for each in found)
