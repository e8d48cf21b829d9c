"""Wires the grid and the report into pytest."""

import grid
import loss_grid
import loss_report
import pytest
import report

from bvd import _core, _engine
from bvd._threads import default_thread_count

FIGURES = pytest.StashKey[dict]()
GRIDS = {"test_zero_one": grid.make_cases, "test_losses": loss_grid.make_cases}
REPORTS = {"test_zero_one": report.report, "test_losses": loss_report.report}


def pytest_addoption(parser):
    parser.addoption("--cells", default="1e4,1e6,1e8", help="sizes to time, with commas between")
    parser.addoption("--rounds", type=int, default=100, help="bootstrap samples in each study")
    parser.addoption("--isa", choices=_core.INSTRUCTION_SETS, default=_engine.instruction_set)


def pytest_configure(config):
    config.stash[FIGURES] = {}
    _engine.instruction_set = config.getoption("isa")


def pytest_generate_tests(metafunc):
    if metafunc.module.__name__ not in GRIDS:
        return
    sizes = [int(float(size)) for size in metafunc.config.getoption("cells").split(",")]
    # The scope runs all the contenders on one case before the next.
    metafunc.parametrize("case", GRIDS[metafunc.module.__name__](sizes), ids=str, scope="module")


@pytest.fixture
def figures(request):
    """Where the benchmarks leave what their report needs."""
    return request.config.stash[FIGURES].setdefault(request.module.__name__, {})


def pytest_terminal_summary(terminalreporter, config):
    if not config.stash[FIGURES]:
        return
    terminalreporter.section(f"{_engine.instruction_set}, {default_thread_count()} threads")
    for module, figures in config.stash[FIGURES].items():
        for line in REPORTS[module](figures):
            terminalreporter.line(line)
    terminalreporter.line(
        "\nEach entry is a row per example / a row per model. * misses its target."
    )
