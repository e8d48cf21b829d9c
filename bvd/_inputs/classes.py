"""Which classes there are, and in what order, when more than the labels depends on it."""

from contextlib import suppress
from typing import Any

from bvd._inputs.cells import Cells
from bvd._inputs.costs import MAX_FUNCTION_CLASSES, CostMatrix
from bvd._inputs.indexes import check_column_order, check_columns_agree, named_frames
from bvd._inputs.labels import labels_present
from bvd._inputs.shapes import Votes
from bvd._inputs.truths import ClassProbabilities
from bvd._inputs.vocabulary import Classes, Order, plain, read_labels, show

_NAME_THEM = "List the classes in order, as labels=[...]."
_COST_MATRIX = "the cost matrix's labels", "Give it a row and a column there, with labels=[...]."


def find_classes(
    votes: Votes, y_true: Any, loss: Any, labels: Any, one_score: bool, pos_label: Any, order: Order
) -> Classes | None:
    """None if any label will do. `one_score` says that a cell is for one class of two."""
    matrix = loss if isinstance(loss, CostMatrix) else None
    soft = y_true if isinstance(y_true, ClassProbabilities) else None
    width, name = votes.predictions.width, votes.name

    # Each of these has a last axis that will follow the classes.
    frames = votes.predictions.parts + (votes.truth.parts if soft and not soft.labels else [])
    frames += matrix._named_axes if matrix and not matrix.labels else []

    # Each of these fixes the number of classes.
    sizes = []
    if width:
        sizes.append((width, f"the class axis of {name} has length {width}"))
    if one_score:
        sizes.append((2, f"{name} has one probability or logit per cell, which suits 2 classes"))
    if soft and soft.labels is None:
        sizes.append((soft.p.shape[1], f"y_true has {soft.p.shape[1]} columns"))
    if matrix and (matrix.labels is None or labels is None):
        sizes.append((len(matrix.costs), f"the cost matrix has {len(matrix.costs)} classes"))

    if labels is not None:
        classes = read_classes(labels)
    elif soft and soft.labels:
        classes = Classes(list(soft.labels), "the labels of y_true", "Give it a column there.")
    elif matrix and matrix.labels and len(sizes) == 1:
        classes = Classes(in_order(matrix.labels), *_COST_MATRIX)
    elif sizes:
        _check_sizes(sizes)
        classes = _infer(votes, *sizes[0], matrix, bool(soft), pos_label)
        _refuse_other_numbering(frames, classes)
    elif callable(loss):
        present = labels_present([votes.truth, votes.predictions], MAX_FUNCTION_CLASSES, order)
        return Classes(present) if present else Classes([0])  # Every cell may be a gap.
    else:
        return None

    count = len(classes.labels)
    if matrix and matrix.labels:
        _check_subset(classes, Classes(list(matrix.labels), *_COST_MATRIX))
        if soft and soft.labels and labels is None and not (width or one_score):
            # The matrix may allow answers that are never true, such as abstaining.
            known = set(classes.labels)
            extra = [label for label in in_order(matrix.labels) if label not in known]
            return Classes(classes.labels + extra, *_COST_MATRIX)
    _check_sizes([(count, f"there are {count} classes in {classes.where}"), *sizes])
    if soft and soft.labels:
        _check_subset(Classes(list(soft.labels), "the labels of y_true"), classes)
    way_out = "Reorder the columns, or give their order as labels=[...]."
    checked = frames if labels is None else named_frames(frames)
    check_column_order(checked, "the classes", classes.labels, way_out)
    check_columns_agree(named_frames(frames))
    return classes


def read_classes(labels: Any) -> Classes:
    """For a piece of a problem, `labels` may be the `Classes` that were found for the whole."""
    return labels if type(labels) is Classes else Classes(read_labels(labels))


def takes_classes_from_cells(loss: Any, y_true: Any, labels: Any, has_scores: bool) -> bool:
    """Whether `find_classes` may answer differently for a piece of the truth and predictions."""
    if labels is not None or isinstance(y_true, ClassProbabilities):
        return False
    return has_scores or callable(loss) or (isinstance(loss, CostMatrix) and not loss.labels)


def find_positive(pos_label: Any, classes: Classes) -> int:
    if pos_label is None:
        return 1
    label = plain(pos_label, "pos_label")
    if label not in classes.labels:
        raise ValueError(
            f"pos_label is {show(label)}, but the classes are {show(classes.labels)}. "
            "Pass the one whose probability the cells hold."
        )
    return classes.labels.index(label)


def _infer(
    votes: Votes, size: int, reason: str, matrix: CostMatrix | None, soft: bool, pos_label: Any
) -> Classes:
    """The sorted truths if there are `size` of them, else the obvious classes if they fit."""
    truths = [] if soft else labels_present([votes.truth], size, "decides ties")
    is_for_matrix = matrix and not (votes.predictions.width or soft)
    where, way_out = _COST_MATRIX if is_for_matrix else ("the classes of y_true", _NAME_THEM)
    if len(truths) == size:
        return Classes(truths, where, way_out)

    labels: list[Any] = list(range(size))
    if matrix and matrix.labels:
        named = list(matrix.labels)
        if set(named) != set(labels):
            # Out of order, they leave open whether the columns follow them or their sorting.
            labels = named if named == in_order(named) else []
    elif size == 2 and truths:
        positive = truths[0] if pos_label is None else plain(pos_label, "pos_label")
        if positive != truths[0] and not {positive, truths[0]} <= {0, 1}:
            labels = in_order([positive, truths[0]])
        elif type(truths[0]) is bool:
            labels = [False, True]
    if labels and set(truths) <= set(labels):
        return Classes(labels, where, way_out)

    if len(truths) > size:
        way_out = "Every class needs a row and a column of costs." if is_for_matrix else ""
        raise ValueError(
            f"y_true has more than {size} classes, {show(truths)}, but {reason}. "
            + (way_out or "Pass a last axis with a column for every class.")
        )
    found = "has no labels" if soft else f"has only the labels {show(truths)}"
    raise ValueError(
        f"y_true {found}, but {reason}, and nothing says which class is which. {_NAME_THEM}"
    )


def _refuse_other_numbering(frames: list[Cells], classes: Classes) -> None:
    """Columns named 1, 2 and 3 are not the classes 0, 1 and 2, though those may fit the truth."""
    frames = named_frames(frames)
    inferred = set(map(str, classes.labels)) if frames else set()
    if not all(name.isdecimal() for name in inferred):
        return
    for frame in frames:
        names = set(map(str, frame.columns or []))
        if names != inferred and all(name.lstrip("-").isdecimal() for name in names):
            raise ValueError(
                f"{frame.name} has the columns {show(frame.columns)}, but by y_true the classes "
                f"would be {show(classes.labels)}. {_NAME_THEM}"
            )


def in_order(labels: Any) -> list[Any]:
    """Sorted, if they can be."""
    with suppress(TypeError):
        return sorted(labels)
    return list(labels)


def _check_sizes(sizes: list[tuple[int, str]]) -> None:
    for size, reason in sizes[1:]:
        if size != sizes[0][0]:
            raise ValueError(
                f"The numbers of classes differ: {sizes[0][1]}, but {reason}. "
                "Give both the same classes, with any class axis last."
            )


def _check_subset(inner: Classes, outer: Classes) -> None:
    known = set(outer.labels)
    for label in inner.labels:
        if label not in known:
            place = "One of labels" if inner.where == "labels" else "One of the true classes"
            raise outer.lacks(place, label)
