"""Rewords the library's messages, which speak of Python's keywords, for the command line."""

import re

from bvd._dumps.errors import DumpError

_PLACE = re.compile(r"(?:y_true|predictions|sample_weight) \((.*)\)(?= (?:is|sums) )", re.S)

# The first that matches wins. A label is in quotes, and must stay as it is.
_REWORDINGS = {
    r"""'[^']*'|"[^"]*\"""": r"\g<0>",
    r"loss='(\w+)' or '(\w+)'": r"--loss \1 or \2",
    r"loss='zero_one' or a CostMatrix": "--loss zero_one or --costs",
    r"loss='(\w+)'": r"--loss \1",
    r"nan_policy='omit'": "--nan-policy omit",
    r"from_logits(?:=True)?": "--from-logits",
    r"pos_label=": "--pos-label ",
    r"pos_label": "--pos-label",
    r"^threshold|(?<=a )threshold|(?<=eave )threshold": "--threshold",
    r"(?<=there, )with labels=\[\.\.\.\]": "in --costs FILE",
    r"labels=\[\.\.\.\]": "--labels",
    r"^labels\[\d+\]|(?<=in )labels|(?<=eave )labels|(?<=One of )labels": "--labels",
    r"If these are probabilities, wrap .*? argmax\. ": "",
    r"(column|logits), as in predictions\[.*": r"\1.",
    r"If the columns of y_true are repeated.*": "",
    r"The values for examples? [\d to]+ are": "Some values are",
    r"^sample_weight": "The column of weights",
    r"sample_weight": "weight",
    r"a y_true": "a truth",
    r"y_true": "the truth",
    r"predictions (has|was)": r"the dump \1",
}


def reworded(error: Exception, dump: str) -> str:
    """Begins with the place of the bad cell, or else with the name of the dump."""
    message = str(error)
    place = _PLACE.match(message)
    rest = message[place.end() :] if place else message
    if isinstance(error, DumpError):  # It already names files and flags.
        return f"{place[1]},{rest}" if place else message
    rest = _with_flags(rest)
    return f"{place[1]},{rest}" if place else f"{dump}: {rest}"


def _with_flags(message: str) -> str:
    def reword(found: re.Match[str]) -> str:
        matches = ((re.compile(old).match(message, found.start()), new) for old, new in rules)
        return next(match.expand(new) for match, new in matches if match)

    rules = _REWORDINGS.items()
    # Nothing starts inside a word, and so an apostrophe opens no quotation.
    return re.sub(rf"(?<!\w)(?:{'|'.join(_REWORDINGS)})", reword, message).rstrip()
