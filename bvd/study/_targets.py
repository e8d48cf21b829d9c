"""What the models must predict for a loss, and the one form in which a study keeps it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bvd._choices import LABEL_LOSSES, VALUE_LOSSES
from bvd._inputs.cells import Cells, first_true
from bvd._inputs.classes import in_order
from bvd._inputs.containers import unwrap_block, unwrap_column, unwrap_rows
from bvd._inputs.costs import CostMatrix
from bvd._inputs.indexes import check_column_order
from bvd._inputs.numbers import finite_floats, sum_tolerance
from bvd._inputs.options import LossName, check_loss, refuse_unused
from bvd._inputs.truths import ClassProbabilities, Observations
from bvd._inputs.vocabulary import Classes, Vocabulary, read_labels, show

Form = Literal["labels", "probabilities", "values"]

_ANSWER = "the prediction"
_UNKNOWN_CLASS = (
    "the classes",
    "If it is a class, list them all as labels=[...]. If it is a probability, return the class "
    "or pass loss='log'. For regression pass loss='squared'.",
)


@dataclass(frozen=True)
class Target:
    """Labels are kept as positions in `classes`, which are small and need no pickling."""

    form: Form
    classes: list[Any]
    cell_shape: tuple[int, ...]
    """Of one model's prediction for one example."""

    @property
    def method(self) -> str:
        return "predict_proba" if self.form == "probabilities" else "predict"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(len(self.classes)) if self.form == "labels" else np.dtype(float)

    def blank(self, *shape: int) -> NDArray[Any]:
        """Valid predictions that say nothing."""
        fill = 1 / len(self.classes) if self.form == "probabilities" else 0
        return np.full((*shape, *self.cell_shape), fill, self.dtype)

    def encode(self, answer: Any, n_rows: int, seen: Any) -> NDArray[Any]:
        """Checks one model's answer. `seen` holds the classes that it knows, in its own order."""
        cells = unwrap_block(answer, _ANSWER, "a row for each test example")
        if self.form == "values":
            encoded = finite_floats(cells)
        elif self.form == "probabilities":
            encoded = self._probabilities(cells, seen)
        elif cells.values.ndim == 2 or (np.ndim(answer) == 2 and _is_certain(cells, seen)):
            scores = finite_floats(cells).reshape(len(cells.values), -1)
            encoded = self._columns(cells, scores.shape[1], seen)[scores.argmax(axis=1)]
        else:
            encoded = self._codes(cells)
        if encoded.shape != (n_rows, *self.cell_shape):
            raise ValueError(
                f"{_ANSWER} has shape {cells.values.shape}, where {(n_rows, *self.cell_shape)} "
                "is needed. Return a row for each row of X_test."
            )
        return encoded.astype(self.dtype)

    def decode(self, encoded: NDArray[Any]) -> NDArray[Any]:
        return _as_array(self.classes)[encoded] if self.form == "labels" else encoded

    def _codes(self, cells: Cells) -> NDArray[Any]:
        return Vocabulary(Classes(self.classes, *_UNKNOWN_CLASS)).encode(cells.expanded())

    def _columns(self, cells: Cells, width: int, seen: Any) -> NDArray[Any]:
        """The position among the classes of each column of a model's scores."""
        for classes in (list(seen), in_order(self.classes)):
            if len(classes) == width:
                check_column_order([cells], "the classes", classes, "Sort the columns.")
                return self._codes(Cells("classes_", np.fromiter(classes, object)))
        raise ValueError(
            f"{_ANSWER} has {width} columns, but there are {len(self.classes)} classes, "
            f"{show(self.classes)}, and {len(seen)} in this sample. Return a column for each of "
            "the one or the other, in sorted order, or list more classes as labels=[...]."
        )

    def _probabilities(self, cells: Cells, seen: Any) -> NDArray[np.float64]:
        p = finite_floats(cells, "Are these logits? Return probabilities.")
        if p.ndim == 1:
            is_one_of_two = len(self.classes) == 2 and not _is_certain(cells, seen)
            p = np.column_stack([1 - p, p]) if is_one_of_two else p[:, None]
        columns, sums = self._columns(cells, p.shape[1], seen), np.abs(p).sum(axis=1)
        if (bad := np.abs(sums - 1) > sum_tolerance([cells])).any():
            raise ValueError(
                f"{cells.place(first_true(bad))} is not a distribution over the classes. Return "
                "probabilities that sum to 1, as a softmax gives them."
            )
        spread = np.zeros((len(p), len(self.classes)))
        # The rounding of float32 would be an error in float64, so the rows are renormalised.
        spread[:, columns] = p.clip(0) / sums[:, None]
        return spread


