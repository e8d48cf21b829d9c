"""Times `decompose` on Dask arrays in memory, on Dask's threads, beside the same in NumPy."""

import dask.array as da
import numpy as np
from accumulator import milliseconds

import bvd

N_EXAMPLES, N_MODELS = 1_000_000, 100


def main():
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=N_EXAMPLES, dtype=np.uint8)
    votes = rng.integers(10, size=(N_MODELS, N_EXAMPLES), dtype=np.uint8)
    print("| Loss | NumPy | Chunks of examples | Chunks of models |\n|---|--:|--:|--:|")
    for loss, matrix in [("zero_one", votes), ("squared", votes.astype(np.float32))]:
        chunkings = [(-1, N_EXAMPLES // 10), (N_MODELS // 10, -1)]
        arrays = [matrix, *[da.from_array(matrix, each, name=False) for each in chunkings]]
        times = [
            milliseconds(lambda a=a, loss=loss: bvd.decompose(truth, a, loss=loss)) for a in arrays
        ]
        print(f"| {loss}, {matrix.dtype} |", " | ".join(f"{each:.0f}" for each in times), "|")


if __name__ == "__main__":
    main()
