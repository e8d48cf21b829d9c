"""NumPy on logits, whose exponential is vectorised where Numba's is not."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bvd._threads import default_thread_count

CACHED_CELLS = 1 << 16


def in_blocks(terms, truth, logits):
    """The mean (loss, bias, variance), from blocks that fit the cache, on every core."""
    step = max(1, CACHED_CELLS // logits[0].size)

    def block(start):
        return terms(truth[start : start + step], logits[start : start + step])

    if logits.size < 4 * CACHED_CELLS:
        sums = list(map(block, range(0, len(truth), step)))
    else:
        with ThreadPoolExecutor(default_thread_count()) as pool:
            sums = list(pool.map(block, range(0, len(truth), step)))
    loss, variance = np.sum(sums, axis=0) / len(truth)
    return loss, loss - variance, variance


def log(truth, logits):
    shifted = np.subtract(logits, logits.max(), dtype=np.float64)
    means = shifted.mean(axis=1)
    means -= np.log(np.einsum("ijc->ij", np.exp(shifted, out=shifted))).mean(axis=1)[:, None]
    return -means[np.arange(len(truth)), truth].sum(), -np.log(np.exp(means).sum(axis=1)).sum()


def brier(truth, logits):
    p = np.subtract(logits, logits.max(), dtype=np.float64)
    np.exp(p, out=p)
    p *= 1 / np.einsum("ijc->ij", p)[..., None]
    means, squares = np.einsum("ijc->ic", p) / p.shape[1], np.einsum("ijc,ijc", p, p) / p.shape[1]
    loss = squares - 2 * means[np.arange(len(truth)), truth].sum() + len(truth)
    return loss, squares - np.square(means).sum()
