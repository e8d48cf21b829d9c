"""Decomposes one dump, a block of examples at a time."""

# So that naming a result's type does not load its module.
from __future__ import annotations

import argparse
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import bvd
from bvd._choices import Ties
from bvd._cli.costs import read_costs
from bvd._cli.wording import reworded
from bvd._dumps.errors import DumpError
from bvd._dumps.keys import to_array
from bvd._dumps.labels import numbers_then_text
from bvd._dumps.options import Options
from bvd._dumps.paths import Files
from bvd._dumps.reader import Examples, Reader
from bvd._dumps.spelling import natural_order

# So that a group's memory does not grow with the number of blocks.
_MOST_PARTS = 16
# A Dask worker has threads, and the filters of warnings belong to the whole process.
_WARNINGS_LOCK = threading.Lock()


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
    def from_arguments(cls, arguments: argparse.Namespace) -> Job:
        if arguments.costs not in (None, "-") and not Path(arguments.costs).exists():
            raise FileNotFoundError(f"There is no file {arguments.costs}. Check --costs FILE.")
        given = {field.name: getattr(arguments, field.name) for field in fields(Options)}
        given["loss"] = arguments.loss or "zero_one"
        confidence = (arguments.confidence or 0.95) if arguments.interval else None
        return cls(
            Options(**given), arguments.costs, arguments.ties, arguments.by_class, confidence
        )

    @property
    def has_groups(self) -> bool:
        return self.by_class or bool(self.options.by)

    def inputs(self, files: Files) -> list[str]:
        return list(filter(None, [*files.predictions, files.truth, self.costs]))


@dataclass
class Outcome:
    whole: bvd.Decomposition
    groups: dict[str, bvd.Decomposition]
    intervals: bvd.Intervals | None
    description: str
    warning: str | None


class Run:
    """Opening it reads as much as it takes to know the dump's shape."""

    def __init__(
        self, files: Files, job: Job, on_file: Callable[[int], object] = lambda _: None
    ) -> None:
        self._job = job
        self._name = files.predictions[0]
        with self._rewording():
            self._reader = Reader(files, job.options, on_file)
        self._name = self._reader.layout.name
        self.n_examples = self._reader.layout.n_examples
        self._costs: bvd.CostMatrix | None = None
        self._parts: list[bvd.Decomposition] = []
        self._groups: dict[Any, list[bvd.Decomposition]] = defaultdict(list)
        self._intervals: bvd.Intervals | None = None
        self._warning: str | None = None

    def finish(
        self,
        advance: Callable[[int], object] = lambda _: None,
        on_terms: Callable[[Examples, bvd.ExampleDecomposition], object] | None = None,
    ) -> Outcome:
        """For each block, `advance` gets its length, and `on_terms` each example's terms."""
        with closing(self._blocks()) as blocks:
            for examples in blocks:
                with self._rewording(), self._noting_warnings():
                    terms = self._add(examples, self._job.has_groups or on_terms is not None)
                if on_terms and terms:
                    on_terms(examples, terms)
                advance(len(examples.y_true))

        groups = self._groups
        by_name = sorted(map(str, groups), key=natural_order)
        names = numbers_then_text(groups) if self._job.by_class else by_name
        return Outcome(
            _combined(self._parts),
            {str(name): _combined(groups[name]) for name in names if _has_weight(groups[name])},
            self._intervals,
            self._reader.describe(),
            self._warning,
        )

    def _blocks(self) -> Generator[Examples, None, None]:
        with self._rewording():
            # The bootstrap draws from all the examples at once.
            yield from [self._reader.whole()] if self._job.confidence else self._reader.blocks()

    def _add(self, examples: Examples, per_example: bool) -> bvd.ExampleDecomposition | None:
        votes, keywords = (examples.y_true, examples.predictions), self._keywords(examples)
        terms = bvd.decompose_examples(*votes, **keywords) if per_example else None
        self._parts.append(terms.summary() if terms else bvd.decompose(*votes, **keywords))
        if terms and self._job.has_groups:
            for name, part in _split(terms, examples):
                parts = self._groups[name]
                parts.append(part)
                if len(parts) > _MOST_PARTS and _has_weight(parts):
                    parts[:] = [bvd.combine(parts)]
        if confidence := self._job.confidence:
            clusters = None if examples.clusters is None else to_array(examples.clusters)
            self._intervals = bvd.confidence_interval(
                *votes, groups=clusters, confidence=confidence, **keywords
            )
        return terms

    def _keywords(self, examples: Examples) -> dict[str, Any]:
        job, options, given = self._job, self._job.options, self._reader.labels.given
        if job.costs and not self._costs:
            self._costs = read_costs(job.costs, self._reader)
        return {
            "loss": self._costs or options.loss,
            "labels": self._classes_for_costs(examples),
            "model_axis": 1,
            "sample_weight": examples.sample_weight,
            "ties": job.ties,
            "nan_policy": options.nan_policy,
            "from_logits": options.from_logits,
            "pos_label": None if options.pos_label is None else given(options.pos_label),
            "threshold": options.threshold,
        }

    def _classes_for_costs(self, examples: Examples) -> list[Any] | None:
        """The reader may list the labels that it has met, but the best compromise be another."""
        options, predictions = self._job.options, examples.predictions
        has_labels = len(predictions.shape) == 2 and not options.has_scores
        if self._costs and has_labels and predictions.labels and not options.labels:
            return numbers_then_text(self._costs.labels)
        return None

    @contextmanager
    def _rewording(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            raise DumpError(reworded(error, self._name)) from error

    @contextmanager
    def _noting_warnings(self) -> Iterator[None]:
        if not self._job.options.has_scores:  # The library warns of nothing else.
            yield
            return
        with _WARNINGS_LOCK, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
        for each in caught:
            if isinstance(each.message, UserWarning):
                self._warning = self._warning or reworded(each.message, self._name)


def _split(
    terms: bvd.ExampleDecomposition, examples: Examples
) -> Iterable[tuple[Any, bvd.Decomposition]]:
    """By group, or else by class. Parts of no weight are there too, since their examples count."""
    if (groups := examples.groups) is None:
        return terms._by(examples.y_true).items()
    parts = terms._by(groups.values).items()
    # A column may be read as integers in one block and as text in the next.
    return [(str(code if groups.tokens is None else groups.tokens[code]), p) for code, p in parts]


def _has_weight(parts: list[bvd.Decomposition]) -> bool:
    return any(part.total_weight for part in parts)


def _combined(parts: list[bvd.Decomposition]) -> bvd.Decomposition:
    return parts[0] if len(parts) == 1 else bvd.combine(parts)
