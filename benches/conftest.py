"""Wires the cases and the table into pytest."""

import re
from importlib import import_module

import pytest
from race import CASES
from table import rank_misses, tabulate

from bvd import _engine
from bvd._threads import default_thread_count

MODULES = ("labels", "containers", "options", "losses", "summaries", "streams", "files", "studies")
ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--cells", type=float, default=1e8, help="the size of a large input")
    parser.addoption("--grid", action="store_true", help="time plain zero-one loss on a full grid")


def pytest_generate_tests(metafunc):
    if "case" not in metafunc.fixturenames:
        return
    for module in ["grid"] if metafunc.config.getoption("grid") else MODULES:
        import_module(f"cases.{module}")
    names = [re.sub(r"\W+", "_", f"{c.section} {c.name}".replace(",", "")) for c in CASES]
    metafunc.parametrize("case", CASES, ids=names)


@pytest.fixture
def n_cells(request):
    return request.config.getoption("cells")


@pytest.fixture
def rows(request):
    return request.config.stash.setdefault(ROWS, [])


def pytest_terminal_summary(terminalreporter, config):
    if rows := config.stash.get(ROWS, None):
        terminalreporter.section(f"{_engine.instruction_set}, {default_thread_count()} threads")
        for line in [*tabulate(rows), *rank_misses(rows)]:
            terminalreporter.line(line)
        terminalreporter.line("\ndocs/speed.md explains the columns.")
