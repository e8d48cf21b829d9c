"""The one source of test inputs: tied, strided, byte-swapped and of every type."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

from bvd import _engine

# The first worked example: loss 9/20, bias 3/8, and a tie on the third example.
TRUTH = np.array([0, 1, 2, 1])
VOTES = np.array([[0, 0, 0, 1, 2], [0, 0, 0, 1, 2], [1, 1, 2, 2, 0], [1, 1, 1, 1, 1]])

BERT = Path(__file__).resolve().parents[2] / "shared" / "data" / "bert-mnli"
needs_bert = pytest.mark.skipif(
    not BERT.is_dir(), reason="the BERT predictions are not part of the project"
)

INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
KINDS = ["realistic", "uniform", "tied", "unanimous"]
TERMS = ["loss", "bias", "variance", "net_variance"]


def around(*sizes):
    return [size + step for size in sizes for step in (-1, 0, 1)]


def make_votes(kind, n, m, n_classes, seed=0):
    """The truth and an examples x models matrix of classes from 0."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n)
    uniform = rng.integers(n_classes, size=(n, m))
    if kind == "uniform":
        return truth, uniform
    rival = rng.integers(n_classes, size=(n, 1))
    if kind == "realistic":
        wrong = np.where(rng.random((n, m)) < 0.6, rival, uniform)
        return truth, np.where(
            rng.random((n, m)) < rng.beta(1.2, 0.4, (n, 1)), truth[:, None], wrong
        )
    first = np.where(rng.random((n, 1)) < 0.5, truth[:, None], rival)
    if kind == "unanimous":
        return truth, np.repeat(first, m, axis=1)
    # A few classes take turns, so that their counts differ by at most one.
    turns = np.arange(m) % rng.integers(2, 6, (n, 1)) - rng.integers(2, size=(n, 1))
    return truth, rng.permuted((first + turns) % n_classes, axis=1)


def name_classes(dtype, n_classes, spread, seed=0):
    """At most `n_classes` ascending labels: from 0, at either end of the type, or all over."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        low, high = 0, 1
    elif dtype.kind == "f":
        high = 2 ** (np.finfo(dtype).nmant + 1)
        low = -high
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if spread == "sparse":
        wide = np.uint64 if low == 0 else np.int64
        rng = np.random.default_rng(seed)
        return np.unique(rng.integers(low, high, n_classes, wide, endpoint=True)).astype(dtype)
    count = min(n_classes, high + 1)
    start = {"dense": 0, "bottom": low, "top": high - count + 1}[spread]
    return np.array(range(start, start + count), object).astype(dtype)


def strided(array):
    wide = np.zeros([2 * length for length in array.shape], array.dtype)
    view = wide[(slice(None, None, 2),) * array.ndim]
    view[...] = array
    return view


def padded(array):
    """Contiguous runs, with other labels in the gaps between them."""
    return np.pad(array, 3, mode="wrap")[(slice(3, -3),) * array.ndim]


def unaligned(array):
    raw = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)
    return raw.reshape(array.shape)


LAYOUTS = {
    "contiguous": np.ascontiguousarray,
    "padded": padded,
    "strided": strided,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder(), order="C"),
    "unaligned and read-only": unaligned,
}
ORIENTATIONS = ["row per example", "row per model", "array per model"]


@dataclass
class Problem:
    """A recipe, so that a failing example prints short."""

    kind: str
    n: int
    m: int
    n_classes: int
    dtype: str = "int64"
    spread: str = "dense"
    layout: str = "contiguous"
    seed: int = 0

    def codes(self):
        """The truth, the matrix, and the labels that they index."""
        labels = name_classes(self.dtype, self.n_classes, self.spread, self.seed)
        return *make_votes(self.kind, self.n, self.m, len(labels), self.seed), labels

    def arguments(self, orientation="row per example"):
        truth, matrix, labels = self.codes()
        lay_out, matrix = LAYOUTS[self.layout], labels[matrix]
        if orientation == "array per model":
            predictions = dict(enumerate(map(lay_out, matrix.T)))
        else:
            predictions = lay_out(matrix.T if orientation == "row per model" else matrix)
        axis = 0 if orientation == "row per model" else 1
        return {"y_true": lay_out(labels[truth]), "predictions": predictions, "model_axis": axis}


@st.composite
def problems(draw, dtypes=DTYPES, max_cells=60_000):
    sizes = st.integers(1, 12) | st.sampled_from(around(16, 32, 64, 128, 256, 512, 1024, 4096))
    m = draw(sizes.filter(lambda m: m <= max_cells))
    return Problem(
        kind=draw(st.sampled_from(KINDS)),
        n=draw(sizes.filter(lambda n: n * m <= max_cells)),
        m=m,
        n_classes=draw(st.sampled_from([2, 3, 1, 5, 10, 17, 100, 256, 257, 1000, 5000])),
        dtype=draw(st.sampled_from(dtypes)),
        spread=draw(st.sampled_from(["dense", "dense", "bottom", "top", "sparse"])),
        layout=draw(st.just("contiguous") | st.sampled_from(list(LAYOUTS))),
        seed=draw(st.integers(0, 2**16)),
    )


tie_rules = st.sampled_from(["average", "lowest"])


@contextmanager
def engine(instruction_set=_engine.instruction_set, small_blocks=False):
    """Small blocks make even a small input use every thread that it is given."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_engine, "instruction_set", instruction_set)
        if small_blocks:
            patch.setattr(_engine, "BLOCK_BYTES", 512)
            patch.setattr(_engine, "RUN_BYTES", 64)
        yield


def assert_close(actual, expected):
    """Two results of `decompose_examples` agree to rounding."""
    assert actual.summary().to_dict() == pytest.approx(expected.summary().to_dict(), abs=1e-12)
    for name in [*TERMS, "c2", "margin"]:
        np.testing.assert_allclose(
            getattr(actual, name), getattr(expected, name), rtol=0, atol=1e-12, err_msg=name
        )
    for name in ["main_prediction", "optimal_prediction", "tied", "order_correct"]:
        assert getattr(actual, name).tolist() == getattr(expected, name).tolist(), name


def assert_identical(actual, expected):
    """The terms agree to the last bit. The classes may have other names."""
    assert actual.summary() == expected.summary()
    for name in [*TERMS, "c2", "tied"]:
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), err_msg=name)
