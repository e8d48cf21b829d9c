"""Decomposes one dump, a block of examples at a time."""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

import bvd
from bvd._cli.costs import read_costs
from bvd._dumps.errors import DumpError
from bvd._dumps.grid import Grid
from bvd._dumps.keys import to_array
from bvd._dumps.labels import in_order
from bvd._dumps.options import Options
from bvd._dumps.paths import Files
from bvd._dumps.reader import Examples, Reader
from bvd._dumps.spelling import natural_order
from bvd._inputs.matrix import Matrix
from bvd._inputs.options import VALUE_LOSSES
from bvd._problem import Ties

OnBlock = Callable[[Examples, bvd.ExampleDecomposition | None], object]


@dataclass(frozen=True)
class Job:
    """Everything that decides a dump's result, but for its files."""

    options: Options
    costs: str | None
    ties: Ties
    by_class: bool
    confidence: float | None
    """None for no intervals."""

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "Job":
        _refuse_conflicts(arguments)
        given: dict[str, Any] = {
            field.name: getattr(arguments, field.name) for field in fields(Options)
        }
        given["loss"] = arguments.loss or "zero_one"
        options = Options(**given)
        confidence = (arguments.confidence or 0.95) if arguments.interval else None
        return cls(options, arguments.costs, arguments.ties, arguments.by_class, confidence)

    @property
    def has_groups(self) -> bool:
        return self.by_class or bool(self.options.by)


@dataclass
class Outcome:
    whole: bvd.Decomposition
    groups: dict[str, bvd.Decomposition]
    intervals: bvd.Intervals | None
    description: str
    warning: str | None


class Run:
    """Opening it reads as much as it takes to know the dump's shape."""

    def __init__(self, files: Files, job: Job, on_file: Callable[[int], object] = int) -> None:
        self._job = job
        self.reader = Reader(files, job.options, on_file)
        self._groups: dict[Any, list[bvd.Decomposition]] = defaultdict(list)
        self._costs: bvd.CostMatrix | None = None

    def finish(self, on_block: OnBlock | None = None, per_example: bool = False) -> Outcome:
        job, parts, intervals = self._job, [], None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            # The bootstrap draws from all the examples at once.
            for examples in [self.reader.whole()] if job.confidence else self.reader.blocks():
                try:
                    part, terms = self._decompose(examples, per_example or job.has_groups)
                    if job.confidence:
                        intervals = self._intervals(examples, job.confidence)
                except (ValueError, TypeError) as error:
                    raise self._with_name(error) from None
                parts.append(part)
                if on_block:
                    on_block(examples, terms)

        names: list[Any] = list(self._groups)
        names = in_order(names) if job.by_class else [*sorted(map(str, names), key=natural_order)]
        kept = (name for name in names if any(part.total_weight for part in self._groups[name]))
        return Outcome(
            parts[0] if len(parts) == 1 else bvd.combine(parts),
            {str(name): bvd.combine(self._groups[name]) for name in kept},
            intervals,
            self.reader.describe(),
            str(caught[0].message) if caught else None,
        )

    def _decompose(
        self, examples: Examples, per_example: bool
    ) -> tuple[bvd.Decomposition, bvd.ExampleDecomposition | None]:
        keywords = self._keywords(examples)
        if not per_example:
            return bvd.decompose(examples.y_true, examples.predictions, **keywords), None
        terms = bvd.decompose_examples(examples.y_true, examples.predictions, **keywords)
        if self._job.by_class:
            for label, part in terms._by(examples.y_true).items():
                self._groups[label].append(part)
        elif examples.groups is not None:
            for code, part in terms._by(examples.groups.values).items():
                name = Grid(np.array([code]), examples.groups.tokens).cell(0)
                self._groups[str(name)].append(part)
        return terms.summary(), terms

    def _intervals(self, examples: Examples, confidence: float) -> bvd.Intervals:
        return bvd.confidence_interval(
            examples.y_true,
            examples.predictions,
            groups=None if examples.clusters is None else to_array(examples.clusters),
            confidence=confidence,
            **self._keywords(examples),
        )

    def _keywords(self, examples: Examples) -> dict[str, Any]:
        job, options, labels = self._job, self._job.options, self.reader.labels
        if job.costs and not self._costs:
            self._costs = read_costs(job.costs, options, self.reader)
        return {
            "loss": self._costs or options.loss,
            "labels": self._classes_for_costs(examples.predictions),
            "model_axis": 1,
            "sample_weight": examples.sample_weight,
            "ties": job.ties,
            "nan_policy": options.nan_policy,
            "from_logits": options.from_logits,
            "pos_label": None if options.pos_label is None else labels.given(options.pos_label),
            "threshold": options.threshold,
        }

    def _classes_for_costs(self, predictions: Matrix) -> list[Any] | None:
        """The best compromise may be a class that this block, or any, does not have."""
        options = self._job.options
        is_labels = len(predictions.shape) == 2 and not options.has_scores
        if self._costs and self._costs.labels and is_labels and not options.labels:
            return in_order(self._costs.labels) if predictions.labels else None
        return None

    def _with_name(self, error: Exception) -> Exception:
        name = self.reader.layout.name
        return (
            error
            if ", line " in str(error) or name in str(error)
            else DumpError(f"{name}: {error}")
        )


def _refuse_conflicts(arguments: argparse.Namespace) -> None:
    is_real = arguments.loss in VALUE_LOSSES
    for is_wrong, message in [
        (arguments.costs and arguments.loss, "--costs is a loss of its own. Leave --loss out."),
        (arguments.by and arguments.by_class, "Pass either --by or --by-class, and not both."),
        (is_real and arguments.by_class, "Real values have no classes. Leave --by-class out."),
        (is_real and arguments.labels, "Real values have no classes. Leave --labels out."),
        (
            not arguments.interval
            and (arguments.confidence is not None or arguments.cluster_column),
            "--confidence and --cluster-column are for intervals. Pass --interval too.",
        ),
        (
            arguments.confidence is not None and not 0 < arguments.confidence < 1,
            f"--confidence is {arguments.confidence}. Pass a level between 0 and 1, such as 0.95.",
        ),
    ]:
        if is_wrong:
            raise ValueError(message)
