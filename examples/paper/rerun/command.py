"""Rerun section 4 of Domingos (ICML 2000): C4.5, boosting and k-nearest neighbours."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from rerun import curves, datasets, entropy_trees, experiments, figures, j48, java, tables
from rerun.errors import InputError

_FULL = {"splits": 5, "samples": 100, "rounds": 100}
_QUICK = {"splits": 2, "samples": 10, "rounds": 20}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    try:
        _run(options)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. Repeat the command to resume.", file=sys.stderr)
        return 130
    return 0


def _run(options: argparse.Namespace) -> None:
    chosen_data = datasets.load(options.data, options.datasets)
    needs_trees = set(options.experiments) != {"knn"}
    trees = _choose_trees(options.trees) if needs_trees else entropy_trees
    try:
        options.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {options.output}: {error.strerror}. Pass another --output."
        ) from error
    plan = [
        curves.Curve(experiment, dataset, split, options.samples, options.output)
        for split in range(1, options.splits + 1)
        for dataset in chosen_data
        for experiment in experiments.define(trees, options.rounds)
        if experiment.name in options.experiments
    ]
    curves.compute_missing(plan, options.jobs)
    results = curves.to_frame(plan)
    results.to_csv(options.output / "results.csv", index=False)
    (options.output / "tables.md").write_text(tables.render(results), encoding="utf-8")
    figures.draw_all(results, options.output)
    print(f"results.csv, tables.md and the figures are in {options.output}")


def _choose_trees(choice: str | None) -> ModuleType:
    if choice == "sklearn":
        return entropy_trees
    problem = java.find_problem()
    if problem is None:
        return j48
    if choice == "j48":
        raise InputError(f"{problem}. Without it, pass --trees sklearn.")
    print(f"{problem}.\nUsing {entropy_trees.NAME}.", file=sys.stderr)
    return entropy_trees


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python examples/paper", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="ARFF files (default: scikit-learn's data)")
    add("--output", type=Path, metavar="DIR", required=True, help="for the results, and to resume")
    add("--experiments", nargs="+", choices=experiments.NAMES, default=experiments.NAMES)
    add("--datasets", nargs="+", metavar="NAME", help="file names without .arff (default: all)")
    meanings = {"splits": "random splits", "samples": "bootstrap samples", "rounds": "of boosting"}
    for name, meaning in meanings.items():
        defaults = f"default: {_FULL[name]}, or {_QUICK[name]} with --quick"
        add(f"--{name}", type=_count, metavar="N", help=f"{meaning} ({defaults})")
    add("--quick", action="store_true", help="a small run, to see that everything works")
    add("--trees", choices=("j48", "sklearn"), help="(default: j48 if Weka can run)")
    add("--jobs", type=_count, default=-1, metavar="N", help="processes (default: one per core)")
    options = parser.parse_args(arguments)
    for name, default in (_QUICK if options.quick else _FULL).items():
        setattr(options, name, getattr(options, name) or default)
    return options


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
