"""Times every case beside its rivals, after checking that they agree."""

from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from race import terms
from stopwatch import Turns, peak_growth
from table import Figures

from bvd import _core, _engine

# A rival that is this many times slower than the best, on a tenth of the input, stops there.
HOPELESS = 2.5


def check_rivals(race):
    """The first calls also compile and import whatever needs it."""
    answer = race.answer() if race.answer else terms(race.ours())
    for name, rival in race.rivals.items():
        np.testing.assert_allclose(rival(), answer, race.tolerance, 1e-9, err_msg=name)


def time_briefly(race, **others):
    check_rivals(race)
    others = {name: job for name, job in others.items() if job}
    turns = Turns({"bvd": race.ours, **race.rivals, **others})
    for _ in range(turns.take_first(budget=0.3)):
        turns.take()
    return turns.best


def with_instruction_set(name, job):
    chosen, _engine.instruction_set = _engine.instruction_set, name
    try:
        job()
    finally:
        _engine.instruction_set = chosen


def test_case(case, n_cells, benchmark, rows, tmp_path):
    def make(size):
        return case.make(max(1, int(size)), Path(mkdtemp(dir=tmp_path)))

    n_cells *= case.share
    small = time_briefly(make(case.small)) if case.small else {}
    race = make(n_cells / 10)
    tenth = time_briefly(race, reference=race.reference)
    limit = HOPELESS * min([tenth[name] for name in race.rivals], default=0)

    race = make(n_cells)
    jobs = {name: rival for name, rival in race.rivals.items() if tenth.get(name, 0) <= limit}
    rivals = list(jobs)
    if case.is_in_core:  # The others would take too long.
        check_rivals(race._replace(rivals=jobs))
    if race.read:
        jobs["read"] = race.read
    if case.is_in_core:
        for name in set(_core.INSTRUCTION_SETS) - {_engine.instruction_set}:
            jobs[name] = partial(with_instruction_set, name, race.ours)
    n_bytes = race.peak_bytes() if race.peak_bytes else peak_growth(race.ours)
    turns = Turns({"bvd": race.ours, **jobs})
    rounds = max(1, turns.take_first(budget=1.5))
    benchmark.pedantic(lambda: turns.take(["bvd"]), setup=lambda: turns.take(jobs), rounds=rounds)
    rows.append(Figures(case, n_cells, rivals, turns.best, tenth, small, n_bytes))
