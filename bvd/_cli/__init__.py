"""The `bvd` command. Nothing heavy is imported until the arguments are known to be good."""

import os
import signal
import sys
from collections.abc import Sequence

from bvd._cli.arguments import parse_arguments
from bvd._cli.messages import REFUSALS, explain, say


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 if a dump was refused; bad arguments exit with 2."""
    arguments = parse_arguments(argv)
    # Exiting by an exception removes whatever is half written.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if arguments.command == "batch":
            from bvd._cli.batch import run
        else:
            from bvd._cli.decompose import run
        status = run(arguments)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # As after `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except REFUSALS as error:
        say(f"bvd: error: {explain(error)}")
        return 1
    finally:
        signal.signal(signal.SIGTERM, before)
