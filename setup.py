import os
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

# A user's CFLAGS replaces Python's own, and the kernels need -O3 to be vectorised.
FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fvisibility=hidden"]

# One wheel serves every Python from 3.11 on, except the free-threaded ones.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildInParallel(build_ext):
    """Compiles an extension's files side by side. Setuptools does that only for extensions."""

    def run(self) -> None:
        if sys.platform == "win32":
            raise PlatformError("bvd needs POSIX, and GCC or Clang. On Windows, install it in WSL.")
        super().run()

    def build_extensions(self) -> None:
        compile_in_turn = self.compiler.compile

        def compile_in_parallel(sources: list[str], **options: object) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda file: compile_in_turn([file], **options)[0], sources))

        self.compiler.compile = compile_in_parallel
        super().build_extensions()


def core_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


def extension(source: Path) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    return Extension(
        name,
        [source.as_posix(), *(core_files("*.c") if name == "bvd._core" else [])],
        depends=[*core_files("*.h"), "bvd/_core.pxd"],
        include_dirs=["csrc"],
        extra_compile_args=FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )


setup(
    cmdclass={"build_ext": BuildInParallel},
    ext_modules=[extension(source) for source in sorted(Path("bvd").rglob("*.pyx"))],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
