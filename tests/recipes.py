"""Seeded problems for every loss, in the form that the engine and the reference take."""

import random
from dataclasses import dataclass

import numpy as np
from awkward import DTYPES, KINDS, LAYOUTS, ORIENTATIONS, around, make_votes, name_classes

from bvd._problem import Codes, Problem, Source

FLOATS = ["float16", "float32", "float64"]
SCORES = ["probabilities", "logits"]
LABEL_LOSSES = ["zero_one", "costs", "kohavi_wolpert"]
LOSSES_AND_FORMS = [
    *((loss, form) for loss in LABEL_LOSSES for form in ["labels", *SCORES]),
    *((loss, "values") for loss in ["squared", "absolute"]),
    *((loss, form) for loss in ["log", "brier"] for form in SCORES),
]
SIX_TERMS = ["loss", "noise", "bias", "variance", "noise_effect", "net_variance"]


@dataclass
class Recipe:
    """Prints short, and ``Recipe(...).problem()`` repeats a failure."""

    loss: str
    form: str
    n: int
    m: int
    n_classes: int
    width: int = 0
    kind: str = "realistic"
    dtype: str = "float64"
    orientation: str = "row per example"
    layout: str = "contiguous"
    n_observations: int = 1
    """0 for a truth of probabilities."""
    model_weight: str | None = None
    sample_weight: str | None = None
    gaps: float = 0
    ties: str = "average"
    names: str = "codes"
    """How labels are stored: as codes from 0, behind a lookup, or as any integers."""
    seed: int = 0

    def problem(self):
        rng = np.random.default_rng(self.seed)
        truth, votes = make_votes(self.kind, self.n, self.m, self.n_classes, self.seed)
        model_weight = make_weights(rng, self.model_weight, self.m)
        has_gap_label = self.gaps and self.names != "any"
        return Problem(
            loss=self.loss,
            truth=self._truth(rng, truth),
            predictions=self._source(rng, votes, self.form, self.dtype, self.orientation),
            ties=self.ties,
            n_classes=0 if self.form == "values" or self.names == "any" else self.n_classes,
            costs=make_costs(rng, self.n_classes) if self.loss == "costs" else None,
            positive=int(rng.integers(2)),
            threshold=float(rng.choice([0.25, 0.5, 0.3])),
            tolerance=float(np.finfo(self.dtype).eps) ** 0.5 if self.dtype in FLOATS else 0.0,
            omit=bool(self.gaps),
            gap=self.n_classes if has_gap_label and self.form != "values" else None,
            sample_weight=make_weights(rng, self.sample_weight, self.n),
            model_weight=None if model_weight is None else model_weight / model_weight.max(),
            unbiased=model_weight is None and bool(rng.integers(2)),
        )

    def _truth(self, rng, truth):
        if not self.n_observations:
            counts = rng.integers(3, size=(self.n, self.n_classes))
            counts[np.arange(self.n), truth] += 1
            table = counts / counts.sum(axis=1, keepdims=True)
            return Source([Codes(table)], "probabilities", self.n_classes)
        others = rng.integers(self.n_classes, size=(self.n, self.n_observations))
        observed = np.where(rng.random(others.shape) < 0.6, truth[:, None], others)
        form = "values" if self.form == "values" else "labels"
        dtype = self.dtype if self.form == form else "int32"
        orientation = ORIENTATIONS[2 if self.n_observations == 1 else rng.integers(2)]
        return self._source(rng, observed, form, dtype, orientation)

    def _source(self, rng, votes, form, dtype, orientation):
        gaps = rng.random(votes.shape) < self.gaps
        lookup, first = None, 0
        if form != "labels":
            cells = self._numbers(rng, votes, form).astype(dtype)
        elif self.names == "any":
            # The input layer renumbers labels that int32 does not hold.
            narrow = {"uint32": "uint16", "uint64": "uint16", "int64": "int32", "float64": "int32"}
            labels = name_classes(narrow.get(dtype, dtype), self.n_classes, "sparse")
            cells = labels.take(votes, mode="wrap").astype(dtype)
        else:
            if dtype not in FLOATS:
                votes = np.where(gaps, self.n_classes, votes)
            if self.names == "lookup":
                lookup, first = rng.permutation(self.n_classes + 1).astype(np.int32), 3
                votes = np.argsort(lookup)[votes] + first
            cells = votes.astype(dtype)
        if dtype in FLOATS:
            # One NaN makes a gap of the whole prediction.
            cells[(gaps, rng.integers(self.width)) if cells.ndim == 3 else gaps] = np.nan

        lay_out = LAYOUTS[self.layout]
        if orientation == "array per model":
            parts = list(map(lay_out, cells.swapaxes(0, 1)))
        elif orientation == "row per model":
            parts = [lay_out(cells.swapaxes(0, 1)).swapaxes(0, 1)]
        else:
            parts = [lay_out(cells)]
        width = 0 if form == "labels" else self.width
        return Source([Codes(part, lookup, first) for part in parts], form, width)

    def _numbers(self, rng, votes, form):
        """Unless they are realistic, they are coarse, so that they tie."""
        if self.width:
            numbers = 2.0 * (votes[..., None] % self.width == np.arange(self.width))
        else:
            numbers = 2.0 * (votes % 3) - 1
        if self.kind != "unanimous":
            numbers += rng.normal(0, 1.5, numbers.shape)
        if self.kind != "realistic":
            numbers = numbers.round()
        if form != "probabilities":
            return numbers if self.dtype in FLOATS else abs(numbers)
        if not self.width:
            return np.clip(numbers / 4 + 0.5, 0, 1)
        odds = np.exp(numbers) * (numbers >= np.minimum(numbers.max(axis=-1, keepdims=True), 0))
        return odds / odds.sum(axis=-1, keepdims=True)


