"""How a spec's names become Python names, and which ones are taken."""

from __future__ import annotations

import keyword
import re
from functools import cache

# What every generated module defines.
API = frozenset("""
    Actions AsyncActions ClassVar Context Effect Event EventName MACHINE_NAME
    MACHINE_VERSION State StateName active annotations available dump event_from_json
    from_json halted jsonable leaves load_effect load_event perform perform_async
    refusal resume start to_json transition
    """.split())

API_TYPES = frozenset(each for each in API if each[0].isupper())

# Defined only where the spec has timers, tasks, sends or deferred events.
CONTROL_EFFECTS = frozenset(
    "CancelSend CancelTask CancelTimer Defer QueueSend StartTimer".split()
)

# Builtins that the fixed parts of a generated module rely on.
NEEDED_BUILTINS = frozenset("""
    all any bool bytes dict float frozenset getattr hasattr int isinstance issubclass
    len list next object range reversed set sorted str tuple type zip
    """.split())

# Class attributes of generated classes.
CLASS_ATTRIBUTES = frozenset({"NAME", "KIND", "ORIGIN", "TASK"})

BUILTIN_TYPES = frozenset(
    "bool bytes dict float frozenset int list object set str tuple".split()
)

PURE_BUILTINS = (BUILTIN_TYPES - {"object"}) | frozenset("""
    abs all any ascii bin chr divmod enumerate filter format hex isinstance iter len map
    max min next oct ord pow range repr reversed round slice sorted sum zip
    """.split())

# An expression reads these as Python does, whatever the spec declares.
EXPRESSION_WORDS = frozenset({"None", "True", "False", "not"})


def identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def json_key(name: str, tag_field: str) -> str:
    """A field gives way to the key that says which class an object is."""
    return f"{name}_" if name == tag_field else name


@cache
def pascal_case(name: str) -> str:
    parts = (part for part in re.split(r"[_.]", name) if part)
    return "".join(
        part.capitalize() if part.isupper() else part[0].upper() + part[1:]
        for part in parts
    )


@cache
def snake_case(name: str) -> str:
    words = []
    for part in re.split(r"[_.]", name):
        start = 0
        for index in range(1, len(part)):
            ends_acronym = part[index + 1 : index + 2].islower()
            if part[index].isupper() and (part[index - 1].islower() or ends_acronym):
                words.append(part[start:index])
                start = index
        words.append(part[start:])
    return "_".join(word.lower() for word in words if word)


def union_name(class_name: str) -> str:
    return f"Any{class_name}"


def narrower_name(class_name: str) -> str:
    return f"is_{snake_case(class_name)}"
