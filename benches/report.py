"""Turns timings into Markdown tables of ratios."""

import math
from itertools import product

from grid import DTYPES, LAYOUTS, misses_target

TITLES = {
    "bvd": "milliseconds",
    "read": "time over the bare read's",
    "numba": "times faster than Numba on its better layout",
    "reference": "times faster than the reference",
    "scalar C": "times faster than scalar C",
    "mlxtend": "times faster than mlxtend's method",
}


def report(figures):
    """`figures` maps (case, contender) to seconds, but for "read" to bvd's time over it."""
    cases = [case for case, contender in figures if contender == "bvd"]
    for votes, n_cells in dict.fromkeys(case[:2] for case in cases):
        group = [case for case in cases if case[:2] == (votes, n_cells)]
        for baseline, title in TITLES.items():
            entries = {case[2:]: entry(figures, case, baseline) for case in group}
            if any(entries.values()):
                yield from ["", f"{votes} votes, {n_cells:,} cells: {title}", "", *table(entries)]


def entry(figures, case, baseline):
    if (case, baseline) not in figures:
        return ""
    ours, theirs = figures[case, "bvd"], figures[case, baseline]
    if baseline == "bvd":
        return f"{1000 * ours:.3g}"
    if baseline == "numba":
        others = [(case._replace(layout=layout), baseline) for layout in LAYOUTS]
        theirs = min(figures.get(key, theirs) for key in others)
    over_read = figures.get((case, "read"), math.inf)
    ratio = over_read if baseline == "read" else theirs / ours
    return format_ratio(ratio, misses_target(case, baseline, theirs / ours, over_read))


def format_ratio(ratio, missed):
    return f"{ratio:.{2 if ratio < 2.5 else 1 if ratio < 10 else 0}f}{'*' if missed else ''}"


def table(entries):
    yield "| models | classes | " + " | ".join(DTYPES) + " |"
    yield "|--:" * (2 + len(DTYPES)) + "|"
    for sizes in dict.fromkeys(key[:2] for key in entries):
        pairs = {dtype: [] for dtype in DTYPES}
        for dtype, layout in product(DTYPES, LAYOUTS):
            pairs[dtype].append(entries.get((*sizes, dtype, layout)) or "-")
        columns = [f"{size:,}" for size in sizes] + [" / ".join(pair) for pair in pairs.values()]
        yield "| " + " | ".join(columns) + " |"
