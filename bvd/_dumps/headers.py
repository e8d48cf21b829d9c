"""Settles, by the files' lengths, the first rows that could be a header or data."""

from collections.abc import Collection, Sequence

from bvd._dumps.errors import DumpError
from bvd._dumps.sheet import Sheet


def settle_headers(sheets: Sequence[Sheet], truth: Sheet | None) -> None:
    """For sheets that each have a row per example."""
    every = [*sheets, truth] if truth else list(sheets)
    doubts = {sheet.doubt for sheet in every}
    # A lone 0 beside files without doubt is mostly a label, and not worth a pass over a large file.
    if (
        "real" in doubts
        or doubts == {"zero"}
        or (doubts != {"none"} and all(sheet.is_quick_to_count() for sheet in sheets))
    ):
        settle_by_length(every, truth)


def settle_by_length(
    sheets: Sequence[Sheet], truth: Sheet | None, allowed: Collection[int] = ()
) -> None:
    """Takes the headers that leave them all one length, which must be `allowed` if any is."""
    lengths = [sheet.count_rows() for sheet in sheets]
    options = [{n, n - (sheet.doubt != "none")} for sheet, n in zip(sheets, lengths, strict=True)]
    shared = set.intersection(*options).intersection(allowed or options[0]) - {0}
    if len(shared) > 1:
        unsure = [sheet for sheet in sheets if sheet.doubt == "real"]
        if not allowed and all(sheet.doubt == "zero" for sheet in sheets):
            unsure = list(sheets)
        if unsure:
            raise header_or_data(unsure[0], is_truth=unsure[0] is truth)
    for sheet, length in zip(sheets, lengths, strict=True):
        if length > max(shared, default=length):
            sheet.take_header()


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
