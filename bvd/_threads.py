"""Spreads blocks of work over threads that live for one call.

A pool that outlived the call would hang in a forked child.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("n_threads", default=None)


@contextmanager
def thread_limit(n_threads: int | None) -> Iterator[None]:
    """Carries a call's `n_threads` down to the conversions of its input."""
    token = _limit.set(n_threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def default_thread_count() -> int:
    """The cores that this process may use. joblib sets OMP_NUM_THREADS in its workers."""
    if n_threads := _limit.get():
        return n_threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        return min(int(limit), cores or 1)
    return cores or 1


def map_on_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Each call is kept to one thread, unless there are too few to go round."""
    results: list[Any] = [None] * len(items)
    n_threads = default_thread_count()
    n_workers = min(n_threads, len(items))

    def work(i: int, _: int) -> None:
        with thread_limit(n_threads // n_workers):
            results[i] = function(items[i])

    run_blocks([work] * n_workers, len(items), 1)
    return results


def run_blocks(workers: Sequence[Callable[[int, int], object]], length: int, block: int) -> None:
    """Hand out ``range(length)`` in blocks, as ``worker(start, stop)``, a thread per worker.

    The first worker runs on this thread, which therefore sees Ctrl-C between blocks.
    An error stops all workers, and the earliest block's is raised here.
    """
    starts = iter(range(0, length, block))
    errors: dict[int, BaseException] = {}

    def work(worker: Callable[[int, int], object]) -> None:
        start = -1
        try:
            for start in starts:
                if errors and start > min(errors):
                    return
                worker(start, min(start + block, length))
        except BaseException as error:
            errors[start if isinstance(error, Exception) else -1] = error

    threads = []
    try:
        for worker in workers[1:]:
            thread = threading.Thread(target=work, args=(worker,), name="bvd")
            thread.start()
            threads.append(thread)
        work(workers[0])
    except BaseException as error:
        errors[-1] = error
    for thread in threads:
        thread.join()
    if errors:
        try:
            raise errors[min(errors)]
        finally:
            # Its traceback holds this frame: a cycle that would keep the input open.
            errors.clear()
