"""Prints a table of how often the intervals cover a known answer.

In each world the examples differ, and so do the models: each has a trait that shows on every
example, so that more examples cannot make up for few models.
"""

import argparse
from itertools import product
from math import comb
from typing import NamedTuple

import numpy as np

import bvd

TERMS = ("loss", "bias", "variance", "net_variance")


class Regressor(NamedTuple):
    """Its error is the example's own, plus the model's offset, plus scatter: all normal."""

    example_sd: float
    model_sd: float
    scatter_sd: float
    loss = "squared"

    @staticmethod
    def draw_examples(rng, n):
        """The truth, and what makes each example hard for every learner."""
        return rng.normal(size=n), rng.normal(size=n)

    def predict(self, rng, truth, hardness, m):
        errors = rng.standard_normal((m, len(truth)), np.float32) * np.float32(self.scatter_sd)
        errors += rng.normal(0, self.model_sd, (m, 1))
        errors += truth + self.example_sd * hardness
        return errors

    def expected(self, m):
        spread = self.model_sd**2 + self.scatter_sd**2
        loss, variance = self.example_sd**2 + spread, spread * (m - 1) / m
        return np.array([loss, loss - variance, variance, variance])


class Classifier(NamedTuple):
    """Three classes. A right answer's log odds are the example's ease plus the model's skill."""

    mean_skill: float
    skill_step: float
    loss = "zero_one"
    EASES = np.linspace(-2, 4, 13)
    SKILLS = np.linspace(-1, 1, 5)
    TO_RIVAL = 0.8  # The share of the wrong answers that go to one of the two wrong classes.

    @classmethod
    def draw_examples(cls, rng, n):
        return rng.integers(3, size=n, dtype=np.uint8), rng.integers(len(cls.EASES), size=n)

    def chances(self):
        """Of a right answer: skills x eases."""
        odds = np.exp(self.EASES + self.mean_skill + self.skill_step * self.SKILLS[:, None])
        return odds / (1 + odds)

    def predict(self, rng, truth, ease, m):
        right = self.chances().astype(np.float32)[:, ease][rng.integers(len(self.SKILLS), size=m)]
        draw = rng.random(right.shape, np.float32)
        return (truth + (draw > right) + (draw > right + self.TO_RIVAL * (1 - right))) % 3

    def expected(self, m):
        """Exact: given an example's ease, its votes are multinomial."""
        splits = [(a, b, m - a - b) for a in range(m + 1) for b in range(m + 1 - a)]
        ways = np.array([float(comb(m, a) * comb(m - a, b)) for a, b, _ in splits])
        votes, right = np.array(splits), self.chances().mean(axis=0)
        shares = np.stack([right, self.TO_RIVAL * (1 - right), (1 - self.TO_RIVAL) * (1 - right)])
        chance = ways * (shares ** votes[..., None]).prod(axis=1).mean(axis=1)
        is_mode = votes == votes.max(axis=1, keepdims=True)
        loss, bias = 1 - votes[:, 0] / m, 1 - is_mode[:, 0] / is_mode.sum(axis=1)
        return np.array([loss, bias, 1 - votes.max(axis=1) / m, loss - bias]) @ chance


LEARNERS = {
    "zero_one": (Classifier(0, 0.5), Classifier(0.3, 0.3)),
    "squared": (Regressor(1, 0.3, 0.7), Regressor(0.8, 0.4, 1)),
    # A hard case: a model's loss is nearly the square of one normal number, and so is skewed.
    "squared, skewed": (Regressor(0.3, 1, 0.1),),
}
ROWS = [
    *product(
        (bvd.confidence_interval, bvd.compare), ("zero_one", "squared"), (10, 100), (200, 10_000)
    ),
    *product((bvd.confidence_interval,), ("squared, skewed",), (10, 30, 100), (200,)),
]


def simulate(function, world, m, n, n_trials, **options):
    """For each term: the share of the intervals that cover it, and their mean width over the
    width that the estimates' real spread calls for."""
    learners = LEARNERS[world][: 2 if function is bvd.compare else 1]
    loss = learners[0].loss
    answer = learners[0].expected(m) - sum(other.expected(m) for other in learners[1:])
    intervals = []
    for trial in range(n_trials):
        rng = np.random.default_rng([m, n, trial])
        truth, hardness = learners[0].draw_examples(rng, n)
        predictions = [learner.predict(rng, truth, hardness, m) for learner in learners]
        result = function(truth, *predictions, loss=loss, model_axis=0, random_state=rng, **options)
        intervals.append([getattr(result, name) for name in TERMS])
    estimate, low, high = np.transpose(intervals, (2, 0, 1))
    covered = ((low <= answer) & (answer <= high)).mean(axis=0)
    return covered, (high - low).mean(axis=0) / (2 * 1.96 * estimate.std(axis=0, ddof=1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="test sets for each row")
    parser.add_argument("--max-examples", type=int, default=10_000, help="skip larger rows")
    arguments = parser.parse_args()
    print("| function | loss | models | examples | " + " | ".join(map("`{}`".format, TERMS)) + " |")
    print("|---|---" + "|--:" * (2 + len(TERMS)) + "|")
    for function, world, m, n in ROWS:
        if n > arguments.max_examples:
            continue
        figures = zip(*simulate(function, world, m, n, arguments.trials), strict=True)
        cells = " | ".join(f"{covered:.1%} ({width:.1f})" for covered, width in figures)
        print(f"| `{function.__name__}` | {world} | {m} | {n:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
