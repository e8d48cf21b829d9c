"""Decomposes Dask arrays block by block. Only results and a small sample reach the caller."""

from bvd._extras import needs_extra

with needs_extra("dask", "Decomposing Dask arrays"):
    from bvd._dask.graph import Blocks

__all__ = ["Blocks"]
