"""What section 4 claims, and how each claim is measured."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from rerun.trends import MARKED, SLIGHT, Trends

DATASETS = frozenset(
    """annealing audiology breast-cancer chess credit diabetes echocardiogram glass heart-disease
    hepatitis horse-colic hypothyroid iris labor led lenses liver-disorders lung-cancer lymphography
    mushroom post-operative primary-tumor promoters solar-flare sonar soybean-small
    splice-junctions voting-records wine zoology""".split()  # noqa: SIM905
)


class Count(NamedTuple):
    """The number of data sets in which something happens."""

    text: str
    paper: int
    happens: Callable[[Trends], pd.Series]


class Change(NamedTuple):
    """A term's mean change from the first value to the last, in percentage points."""

    symbol: str
    paper: float


class Statement(NamedTuple):
    """A claim in words. It holds in a split whose figure is on that side of the limit."""

    text: str
    figure: str
    measure: Callable[[Trends], float]
    side: str
    limit: float


def _moves(symbol: str, name: str, n_falls: int, n_rises: int) -> list[Count]:
    return [
        Count(f"{name} falls", n_falls, lambda t: t.falls(symbol)),
        Count(f"{name} rises", n_rises, lambda t: t.rises(symbol)),
    ]


def _best(place: str, name: str, paper: int) -> Count:
    return Count(f"Loss is lowest {name}", paper, lambda t: t.best() == place)


def _on_average(text: str, symbol: str, side: str) -> Statement:
    return Statement(text, f"Mean change in {symbol}", lambda t: t.change(symbol).mean(), side, 0)


def _falls_more(text: str, first: str, second: str) -> Statement:
    figure = f"Mean fall in {first} less that in {second}"
    return Statement(text, figure, lambda t: (t.change(second) - t.change(first)).mean(), ">", 0)


def _tests(text: str, symbol: str, side: str) -> list[Statement]:
    return [
        Statement(text, "Sign test's p", lambda t: t.p_of_fall(symbol, "sign"), side, 0.05),
        Statement(text, "Wilcoxon's p", lambda t: t.p_of_fall(symbol, "wilcoxon"), side, 0.05),
    ]


COUNTS = {
    "depth": [
        Count("Bias drops", 25, Trends.bias_drops),
        Count("… and rises again", 9, Trends.bias_rebounds),
        Count("… markedly", 3, lambda t: t.bias_rebounds(MARKED)),
        Count("Bias rises overall", 5, lambda t: t.rises("B")),
        Count("… markedly", 3, lambda t: t.change("B") > MARKED),
        Count("Net variance rises", 26, lambda t: t.rises("V")),
        Count("… evenly and slowly", 17, Trends.variance_rises_evenly),
        Count("… less regularly", 9, lambda t: t.rises("V") & ~t.variance_rises_evenly()),
        _best("first", "for a stump", 6),
        _best("between", "at a level between", 10),
        _best("last", "with no limit", 14),
    ],
    "boosting": [
        *_moves("L", "Loss", 21, 3),
        *_moves("B", "Bias", 14, 7),
        *_moves("V", "Net variance", 18, 7),
    ],
    "knn": [
        _best("first", "at k = 1", 13),
        _best("between", "at a k between", 6),
        _best("last", "at k = 21", 11),
    ],
}

CHANGES = {
    "boosting": [Change("B", -0.6), Change("V", -2.5), Change("Vu", -3.0), Change("Vb", -0.5)],
    "knn": [Change("B", 4.9), Change("V", -0.8), Change("Vu", -0.5), Change("Vb", 0.3)],
}

STATEMENTS = {
    "pruning": [
        Statement(
            "From 5% up, the confidence has a minor effect",
            "Median of the largest range of L, B or V",
            lambda t: t.largest_range(5).median(),
            "<",
            MARKED,
        ),
        Statement(
            "At 0%, loss is very high",
            "Median fall in L from 0% to 5%",
            lambda t: -t.change("L", until=5).median(),
            ">",
            MARKED,
        ),
        Statement(
            "At 0%, bias is very high",
            "Median fall in B from 0% to 5%",
            lambda t: -t.change("B", until=5).median(),
            ">",
            MARKED,
        ),
    ],
    "depth": [
        Statement(
            "Bias falls mostly in the first few levels",
            "% of its fall by level 5",
            lambda t: t.early_share("B", until=5),
            ">",
            50,
        ),
        Statement(
            "Bias rises markedly in echocardiogram, post-operative and sonar",
            "Number of the three",
            lambda t: (
                t.change("B").filter(["echocardiogram", "post-operative", "sonar"]) > MARKED
            ).sum(),
            ">",
            2,
        ),
        Statement(
            "Vu and Vb start out similar",
            "Vb as % of Vu, for a stump",
            lambda t: t.offset().iloc[0],
            ">",
            75,
        ),
        Statement(
            "Vb rises more slowly than Vu, or falls",
            "% of the data sets",
            lambda t: 100 * (t.change("Vb") < t.change("Vu")).mean(),
            ">",
            50,
        ),
        Statement(
            "At every level, Vb offsets much of Vu",
            "Lowest Vb as % of Vu",
            lambda t: t.offset().min(),
            ">",
            25,
        ),
    ],
    "boosting": [
        _falls_more("Variance falls more than bias", "V", "B"),
        *_tests("The fall in variance is significant", "V", "<"),
        *_tests("The fall in bias is not", "B", ">"),
        _falls_more("Vu falls more than Vb", "Vu", "Vb"),
        _on_average("Vb falls too", "Vb", "<"),
        Statement(
            "Bias falls mostly in the first few rounds",
            "% of its fall by round 5",
            lambda t: t.early_share("B", until=5),
            ">",
            50,
        ),
        Statement(
            "Variance falls more gradually",
            "That % less the one of V",
            lambda t: t.early_share("B", until=5) - t.early_share("V", until=5),
            ">",
            0,
        ),
        Statement(
            "Loss is stable by round 20",
            "Median size of its later change",
            lambda t: t.drift_after(20).median(),
            "<",
            SLIGHT,
        ),
    ],
    "knn": [
        _on_average("Bias rises with k", "B", ">"),
        _on_average("Variance falls", "V", "<"),
        _on_average("Loss rises", "L", ">"),
        _on_average("Vu falls", "Vu", "<"),
        _on_average("Vb rises", "Vb", ">"),
        Statement(
            "Bias and variance move the same way in several data sets",
            "Their number",
            lambda t: (t.change("B") * t.change("V") > 0).sum(),
            ">",
            2,
        ),
    ],
}
