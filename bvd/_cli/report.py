"""Results as rows, and rows as text."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import bvd
from bvd._cli.job import Job, Outcome
from bvd._cli.messages import printable
from bvd._dumps.spelling import NUMBER
from bvd._problem import TERMS
from bvd._results import SPLIT
from bvd._tables import format_for

Row = dict[str, Any]

RESULT_FIELDS = [field.name for field in fields(bvd.Decomposition)]
_BOUNDS = [(term, end) for term in TERMS + SPLIT for end in ("low", "high")]
_SHOWN_TERMS = ("loss", "bias", "net_variance", "variance")
_FORMULA_STARTS = ("=", "+", "-", "@")


def columns_for(job: Job) -> list[str]:
    bounds = [f"{term}_{end}" for term, end in _BOUNDS] if job.confidence else []
    return ["group"] * job.has_groups + RESULT_FIELDS + bounds


def rows_of(outcome: Outcome) -> list[Row]:
    """The whole, which has no group, and then each group."""
    whole = dict(vars(outcome.whole))
    for term, end in _BOUNDS if outcome.intervals else []:
        whole[f"{term}_{end}"] = getattr(getattr(outcome.intervals, term), end, None)
    return [whole, *({"group": name, **vars(part)} for name, part in outcome.groups.items())]


def as_one_object(outcome: Outcome) -> str:
    result = outcome.whole.to_dict()
    if outcome.groups:
        result["groups"] = {name: part.to_dict() for name, part in outcome.groups.items()}
    if outcome.intervals:
        result["intervals"] = outcome.intervals.to_dict()
    return json.dumps(result, indent=2) + "\n"


def as_sum(outcome: Outcome) -> str:
    """For people: the terms as they add up, and then any groups and intervals."""
    sections = [repr(outcome.whole)]
    if outcome.groups:
        sections.append(as_table(rows_of(outcome)[1:], ["group"]).rstrip())
    if outcome.intervals:
        sections.append(repr(outcome.intervals))
    return "\n\n".join(sections) + "\n"


def as_table(rows: Sequence[Row], columns: Sequence[str]) -> str:
    """For people. Of `columns`, it shows those that name a row."""
    keys = [name for name in ("dump", "group") if name in columns]
    spec = format_for(max((row.get("loss") or 0.0 for row in rows), default=0.0))
    table = [[*keys, "examples", "models", *(term.replace("_", " ") for term in _SHOWN_TERMS)]]
    for row in rows:
        cells = [printable(row.get(key) or "") for key in keys]
        if not row.get("error"):
            cells += [f"{row['n_examples']:,}", f"{row['n_models']:,}"]
            cells += [f"{row[term]:{spec}}" for term in _SHOWN_TERMS]
        table.append(cells)
    widths = [max(len(cells[i]) for cells in table if i < len(cells)) for i in range(len(table[0]))]
    lines = []
    for cells, row in zip(table, [{}, *rows], strict=True):
        sides = "<" * len(keys) + ">" * len(cells)
        padded = [
            f"{cell:{side}{width}}" for cell, side, width in zip(cells, sides, widths, strict=False)
        ]
        lines.append("  ".join([*padded, printable(row.get("error") or "")]).rstrip() + "\n")
    return "".join(lines)


def as_delimited(rows: Sequence[Row], columns: Sequence[str], separator: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        cells = map(row.get, columns)
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue()


def as_json(rows: Sequence[Row], columns: Sequence[str], lines: bool) -> str:
    records = [{name: row.get(name) for name in columns} for row in rows]
    if lines:
        return "".join(json.dumps(record) + "\n" for record in records)
    return json.dumps(records, indent=2) + "\n"


def inert(text: str) -> str:
    """Text that neither a spreadsheet nor a terminal will act on."""
    text = printable(text)
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
