"""The inputs that are timed for the other losses, and the ratios that each should reach."""

from typing import NamedTuple

from grid import LAYOUTS, TARGET_CELLS

FLOATS = ("float32", "float64")

# (task, form, classes)
VALUES = [("squared", "values", 0), ("absolute", "values", 0)]
SCORES = [(task, "probabilities", k) for k in (3, 10) for task in ("brier", "log", "argmax")]
LOGITS = [("log", "logits", 3), *((task, "logits", 10) for task in ("brier", "log", "argmax"))]
LABELS = [(task, "labels", k) for k in (2, 10) for task in ("zero_one", "costs", "weighted")]
ROWS = {100: VALUES + SCORES + LOGITS + LABELS, 10: VALUES[:1] + SCORES[:3] + LABELS[3:]}


class LossCase(NamedTuple):
    n_cells: int
    """Numbers in the array: a prediction with a class axis has one for each class."""
    n_models: int
    form: str
    n_classes: int
    dtype: str
    layout: str
    task: str

    @property
    def n_examples(self):
        width = self.n_classes if self.form in ("probabilities", "logits") else 1
        return self.n_cells // (self.n_models * width)

    def __str__(self):
        return (
            f"{self.task}-{self.form}-{self.n_cells}cells-{self.n_models}models"
            f"-{self.n_classes}classes-{self.dtype}-{self.layout}"
        )


def make_cases(sizes):
    """In an order that makes each input once."""
    return sorted(
        LossCase(n_cells, n_models, form, n_classes, dtype, layout, task)
        for n_cells in sizes
        for n_models, rows in ROWS.items()
        for task, form, n_classes in rows
        for dtype in (("int32",) if form == "labels" else FLOATS)
        for layout in LAYOUTS
    )


def misses_target(case, baseline, ratio, time_over_read):
    """`ratio` is as the table shows it."""
    if case.n_cells != TARGET_CELLS:
        return False
    if baseline == "read":
        return case.task in ("squared", "brier", "argmax") and ratio > 1.5
    if baseline == "plain":
        return ratio > 2
    return ratio < {"reference": 4, "numba": 2}[baseline] and time_over_read > 1.3
