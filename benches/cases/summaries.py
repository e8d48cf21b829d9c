"""Intervals, and what is made from results: groups, frames and combinations."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from race import Race, case, terms
from rivals import bootstrap, summaries
from rivals.native import bare_read
from scores import make_values
from votes import make_labels

import bvd

row = partial(case, "Intervals and summaries")


def make_groups(n_examples, n_groups):
    """Every group occurs."""
    return np.random.default_rng(2).permutation(n_examples) % min(n_groups, n_examples)


def intervals(loss, truth, matrices, ways, n_groups):
    groups = n_groups and make_groups(len(truth), n_groups)
    function = bvd.confidence_interval if len(matrices) == 1 else bvd.compare
    ours = partial(function, truth, *matrices, loss=loss, groups=groups, model_axis=1)

    def answer():
        return [term.high - term.estimate for term in terms(ours(ties="lowest"))]

    rivals = {
        name: partial(bootstrap.reaches, way, truth, matrices, groups) for name, way in ways.items()
    }
    # Two bootstraps' widths differ by about 7%.
    return Race(ours, rivals, answer=answer, tolerance=0.3)


def interval_row(loss, n_models, kind, n_groups=None, n_learners=1):
    """`kind` is the number of classes, or the type of the values."""
    name = (
        f"`{'compare' if n_learners > 1 else 'confidence_interval'}`, {loss}, {n_models:,} models"
    )
    name += f", {kind} classes" if loss == "zero-one" else f", {kind}"
    name += f", {n_groups:,} groups" if n_groups else ""
    # The draws make few models almost as slow as many.
    share = min(n_models / 400, 0.1)
    small = {20: 20_000, 200: 9_000}.get(n_models, max(10_000, 45 * n_models))

    @row(name, share=share, small=small, is_in_core=True)
    def _(n_cells, folder):
        n_cells = max(n_cells, 45 * n_models)
        if loss == "zero-one":
            truth, matrix = make_labels(n_cells, n_models, kind)
            ways = {"Numba": partial(bootstrap.votes_in_loops, kind)}
            ways |= {"BLAS": bootstrap.two_classes_by_blas} if kind == 2 else {}
        else:
            truth, matrix = make_values(n_cells, n_models, kind)
            ways = {"Numba": bootstrap.squared_in_loops, "BLAS": bootstrap.squared_by_blas}
        matrices = [matrix, np.roll(matrix, 1, axis=0)][:n_learners]
        return intervals(loss.replace("-", "_"), truth, matrices, ways, n_groups)


for settings in [
    ("zero-one", 5, 2),
    ("zero-one", 20, 10),
    ("zero-one", 200, 10),
    ("zero-one", 1000, 2),
    ("zero-one", 20, 10, 1000),
    ("zero-one", 50, 3, None, 2),
    ("squared", 5, "float64"),
    ("squared", 20, "float64"),
    ("squared", 200, "float32"),
    ("squared", 1000, "float64"),
    ("squared", 50, "float64", 1000, 2),
]:
    interval_row(*settings)


def make_examples(n_cells):
    """And the columns that the rivals take."""
    examples = bvd.decompose_examples(*make_labels(n_cells, 10), model_axis=1)
    columns = {name: getattr(examples, name) for name in summaries.MEANS[:-1]}
    return examples, columns | {
        "on_unbiased": examples._variance_on_unbiased,
        "tied": examples.tied,
    }


def by(n_cells, n_groups, kind):
    examples, columns = make_examples(n_cells)
    n_groups = min(n_groups, max(1, len(examples.loss) // 10))
    groups = make_groups(len(examples.loss), n_groups)
    read = partial(bare_read, groups, *columns.values()) if kind == "integer" else None
    for_polars = pl.Series(groups)
    if kind != "integer":
        names = np.array([f"slice {k:06}" for k in range(n_groups)], object)
        groups = pd.Series(pd.Categorical.from_codes(groups, names))
        for_polars = pl.Series(names.tolist()).gather(for_polars)
        if kind == "text":
            groups = groups.astype("string[pyarrow]")
        else:
            for_polars = for_polars.cast(pl.Enum(names.tolist()))
    ways = {"Numba": (summaries.by_numba, groups), "polars": (summaries.by_polars, for_polars)}
    ways |= {"NumPy": (summaries.by_bincount, groups)} if kind == "integer" else {}

    def last(way, *arguments):
        return next(reversed(way(*arguments).values()))

    rivals = {name: lambda w=w, g=g: last(w, columns, g)[:3] for name, (w, g) in ways.items()}
    return Race(partial(last, examples.by, groups), rivals, read)


for kind in ("integer", "text", "categorical"):
    for n_groups in (10, 100_000):

        @row(f"`by`, {n_groups:,} {kind} groups", share=0.5)
        def _(n_cells, folder, settings=(n_groups, kind)):
            return by(n_cells, *settings)


@row("`to_frame`", share=0.2)
def _(n_cells, folder):
    examples, _ = make_examples(n_cells)
    columns = examples._columns()
    rivals = {"pandas": lambda: pd.DataFrame(columns).shape}

    def copy_columns():
        return [values.copy() for values in columns.values()]

    return Race(examples.to_frame, rivals, copy_columns, lambda: examples.to_frame().shape)


@row("`combine`, 10,000 results", share=0.01)
def _(n_cells, folder):
    examples, _ = make_examples(n_cells)
    results = list(examples.by(np.arange(len(examples.loss)) // 10).values())
    rivals = {"NumPy": lambda: summaries.weighted_means(results)[:3]}
    return Race(partial(bvd.combine, results), rivals)
