"""What stays the same from one model to the next: the truth, the options and the classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bvd import _engine
from bvd._choices import Loss
from bvd._inputs.cells import Cells
from bvd._inputs.containers import Table
from bvd._inputs.indexes import check_columns_agree, shared_index
from bvd._problem import Form
from bvd._results import Decomposition
from bvd._solve import Prepared, prepare_within
from bvd._threads import default_thread_count, run_blocks

T = TypeVar("T")

# A chunk of this many cells stays in the cache, and so many chunks repay starting a thread.
_CHUNK_CELLS, _CHUNKS_PER_THREAD = 1 << 16, 6


@dataclass(frozen=True)
class Setting:
    y_true: Any
    truth: Cells
    """The array in `y_true`."""
    loss: Loss
    options: dict[str, Any]
    """For `prepare`, without the weights."""
    sample_weight: NDArray[np.float64] | None
    n_threads: int | None
    index: Any
    """The examples' pandas index, from the truth or else from the first model that had one."""
    form: Form | None = None
    """This and the rest wait for the first model."""
    shape: tuple[int, ...] = ()
    """Of a model."""
    width: int = 0
    positive: int = 1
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

    def prepare(self, models: Cells | list[Cells], **overrides: Any) -> Prepared:
        """For a matrix of examples x models, or for each model's array."""
        if isinstance(models, Cells):
            table = Table([models], models.values.shape)
        else:
            table = Table(models, (self.n_examples, len(models), *models[0].values.shape[1:]), 1)
        options = self.options | ({"labels": self.classes} if self.classes else {}) | overrides
        prepare = prepare_within(self.n_threads)
        prepared = prepare(self.y_true, table, model_axis=1, **options)
        prepared.problem.sample_weight = self.sample_weight
        return prepared

    def solve(self, prepared: Prepared) -> Decomposition:
        return prepared.to_summary(prepared.solve_piece(_engine.measure, self.n_threads))

    def in_chunks(self, work: Callable[..., T], *arguments: Any, cost: int = 1) -> list[T]:
        """``work(*arguments, start, stop)`` for each run of examples, whatever the threads.

        `cost` is its time for each cell, in units of the simplest loop's. 0 keeps it to one thread.
        """
        n, length = (
            self.shape[0],
            2 * (_CHUNK_CELLS // (2 * self.width or 2) or 1),
        )  # Even, for `pool`.
        if n <= length:
            return [work(*arguments, 0, n)]
        results: list[Any] = [None] * -(-n // length)

        def run(start: int, stop: int) -> None:
            results[start // length] = work(*arguments, start, stop)

        n_threads = self.n_threads or default_thread_count()
        run_blocks(
            [run] * min(n_threads, cost * len(results) // _CHUNKS_PER_THREAD or 1), n, length
        )
        return results
