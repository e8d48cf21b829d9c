"""What stays the same from one model to the next: the truth, the options and the classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bvd._choices import Loss
from bvd._inputs.cells import CHUNK_CELLS, Cells
from bvd._inputs.containers import Table
from bvd._inputs.indexes import check_columns_agree, shared_index
from bvd._problem import Codes, Form
from bvd._solve import Prepared, prepare
from bvd.reference._samples import BadChunk, Reader, Sample


@dataclass(frozen=True)
class Setting:
    y_true: Any
    truth: Cells
    """The array in `y_true`."""
    loss: Loss
    options: dict[str, Any]
    """For `prepare`, without the weights."""
    index: Any
    """The examples' pandas index, from the truth or else from the first model that had one."""
    form: Form | None = None
    """This and the rest wait for the first model."""
    width: int = 0
    columns: list[Any] | None = None
    classes: Any = None
    """The `Classes`, unless a later model may bring more."""

    @property
    def n_examples(self) -> int:
        return len(self.truth.values)

    @property
    def omit(self) -> bool:
        return bool(self.options["nan_policy"] == "omit")

    def lined_up(self, name: str, width: int, columns: Any, index: Any) -> "Setting":
        """Checks more predictions against the earlier ones, and adopts any names that they have."""
        if self.form and width != self.width:
            new, old = (f"a row of {w} values" if w else "one value" for w in (width, self.width))
            raise ValueError(
                f"{name} has {new} per example, but the earlier models had {old}. Each needs the "
                "same classes or outputs: give a class that a model never saw a column of zeros."
            )
        if columns is None and index is None:
            return self
        named = [("the earlier models", self.columns), (name, columns)]
        check_columns_agree([Cells(of, np.empty(0), columns=names) for of, names in named])
        indexed = [("the examples", self.index), (name, index)]
        indexed = [(of, labels) for of, labels in indexed if labels is not None]
        index = shared_index(indexed) if indexed else None
        return replace(self, columns=self.columns or columns, index=index)

    def prepare(self, models: list[Cells], **overrides: Any) -> Prepared:
        shape = (self.n_examples, len(models), *models[0].values.shape[1:])
        options = self.options | overrides | ({"labels": self.classes} if self.classes else {})
        return prepare(self.y_true, Table(models, shape, 1), model_axis=1, **options)

    def chunks(self, width: int) -> Iterator[slice]:
        length = max(256, CHUNK_CELLS // max(width, 1))
        for start in range(0, self.n_examples, length):
            yield slice(start, min(start + length, self.n_examples))


def read_numbers(setting: Setting, prepared: Prepared) -> Iterator[tuple[slice, Sample]]:
    """One model's values or scores, checked, in chunks that stay in the cache."""
    source = prepared.problem.predictions
    # As a matrix of one model, which the reader need not stack.
    reader = Reader(
        prepared.problem, replace(source, parts=[Codes(source.parts[0].values[:, None])])
    )
    for rows in setting.chunks(setting.width):
        try:
            yield rows, reader.numbers(rows)
        except BadChunk:
            raise prepared.explain(rows.start, rows.stop) from None
