"""Tells a dump's shape, and which way round a matrix is."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from bvd._dumps.blocks import Want, Wants, map_in_order
from bvd._dumps.columns import Columns
from bvd._dumps.errors import DumpError
from bvd._dumps.formats import open_sheet
from bvd._dumps.formats.arrays import ArraySheet
from bvd._dumps.formats.delimited import DelimitedSheet
from bvd._dumps.gathered import Gathered
from bvd._dumps.headers import header_or_data, settle_headers
from bvd._dumps.join import Part
from bvd._dumps.keys import as_keys, to_array
from bvd._dumps.layout import Layout
from bvd._dumps.options import Options
from bvd._dumps.paths import Files
from bvd._dumps.roles import check_names_exist, no_truth, prediction_columns, truth_columns
from bvd._dumps.sheet import Sheet
from bvd._dumps.transposed import Transposed
from bvd._dumps.unused_ids import refuse_unused_ids
from bvd._dumps.wide import Wide

_ROW_PER_MODEL, _COLUMN_PER_MODEL = "a row per model", "a column per model"


def open_layout(files: Files, options: Options, on_file: Callable[[int], object]) -> Layout:
    """`on_file` gets a 1 for each of several files that has been read."""
    is_alone = len(files.predictions) == 1
    sheet = open_sheet(files.predictions[0], options, options.header, is_alone)
    truth = None
    if files.truth is not None:
        truth_sheet = open_sheet(files.truth, options, options.truth_header)
        check_names_exist([sheet, truth_sheet], options)
        truth = Part.read(truth_columns(_as_one_column(truth_sheet), options))
    else:
        check_names_exist([sheet], options)
    if is_alone:
        return _open_one_file(sheet, truth, options)

    first = Part.read(prediction_columns(sheet, options, False, truth is not None), like=truth)

    def read(path: str) -> Part:
        other = open_sheet(path, options, options.header)
        if (other.names, other.has_header, other.depths) == (
            sheet.names,
            sheet.has_header,
            sheet.depths,
        ):
            return Part.read(replace(first.columns, sheet=other), like=first)
        return Part.read(prediction_columns(other, options, False, truth is not None), like=first)

    parts, others = [], files.predictions[1:]
    # Threads only contend for the interpreter over small files.
    for part in chain([first], (map if len(first) < 20_000 else map_in_order)(read, others)):
        parts.append(part)
        on_file(1)
    sheets = [part.columns.sheet for part in parts]
    settle_headers(sheets, truth.columns.sheet if truth else None)
    for part in [*parts, truth] if truth else parts:
        part.drop_header()
    refuse_unused_ids([part.columns for part in ([truth, *parts] if truth else parts)])
    return Gathered(parts, truth, options)


def _open_one_file(sheet: Sheet, truth: Part | None, options: Options) -> Layout:
    if sheet.doubt == "real" and truth is None:
        raise header_or_data(sheet)
    columns = prediction_columns(sheet, options, True, truth is not None)
    if isinstance(sheet, DelimitedSheet) and options.omit and len(columns.wants) == 1:
        sheet.keep_blank_rows()

    wanted = columns.wants["predictions"].columns
    if isinstance(sheet, ArraySheet) and len(wanted) == 1 and sheet.depth(wanted[0]):
        return _open_array(sheet, columns, truth)
    if _has_row_per_model(columns, truth):
        return _open_transposed(columns, truth)
    if "models" in columns.wants:
        return Gathered([Part.read(columns)], truth, options)
    if truth and "ids" not in columns.wants:
        settle_headers([sheet], truth.columns.sheet)
        truth.drop_header()
    if truth:
        refuse_unused_ids([truth.columns, columns])
    return Wide(columns, truth, None)


def _open_array(sheet: ArraySheet, columns: Columns, truth: Part | None) -> Layout:
    [column] = columns.wants["predictions"].columns
    shape = sheet.columns[column].values.shape
    if truth:
        truth.fit_header_to(shape[:2])
        n_examples = len(truth)
    elif "truth" in columns.wants:
        n_examples = len(sheet.columns[columns.wants["truth"].columns[0]])
    else:
        raise no_truth(sheet)
    if "ids" in columns.wants:
        n_examples = len(sheet.columns[columns.wants["ids"].columns[0]])

    axis = columns.options.model_axis
    if axis is None and shape[0] == shape[1] == n_examples > 1:
        raise _square(sheet, n_examples)
    axis = int(shape[0] == n_examples) if axis is None else axis
    if shape[1 - axis] != n_examples:
        raise DumpError(
            f"The truth has {n_examples:,} examples, but {sheet.name} has shape {shape}, and "
            + (
                f"they are not along axis {1 - axis}. Pass --model-axis {1 - axis} instead."
                if shape[axis] == n_examples
                else "neither of its first two axes has that length. Pass files for the same "
                "test set."
            )
        )
    if axis == 0:
        sheet.swap_axes(column)
    return Wide(columns, truth, _COLUMN_PER_MODEL if axis else _ROW_PER_MODEL)


def _has_row_per_model(columns: Columns, truth: Part | None) -> bool:
    sheet, axis = columns.sheet, columns.options.model_axis
    has_ids = "ids" in columns.wants and not columns.index_only
    if columns.depth("predictions") or ("models" in columns.wants and has_ids):
        return False
    if axis is not None:
        return axis == 0
    if truth is None or has_ids or "truth" in columns.wants:
        return False
    width, may_have_header = len(columns.names("predictions")), truth.columns.sheet.doubt != "none"
    if width not in (len(truth), len(truth) - may_have_header) or width == 1:
        return False
    n_rows = sheet.count_rows()
    if "models" in columns.wants or len(truth) not in (n_rows, n_rows - (sheet.doubt != "none")):
        return True
    if width != len(truth) and truth.columns.sheet.doubt == "real":
        raise header_or_data(truth.columns.sheet, is_truth=True)
    # As in a data frame, columns with names of their own are models.
    is_named = sheet.has_header and not all(map(str.isdecimal, columns.names("predictions")))
    if width == len(truth) and not is_named:
        raise _square(sheet, width)
    return False


def _open_transposed(columns: Columns, truth: Part | None) -> Layout:
    sheet, options = columns.sheet, columns.options
    if sheet.doubt == "real":
        raise header_or_data(sheet)
    wants: Wants = {"predictions": columns.wants["predictions"]}
    if naming := columns.wants.get("models") or columns.wants.get("ids"):
        wants["models"] = Want(naming.columns, "text")
    if truth is None and options.has_scores:  # The truth is among the rows.
        wants["predictions"] = wants["predictions"]._replace(kind="labels")
    block = replace(columns, wants=wants).read_whole()
    cells = block["predictions"]
    names = to_array(as_keys(block["models"])) if naming else np.arange(len(cells))
    turned = Transposed(columns, cells, list(map(str, names.tolist())))

    headers = columns.names("predictions")
    has_ids = sheet.has_header and headers != list(map(str, range(len(headers))))
    if truth and "ids" in truth.block and has_ids:
        turned.add_ids("" if truth.columns.index_only else "id", headers)
    flat = replace(options, model_axis=1, model_column=(), prediction_column=(), id_column=())
    if truth:
        truth.fit_header_to([len(headers)])
    return Wide(prediction_columns(turned, flat, True, truth is not None), truth, _ROW_PER_MODEL)


def _as_one_column(sheet: Sheet) -> Sheet:
    """A truth that was saved as one row."""
    if sheet.has_header or len(sheet.names) == 1 or not sheet.is_quick_to_count():
        return sheet
    if sheet.count_rows() > 1:
        return sheet
    cells = sheet.read_whole({"truth": Want(range(len(sheet.names)), "text")})["truth"]
    return ArraySheet(sheet.name, {"1": cells[0]})


def _square(sheet: Sheet, length: int) -> DumpError:
    return DumpError(
        f"{sheet.name} is square, {length:,} by {length:,}, so either axis could hold the models. "
        "Pass --model-axis 0 for a row per model or --model-axis 1 for a column per model."
    )
