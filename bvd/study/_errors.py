"""What a study raises, and what it warns of."""


class FitError(RuntimeError):
    """A learner failed to fit or to predict. The message names the round and the setting.

    Examples
    --------
    >>> import bvd
    >>> def broken(X_train, y_train, X_test):
    ...     raise MemoryError("out of memory")
    >>> try:
    ...     bvd.study.estimate(broken, [[0], [1], [2]], [0, 1, 0])
    ... except bvd.study.FitError as error:
    ...     print(error)
    Round 1 of 100 failed. MemoryError: out of memory
    """


class IdenticalModelsWarning(UserWarning):
    """All the models of a study made the same predictions, so its variance is 0.

    Examples
    --------
    >>> import warnings, bvd
    >>> def always_zero(X_train, y_train, X_test):
    ...     return [0] * len(X_test)
    >>> with warnings.catch_warnings(action="ignore", category=bvd.study.IdenticalModelsWarning):
    ...     bvd.study.estimate(always_zero, [[0], [1], [2]], [0, 1, 0]).decomposition.variance
    0.0
    """
