"""Settles, by the files' lengths, the first rows that could be a header or data."""

from collections.abc import Sequence

from bvd._dumps.errors import DumpError
from bvd._dumps.sheet import Sheet


def settle_headers(sheets: Sequence[Sheet], truth: Sheet | None) -> list[Sheet]:
    """For sheets that each have a row per example. Returns those that turn out to have headers."""
    every = [*sheets, truth] if truth else list(sheets)
    real = [sheet for sheet in every if sheet.doubt == "real"]
    if not real and (
        all(sheet.doubt == "none" for sheet in every)
        # A lone 0 is mostly a label, and not worth a pass over a large file.
        or not all(sheet.is_quick_to_count() for sheet in sheets)
    ):
        return []

    lengths = [sheet.count_rows() for sheet in every]
    options = [{n, n - (sheet.doubt != "none")} for sheet, n in zip(every, lengths, strict=True)]
    shared = set.intersection(*options) - {0}
    if real and len(shared) > 1:
        raise header_or_data(real[0], is_truth=real[0] is truth)
    if not shared:
        return []
    with_headers = [sheet for sheet, n in zip(every, lengths, strict=True) if n > max(shared)]
    for sheet in with_headers:
        sheet.take_header()
    return with_headers


def header_or_data(sheet: Sheet, is_truth: bool = False) -> DumpError:
    flag = "truth-header" if is_truth else "header"
    return DumpError(
        f"In {sheet.name}, the first row, {sheet.first_row()}, could be a header or data. Say "
        f"which, with --{flag} or --no-{flag}."
    )


def lengths_differ(first: Sheet, n_first: int, second: Sheet, n_second: int | None) -> DumpError:
    """`n_second` is None for more than `n_first`."""
    way_out = "Pass files for the same test set, or give each an id column."
    if n_second is None or abs(n_first - n_second) == 1:
        way_out += (
            " If a first row was misread, say what it is with --header or --no-header, or for the "
            "truth's file --truth-header or --no-truth-header."
        )
    count = "more" if n_second is None else f"{n_second:,}"
    return DumpError(
        f"{first.name} has {n_first:,} examples, but {second.name} has {count}. {way_out}"
    )
