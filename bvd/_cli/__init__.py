"""The `bvd` command. Nothing heavy is imported until the arguments are known to be good."""

import atexit
import gc
import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from bvd._cli.arguments import parse_arguments
from bvd._cli.messages import REFUSALS, explain, say

_FAULT = 70  # EX_SOFTWARE of sysexits.h.


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 if a dump was refused; bad arguments exit with 2."""
    arguments = parse_arguments(argv)
    try:
        with _unwinding_on_sigterm():
            return _load(arguments.command, is_own_process=argv is None)(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # As after `| head`.
        return 128 + signal.SIGPIPE
    except Exception as error:
        is_refusal = isinstance(error, REFUSALS)
        if sys.flags.dev_mode and not is_refusal:
            raise
        say(f"bvd: error: {explain(error)}")
        return 1 if is_refusal else _FAULT


def _load(command: str, is_own_process: bool) -> Callable[[Namespace], int]:
    """Starting up is most of a small dump's time."""
    if is_own_process:
        # bvd multiplies no matrices, and idle BLAS threads spin for a tenth of a second each.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.disable()  # Modules are no garbage, neither now nor as the process ends.
        atexit.register(gc.freeze)
    if command == "batch":
        from bvd._cli.batch import run
    else:
        from bvd._cli.decompose import run
    if is_own_process:
        gc.freeze()
        gc.enable()
    return run


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Exiting by an exception removes whatever is half written."""
    if threading.current_thread() is not threading.main_thread():  # Only that may set a handler.
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
