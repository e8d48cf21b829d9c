"""Decomposes the error of 50 decision trees, from their saved predictions."""

from pathlib import Path

import numpy as np

import bvd

table = np.loadtxt(Path(__file__).with_name("digits_trees.csv"), int, delimiter=",", skiprows=1)
y_true, predictions = table[:, 0], table[:, 1:]

print(bvd.decompose(y_true, predictions))
