"""bvd's own loops over text give what pyarrow and Python do."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bvd._dumps import _spans, arrow, grid, strings
from bvd._dumps.blocks import Want, join
from bvd._dumps.formats.chunks import ChunkParser
from bvd._dumps.formats.dialect import Dialect

EDGES = ["", "-", "-0", "007", " 1", "+1", "1.5", "99", "-99", "128", "16777217", "9" * 10]
EDGES += ["9" * 18, "9" * 19, "-" + "9" * 18, ":", "/", "NA", "é", '"1"', "x" * 40]
CELLS = st.sampled_from("0123456789") | st.sampled_from(EDGES)


def contents(cells):
    values = cells.values if cells.tokens is None else np.array(cells.texts())[cells.values]
    return [[None if x != x else x for x in row] for row in values.tolist()]


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64(), arrow.CODED_TEXT], ids=str)
@given(
    st.integers(1, 3).flatmap(
        lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n) | st.lists(CELLS), min_size=1)
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(0, 2),
)
def test_spans_give_pyarrows_cells(kind, rows, newline, n_last_newlines):
    chunk = (newline.join(map(",".join, rows)) + n_last_newlines * newline).encode()
    width = max(1, len(rows[0]))
    wants = {"predictions": Want(range(width), "labels")}

    def parse(with_spans):
        parser = ChunkParser(Dialect(",", width=width), range(width), [], ())
        if not with_spans:
            parser._parse_spans = lambda *_: None
        block = parser.parse(chunk, wants, {"predictions": kind})
        return block and contents(block["predictions"])

    assert parse(with_spans=True) == parse(with_spans=False)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()], ids=str)
@pytest.mark.parametrize("n_distinct", [1, 255, 256, 257, 70_000, 10**9])
@pytest.mark.parametrize("has_nulls", [False, True])
def test_text_survives_coding_in_blocks(kind, n_distinct, has_nulls):
    numbers = np.random.default_rng(0).integers(n_distinct, size=9000).tolist()
    texts = [
        None if has_nulls and i % 7 == 1 else "é" * (n % 11) + str(n) for i, n in enumerate(numbers)
    ]
    array = pa.array(texts, kind)
    blocks = [
        {"ids": grid.from_columns([array[start : start + 3000]], are_ids=True)[:, 0]}
        for start in (0, 3000, 6000)
    ]
    long = [block | {"models": block["ids"]} for block in blocks]
    for whole in (
        join(blocks)["ids"],
        join(long)["ids"],
        grid.concatenate([x["ids"] for x in blocks]),
    ):
        tokens = whole.texts()
        assert [tokens[code] for code in whole.values] == [text or "" for text in texts]


@pytest.mark.parametrize("odd", [127, 128, -1, 256, 2**40])
def test_columns_are_narrowed_only_where_nothing_is_lost(odd):
    columns = np.array([[0, 1, 2], [3, odd, 5]])
    assert grid.from_columns(list(map(pa.array, columns))).values.T.tolist() == columns.tolist()
    assert grid.stack(list(map(grid.Grid, columns))).values.T.tolist() == columns.tolist()


@pytest.mark.parametrize(("start", "stop"), [(-1, 2), (3, 2), (0, 9), (2**31 - 1, -(2**31))])
def test_a_span_outside_its_text_is_not_read(start, stop):
    starts, nexts = np.array([[[start]], [[stop]]], np.int32)
    assert not _spans.read_integers(b"1,2\n", starts, nexts, np.empty((1, 1), np.int32), 9)
    with pytest.raises(ValueError, match="outside"):
        _spans.gather(b"1,2\n", starts, nexts, skip=True)


def test_no_text_has_no_codes():
    coder = strings.Coder()
    assert (len(coder.codes_for(pa.array([], pa.string()))), len(coder.tokens())) == (0, 0)
