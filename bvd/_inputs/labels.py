"""Turns labels into integers. Numbers stay where they are."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._engine import Codes
from bvd._inputs.cells import Cells
from bvd._inputs.shapes import Votes
from bvd._inputs.vocabulary import Order, Vocabulary

# Integer `labels` that span more than this are encoded cell by cell, not through a table.
MAX_LOOKUP_LENGTH = 1 << 20


@dataclass(slots=True)
class Encoded:
    truth: Codes
    predictions: list[Codes]
    """One matrix of examples x models, or a column per model."""
    classes: list[Any] | None = None
    """The label of each code, unless the codes are the labels."""

    def true_labels(self) -> NDArray[Any]:
        if self.classes is None:
            return self.truth.values.astype(self.truth.values.dtype.newbyteorder("="))
        return np.take(_label_array(self.classes), resolve(self.truth))

    def predicted_labels(self, codes: NDArray[Any]) -> NDArray[Any]:
        if self.classes is not None:
            return np.take(_label_array(self.classes), codes)
        dtypes = {part.values.dtype.newbyteorder("=") for part in self.predictions}
        return codes.astype(dtypes.pop() if len(dtypes) == 1 else np.int64, copy=False)


def order_for(ties: str, per_example: bool = False) -> Order:
    return "decides ties" if ties == "lowest" else "shown" if per_example else "unused"


def encode(votes: Votes, labels: Any, order: Order) -> Encoded:
    """Leaves arrays of numbers unread: whoever reads them must check that they are whole."""
    try:
        return _encode_quickly(votes, labels, order)
    except (TypeError, ValueError):
        if all(cells.categories is None for cells in [votes.truth, *votes.parts]):
            raise
    # A bad category matters only if a cell has it, and then the error should name the cell.
    return encode_each_label(votes, labels, order)


def encode_each_label(votes: Votes, labels: Any, order: Order) -> Encoded:
    """Reads and checks every cell, numbers included."""
    vocabulary = Vocabulary(labels)
    coded = [Codes(vocabulary.encode(cells.expanded())) for cells in [votes.truth, *votes.parts]]
    return _rank(coded, vocabulary, votes, order)


def _encode_quickly(votes: Votes, labels: Any, order: Order) -> Encoded:
    if not all(map(Cells.holds_numbers, votes.parts)) or _must_stack_mixed(votes):
        return _encode_with(Vocabulary(labels), votes, order)

    truth = votes.truth.values
    if not votes.truth.holds_numbers():
        vocabulary = Vocabulary(labels)
        codes = resolve(_encode_cells(vocabulary, votes.truth, {}))
        numbers = _label_array(list(vocabulary.codes))
        if numbers.dtype.hasobject:
            return _encode_with(vocabulary, votes, order)
        truth = numbers[codes]

    classes, lookup, first = None, None, 0
    if labels is not None:
        vocabulary = Vocabulary(labels)
        classes = list(vocabulary.codes)
        lookup, first = _table(classes)
        if lookup is None:
            return _encode_with(vocabulary, votes, order)
    parts = [Codes(part.values, lookup, first) for part in votes.parts]
    truth = truth if truth.ndim else truth.reshape(1)
    return Encoded(Codes(truth, lookup, first), _examples_first(parts, votes), classes)


def _encode_with(vocabulary: Vocabulary, votes: Votes, order: Order) -> Encoded:
    shared: dict[int, NDArray[Any]] = {}
    coded = [_encode_cells(vocabulary, cells, shared) for cells in [votes.truth, *votes.parts]]
    return _rank(coded, vocabulary, votes, order)


def _rank(coded: list[Codes], vocabulary: Vocabulary, votes: Votes, order: Order) -> Encoded:
    """Renumbers the truth and the parts from the lowest label up, if anything depends on it."""
    classes = list(vocabulary.codes)
    ranks = np.arange(len(classes), dtype=np.int32)
    if order != "unused" and not vocabulary.is_closed:
        classes = vocabulary.ordered(order)
        ranks[[vocabulary.codes[label] for label in classes]] = np.arange(len(classes))

    # Without a lookup the core reads codes in place. Columns mostly share theirs.
    lookups: dict[int, NDArray[np.int32] | None] = {}
    for _, lookup, _ in coded:
        if id(lookup) not in lookups:
            ranked = ranks if lookup is None else ranks[lookup]
            in_order = np.array_equal(ranked, np.arange(len(ranked)))
            lookups[id(lookup)] = None if in_order else ranked
    truth, *parts = [Codes(values, lookups[id(lookup)]) for values, lookup, _ in coded]
    truth = truth._replace(values=truth.values.reshape(-1))
    return Encoded(truth, _examples_first(parts, votes), classes)


def _encode_cells(vocabulary: Vocabulary, cells: Cells, shared: dict[int, NDArray[Any]]) -> Codes:
    """`shared` keeps the codes of categories that several columns have in common."""
    if cells.categories is None:
        return Codes(vocabulary.encode(cells))
    key = id(cells.categories)
    if key not in shared:
        categories = np.asarray(cells.categories, dtype=object)
        shared[key] = vocabulary.encode(Cells(cells.name, categories))
    return Codes(cells.values, shared[key])


def _must_stack_mixed(votes: Votes) -> bool:
    """Stacking an array per example could round numbers if the arrays differ in type."""
    return not votes.examples_first and len({part.values.dtype for part in votes.parts}) > 1


def _examples_first(parts: list[Codes], votes: Votes) -> list[Codes]:
    if votes.examples_first:
        return parts
    values, lookup, first = parts[0]
    if len(parts) == 1:
        return [Codes(values.T if values.ndim == 2 else values[None], lookup, first)]
    if all(part.lookup is lookup for part in parts):
        return [Codes(np.stack([part.values for part in parts]), lookup, first)]
    return [Codes(np.stack([resolve(part) for part in parts]))]


def resolve(codes: Codes) -> NDArray[Any]:
    values, lookup, first = codes
    if lookup is None:
        return values
    return np.asarray(lookup[np.subtract(values, first, dtype=np.intp, casting="unsafe")])


def _table(classes: list[Any]) -> tuple[NDArray[np.int32] | None, int]:
    """A lookup and its first label, if the classes are whole numbers and close enough."""
    numbers = _label_array(classes)
    if numbers.dtype.hasobject:
        return None, 0
    low, high = numbers.min().item(), numbers.max().item()
    if low < -(2**31) or high >= 2**31 or high - low >= MAX_LOOKUP_LENGTH or (numbers % 1).any():
        return None, 0
    lookup = np.full(int(high - low) + 1, -1, np.int32)
    lookup[numbers.astype(np.intp) - int(low)] = np.arange(len(numbers))
    return lookup, int(low)


def _label_array(classes: list[Any]) -> NDArray[Any]:
    """A numeric array if one holds the labels exactly, else one of objects."""
    types = set(map(type, classes))
    if types in ({bool}, {float}):
        return np.array(classes)
    if types <= {bool, int, float}:
        with suppress(OverflowError):
            integers = np.array(classes, np.int64)
            if integers.tolist() == classes:
                return integers
    return np.fromiter(classes, object, len(classes))
