"""Runs tasks in other processes, so that one which dies takes no other with it."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

from bvd._cli.messages import say
from bvd._extras import needs_extra
from bvd._threads import default_thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Task = Sequence[Any]
Work = Callable[[Task], list[Any]]
Finished = Generator[tuple[Task, list[Any] | None], None, None]
"""Each task as it ends, with a result for each of its items, or None if its worker died."""


class Pool(NamedTuple):
    run: Callable[[Work, Sequence[Task]], Finished]
    n_workers: int


def run_all(
    work: Callable[[Sequence[Item]], list[Result]], tasks: Sequence[Sequence[Item]], pool: Pool
) -> Generator[tuple[Item, Result | None], None, None]:
    """Each item with its result, as they finish. None says that it kills its worker."""
    suspects: list[Item] = []
    with closing(pool.run(work, tasks)) as finished:
        for task, results in finished:
            if results is None:
                suspects += task
            else:
                yield from zip(task, results, strict=True)
    for item in suspects:  # By itself, it has all the memory and nothing else to blame.
        [(_, results)] = pool.run(work, [[item]])
        yield item, results[0] if results else None


def local_pool(n_processes: int | None) -> Pool:
    n_processes = n_processes or default_thread_count()
    return Pool(partial(_run_locally, n_processes), n_processes)


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    with needs_extra("dask", "--scheduler"):
        import distributed

    dask: Any = distributed  # It has no annotations.

    def run(work: Work, tasks: Sequence[Task]) -> Finished:
        futures = {client.submit(partial(work, task), pure=False): task for task in tasks}
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                results = future.result()
            except dask.KilledWorker:
                results = None
            except Exception as error:
                raise OSError(
                    f"The cluster at {address} failed with {error!r}. Check that it is running, "
                    "and that its workers have this version of bvd."
                ) from None
            yield futures[future], results

    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(
            f"No Dask scheduler answers at {address}: {error}. Check --scheduler ADDRESS."
        ) from None
    with client:
        if not (n_threads := sum(client.nthreads().values())):
            say(f"Waiting for a worker to join {address}.")
        yield Pool(run, max(1, n_threads))


def _run_locally(n_processes: int, work: Work, tasks: Sequence[Task]) -> Finished:
    """A pipe to each worker shows which one died. In a `ProcessPoolExecutor` all would fail."""
    # Forked workers need not import NumPy and pyarrow again.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    n_threads = max(1, default_thread_count() // min(n_processes, len(tasks)))
    waiting = deque(tasks)
    processes: dict[Any, multiprocessing.Process] = {}
    running: dict[Any, Task] = {}

    def start() -> Connection:
        ours, theirs = multiprocessing.Pipe()
        with theirs, warnings.catch_warnings():
            # The only other threads are the libraries' idle ones: this process reads no dump.
            warnings.filterwarnings(
                "ignore", "This process .* is multi-threaded", DeprecationWarning
            )
            process = context.Process(target=_serve, args=(work, theirs, n_threads), daemon=True)
            process.start()
        processes[ours] = process
        return ours

    def feed(pipe: Connection) -> None:
        running[pipe] = waiting.popleft()
        with suppress(OSError):  # If it has died, reading from it will show that.
            pipe.send(running[pipe])

    def stop(pipe: Connection) -> None:
        processes[pipe].kill()
        processes.pop(pipe).join()
        pipe.close()

    try:
        while waiting or running:
            while waiting and len(running) < n_processes:
                feed(start())
            pipe: Any = wait(list(running))[0]
            task, results = running.pop(pipe), None
            with suppress(EOFError, OSError):
                results = pipe.recv()
            if waiting and results is not None:
                feed(pipe)
            else:
                stop(pipe)
            yield task, results
    finally:
        for pipe in list(processes):
            stop(pipe)


def _serve(work: Work, pipe: Connection, n_threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    os.environ["OMP_NUM_THREADS"] = str(n_threads)
    gc.freeze()  # To visit the parent's objects would copy their pages.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(work(pipe.recv()))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
