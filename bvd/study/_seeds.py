"""Every random choice of a study, from one seed."""

import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bvd._inputs.options import is_integer

# XGBoost and LightGBM take these in place of random_state.
_SEED_NAMES = ("random_state", "seed", "random_seed")


def read_seed(random_state: Any) -> int:
    if is_integer(random_state) and 0 <= random_state < 2**32:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    raise ValueError(
        f"random_state is {random_state!r}. Pass an integer from 0 to 2**32 - 1, a NumPy "
        "generator, or None."
    )


def derive(seed: int, purpose: str) -> int:
    """An independent seed for each purpose, small enough for a library that takes a C int."""
    sequence = np.random.SeedSequence([seed, zlib.crc32(purpose.encode())])
    return int(sequence.generate_state(1)[0] >> 1)


def is_seed_name(parameter: str) -> bool:
    return parameter.rpartition("__")[2] in _SEED_NAMES


def is_random_splitter(value: Any) -> bool:
    """Splitters have no get_params, so set_params cannot reach their seeds."""
    return hasattr(value, "split") and hasattr(value, "random_state")


def seeds_to_set(params: dict[str, Any], override: bool) -> list[str]:
    """Among an estimator's deep parameters: all the seeds, or those of its unseeded parts."""
    seeds = [name for name in params if is_seed_name(name)]
    if override:
        return seeds
    seeded = {name.rpartition("__")[0] for name in seeds if params[name] is not None}
    return [name for name in seeds if name.rpartition("__")[0] not in seeded]


def seed_global_generators(seed: int) -> None:
    """For the learners that have no seed to set."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def global_generators_restored() -> Iterator[None]:
    """Leaves the caller's own random streams where they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")
    torch_state = torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torch_state)
