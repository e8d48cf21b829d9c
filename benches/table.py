"""The benchmark's figures, as Markdown."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from race import Case

# The goal: either will do.
TIMES_FASTER, TIMES_THE_READ = 2, 1.3

COLUMNS = {
    "Case": "---",
    "Cells": "--:",
    "ms": "--:",
    "Read": "--:",
    "Faster": "--:",
    "Than": "---",
    "Reference": "--:",
    "AVX2": "--:",
    "Baseline": "--:",
    "Growth": "--:",
    "MB": "--:",
    "Small: ms": "--:",
    "Small: faster": "--:",
}


class Figures(NamedTuple):
    case: Case
    n_cells: float
    rivals: list[str]
    large: dict[str, float]
    tenth: dict[str, float]
    small: dict[str, float]
    """These three hold seconds, by who took them."""
    n_bytes: int | None

    @property
    def best_rival(self) -> str | None:
        return min(self.rivals, key=self.large.__getitem__, default=None)

    @property
    def goal(self) -> float:
        """The most seconds that meet it, on the large input."""
        rival = self.large[self.best_rival] if self.best_rival else 0
        return max(TIMES_THE_READ * self.large.get("read", 0), rival / TIMES_FASTER)


def tabulate(rows: list[Figures]) -> Iterator[str]:
    for section, group in groupby(rows, lambda row: row.case.section):
        entries = [_entries(row) for row in group]
        columns = [name for name in COLUMNS if any(name in each for each in entries)]
        yield f"\n### {section}\n"
        yield f"| {' | '.join(columns)} |"
        yield f"|{'|'.join(COLUMNS[name] for name in columns)}|"
        for each in entries:
            yield f"| {' | '.join(each.get(name, '') for name in columns)} |"


def rank_misses(rows: list[Figures], most: int = 10) -> Iterator[str]:
    excess = {row.case.name: row.large["bvd"] / row.goal for row in rows}
    misses = sorted([name for name in excess if excess[name] > 1], key=excess.get, reverse=True)
    yield f"\n{len(misses)} of {len(rows)} large inputs miss the goal (*)."
    for name in misses[:most]:
        yield f"{excess[name]:6.1f} times too slow: {name}"


def _entries(row: Figures) -> dict[str, str]:
    large, tenth, small = row.large, row.tenth, row.small
    ours, read = large["bvd"], large.get("read", 0)
    best, goal = row.best_rival, row.goal

    def mark(seconds: float, allowed: float) -> str:
        return "*" if seconds > allowed else ""

    entries = {
        "Case": row.case.name,
        "Cells": f"{row.n_cells:.0e}".replace("e+0", "e"),
        "ms": _number(1e3 * ours) + mark(ours, goal),
        "Growth": _number(ours / tenth["bvd"]),
    }
    if read:
        entries["Read"] = _number(ours / read)
    if best:
        entries |= {"Faster": _number(large[best] / ours), "Than": best}
    if "reference" in tenth:
        entries["Reference"] = _number(tenth["reference"] / tenth["bvd"])
    if "avx2" in large:
        entries["AVX2"] = _number(large["avx2"] / ours) + mark(large["avx2"], goal)
    if "baseline" in large:
        entries["Baseline"] = _number(large["baseline"] / ours)
    if row.n_bytes is not None:
        entries["MB"] = f"{row.n_bytes / 1e6:,.0f}"
    if small:
        entries["Small: ms"] = _number(1e3 * small["bvd"])
    if theirs := [seconds for name, seconds in small.items() if name != "bvd"]:
        missed = mark(small["bvd"], min(theirs) / TIMES_FASTER)
        entries["Small: faster"] = _number(min(theirs) / small["bvd"]) + missed
    return entries


def _number(value: float) -> str:
    if value >= 10:
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 2.5 else f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
