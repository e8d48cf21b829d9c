"""Importing bvd, and what describes the package."""

import shutil
from pathlib import Path

import pytest

import bvd

ROOT = Path(__file__).resolve().parents[1]


def test_importing_bvd_loads_only_numpy(run_python):
    result = run_python("""
        import sys, numpy
        before = set(sys.modules)
        import bvd
        bvd.decompose(["a"], [["a", "b"]])
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        loaded -= sys.stdlib_module_names | {"numpy"}
        print([name for name in loaded if "cython" not in name])
    """)
    assert result.stdout == "['bvd']\n", result.stderr


WITHOUT_EXTRAS = """
        import sys
        sys.modules.update(dict.fromkeys(["dask", "joblib", "matplotlib", "sklearn"]))
"""


def test_every_exported_name_works_without_the_extras(run_python):
    result = run_python(f"""{WITHOUT_EXTRAS}
        from bvd import *
        import bvd, pydoc
        print(read_dump.__name__, "read_dump" in pydoc.render_doc(bvd), hasattr(bvd, "plots"))
    """)
    assert result.stdout == "read_dump True False\n", result.stderr


@pytest.mark.parametrize("extra", ["plot", "study"])
def test_a_missing_extra_says_how_to_install_it(run_python, extra):
    result = run_python(f"{WITHOUT_EXTRAS}        import bvd; bvd.{extra}")
    assert f'pip install ".[{extra}]"' in result.stderr.splitlines()[-1]


def test_an_unbuilt_source_folder_says_what_to_do(run_python, tmp_path):
    shutil.copytree(bvd.__path__[0], tmp_path / "bvd", ignore=shutil.ignore_patterns("*.so", "*.c"))
    # Without site-packages, an editable install cannot lend its compiled core.
    result = run_python("import bvd", "-S")
    message = result.stderr.splitlines()[-1]
    assert message.startswith("ImportError")
    for phrase in [tmp_path.name, "not built", "another folder", "pip install -e ."]:
        assert phrase in message


def test_the_citation_and_the_changelog_have_this_version():
    assert f"\nversion: {bvd.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {bvd.__version__} " in (ROOT / "CHANGELOG.md").read_text()
