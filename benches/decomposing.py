"""The race that most cases run: one call to `decompose` or its kin."""

from functools import partial

import numpy as np
from race import Race, terms
from rivals.labels import numba_loops
from rivals.native import bare_read
from votes import make_labels

import bvd

LAYOUTS = {"C": "by example", "F": "by model"}


def decomposing(truth, predictions, rivals, *, read=None, call="decompose", **options):
    """`read` lists the contiguous arrays that hold the input, unless those are the first two."""
    arrays = [truth, predictions] if read is None else read
    if getattr(predictions, "ndim", 0) > 1:
        options.setdefault("model_axis", 1)

    own = {} if call == "biasvar" else options
    ours = partial(getattr(bvd, call), truth, predictions, **own)

    def answer():
        """The rivals give ties to the lowest class, which leaves the loss as it is."""
        if call == "kohavi_wolpert":
            return terms(ours())
        _, bias, variance = terms(bvd.decompose(truth, predictions, ties="lowest", **options))
        return np.mean(ours().loss), bias, variance

    return Race(
        ours=ours,
        rivals=rivals,
        read=partial(bare_read, *arrays) if arrays else None,
        answer=answer,
        reference=partial(getattr(bvd.reference, call), truth, predictions, **own),
    )


def plain(truth, matrix, n_classes=10, **options):
    """Plain zero-one loss on one array."""
    return decomposing(truth, matrix, numba_loops(truth, matrix, n_classes), **options)


def add_plain_row(row, n_models, n_classes, dtype, order, kind="realistic"):
    name = f"{n_models:,} models, {n_classes:,} classes, {dtype}, {LAYOUTS[order]}"

    @row(name if kind == "realistic" else f"{name}, {kind}")
    def _(n_cells, folder):
        return plain(*make_labels(n_cells, n_models, n_classes, dtype, order, kind), n_classes)
