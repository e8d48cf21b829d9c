"""Runs tasks in other processes, so that one which dies takes no other with it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from bvd._extras import needs_extra
from bvd._threads import default_thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Pool = Callable[[], AbstractContextManager[tuple[Executor, int]]]
"""Opens an executor, and says how many tasks keep it busy."""


def run_all(
    work: Callable[[Sequence[Item]], list[Result]], tasks: Sequence[Sequence[Item]], pool: Pool
) -> Iterator[tuple[Item, Result | None]]:
    """Each item with its result, as they finish. None says that it killed its worker."""
    waiting: deque[Sequence[Item]] = deque(tasks)
    suspects: deque[Item] = deque()
    while waiting or suspects:
        with pool() as (executor, n_at_once):
            # The items that were running when a worker died are tried again, each by itself.
            while suspects:
                item = suspects.popleft()
                future = executor.submit(work, [item])
                yield item, None if future.exception() else future.result()[0]
                if isinstance(future.exception(), BrokenExecutor):
                    break
            else:
                yield from _run_until_broken(work, waiting, suspects, executor, n_at_once)


def _run_until_broken(
    work: Callable[[Sequence[Item]], list[Result]],
    waiting: deque[Sequence[Item]],
    suspects: deque[Item],
    executor: Executor,
    n_at_once: int,
) -> Iterator[tuple[Item, Result]]:
    running: dict[Future[list[Result]], Sequence[Item]] = {}
    while running or (waiting and not suspects):
        while waiting and not suspects and len(running) < n_at_once:
            task = waiting.popleft()
            try:
                running[executor.submit(work, task)] = task
            except BrokenExecutor:
                suspects += task
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            if future.exception():
                suspects += task
            else:
                yield from zip(task, future.result(), strict=True)


@contextmanager
def local_pool(n_processes: int) -> Iterator[tuple[Executor, int]]:
    # Forked workers need not import NumPy and pyarrow again.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    n_threads = max(1, default_thread_count() // n_processes)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(n_processes, context, _start_worker, (n_threads,)) as executor:
        try:
            yield executor, 3 * n_processes
        except BaseException:
            for process in set(multiprocessing.active_children()) - others:
                process.kill()
            raise


@contextmanager
def dask_pool(address: str) -> Iterator[tuple[Executor, int]]:
    with needs_extra("dask", "--scheduler"):
        import distributed

    connect: Any = distributed.Client
    try:
        client = connect(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False), max(256, 4 * sum(client.nthreads().values()))


def _start_worker(n_threads: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(n_threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
