"""The command's flags and help."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import bvd
from bvd._choices import LOSSES, NAN_POLICIES, TIE_RULES, VALUE_LOSSES
from bvd._cli.messages import say

BATCH_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet")

_DECOMPOSE_EXAMPLES = """\
  bvd decompose predictions.csv                 a truth column, and a column per model
  bvd decompose predictions.npy --truth y.npy   a matrix, either way round
  bvd decompose long.parquet --by site          id, model, prediction and truth
  bvd decompose samples.jsonl --ignore-case     a list of sampled answers on each line
  bvd decompose seed_*/logits.npy --truth gold.txt --loss log --from-logits"""
_BATCH_EXAMPLES = """\
  bvd batch dumps/*.csv --output study.csv
  bvd batch runs/* --truth gold.txt --predictions 'seed_*/out.txt' --output study.csv --resume"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: error: {message}. See `{self.prog} --help`.")
        self.exit(2)


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = _Parser(
        prog="bvd",
        description="Splits the loss of many models' saved predictions into bias and variance.",
        epilog=f"examples:\n{_DECOMPOSE_EXAMPLES}\n{_BATCH_EXAMPLES}",
        **style,
    )
    parser.add_argument("--version", action="version", version=f"bvd {bvd.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, examples, add_own in [
        ("decompose", "print the decomposition of one dump", _DECOMPOSE_EXAMPLES, _add_decompose),
        ("batch", "make one table of many dumps, in parallel", _BATCH_EXAMPLES, _add_batch),
    ]:
        command = commands.add_parser(
            name,
            help=summary,
            usage="%(prog)s [options] PATH...",
            description=f"{summary.capitalize()}. A dump is .npy, .npz, CSV, TSV, text, Parquet, "
            "Arrow,\nJSON, JSON Lines, Weka's prediction CSV or OpenML's ARFF, compressed or not.",
            epilog=f"examples:\n{examples}",
            allow_abbrev=False,
            **style,
        )
        add_own(command)
        _add_shared(command)

    argv = sys.argv[1:] if argv is None else list(argv)
    if argv and argv[0] in commands.choices:  # Only a command's own parser takes paths after flags.
        command = commands.choices[argv[0]]
        arguments = command.parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))
        for conflict in _conflicts(arguments):
            command.error(conflict)
        return arguments
    return parser.parse_args(argv)