def default_loss(kind: str | None, y: Any) -> LossName:
    """By the estimator's kind; for a learner that has none, by y, if y leaves no doubt."""
    if kind in ("classifier", "regressor"):
        return "zero_one" if kind == "classifier" else "squared"
    cells = unwrap_block(y, "y", "a label or value for each row")
    values = cells.expanded().values
    if values.dtype.kind != "f" and not all(
        isinstance(x, float | np.floating) for x in values.flat
    ):
        return "zero_one"
    if (finite_floats(cells) % 1).any():
        return "squared"
    raise ValueError(
        "loss is needed: estimator does not say whether it classifies, and y holds whole numbers "
        "as floats, which may be classes or values. Pass loss='zero_one' or loss='squared'."
    )


def read_target(loss: Any, labels: Any, y: Any, y_test: Any) -> tuple[Target, Any]:
    """Also returns the truth to test against: `y_test`, or else all of `y`."""
    kind = check_loss(loss)
    truths = {"y": y}
    is_noisy = isinstance(y_test, Observations | ClassProbabilities)
    if y_test is not None and not is_noisy:
        truths["y_test"] = y_test
    if kind in VALUE_LOSSES:
        refuse_unused(kind, "takes real values", labels=labels)
        target, truth = _read_values(truths)
    else:
        form: Form = "labels" if kind in LABEL_LOSSES else "probabilities"
        target, truth = _read_classes(form, truths, labels, _further_classes(loss, y_test))
    return target, y_test if is_noisy else truth


def _read_values(truths: dict[str, Any]) -> tuple[Target, NDArray[Any]]:
    needs = "a value, or a row of outputs, for each row"
    arrays = [finite_floats(unwrap_block(truth, name, needs)) for name, truth in truths.items()]
    if arrays[0].shape[1:] != arrays[-1].shape[1:]:
        raise ValueError(
            f"y has shape {arrays[0].shape} and y_test {arrays[-1].shape}. Pass the same outputs."
        )
    return Target("values", [], arrays[0].shape[1:]), arrays[-1].copy()


def _read_classes(
    form: Form, truths: dict[str, Any], labels: Any, further: list[Cells]
) -> tuple[Target, NDArray[Any]]:
    if_wide = "Study one output at a time; if it is one-hot, pass its argmax."
    columns = [
        unwrap_column(truth, name, "one label for each row", if_wide).expanded()
        for name, truth in truths.items()
    ]
    vocabulary = Vocabulary(None if labels is None else Classes(read_labels(labels)))
    for cells in columns + (further if labels is None else []):
        vocabulary.encode(cells, omit=cells.name == "y_test.values")
    classes = vocabulary.ordered("shown")
    target = Target("labels", classes, ())
    truth = target.decode(target._codes(columns[-1]))
    if form == "probabilities":
        target = replace(target, form=form, cell_shape=(len(classes),))
    return target, truth


def _further_classes(loss: Any, y_test: Any) -> list[Cells]:
    """Those that a cost matrix or a noisy truth names, which y may lack."""
    further = [
        Cells(f"{name}.labels", np.fromiter(holder.labels, object))
        for name, holder in [("loss", loss), ("y_test", y_test)]
        if isinstance(holder, CostMatrix | ClassProbabilities) and holder.labels
    ]
    if isinstance(y_test, Observations):
        further.append(unwrap_rows(np.asarray(y_test.values, object), "y_test.values"))
    return further


def _is_certain(cells: Cells, seen: Any) -> bool:
    """Whether this is the single column of ones from a model that has seen only one class."""
    return len(seen) == 1 and cells.holds_numbers() and bool((cells.values == 1).all())


def _as_array(classes: list[Any]) -> NDArray[Any]:
    if len(set(map(type, classes))) == 1 and isinstance(classes[0], int | float):
        numbers = np.array(classes)
        if numbers.tolist() == classes:
            return numbers
    return np.fromiter(classes, object)
