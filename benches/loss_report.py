"""Turns the other losses' timings into a Markdown table of ratios."""

import math

from grid import LAYOUTS
from loss_grid import misses_target
from report import format_ratio

COLUMNS = {
    "bvd": "ms",
    "read": "time over the read's",
    "plain": "time over zero-one's",
    "reference": "times faster than the reference",
    "numba": "times faster than Numba",
}


def report(figures):
    """`figures` maps (case, contender) to seconds, but "read" and "plain" to bvd's ratio."""
    rows = {case._replace(layout=None) for case, contender in figures if contender == "bvd"}
    for n_cells in sorted({row.n_cells for row in rows}):
        yield from ["", f"Every loss, {n_cells:,} cells", ""]
        yield "| task | input | models | classes | type | " + " | ".join(COLUMNS.values()) + " |"
        yield "|---|---|--:|--:|---" + "|--:" * len(COLUMNS) + "|"
        for row in sorted((row for row in rows if row.n_cells == n_cells), key=position):
            cells = [row.task, row.form, str(row.n_models), str(row.n_classes or ""), row.dtype]
            for baseline in COLUMNS:
                pair = [entry(figures, row._replace(layout=each), baseline) for each in LAYOUTS]
                cells.append(" / ".join(text or "-" for text in pair) if any(pair) else "")
            yield "| " + " | ".join(cells) + " |"
    yield from ["", "A cell is one number. Numba always gets a row per example."]


def position(row):
    return -row.n_models, row.form == "labels", row.task, row.form, row.n_classes, row.dtype


def entry(figures, case, baseline):
    timed = case._replace(layout="examples") if baseline == "numba" else case
    if (case, "bvd") not in figures or (timed, baseline) not in figures:
        return ""
    ours, theirs = figures[case, "bvd"], figures[timed, baseline]
    if baseline == "bvd":
        return f"{1000 * ours:.3g}"
    ratio = theirs if baseline in ("read", "plain") else theirs / ours
    over_read = figures.get((case, "read"), math.inf)
    return format_ratio(ratio, misses_target(case, baseline, ratio, over_read))