def _add_decompose(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files, globs or a folder; - is standard input")
    add("--format", choices=["table", "json", "csv"], default="table", help="(default: table)")
    add("--per-example", metavar="FILE", help="write each example's terms: .csv, .tsv or .parquet")


def _add_batch(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files, globs or folders, each a dump of its own")
    add("-o", "--output", metavar="FILE", help="the table (default: standard output)")
    add(
        "--format",
        choices=["table", *BATCH_FORMATS],
        help="(default: by the output's suffix, else csv; on standard output, table)",
    )
    add("--resume", action="store_true", help="keep the rows whose files and options are unchanged")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-j", "--jobs", type=_positive, metavar="N", help="processes (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers instead")


def _add_shared(parser: argparse.ArgumentParser) -> None:
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    column: dict[str, Any] = {"action": "append", "metavar": "NAME"}
    add = parser.add_argument
    add("--plot", metavar="FILE", help="draw the terms as bars, in a .png, .pdf or .svg file")
    add("-q", "--quiet", action="store_true", help="say nothing but results, warnings and errors")

    add = parser.add_argument_group(
        "where things are",
        "The usual column names need no flag. NAME may be a glob, in any case, or without a\n"
        "header a number from 1. Repeat a flag for several columns.",
    ).add_argument
    add("--truth", metavar="FILE", help="the truth's own file; also looked for inside a folder")
    add("--predictions", metavar="GLOB", help="the models' files inside a folder")
    add("--truth-column", **column)
    add("--id-column", **column, help="rows are joined by it")
    add("--model-column", **column, help="in a long table")
    add("--prediction-column", **column, help="in a wide table, the models")
    add("--drop-column", **column, help="leave it out")
    add("--weight-column", **column, help="each example's weight")
    add("--model-axis", type=int, choices=[0, 1], help="0: a row per model; 1: a column per model")

    add = parser.add_argument_group(
        "what to measure", "Join a value that starts with a dash to its flag: --labels=-1,1."
    ).add_argument
    add("--loss", type=_loss_name, choices=LOSSES, help="(default: zero_one)")
    add("--costs", metavar="FILE", help="a cost matrix as the loss, with a row per true class")
    add("--from-logits", action="store_true", help="the scores are logits, not probabilities")
    add("--pos-label", metavar="LABEL", help="the class of one score per cell (default: greater)")
    add("--threshold", type=float, metavar="P", help="such a cell votes for it from here up")
    add("--labels", type=_split, metavar="A,B,...", help="every class, in the order of any scores")
    add("--ties", choices=TIE_RULES, default="average", help="lowest is the rule of bvd.c")
    add("--by", **column, help="also decompose each group of examples")
    add("--by-class", action="store_true", help="also decompose each true class")
    add("--interval", action="store_true", help="add confidence intervals for the whole")
    add("--confidence", type=float, metavar="P", help="their level (default: 0.95)")
    add("--cluster-column", **column, help="examples that the intervals resample together")

    add = parser.add_argument_group("how to read cells").add_argument
    add("--missing", action="append", metavar="VALUE", help="marks a gap, as an empty cell does")
    add("--nan-policy", choices=NAN_POLICIES, default="raise", help="omit skips gaps")
    add("--ignore-case", **switch, help="whether Cat and cat are one class")
    add("--as-text", action="store_true", help="compare labels as spelt, so that 7 is not 007")
    add("--header", **switch, help="whether the predictions' first row is a header")
    add("--truth-header", **switch, help="the same for the truth's own file")
    add("--separator", metavar="CHARACTER", help="or the word tab or space")
    add("--decimal", metavar="MARK", help=". or ,")
    add("--encoding", metavar="NAME", help="for text that is neither UTF-8 nor UTF-16")


def _conflicts(arguments: argparse.Namespace) -> Iterator[str]:
    def given(*flags: str) -> list[str]:
        values = (getattr(arguments, flag[2:].replace("-", "_"), None) for flag in flags)
        pairs = zip(flags, values, strict=True)
        return [flag for flag, value in pairs if value is not None and value is not False]

    loss, confidence, threshold = arguments.loss, arguments.confidence, arguments.threshold
    if arguments.costs and loss:
        yield "--costs is a loss of its own. Leave --loss out"
    if arguments.by and arguments.by_class:
        yield "pass either --by or --by-class, and not both"
    if loss in VALUE_LOSSES:
        for flag in given("--by-class", "--labels", "--pos-label", "--threshold", "--from-logits"):
            yield f"--loss {loss} takes real values, which have no classes. Leave {flag} out"
    if loss in ("log", "brier") and threshold is not None:
        yield f"--loss {loss} scores the probabilities themselves. Leave --threshold out"
    if threshold is not None and not 0 <= threshold <= 1:
        yield f"--threshold is {threshold}. Pass a probability from 0 to 1, also for logits"
    if not arguments.interval:
        for flag in given("--confidence", "--cluster-column"):
            yield f"{flag} is for intervals. Pass --interval too"
    if confidence is not None and not 0 < confidence < 1:
        yield f"--confidence is {confidence}. Pass a level between 0 and 1, such as 0.95"
    if given("--resume") and arguments.output in (None, "-"):
        yield "--resume goes on with an earlier run's table. Name it with --output FILE"
    n_piped = [*arguments.paths, arguments.truth, arguments.costs].count("-")
    if n_piped and arguments.command == "batch":
        yield "a batch cannot read standard input. Save it as a file"
    if n_piped > 1:
        yield "standard input can hold only one file. Save the others"


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _loss_name(text: str) -> str:
    return text.lower().replace("-", "_")


def _split(text: str) -> list[str]:
    import csv

    return [label for row in csv.reader(text.splitlines(), skipinitialspace=True) for label in row]
