"""Plain zero-one loss on arrays of every shape."""

from functools import partial

import numpy as np
from decomposing import LAYOUTS, add_plain_row, decomposing, plain
from race import Race, case
from rivals.labels import mlxtend_method
from rivals.native import bare_read, scalar_c
from votes import make_labels

import bvd

row = partial(case, "Zero-one loss", is_in_core=True)

add_plain_row(row, 100, 10, "int64", "C")
add_plain_row(row, 100, 10, "int64", "F")
add_plain_row(row, 100, 10, "uint8", "C")
add_plain_row(row, 100, 10, "float64", "F")
add_plain_row(row, 100, 10, "float32", "C")
add_plain_row(row, 2, 10, "int64", "C")
add_plain_row(row, 2, 10, "int64", "F")
add_plain_row(row, 3, 10, "uint8", "C")
add_plain_row(row, 3, 10, "int32", "F")
add_plain_row(row, 13, 7, "int64", "C")
add_plain_row(row, 13, 7, "uint8", "F")
add_plain_row(row, 37, 2, "bool", "C")
add_plain_row(row, 37, 1000, "int32", "F")
add_plain_row(row, 777, 50_000, "int64", "C")
add_plain_row(row, 61, 100, "int64", "C", "mostly wrong")
add_plain_row(row, 61, 100, "int16", "F", "mostly wrong")
add_plain_row(row, 100, 10, "int64", "F", "uniform")
add_plain_row(row, 1000, 100, "int32", "C", "uniform")
add_plain_row(row, 1000, 100, "int64", "F", "uniform")

for order, layout in LAYOUTS.items():

    @row(f"100,000 models of 50 examples, int64, {layout}", share=0.05)
    def _(n_cells, folder, order=order):
        return plain(*make_labels(n_cells, max(2, n_cells // 50), order=order))

    @row(f"Strides of powers of two: 256 models, int32, {layout}")
    def _(n_cells, folder, order=order):
        return plain(*make_labels(2 ** round(np.log2(n_cells)), 256, 10, "int32", order))


@row("Slice: every other model of 100, int64, by example")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100)
    return plain(truth, matrix[:, ::2], read=[truth, matrix])


@row("Slice: every other example, 100 models, int32, by model")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100, dtype="int32", order="F")
    return plain(truth[::2], matrix[::2], read=[truth, matrix])


@row("Slice: the first 77 models of 100, int64, by example")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100)
    return plain(truth, matrix[:, :77], read=[truth, matrix[: len(matrix) * 77 // 100]])


@row("Labels 10, 20... with `labels=`, 100 models, int64, by model")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100, order="F")
    truth, matrix = 10 * truth + 10, 10 * matrix + 10
    return plain(truth, matrix, 101, labels=range(10, 101, 10))


@row("`biasvar`, 100 models, int32, against bvd.c's method")
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100, dtype="int32")
    return decomposing(truth, matrix, {"C": lambda: scalar_c(truth, matrix, 10)}, call="biasvar")


@row("100 models, int64, by model, against mlxtend's method", share=0.2)
def _(n_cells, folder):
    truth, matrix = make_labels(n_cells, 100, order="F")
    return decomposing(truth, matrix, {"mlxtend": lambda: mlxtend_method(truth, matrix)})


@case("Zero-one loss", "`biasvarx`, one example, int64", share=0.01, small=100)
def _(n_cells, folder):
    truth, matrix = make_labels(1, max(2, n_cells))
    true, votes = int(truth[0]), matrix[0]

    def count():
        counts = np.bincount(votes, minlength=10)
        main = counts.argmax()
        return 1 - counts[true] / len(votes), main != true, 1 - counts[main] / len(votes)

    ours = partial(bvd.biasvarx, true, votes)
    return Race(ours, {"NumPy": count}, partial(bare_read, votes), answer=ours)
