"""Wires the grid and the report into pytest."""

import pytest
from grid import make_cases
from report import report

from bvd import _core, _engine
from bvd._threads import default_thread_count

FIGURES = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--cells", default="1e4,1e6,1e8", help="sizes to time, with commas between")
    parser.addoption("--isa", choices=_core.INSTRUCTION_SETS, default=_engine.instruction_set)


def pytest_configure(config):
    config.stash[FIGURES] = {}
    _engine.instruction_set = config.getoption("isa")


def pytest_generate_tests(metafunc):
    sizes = [int(float(size)) for size in metafunc.config.getoption("cells").split(",")]
    # The scope runs all the contenders on one case before the next.
    metafunc.parametrize("case", make_cases(sizes), ids=str, scope="module")


@pytest.fixture
def figures(pytestconfig):
    """Where the benchmarks leave what `report` needs."""
    return pytestconfig.stash[FIGURES]


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section(f"{_engine.instruction_set}, {default_thread_count()} threads")
    for line in report(config.stash[FIGURES]):
        terminalreporter.line(line)
