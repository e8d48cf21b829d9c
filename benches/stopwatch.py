"""Measures time and memory."""

import ctypes
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from time import perf_counter, sleep

from race import Job

# A shorter job is repeated, so that the clock's own cost does not show.
LEAST_SECONDS = 0.003
# Numba's threads spin for a while after a job, and would slow the next one.
REST_SECONDS = 0.005


def seconds(job: Job) -> float:
    start, n_calls = perf_counter(), 0
    while (elapsed := perf_counter() - start) < LEAST_SECONDS or not n_calls:
        job()
        n_calls += 1
    return elapsed / n_calls


class Turns:
    """Keeps each job's best time. They take turns, because a shared machine's speed drifts."""

    def __init__(self, jobs: dict[str, Job]) -> None:
        self.jobs = jobs
        self.best = dict.fromkeys(jobs, float("inf"))

    def take(self, names: Iterable[str] = ()) -> None:
        for name in names or self.jobs:
            self.best[name] = min(self.best[name], seconds(self.jobs[name]))
            if name != "bvd":  # Its threads have ended.
                sleep(REST_SECONDS)

    def take_first(self, budget: float) -> int:
        """Returns how many more turns fit into `budget` seconds."""
        start = perf_counter()
        self.take()
        return min(12, int(budget / (perf_counter() - start)))


def peak_growth(job: Job) -> int | None:
    """By how many bytes the job raises this process's resident memory. Needs Linux and glibc."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        return None
    # Memory that the allocators have kept from earlier jobs would hide the growth.
    libc.malloc_trim(0)
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak()
    job()
    return _peak() - before


def _peak() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
