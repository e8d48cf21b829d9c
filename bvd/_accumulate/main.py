"""Under squared, Brier and log loss, a result follows from the main prediction and the variance."""

from dataclasses import replace
from typing import Any

import numpy as np

from bvd import _engine
from bvd._accumulate.numbers import Array
from bvd._accumulate.setting import Setting
from bvd._inputs.cells import Cells
from bvd._inputs.truths import Observations
from bvd._problem import Codes
from bvd._results import Decomposition


def summarise_main(
    setting: Setting, main: Array, variance: Any, origin: Array | None = None
) -> Decomposition:
    """The core gives the noise and the bias. The variance, its mean or each example's, just adds.

    `main` is measured from `origin`, is logits under log loss, and is NaN where there is none.
    """
    is_log, is_observed = setting.loss == "log", isinstance(setting.y_true, Observations)
    options = {"from_logits": is_log} | ({"pos_label": None} if is_log else {})
    prepared = setting.prepare([Cells("predictions", main)], **options)
    truth = prepared.problem.truth
    prepared.problem.tolerance = 1.0  # Each model met its own.
    if origin is not None:
        truth.parts = [Codes(truth.parts[0].values - (origin[:, None] if is_observed else origin))]
    # Only the core knows which examples are dropped for having no observation.
    per_example = is_observed and setting.omit
    measures = prepared.solve_piece(_engine.measure, setting.n_threads, per_example)
    result = prepared.to_summary(measures)
    if not result.total_weight:
        return result

    if np.ndim(variance):
        shares = 1 if setting.sample_weight is None else setting.sample_weight
        parts = variance * (shares / result.total_weight)
        variance = parts[~np.isnan(measures.examples["loss"])] if measures.examples else parts
    mean = float(np.sum(variance))
    return replace(result, loss=result.loss + mean, variance=mean, net_variance=mean)
