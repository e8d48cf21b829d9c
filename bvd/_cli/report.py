"""Results as rows, and rows in each format."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import fields
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

import bvd
from bvd._cli.job import Job, Outcome
from bvd._cli.messages import printable
from bvd._dumps import arrow, strings
from bvd._dumps.spelling import NUMBER
from bvd._problem import TERMS
from bvd._results import SPLIT
from bvd._tables import format_for

Row = dict[str, Any]

RESULT_FIELDS = [field.name for field in fields(bvd.Decomposition)]
SEPARATORS = {"csv": ",", "tsv": "\t"}
_BOUNDS = [(term, end) for term in TERMS + SPLIT for end in ("low", "high")]
_SHOWN_TERMS = ("loss", "noise_effect", "bias", "net_variance", "variance")
_TEXT_COLUMNS = ("dump", "group", "loss_name", "ties", "error", "notes")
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
        sections.append(_as_table(rows_of(outcome)[1:], ["group"]).rstrip())
    if outcome.intervals:
        sections.append(repr(outcome.intervals))
    return "\n\n".join(sections) + "\n"


def render(rows: Sequence[Row], columns: Sequence[str], form: str) -> str | bytes:
    if form == "table":
        return _as_table(rows, columns)
    if form == "parquet":
        return _as_parquet(rows, columns)
    if form in SEPARATORS:
        return _as_delimited(rows, columns, SEPARATORS[form])
    records = [{name: row.get(name) for name in columns} for row in rows]
    if form == "jsonl":
        return "".join(json.dumps(record) + "\n" for record in records)
    return json.dumps(records, indent=2) + "\n"


def inert(text: str) -> str:
    """A cell that neither a spreadsheet nor a terminal will act on."""
    text = printable(text, keep="\t\n")
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) and not NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _as_table(rows: Sequence[Row], columns: Sequence[str]) -> str:
    """For people. Of `columns`, it shows those that name a row."""
    keys = [name for name in ("dump", "group") if name in columns]
    has_noise = any(row.get("noise_effect") for row in rows)
    terms = [term for term in _SHOWN_TERMS if has_noise or term != "noise_effect"]
    spec = format_for(max(row.get("loss", 0.0) for row in rows))

    def figure(row: Row, term: str) -> str:
        high = row.get(f"{term}_high")
        return f"{row[term]:{spec}}" + ("" if high is None else f" ± {high - row[term]:{spec}}")

    table = [[*keys, "examples", "models", *(term.replace("_", " ") for term in terms)]]
    for row in rows:
        cells = [printable(row.get(key, "")) for key in keys]
        if "error" not in row:
            cells += [f"{row['n_examples']:,}", f"{row['n_models']:,}"]
            cells += [figure(row, term) for term in terms]
        table.append(cells)
    widths = [max(map(len, column)) for column in zip_longest(*table, fillvalue="")]
    lines = []
    for cells, row in zip(table, [{}, *rows], strict=True):
        padded = [
            cell.ljust(widths[i]) if i < len(keys) else cell.rjust(widths[i])
            for i, cell in enumerate(cells)
        ]
        lines.append("  ".join([*padded, printable(row.get("error", ""))]).rstrip() + "\n")
    return "".join(lines)


def _as_delimited(rows: Sequence[Row], columns: Sequence[str], separator: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        cells = map(row.get, columns)
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue()


def _as_parquet(rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    import pyarrow.parquet

    def column(name: str) -> pa.Array:
        """Its type does not depend on its cells, which may all be null."""
        cells = [row.get(name) for row in rows]
        is_null = np.array([cell is None for cell in cells])
        if name in _TEXT_COLUMNS:
            texts = strings.from_list([cell or "" for cell in cells])
            return texts.take(arrow.from_numpy(np.arange(len(cells)), is_null))
        dtype = np.int64 if name.startswith("n_") else np.float64
        return arrow.from_numpy(np.array([0 if x is None else x for x in cells], dtype), is_null)

    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({name: column(name) for name in columns}), file)
    return file.getvalue()
