"""Arrow's arrays of text, without its compute functions, which are slow to import and to hash."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bvd._dumps import _spans
from bvd._inputs._factorize import Distinct

_SAMPLED_TEXTS = 1024


class Coder:
    """Numbers distinct texts in the order that they come. It takes no notice of nulls."""

    def __init__(self) -> None:
        self._distinct = Distinct()
        self._sources: list[pa.Array] = []  # `Distinct` points into them.
        self._parts: list[pa.Array] = []

    def codes_for(self, texts: pa.Array) -> NDArray[Any]:
        """In the narrowest type that has room for one more."""
        data, offsets = spans_of(texts)
        codes, n_before = np.empty(len(texts), np.uint32), len(self._distinct)
        self._distinct.add_texts(codes, 0, None, 0, offsets, data)
        if len(self._distinct) > n_before:
            highest = np.maximum.accumulate(codes[: codes.argmax() + 1])
            new = np.arange(n_before, len(self._distinct), dtype=np.uint32)
            firsts = np.searchsorted(highest, new)[None]
            data, offsets = _spans.gather(data, offsets[firsts], offsets[firsts + 1], skip=False)
            self._sources.append(texts)
            self._parts.append(from_spans(data, offsets))
        return codes.astype(np.min_scalar_type(len(self._distinct)), copy=False)

    def tokens(self) -> pa.Array:
        return pa.concat_arrays(self._parts) if self._parts else from_list([])


def seldom_repeat(texts: pa.Array) -> bool:
    if len(texts) <= _SAMPLED_TEXTS or texts.null_count:
        return False
    return bool(Coder().codes_for(texts[:_SAMPLED_TEXTS]).max() > 0.9 * _SAMPLED_TEXTS)


def hashes(texts: pa.Array) -> NDArray[np.uint64]:
    return _spans.hashes(*spans_of(texts))


def are_plain(texts: pa.Array) -> bool:
    """Whether none is empty, or has anything but visible ASCII characters."""
    data, offsets = spans_of(texts)
    is_visible = data.view(np.int8).min(initial=127) > ord(" ")
    return bool(is_visible and (offsets[1:] > offsets[:-1]).all())


def may_hold(texts: pa.Array, character: str) -> bool:
    return bool((spans_of(texts)[0] == ord(character)).any())


def spans_of(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The bytes, and where in them each text starts and the last one ends."""
    _, offsets, data = texts.buffers()
    if not len(texts):  # Its buffers may be missing.
        return np.empty(0, np.uint8), np.zeros(1, np.int32)
    dtype = np.int32 if texts.type == pa.string() else np.int64
    ends = np.frombuffer(offsets, dtype, texts.offset + len(texts) + 1)[texts.offset :]
    return np.frombuffer(data or b"", np.uint8), ends


def from_spans(data: NDArray[np.uint8], offsets: NDArray[np.int32]) -> pa.Array:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def from_list(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = offsets_for(list(map(len, encoded)))
    return from_spans(np.frombuffer(b"".join(encoded), np.uint8), offsets)


def offsets_for(lengths: Sequence[int]) -> NDArray[np.int32]:
    return np.cumsum([0, *lengths], dtype=np.int32)
