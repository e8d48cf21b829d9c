"""The bridge to Weka: its virtual machine, its tables and its private fields."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from rerun.datasets import Dataset, Integers
from rerun.errors import INSTALL

_JVM_OPTIONS = (
    "-XX:+UseSerialGC",  # Each core has a worker, so a collector's threads would only compete.
    "-Djava.awt.headless=true",
    "-Dweka.packageManager.loadPackages=false",
    "-Dweka.packageManager.offline=true",
    # Weka would look for a native library that trees do not need, and warn.
    "-Dcom.github.fommil.netlib.ARPACK=com.github.fommil.netlib.F2jARPACK",
)


def find_problem() -> str | None:
    """Why Weka cannot run here, with the way out. None if it can."""
    try:
        import jpype
        import weka.core.jvm  # noqa: F401
    except ImportError:
        return f"Weka is not installed ({INSTALL})"
    try:
        jpype.getDefaultJVMPath()
    except (jpype.JVMNotFoundException, jpype.JVMNotSupportedException):
        return "Java was not found (apt install default-jre-headless, or set JAVA_HOME)"
    return None


@cache
def java_class(name: str) -> Any:
    """The first call starts the virtual machine."""
    import jpype
    from weka.core.jvm import add_bundled_jars

    if not jpype.isJVMStarted():
        jars: list[str] = []
        add_bundled_jars(jars)
        jpype.startJVM(*_JVM_OPTIONS, classpath=jars)
    return jpype.JClass(name)


@cache
def private_field(class_name: str, name: str) -> Any:
    field = java_class(class_name).class_.getDeclaredField(name)
    field.setAccessible(True)
    return field


def instances(dataset: Dataset, rows: Integers) -> Any:
    """A Weka table of these rows, filled in one call."""
    header, all_rows = _convert(dataset)
    table = java_class("weka.core.Instances")(header, len(rows))
    chosen = java_class("weka.core.Instance")[:]([all_rows[row] for row in rows.tolist()])
    table.addAll(java_class("java.util.Arrays").asList(chosen))
    return table


@lru_cache(maxsize=1)
def _convert(dataset: Dataset) -> tuple[Any, list[Any]]:
    """Calls into Java row by row, and so is done once for all the samples."""
    new_list, new_attribute = java_class("java.util.ArrayList"), java_class("weka.core.Attribute")
    attributes = new_list()
    for position, n_symbols in enumerate((*dataset.n_symbols, dataset.n_classes)):
        name, symbols = f"a{position}", new_list([str(code) for code in range(n_symbols)])
        attributes.add(new_attribute(name, symbols) if n_symbols else new_attribute(name))
    header = java_class("weka.core.Instances")(dataset.name, attributes, 0)
    header.setClassIndex(len(dataset.n_symbols))
    rows = np.ascontiguousarray(np.column_stack([dataset.X, dataset.y]))
    return header, [java_class("weka.core.DenseInstance")(1.0, row) for row in rows]
