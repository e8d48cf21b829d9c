"""What a function's code reads from outside itself, and what of that it changes."""

import dis
from collections import defaultdict
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

ANY_PART = object()

_MUTATORS = {"add", "append", "extend", "pop", "setdefault", "update", "write"}
_MUTATORS |= {"fit", "fit_transform"}
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")


@dataclass
class Uses:
    names: set[str] = field(default_factory=set)
    """Global or captured."""
    attributes: set[str] = field(default_factory=set)
    """Those read from any object."""
    changes: dict[tuple[Any, str], set[Any]] = field(default_factory=lambda: defaultdict(set))
    """The keys or attributes that are changed in ``owner.name``, or in (None, name) for a name."""
    passed_on: set[str] = field(default_factory=set)
    """The names and attributes that are used whole, and not only to reach an attribute."""
    imports: list[tuple[str, Any, int]] = field(default_factory=list)
    """The name, the `fromlist` and the `level` of each import statement."""

    def read(self, code: CodeType) -> "Uses":
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps[:-1]):
            kind, name, following = step.opname, step.argval, steps[at + 1 : at + 3]
            changed = [ANY_PART] if "STORE" in kind else _changed_by(following[0], following[-1])
            if kind in ("LOAD_GLOBAL", "LOAD_DEREF", "STORE_GLOBAL", "STORE_DEREF"):
                self.names.add(name)
                self.changes[None, name].update(changed)
            elif kind in (*_ATTRIBUTE_LOADS, "IMPORT_FROM"):
                self.attributes.add(name)
                self.changes[str(steps[at - 1].argval), name].update(changed)
            elif kind == "IMPORT_NAME":
                self.imports.append((name, steps[at - 1].argval, steps[at - 2].argval))
            is_dotted = following[0].opname in (*_ATTRIBUTE_LOADS, "STORE_ATTR", "COPY")
            if "LOAD" in kind and kind != "LOAD_CONST" and isinstance(name, str) and not is_dotted:
                self.passed_on.add(name)
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self.read(inner)
        return self


def is_mutator(step: dis.Instruction) -> bool:
    return step.opname in _ATTRIBUTE_LOADS and step.argval in _MUTATORS


def _changed_by(first: dis.Instruction, second: dis.Instruction) -> list[Any]:
    """Of the value that was loaded just before these two steps. `+=` begins with a copy."""
    if is_mutator(first):
        return [ANY_PART]
    if second.opname == "STORE_SUBSCR" or (second.opname, second.arg) == ("COPY", 2):
        return [first.argval if first.opname == "LOAD_CONST" else ANY_PART]
    if first.opname == "COPY" and second.opname == "LOAD_ATTR":
        return [second.argval]
    is_log = (first.opname, second.argval) == ("LOAD_ATTR", "append")
    return [first.argval] if first.opname == "STORE_ATTR" or is_log else []
