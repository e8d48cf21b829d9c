"""A third of a bootstrap sample is copies, which a tree need not sort again at every node.

A classification tree only adds up weights. Sums of whole numbers are exact, so a row of weight 3
grows the same tree, to the last bit, as three copies of it. A regression tree would round.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.tree import DecisionTreeClassifier

from bvd.study._data import Sample, take


def can_weigh_copies(estimator: Any) -> bool:
    if type(estimator) is not DecisionTreeClassifier or estimator.class_weight is not None:
        return False
    # These limits count rows, whatever their weight. As a float, either would be a share.
    return repr((estimator.min_samples_leaf, estimator.min_samples_split)) == "(1, 2)"


def with_copies_as_weights(sample: Sample) -> Sample:
    rows, firsts, counts = np.unique(sample.rows, return_index=True, return_counts=True)
    if len(rows) == len(sample.rows) or sample.sample_weight is not None or sample.fit_params:
        return sample
    if _may_have_gaps(sample.X_test):  # A gap may be sent to the child that has more rows.
        return sample
    X, y = take(sample.X, firsts), take(sample.y, firsts)
    return replace(sample, rows=rows, X=X, y=y, sample_weight=counts.astype(np.float64))


def _may_have_gaps(X: Any) -> bool:
    if issparse(X):  # A tree refuses any.
        return False
    values = np.asarray(X)
    return values.dtype.kind not in "biuf" or bool(np.isnan(values).any())
