import logging
import subprocess
import sys
import textwrap
import time

import pytest
from hypothesis import HealthCheck, settings

import bvd
from bvd._cli import main

pytest.register_assert_rewrite("awkward", "cases")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(params=[bvd, bvd.reference], ids=["core", "reference"], scope="session")
def api(request):
    return request.param


# The scheduler is a thread of this process, and would disturb the tests that measure memory.
@pytest.fixture(scope="module")
def _client(tmp_path_factory):
    import distributed

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            # Even without a dashboard there is an HTTP server, by default on port 8787.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("cluster")),
            silence_logs=logging.CRITICAL,
        ) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(_client):
    """A client of two worker processes on loopback, which a module's tests share.

    It is not the default scheduler: use ``with cluster.as_current():``. A test may kill a worker,
    which its nanny then restarts.
    """
    yield _client
    # The scheduler may still list a dead worker, so ask the workers themselves.
    deadline = time.monotonic() + 60
    while list(_client.run(bool, 1, on_error="ignore").values()) != [True, True]:
        assert time.monotonic() < deadline, "A killed worker did not come back."
        time.sleep(0.05)


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command(capfd):
    """Runs `bvd` in this process, and also catches whatever a worker prints."""

    def run(*arguments, status=0):
        try:
            found = main(arguments)
        except SystemExit as stop:
            found = stop.code
        printed = capfd.readouterr()
        assert found == status, printed.err
        assert "Traceback" not in printed.err
        return printed

    return run


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a fresh interpreter, away from the checkout."""

    def run(code, *flags):
        command = [sys.executable, *flags, "-c", textwrap.dedent(code)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run
