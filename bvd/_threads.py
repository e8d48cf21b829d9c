"""Spreads blocks of work over threads that live for one call.

A pool that outlived the call would hang in a forked child.
"""

import os
import threading
from collections.abc import Callable, Sequence


def default_thread_count() -> int:
    """The cores that this process may use. joblib sets OMP_NUM_THREADS in its workers."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        return min(int(limit), cores or 1)
    return cores or 1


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
