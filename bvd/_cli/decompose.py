"""`bvd decompose`."""

import argparse
import sys
from contextlib import ExitStack, closing

import bvd
from bvd._cli import report
from bvd._cli.job import Job, Run
from bvd._cli.messages import explain, progress_bar, say
from bvd._cli.output import check_outputs, writing
from bvd._cli.per_example import ExampleWriter
from bvd._cli.picture import check_plot, draw
from bvd._dumps.paths import find_files
from bvd._dumps.reader import Examples


def run(arguments: argparse.Namespace) -> int:
    job = Job.from_arguments(arguments)
    files = find_files(arguments.paths, job.options, leave_out=[job.costs])
    outputs = {"--per-example": arguments.per_example, "--plot": arguments.plot}
    check_outputs(outputs, filter(None, [*files.predictions, files.truth, job.costs]))
    check_plot(arguments.plot)

    with ExitStack() as stack:
        with progress_bar(len(files.predictions), "files", arguments.quiet) as advance:
            work = Run(files, job, advance)
        writer = None
        if arguments.per_example:
            file = stack.enter_context(writing(arguments.per_example))
            writer = stack.enter_context(closing(ExampleWriter(file, arguments.per_example)))
        total = work.reader.layout.n_examples
        advance = stack.enter_context(progress_bar(total, "examples", arguments.quiet))

        def on_block(examples: Examples, terms: bvd.ExampleDecomposition | None) -> None:
            if writer and terms:
                writer.write(examples, terms)
            advance(len(examples.y_true))

        outcome = work.finish(on_block, per_example=writer is not None)

    if not arguments.quiet:
        say(outcome.description)
    if outcome.warning:
        say(f"bvd: warning: {explain(UserWarning(outcome.warning))}")
    if arguments.format == "json":
        text = report.as_one_object(outcome)
    elif arguments.format == "csv":
        text = report.as_delimited(report.rows_of(outcome), report.columns_for(job))
    else:
        text = report.as_sum(outcome)
    sys.stdout.write(text)
    if arguments.plot:
        whole = "all examples" if "all examples" not in outcome.groups else "(all examples)"
        draw({whole: outcome.whole} | outcome.groups, arguments.plot)
    return 0
