"""Turns labels into integers. Numbers stay where they are."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bvd._inputs.cells import Cells, Stack, resolve
from bvd._inputs.vocabulary import GAP, Classes, Order, Vocabulary, is_gap
from bvd._problem import Codes
from bvd._threads import map_on_threads

# Integer `labels` that span more than this are encoded cell by cell, not through a table.
MAX_LOOKUP_LENGTH = 1 << 20
# What a thread scans at a time.
SLAB_CELLS = 1 << 18


@dataclass(slots=True)
class Encoded:
    stacks: list[list[Codes]]
    """For each stack, one matrix of examples x models, or a column per model."""
    classes: list[Any] | None = None
    """The label of each code, unless the codes are the labels."""
    gap: int | None = None
    sources: list[Stack] | None = None
    """Where the labels came from, if they are plain numbers."""

    def decode(self, codes: NDArray[Any], stack: int) -> NDArray[Any]:
        """The labels that `codes` stand for. Plain numbers take the type of that stack."""
        if self.classes is not None:
            return np.take(_label_array(self.classes), codes)
        parts = self.sources[stack].parts if self.sources else []
        types = [part.values.dtype for part in self.stacks[stack]]
        if any(part.whole_type is not None for part in parts):
            types = [p.values.dtype if p.whole_type is None else p.whole_type for p in parts]
        dtypes = {dtype.newbyteorder("=") for dtype in types}
        return codes.astype(dtypes.pop() if len(dtypes) == 1 else np.int64, copy=False)


def encode(stacks: list[Stack], classes: Classes | None, order: Order) -> Encoded:
    """Leaves arrays of numbers unread: whoever reads them must check that they are whole."""
    try:
        return _encode_quickly(stacks, classes, order)
    except (TypeError, ValueError):
        if all(cells.categories is None for stack in stacks for cells in stack.parts):
            raise
    # A bad category matters only if a cell has it, and then the error should name the cell.
    return encode_each_label(stacks, classes, order)


def encode_each_label(stacks: list[Stack], classes: Classes | None, order: Order) -> Encoded:
    """Reads and checks every cell, numbers included."""
    vocabulary = Vocabulary(classes)
    coded = [
        [Codes(vocabulary.encode(cells.expanded(), stack.omit)) for cells in stack.parts]
        for stack in stacks
    ]
    return _rank(coded, vocabulary, stacks, order)


def labels_present(stacks: list[Stack], limit: int, order: Order) -> list[Any]:
    """The distinct labels, lowest first. It gives up soon after finding more than `limit`."""
    vocabulary = Vocabulary(None)
    for stack in stacks:
        for cells in _may_have_news(stack.parts, vocabulary):
            for chunk in cells.chunks():
                if _has_nothing_new(chunk, vocabulary):
                    continue
                try:
                    vocabulary.encode(chunk.expanded(), stack.omit)
                except (TypeError, ValueError):
                    encode_each_label(stacks, None, order)  # Its error has the right place.
                    raise
                if len(vocabulary.codes) > limit + 1:  # One may be the gap.
                    return vocabulary.ordered("shown")
    return vocabulary.ordered(order)


def _may_have_news(parts: list[Cells], vocabulary: Vocabulary) -> list[Cells]:
    """The truth mostly has every label, so threads can rule out most of a large input."""
    if not vocabulary.codes or sum(math.prod(p.values.shape) for p in parts) < 4 * SLAB_CELLS:
        return parts
    slabs = [slab for cells in parts for slab in cells.chunks(SLAB_CELLS)]
    are_known = map_on_threads(lambda slab: _has_nothing_new(slab, vocabulary), slabs)
    return [slab for slab, is_known in zip(slabs, are_known, strict=True) if not is_known]


def _has_nothing_new(chunk: Cells, vocabulary: Vocabulary) -> bool:
    """A quick look, which may miss that there is nothing."""
    values = chunk.values
    if values.dtype.kind not in "biuf" or not vocabulary.codes:
        return False
    low, high = values.min(), values.max()
    if values.dtype.kind == "f" and not (
        np.isfinite([low, high]).all() and np.array_equal(np.trunc(values), values)
    ):
        return False
    low, high = int(low), int(high)
    span = range(low, high + 1) if chunk.categories is None else chunk.categories[low : high + 1]
    try:
        return all(map(vocabulary.codes.__contains__, span))
    except TypeError:  # An unhashable category.
        return False


def _encode_quickly(stacks: list[Stack], classes: Classes | None, order: Order) -> Encoded:
    coded = []
    for stack in stacks:
        parts = stack.parts
        if len(parts) == 1 and parts[0].holds_numbers():  # Small calls feel the general case.
            coded.append([Codes(parts[0].values)])
        elif all(map(Cells.holds_numbers, parts)) and (
            # Stacking an array per example could round numbers if the arrays differ in type.
            stack.examples_first or len({part.values.dtype for part in parts}) == 1
        ):
            coded.append([Codes(part.values) for part in parts])
        elif (
            stack is not stacks[-1]
            and all(map(Cells.holds_numbers, stacks[-1].parts))
            and (numbers := _unboxed(stack, classes)) is not None
        ):
            coded.append([Codes(numbers)])
        else:
            return _encode_with(Vocabulary(classes), stacks, order)

    labels = None if classes is None else classes.labels
    if labels is not None and labels != list(range(len(labels))):
        lookup, first = _table(labels)
        if lookup is None:
            return _encode_with(Vocabulary(classes), stacks, order)
        coded = [[Codes(part.values, lookup, first) for part in each] for each in coded]
    return Encoded(list(map(Stack.oriented, stacks, coded)), labels, None, stacks)


def _unboxed(truth: Stack, classes: Classes | None) -> NDArray[Any] | None:
    """A truth of boxed or categorical numbers, converted so that the predictions need not be."""
    if len(truth.parts) > 1:
        return None
    vocabulary = Vocabulary(classes)
    codes = resolve(_Lookups(vocabulary, truth.omit).encode(truth.parts[0]))
    if GAP in vocabulary.codes or codes.min() < 0:
        return None
    numbers = _label_array(list(vocabulary.codes))
    return None if numbers.dtype.hasobject else np.asarray(numbers[codes])


def _encode_with(vocabulary: Vocabulary, stacks: list[Stack], order: Order) -> Encoded:
    coded = []
    for stack in stacks:
        lookups = _Lookups(vocabulary, stack.omit)
        coded.append([lookups.encode(part) for part in stack.parts])
    return _rank(coded, vocabulary, stacks, order)


class _Lookups:
    """Encodes columns. Those with the same categories share one lookup."""

    def __init__(self, vocabulary: Vocabulary, omit: bool) -> None:
        self._vocabulary, self._omit = vocabulary, omit
        self._source: Any = None
        self._categories: list[Any] = []
        self._lookup = np.empty(0, np.int32)

    def encode(self, cells: Cells) -> Codes:
        if cells.categories is None:
            return Codes(self._vocabulary.encode(cells, self._omit))
        if cells.categories is not self._source:
            self._source = source = cells.categories
            categories = source.tolist() if hasattr(source, "tolist") else source
            if categories != self._categories:
                self._categories, self._lookup = categories, self._look_up(cells.name, categories)
        return Codes(cells.values, self._lookup)

    def _look_up(self, name: str, categories: list[Any]) -> NDArray[Any]:
        """A category that is not a class gets -1, which matters only if a cell has it."""
        vocabulary, lookup = self._vocabulary, np.full(len(categories), -1, np.int32)
        labels: NDArray[Any] = np.fromiter(categories, object, len(categories))
        kept: Any = slice(None)
        if vocabulary.classes:
            known = vocabulary.codes
            kept = np.fromiter((x in known or is_gap(x) for x in categories), bool, len(categories))
        lookup[kept] = vocabulary.encode(Cells(name, labels[kept]), self._omit)
        return lookup


def _rank(
    coded: list[list[Codes]], vocabulary: Vocabulary, stacks: list[Stack], order: Order
) -> Encoded:
    """Renumbers the labels from the lowest up, if anything depends on it, and the gap last."""
    classes = vocabulary.ordered(order)
    if order == "unused" and not vocabulary.classes and (theirs := coded[-1][0].lookup) is not None:
        # The predictions' own order spares them the lookup.
        classes = list(dict.fromkeys([*map(classes.__getitem__, theirs.tolist()), *classes]))
    # The extra one keeps a lookup's -1.
    ranks = np.full(len(vocabulary.codes) + 1, len(classes), np.int32)
    ranks[[vocabulary.codes[label] for label in classes]] = np.arange(len(classes))
    ranks[-1] = -1

    # Without a lookup the core reads codes in place. Columns mostly share theirs.
    lookups: dict[int, NDArray[np.int32] | None] = {}
    for parts in coded:
        for _, lookup, _ in parts:
            if id(lookup) not in lookups:
                ranked = ranks[:-1] if lookup is None else ranks[lookup]
                in_order = np.array_equal(ranked, np.arange(len(ranked)))
                lookups[id(lookup)] = None if in_order else ranked
    oriented = [
        stack.oriented([Codes(values, lookups[id(lookup)]) for values, lookup, _ in parts])
        for stack, parts in zip(stacks, coded, strict=True)
    ]
    return Encoded(oriented, classes, len(classes) if GAP in vocabulary.codes else None)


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
