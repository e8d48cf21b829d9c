"""From a learner to its bias and variance: resample, fit, predict and decompose."""

from bvd._extras import needs_extra as _needs_extra

with _needs_extra("study", "bvd.study"):
    from bvd.study._api import estimate, sweep
    from bvd.study._results import Estimate, Sweep
    from bvd.study._run import FitError

__all__ = ["Estimate", "FitError", "Sweep", "estimate", "sweep"]
