"""Writes digits_trees.csv: 50 decision trees' predictions for handwritten digits.

As in the paper, a third of the data is the test set and each tree is fitted to a bootstrap
sample of the rest. The data is scikit-learn's copy of "Optical Recognition of Handwritten
Digits" (E. Alpaydin and C. Kaynak, 1998, UCI Machine Learning Repository, CC BY 4.0).
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import resample

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=1 / 3, random_state=0)

columns = {"truth": y_test}
for seed in range(50):
    sample = resample(X_train, y_train, random_state=seed)
    columns[f"tree{seed}"] = DecisionTreeClassifier(random_state=seed).fit(*sample).predict(X_test)

np.savetxt(
    Path(__file__).with_name("digits_trees.csv"),
    np.column_stack(list(columns.values())),
    fmt="%d",
    delimiter=",",
    header=",".join(columns),
    comments="",
)
