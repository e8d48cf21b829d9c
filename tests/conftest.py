import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings

import bvd

pytest.register_assert_rewrite("awkward")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(params=[bvd, bvd.reference], ids=["core", "reference"], scope="session")
def api(request):
    return request.param


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a fresh interpreter, away from the checkout."""

    def run(code, *flags):
        command = [sys.executable, *flags, "-c", textwrap.dedent(code)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run
