from pathlib import Path

from setuptools import Extension, setup

# A user's CFLAGS replaces Python's own, and the kernels need -O3 to be vectorised.
FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fvisibility=hidden"]


def extension(name: str, sources: list[str], headers: list[str]) -> Extension:
    return Extension(
        name,
        [name.replace(".", "/") + ".pyx", *sources],
        depends=headers,
        include_dirs=["csrc"],
        extra_compile_args=FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )


def core_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


setup(
    ext_modules=[
        extension("bvd._core", core_files("*.c"), [*core_files("*.h"), "bvd/_core.pxd"]),
        extension("bvd._inputs._factorize", [], []),
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
