"""Runs the main job on an installed bvd, from Python and from the command line.

It needs no extra, and refuses to test the checkout's own copy.
"""

import json
import platform
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pyarrow

import bvd

ROOT = Path(__file__).resolve().parents[1]
DUMP = ROOT / "examples" / "digits_trees.csv"
TERMS = ["loss", "bias", "variance", "net_variance"]

assert not Path(bvd.__file__).is_relative_to(ROOT / "bvd"), bvd.__file__

table = np.loadtxt(DUMP, int, delimiter=",", skiprows=1)
expected = bvd.reference.decompose(table[:, 0], table[:, 1:]).to_dict()
dump = bvd.read_dump(DUMP)
command = [Path(sysconfig.get_path("scripts")) / "bvd", "decompose", DUMP, "--format", "json"]
for found in [
    bvd.decompose(dump.y_true, dump.predictions).to_dict(),
    json.loads(subprocess.check_output(command)),
]:
    np.testing.assert_allclose([found[t] for t in TERMS], [expected[t] for t in TERMS], rtol=1e-12)

print(
    f"bvd {bvd.__version__} works on Python {platform.python_version()}, "
    f"with NumPy {np.__version__} and pyarrow {pyarrow.__version__}."
)
