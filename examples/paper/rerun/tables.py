"""The paper's claims beside a run's figures, in Markdown."""

import operator
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from rerun import claims
from rerun.trends import SLIGHT, TERMS, Trends

_TITLES = {
    "pruning": "Pruning confidence",
    "depth": "Tree depth",
    "boosting": "Boosting",
    "knn": "k-nearest neighbours",
}
_SIDES = {"<": operator.lt, ">": operator.gt}
_UNJUDGED = "n/a"


def render(results: pd.DataFrame) -> str:
    """A section for each experiment. Only a run on the paper's data sets gets verdicts."""
    is_judged = set(results["dataset"]) == claims.DATASETS
    blocks = [] if is_judged else ["These are not the paper's 30 data sets: there are no verdicts."]
    for name, rows in results.groupby("experiment", sort=False):
        splits = [Trends(split) for _, split in rows.groupby("split")]
        blocks += [f"### {_TITLES[name]}", _describe(rows)]
        if name in claims.COUNTS:
            blocks.append(_counts(claims.COUNTS[name], splits, is_judged))
        if name in claims.CHANGES:
            blocks.append(_changes(claims.CHANGES[name], splits, is_judged))
        blocks.append(_statements(claims.STATEMENTS[name], splits, is_judged))
    return "\n\n".join(blocks) + "\n"


def agrees(paper: float, figures: Sequence[float], precision: float) -> bool:
    """Whether one more split could give the paper's figure: is it in the 95% prediction interval?

    `precision` is the step to which the paper rounds.
    """
    n = len(figures)
    reach = stats.t.ppf(0.975, n - 1) * np.std(figures, ddof=1) * np.sqrt(1 + 1 / n)
    return bool(abs(paper - np.mean(figures)) <= reach + precision / 2)


def _describe(rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    return (
        f"Learner: {first['learner']}. Values: {rows['value'].min():g} to {rows['value'].max():g}. "
        f"Data sets: {rows['dataset'].nunique()}. Splits: {rows['split'].nunique()}. "
        f"Samples: {first['n_models']}."
    )


def _counts(counts: list[claims.Count], splits: list[Trends], is_judged: bool) -> str:
    rows = []
    for count in counts:
        row = [count.text, str(count.paper)]
        for tolerance in (0, SLIGHT):
            figures = [count.happens(replace(t, tolerance=tolerance)).sum() for t in splits]
            row += [_spread(figures, ".3g"), _verdict(count.paper, figures, 1, is_judged)]
        rows.append(row)
    header = ["Data sets in which", "Paper", "Any change", "Agrees"]
    return _table([*header, f"Changes over {SLIGHT}", "Agrees"], rows)


def _changes(changes: list[claims.Change], splits: list[Trends], is_judged: bool) -> str:
    rows = []
    for symbol, paper in changes:
        figures = [t.change(symbol).mean() for t in splits]
        name = f"{TERMS[symbol].replace('_', ' ').capitalize()} ({symbol})"
        verdict = _verdict(paper, figures, 0.1, is_judged)
        rows.append([name, f"{paper:+.1f}", _spread(figures, "+z.1f"), verdict])
    return _table(["Mean change in", "Paper", "Here", "Agrees"], rows)


def _statements(statements: list[claims.Statement], splits: list[Trends], is_judged: bool) -> str:
    rows = []
    for text, figure, measure, side, limit in statements:
        figures = np.array([measure(t) for t in splits], float)
        if np.isnan(figures).any():
            here, verdict = "not measured", _UNJUDGED
        else:
            here = _spread(figures.tolist(), ".3g")
            n_held = _SIDES[side](figures, limit).sum()
            verdict = f"{n_held} of {len(splits)}" if is_judged else _UNJUDGED
        rows.append([text, figure, f"{side} {limit}", here, verdict])
    return _table(["The paper says", "Figure", "Needs", "Here", "Holds in"], rows)


def _verdict(paper: float, figures: Sequence[float], precision: float, is_judged: bool) -> str:
    if not is_judged or len(figures) < 2:
        return _UNJUDGED
    return "yes" if agrees(paper, figures, precision) else "**no**"


def _spread(figures: Sequence[float], style: str) -> str:
    return f"{np.mean(figures):{style}} ({min(figures):{style}} to {max(figures):{style}})"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
