"""Runs the fits, in any order and on any of joblib's backends."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray
from sklearn import config_context, get_config

from bvd._inputs.classes import in_order
from bvd.study._checkpoint import Checkpoint
from bvd.study._data import Data, Rows
from bvd.study._errors import FitError
from bvd.study._fits import Fit
from bvd.study._learners import Estimator
from bvd.study._names import check_columns, warn_if_shuffled
from bvd.study._plan import Plan
from bvd.study._seeds import derive, global_generators_restored, seed_global_generators
from bvd.study._table import Table
from bvd.study._targets import Target
from bvd.study._threads import threads_limited


@dataclass(frozen=True)
class Task:
    """One fit, with all that it needs.

    Dask would scatter bare arrays, and then could not recover them from a worker that died.
    """

    data: Data
    target: Target
    fit: Fit
    number: int
    n_rounds: int
    train: Rows
    test: Rows
    seed: int
    config: dict[str, Any]

    def run(self) -> tuple[int, range, NDArray[Any]]:
        # An estimator has the same parameters in every round, and checking them again would
        # cost as much as cloning it.
        is_checked = self.number > 0 and isinstance(self.fit.learner, Estimator)
        config = self.config | ({"skip_parameter_validation": True} if is_checked else {})
        try:
            with config_context(**config):
                had_torch = "torch" in sys.modules
                predictions = self._predict()
                if not had_torch and "torch" in sys.modules:  # It came too late to be seeded.
                    predictions = self._predict()
        except Exception as error:
            setting = f", with {self.fit.description}" if self.fit.description else ""
            raise FitError(
                f"Round {self.number + 1} of {self.n_rounds} failed{setting}. "
                f"{type(error).__name__}: {error}"
            ) from error
        return self.number, self.fit.positions, predictions

    def _predict(self) -> NDArray[Any]:
        learner, target = self.fit.learner, self.target
        sample = self.data.sample(self.train, self.test, learner.pairwise)
        seed_global_generators(self.seed)
        answers, classes = learner.answer(sample, self.seed, target.method)
        if classes is None and target.form != "values":
            classes = in_order(set(np.asarray(self.data.y).ravel()[self.train].tolist()))
        encoded = []
        for answer in answers:
            check_columns({"y": self.data.y, "the prediction": answer})
            warn_if_shuffled("X_test", sample.X_test, {"The prediction": answer})
            encoded.append(target.encode(answer, len(self.test), classes))
        if len(encoded) != len(self.fit.positions):
            raise ValueError(
                f"the function gave {len(encoded)} predictions for {len(self.fit.positions)} "
                "values. With all_at_once=True, return or yield one for each, in order."
            )
        return np.stack(encoded)


def run_fits(
    data: Data,
    target: Target,
    plan: Plan,
    fits: list[Fit],
    checkpoint: Checkpoint | None,
    n_jobs: int | None,
    progress: bool | None,
) -> Table:
    table = Table(plan, target, fits[-1].positions.stop)
    done = _resume(checkpoint, table, target, plan, fits) if checkpoint else set()
    config = get_config()
    if isinstance(learner := fits[0].learner, Estimator) and not plan.tests_on_folds:
        learner.rank_neighbours(data, plan.units.rows(plan.pool), plan.tested)

    def tasks() -> Iterator[Task]:
        """Lazy, so that only the samples in use take memory."""
        for round_ in plan.rounds():
            number, seed = round_.number, derive(plan.seed, f"round {round_.number}")
            for fit in fits:
                if (number, fit.positions) not in done:
                    rows = plan.train_rows(round_, fit.size), round_.test
                    yield Task(data, target, fit, number, plan.n_rounds, *rows, seed, config)

    n_workers = effective_n_jobs(n_jobs)
    on_threads = n_workers > 1 and all(fit.learner.suits_threads for fit in fits)
    parallel = Parallel(
        n_workers if on_threads else n_jobs,  # For threads, joblib drops a configured n_jobs.
        return_as="generator_unordered",
        prefer="threads" if on_threads else None,
        batch_size=1 if checkpoint else "auto",  # A batch holds finished fits back.
    )
    with (
        _progress_bar(progress, len(done), plan.n_rounds * len(fits)) as bar,
        global_generators_restored(),
        # scikit-learn sets and resets these two, which threads would do out of turn.
        warnings.catch_warnings(),
        threads_limited("blas", 1 if on_threads else None),
    ):
        for number, positions, predictions in parallel(map(delayed(Task.run), tasks())):
            if checkpoint:
                checkpoint.save(number, positions, predictions)
            table.put(number, positions, predictions)
            bar.update()
    return table


def _resume(
    checkpoint: Checkpoint, table: Table, target: Target, plan: Plan, fits: list[Fit]
) -> set[tuple[int, range]]:
    done = set()
    for number in range(plan.n_rounds):
        for fit in fits:
            shape = (len(fit.positions), len(plan.test_rows(number)), *target.cell_shape)
            predictions = checkpoint.load(number, fit.positions, shape, target.dtype)
            if predictions is not None:
                table.put(number, fit.positions, predictions)
                done.add((number, fit.positions))
    return done


def _progress_bar(progress: bool | None, done: int, total: int) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Without ipywidgets, text will do.
        from tqdm.auto import tqdm

    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    return tqdm(total=total, initial=done, unit="fit", disable=not progress)
