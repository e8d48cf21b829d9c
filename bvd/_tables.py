"""How a decomposition prints."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bvd._results import Decomposition

_BIAS_NOTES = {
    "zero_one": "the most voted class is wrong",
    "costs": "the cost of the main prediction",
    "squared": "the squared error of the mean prediction",
    "absolute": "the error of the median prediction",
    "log": "the divergence of the models' geometric mean",
    "brier": "the squared error of the mean probabilities",
}
_VARIANCE_NOTES = {
    "zero_one": ["where the most voted", "class is wrong, straying from it can only help"],
    "costs": ["where the main prediction", "is wrong, straying from it may help"],
    "absolute": ["straying from the median", "towards the truth helps"],
}


def tabulate(result: "Decomposition") -> str:
    """A title, the terms that add up to the loss, and then those that do not."""
    # Under the other losses, noise and variance are their own effects.
    aside = _VARIANCE_NOTES.get(result.loss_name)
    has_noise = bool(result.noise or result.noise_effect)
    values = [result.noise, result.bias, result.variance, result.noise_effect, result.net_variance]
    spec = format_for(result.loss or max(map(abs, values)))

    terms = [("bias", result.bias, _BIAS_NOTES.get(result.loss_name, ""))]
    if has_noise and aside:
        terms.insert(0, ("noise effect", result.noise_effect, "what the noise adds"))
    elif has_noise:
        terms.insert(0, ("noise", result.noise, "no model can avoid it"))
    if not aside:
        terms.append(("variance", result.variance, "the models' spread around it"))
    elif result.variance_on_unbiased is None:
        terms.append(("net variance", result.net_variance, "what the variance adds"))
    else:
        gained, saved = result.variance_on_unbiased, result.variance_on_biased
        split = f"= {gained:{spec}} on unbiased examples - {saved:{spec}} on biased"
        terms.append(("net variance", result.net_variance, split))

    rows = [(f"{'+' if i else ' '} {name}", *rest) for i, (name, *rest) in enumerate(terms)]
    rows.append(("= loss", result.loss, ""))
    if aside and has_noise:
        rows.append(("  noise", result.noise, "not a term of the sum: the least possible loss"))
    if aside:
        rows.append(("  variance", result.variance, f"not a term of the sum: {aside[0]}"))

    width = max(len(f"{-1:{spec}}"), *[len(f"{value:{spec}}") for _, value, _ in rows])
    lines = [f"{name:<15}{value:{spec[0]}{width}{spec[1:]}}  {note}" for name, value, note in rows]
    if aside:
        lines.append(" " * (width + 17) + aside[1])
    return "\n".join([_title(result), *map(str.rstrip, lines)])


def format_for(loss: float) -> str:
    """Enough decimals to show three digits of the loss, and no minus sign on a zero."""
    exponent = int(f"{loss:e}".partition("e")[2] or 0)
    return f"z.{max(4, 2 - exponent)}f" if -9 <= exponent < 12 else "z.4e"


def _title(result: "Decomposition") -> str:
    name = "cost" if result.loss_name == "costs" else f"{result.loss_name} loss"
    models, examples = counted(result.n_models, "model"), counted(result.n_examples, "example")
    notes = []
    if result.n_ties:
        notes.append(f"{result.n_ties:,} tied, ties={result.ties!r}")
    if result.n_dropped:
        notes.append(f"{result.n_dropped:,} more dropped")
    return f"{name} of {models} on {examples}" + (f" ({'; '.join(notes)})" if notes else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
