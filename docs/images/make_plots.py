"""Draws the pictures of docs/plots.md, from scikit-learn's digits."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import bvd

DEPTHS = range(1, 13)


def save(name, draw, *arguments, height=3.2, **options):
    path = Path(__file__).with_name(f"{name}.png")
    figure = Figure(figsize=(5.5, height), layout="constrained")
    draw(*arguments, ax=figure.subplots(), **options)
    figure.savefig(path, dpi=110)
    Image.open(path).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(path)


def main():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    samples = np.random.default_rng(0).integers(len(y), size=(100, len(y)))
    trees = {depth: DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in DEPTHS}
    votes = {
        depth: [tree.fit(X[rows], y[rows]).predict(X_test) for rows in samples]
        for depth, tree in trees.items()
    }
    results = [bvd.decompose(y_test, each) for each in votes.values()]
    examples = {f"depth {d}": bvd.decompose_examples(y_test, votes[d]) for d in (3, 5, 12)}
    by_digit = {f"digit {d}": part for d, part in examples["depth 3"].by(y_test).items()}

    save("plot_curves", bvd.plot.curves, DEPTHS, results, xlabel="max_depth")
    save("plot_bars", bvd.plot.bars, by_digit)
    save("plot_margins", bvd.plot.margins, examples, height=2.8)
    save("plot_convergence", bvd.plot.convergence, y_test, votes[12])


if __name__ == "__main__":
    main()
