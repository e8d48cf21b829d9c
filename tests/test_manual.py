"""The commands that the manual shows work. Its Python examples are doctests."""

import gzip
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = {
    f"{page.name}: {line}": line
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for block in re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    for line in re.findall(r"(?:^|(?<=&& ))(?:[^&\n]*\| )?bvd .*", block, re.MULTILINE)
}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def files(in_empty_folder):
    """One of each file that the manual names."""
    rng = np.random.default_rng(0)
    truth, votes = rng.integers(3, size=40), rng.integers(3, size=(40, 4))
    np.save("y.npy", truth)
    np.save("predictions.npy", votes)
    np.savetxt("gold.txt", truth, "%d")
    Path("examples").symlink_to(ROOT / "examples")

    wide = "".join(",".join(map(str, row)) + "\n" for row in np.column_stack([truth, votes]))
    for name in ["predictions.csv", "dumps/a.csv", "dumps/b.csv"]:
        write(name, "truth,m1,m2,m3,m4\n" + wide)
    long = "".join(f"{i}\t{j}\t{vote}\t{truth[i]}\n" for (i, j), vote in np.ndenumerate(votes))
    Path("long.tsv.gz").write_bytes(gzip.compress(f"id\tmodel\tprediction\ttruth\n{long}".encode()))

    for seed, column in enumerate(votes.T):
        Path(f"seed_{seed}").mkdir()
        np.save(f"seed_{seed}/logits.npy", rng.normal(size=(40, 3)))
        for name in [f"runs/a/seed_{seed}/out.txt", f"data/runs/a/seed_{seed}.txt"]:
            write(name, "".join(f"{vote}\n" for vote in column))


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("place", COMMANDS)
def test_a_command_of_the_manual_works(place, request):
    command = COMMANDS[place].replace(" /data/", " data/")
    if "--scheduler" in command:
        address = request.getfixturevalue("cluster").scheduler.address
        command = re.sub(r"--scheduler[ =]\S+", f"--scheduler {address}", command)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        command, shell=True, env=os.environ | {"PATH": path}, capture_output=True, timeout=120
    )
    assert result.returncode == 0, result.stderr.decode()


def test_the_commands_were_found():
    assert {"README.md", "batch.md", "dumps.md"} <= {place.split(":")[0] for place in COMMANDS}
