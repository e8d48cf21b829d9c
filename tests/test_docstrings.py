"""Every public name has a docstring with an example that this test suite runs."""

import doctest
import inspect
from functools import cache, cached_property

import pytest

import bvd

MODULES = [bvd, bvd.plot, bvd.reference, bvd.study]


def public_methods(cls):
    """Without what it inherits from outside bvd, such as a tuple's `count`."""
    for base in cls.__mro__:
        if base.__module__.startswith("bvd."):
            for name, member in vars(base).items():
                if name.startswith("_"):
                    continue
                if isinstance(member, property | cached_property):
                    yield name, member.fget if isinstance(member, property) else member.func
                elif inspect.isfunction(function := getattr(member, "__func__", member)):
                    yield name, function


def public_objects():
    for module in MODULES:
        yield module.__name__, module
        for name in module.__all__:
            found = getattr(module, name)
            if not inspect.ismodule(found):
                yield f"{module.__name__}.{name}", found
            if inspect.isclass(found):
                for method, function in public_methods(found):
                    yield f"{module.__name__}.{name}.{method}", function


PUBLIC = dict(public_objects())


@cache
def docstrings_that_run(module):
    """As pytest finds them. It would miss, say, a function that another one made."""
    return {
        test.docstring
        for test in doctest.DocTestFinder().find(module)
        if any(not example.options.get(doctest.SKIP) for example in test.examples)
    }


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example(name):
    found = PUBLIC[name]
    assert found.__doc__ in docstrings_that_run(inspect.getmodule(found))


def test_pytest_runs_the_examples_in_the_package_and_the_manual(pytestconfig):
    assert pytestconfig.getoption("doctestmodules")
    assert pytestconfig.getoption("doctestglob") == ["*.md"]
    assert {"bvd", "docs", "README.md"} <= set(pytestconfig.getini("testpaths"))
