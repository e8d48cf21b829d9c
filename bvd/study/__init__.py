"""From a learner to its bias and variance: resample, fit, predict and decompose.

Examples
--------
>>> import bvd
>>> from sklearn.datasets import load_diabetes
>>> from sklearn.linear_model import Ridge
>>> X, y = load_diabetes(return_X_y=True)
>>> result = bvd.study.estimate(Ridge(), X, y, n_rounds=10, random_state=0).decomposition
>>> result.loss_name, result.bias > result.variance
('squared', True)
"""

from bvd._extras import needs_extra as _needs_extra

with _needs_extra("study", "bvd.study"):
    from bvd.study._api import estimate, sweep
    from bvd.study._errors import FitError, IdenticalModelsWarning
    from bvd.study._results import Estimate, Sweep

__all__ = ["Estimate", "FitError", "IdenticalModelsWarning", "Sweep", "estimate", "sweep"]
