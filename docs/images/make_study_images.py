"""Draws the pictures of docs/studies.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

import bvd


def curve(X, y, param_name="max_depth", param_range=range(1, 13), **options):
    options |= {"param_name": param_name, "param_range": param_range}
    return bvd.study.sweep(DecisionTreeClassifier(), X, y, random_state=0, n_jobs=2, **options)


def clustered_rows(n_groups=300, size=8):
    """A group's rows are near copies with one label, which the first feature partly explains."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(n_groups, 5))
    labels = centres[:, 0] + rng.normal(scale=0.8, size=n_groups) > 0
    groups = np.repeat(np.arange(n_groups), size)
    return centres[groups] + rng.normal(scale=0.03, size=(len(groups), 5)), labels[groups], groups


def save(name, panels):
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for ax, (title, each) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
        each.plot(ax).set_title(title)
    figure.savefig(Path(__file__).with_name(name), dpi=90)


if __name__ == "__main__":
    digits = load_digits(return_X_y=True)
    by_size = curve(*digits, "train_size", [20, 40, 80, 160, 320, 640, 1198])
    save("study_curves.png", {"Digits, by depth": curve(*digits), "By training rows": by_size})
    X, y, groups = clustered_rows()
    ignored, whole = curve(X, y), curve(X, y, groups=groups)
    save("study_groups.png", {"Simulated clusters, ignored": ignored, "With groups": whole})