def make_weights(rng, kind, count):
    """Tenths tie, but only to rounding, and some of them are 0."""
    if kind is None:
        return None
    weights = rng.integers(4, size=count) / 10 if kind == "tenths" else rng.random(count) + 0.01
    weights[rng.integers(count)] = 0.3
    return weights


def make_costs(rng, n_classes):
    costs = rng.integers(1, 4, (n_classes, n_classes)) * rng.choice([1, 0.1])
    np.fill_diagonal(costs, 0)
    return costs + rng.integers(2) * rng.integers(3, size=(n_classes, 1))


def dtypes_for(form):
    return FLOATS if form in SCORES else DTYPES


def recipes(count, loss, form, tiny=False, **fixed):
    """`count` random recipes, the same each time, with these fields fixed."""
    rng = random.Random(repr((loss, form, tiny, fixed)))
    for _ in range(count):
        dtype = fixed.get("dtype") or rng.choice(dtypes_for(form) + 2 * FLOATS)
        yield Recipe(**_draw_fields(rng, loss, form, dtype, tiny) | fixed)


def _draw_fields(rng, loss, form, dtype, tiny):
    n_observations = rng.choice([1, 1, 1, 2, 5, 3 if tiny else 33, 4 if form == "values" else 0])
    names = "codes"
    if form == "labels" and dtype != "bool":
        may_be_any = loss != "costs" and n_observations
        names = rng.choice(["codes", "codes", "lookup", "any" if may_be_any else "codes"])

    classes = [2, 2, 3, 4] if tiny else [2, 2, 2, 3, 3, 4, 5, 8, 9, 10, 16, 17, 33, 100, 300]
    if form == "labels":
        classes += [1] if tiny or loss == "costs" else [1, 2000]
    n_classes = 2 if dtype == "bool" else rng.choice(classes)
    if dtype in ("int8", "uint8"):
        n_classes = min(n_classes, 100)
    if form == "values":
        width = rng.choice([0, 0, 0, 1, 2, 3] + ([] if tiny else [8, 17]))
    else:
        width = 0 if form == "labels" or (n_classes == 2 and rng.random() < 0.5) else n_classes

    sizes = range(1, 7) if tiny else [*range(1, 13), *around(16, 32, 64, 128, 256), 100, 1025]
    cells = 40_000 // max(1, width)
    m = rng.choice([size for size in sizes if size <= cells])
    n = rng.choice([size for size in sizes if size * m <= cells and size * n_classes <= 100_000])
    return {
        "loss": loss,
        "form": form,
        "n": n,
        "m": m,
        "n_classes": n_classes,
        "width": width,
        "kind": rng.choice(["realistic", *KINDS]),
        "dtype": dtype,
        "orientation": rng.choice(ORIENTATIONS),
        "layout": rng.choice(["contiguous"] * 5 + list(LAYOUTS)),
        "n_observations": n_observations,
        "model_weight": rng.choice([None, None, "tenths", "any"]),
        "sample_weight": rng.choice([None, None, "tenths", "any"]),
        "gaps": 0 if dtype == "bool" else rng.choice([0, 0, 0, 0.1, 0.6]),
        "ties": rng.choice(["average", "lowest"]),
        "names": names,
        "seed": rng.randrange(2**16),
    }
