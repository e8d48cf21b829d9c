"""`bvd decompose`."""

import argparse
from contextlib import nullcontext

from bvd._cli import report
from bvd._cli.job import Job, Run
from bvd._cli.messages import progress_bar, say
from bvd._cli.output import check_outputs, emit, writing
from bvd._cli.per_example import example_writer
from bvd._cli.picture import check_plot, draw
from bvd._dumps.paths import find_files


def run(arguments: argparse.Namespace) -> int:
    job, quiet = Job.from_arguments(arguments), arguments.quiet
    per_example, plot = arguments.per_example, arguments.plot
    files = find_files(arguments.paths, job.options, leave_out=[job.costs])
    check_plot(plot)
    check_outputs({"--per-example": per_example, "--plot": plot}, job.inputs(files))

    with example_writer(per_example) if per_example else nullcontext() as write:
        with progress_bar(len(files.predictions), "files", quiet) as advance:
            work = Run(files, job, advance)
        with progress_bar(work.n_examples, "examples", quiet) as advance:
            outcome = work.finish(advance, write)

    if not quiet:
        say(outcome.description)
    if outcome.warning:
        say(f"bvd: warning: {outcome.warning}")
    if plot:
        whole = "all examples" if "all examples" not in outcome.groups else "(all examples)"
        with writing(plot) as file:
            file.write(draw({whole: outcome.whole} | outcome.groups, plot))
    if arguments.format == "json":
        emit(report.as_one_object(outcome))
    elif arguments.format == "csv":
        emit(report.render(report.rows_of(outcome), report.columns_for(job), "csv"))
    else:
        emit(report.as_sum(outcome))
    return 0
