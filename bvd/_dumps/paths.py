"""Which files make up a dump, and which of them is the truth."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from bvd._dumps.errors import DumpError, listed, quoted
from bvd._dumps.names import TRUTH, key_of, seems_no_models_file
from bvd._dumps.options import Options
from bvd._dumps.source import STANDARD_INPUT
from bvd._dumps.spelling import natural_order

_KNOWN_SUFFIX = re.compile(
    r"\.(np[yz]|[ct]sv|txt|parquet|pq|arrow|feather|ipc|jsonl?|ndjson|arff|gz|bz2|xz|zst|lz4|zip)",
    re.I,
)


class Files(NamedTuple):
    predictions: list[str]
    truth: str | None


def find_files(paths: Any, options: Options, leave_out: Iterable[str | None] = ()) -> Files:
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    matches = expand(os.fsdecode(path) for path in given)
    if not matches:
        raise DumpError("No files were given. Pass at least one file, glob or folder.")
    folders = [path for path in matches if path != STANDARD_INPUT and os.path.isdir(path)]
    inside = {folder: _files_in(folder, options.predictions) for folder in folders}
    files = [file for path in matches for file in inside.get(path, [path])]

    truth = None if options.truth is None else _find_truth(options.truth, folders)
    if truth == STANDARD_INPUT in files:
        raise DumpError("Standard input can hold the truth or the predictions. Save one as a file.")
    for other in filter(None, [truth, *leave_out]):
        files = without(files, other)
    if len(files) + (truth is not None) > 1:
        truth = _take_named_truth(files, truth)
    if not files:
        raise DumpError(f"Beside the truth, {matches[0]} has no file. Pass the predictions too.")
    if len(files) > 1:
        _refuse_strays(files)
        _refuse_repeats(files)
    return Files(files, truth)


def expand(patterns: Iterable[str]) -> list[str]:
    """A name that exists is never taken for a glob."""
    paths = []
    for pattern in patterns:
        if pattern == STANDARD_INPUT or os.path.lexists(pattern):
            paths.append(pattern)
        elif found := glob.glob(os.path.expanduser(pattern), recursive=True):
            paths += sorted(found, key=natural_order)
        else:
            raise FileNotFoundError(f"{pattern} matches no file or folder. Check its spelling.")
    return paths


def without(paths: list[str], unwanted: str) -> list[str]:
    """By name and not by content or inode, since a perfect model may be a link to the truth."""
    name = os.path.basename(unwanted)
    return [x for x in paths if not x.endswith(name) or _full_name(x) != _full_name(unwanted)]


def short_names(paths: list[str]) -> list[str]:
    """The parts in which they differ: ``seed_1`` for ``runs/seed_1/predictions.csv``."""
    parts = [Path(path).parts for path in paths]
    if len(set(map(len, parts))) > 1:
        return paths
    varying = [len(set(level)) > 1 for level in zip(*parts, strict=True)]
    varying[-1] |= not any(varying)
    names = ["/".join(p for p, kept in zip(each, varying, strict=True) if kept) for each in parts]
    stems = [name.removesuffix(Path(paths[0]).suffix) for name in names]
    return stems if len(set(stems)) == len(stems) else names


def _full_name(path: str) -> str:
    return str(Path(path).parent.resolve() / Path(path).name)


def _files_in(folder: str, pattern: str | None) -> list[str]:
    names = glob.glob(pattern or "*", root_dir=folder, recursive=True)
    paths = [Path(folder, name) for name in sorted(names, key=natural_order)]
    files = [path for path in paths if not path.is_dir()]
    if pattern is None:
        files = [path for path in files if _KNOWN_SUFFIX.fullmatch(path.suffix)]
    if not files and pattern:
        raise DumpError(f"Nothing in {folder} matches {quoted(pattern)}. Check --predictions GLOB.")
    if pattern is None and all(map(_is_named_as_truth, files)):
        raise DumpError(
            f"{folder} has no files of predictions in a format that bvd reads. Say where they "
            "are, as in --predictions '*/predictions.csv'."
        )
    return list(map(str, files))


def _find_truth(name: str, folders: list[str]) -> str:
    if name == STANDARD_INPUT:
        return name
    inside = [str(Path(folder, name)) for folder in folders if Path(folder, name).is_file()]
    if len(set(inside)) > 1:
        raise DumpError(
            f"{inside[0]} and {inside[1]} are both truths. Give one by its whole path, or take "
            "each folder as a dump of its own with `bvd batch`."
        )
    if inside or os.path.lexists(name):
        return inside[0] if inside else name
    where = f" in {folders[0]} or from here" if len(folders) == 1 else ""
    raise FileNotFoundError(f"There is no truth file {name}{where}. Check --truth FILE.")


def _take_named_truth(files: list[str], truth: str | None) -> str | None:
    """A file such as y_true.npy is no model, unless all the models' files are so named."""
    named = [file for file in files if _is_named_as_truth(file)]
    if not named or len(named) == len(files):
        return truth
    if truth is not None or len(named) > 1:
        raise DumpError(
            f"By name, {listed(named)} may hold a truth, and would count as a model. Give the "
            "truth with --truth FILE, and list only the models' files, or select them in a "
            "folder with --predictions GLOB."
        )
    files.remove(named[0])
    return named[0]


def _is_named_as_truth(path: str | Path) -> bool:
    key = key_of(_stem(path))
    return key in TRUTH[0] or key in TRUTH[1] or key == "y"


def _refuse_strays(files: list[str]) -> None:
    strays = [file for file in files if seems_no_models_file(_stem(file))]
    if 0 < len(strays) < len(files):
        raise DumpError(
            f"{strays[0]} would count as a model, but its name suggests something else. If it is "
            "the truth, pass it as --truth FILE; otherwise list only the models' files, or select "
            "them in a folder with --predictions GLOB. If it is a model, rename it."
        )


def _stem(path: str | Path) -> str:
    return os.path.basename(path).partition(".")[0]


def _refuse_repeats(files: list[str]) -> None:
    seen = set()
    for file in files:
        if (name := os.path.abspath(file)) in seen:
            raise DumpError(f"{file} is given twice, and would count as two models. Give it once.")
        seen.add(name)
