"""A curve is one experiment on one split of one data set. Each is saved as soon as it is done."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

import bvd
from rerun.datasets import Dataset
from rerun.errors import InputError
from rerun.experiments import Experiment, measure


@dataclass(frozen=True)
class Curve:
    experiment: Experiment
    dataset: Dataset
    split: int
    n_samples: int
    output: Path

    @property
    def path(self) -> Path:
        name = f"{self.dataset.name}-{self.split}.json"
        return self.output / "curves" / self.experiment.name / name

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "learner": self.experiment.learner_name,
            "number of samples": self.n_samples,
            "list of values": " ".join(map(str, self.experiment.values)),
            "data": self.dataset.digest(),
        }

    def compute(self) -> None:
        results = measure(self.experiment, self.dataset, self.split, self.n_samples)
        content = {"settings": self.settings, "results": [each.to_dict() for each in results]}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        partial.write_text(json.dumps(content))
        partial.replace(self.path)

    def load(self) -> list[bvd.Decomposition]:
        try:
            content = json.loads(self.path.read_bytes())
            saved = {name: content["settings"][name] for name in self.settings}
            results = [bvd.Decomposition(**fields) for fields in content["results"]]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path} is damaged. Delete it to compute it again.") from error
        for name, value in self.settings.items():
            if saved[name] != value:
                raise InputError(
                    f"{self.path} is from another run: its {name} was {saved[name]}, and is now "
                    f"{value}. Repeat that run's options and data, or pass another --output."
                )
        return results


def compute_missing(curves: list[Curve], n_jobs: int) -> None:
    missing = []
    for curve in curves:
        if curve.path.exists():
            curve.load()  # Refuses another run's curves before any work is done.
        else:
            missing.append(curve)
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        finished = parallel(delayed(curve.compute)() for curve in missing)
        n_saved = len(curves) - len(missing)
        for _ in tqdm(finished, total=len(curves), initial=n_saved, unit="curve", smoothing=0):
            pass


def to_frame(curves: list[Curve]) -> pd.DataFrame:
    """A row for each value of each curve, with the fields of its decomposition."""
    return pd.DataFrame(
        {
            "experiment": curve.experiment.name,
            "dataset": curve.dataset.name,
            "split": curve.split,
            "value": value,
            **result.to_dict(),
            "learner": curve.experiment.learner_name,
        }
        for curve in curves
        for value, result in zip(curve.experiment.values, curve.load(), strict=True)
    )
