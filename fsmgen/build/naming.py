"""The module that a spec's file name gives, and the names that cannot work."""

from __future__ import annotations

import keyword
import os
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fsmgen.build.errors import file_error
from fsmgen.diagnostics import Diagnostic

# A package or module of the output with one of these names would hide the real one.
TAKEN_NAMES = sys.stdlib_module_names | {"msgspec", "typing_extensions"}


class Unit(NamedTuple):
    """A spec: its file, its path in the project, and its module below the output."""

    file: Path
    path: str
    parts: tuple[str, ...]


def module_parts(names: Sequence[str]) -> tuple[str, ...]:
    """The module for a file, from its folders' names and its own."""
    *folders, file = names
    return tuple(map(_module_name, (*folders, os.path.splitext(file)[0])))


def _module_name(name: str) -> str:
    # Python looks for the normal form of the name that an import statement spells.
    name = re.sub(r"[-. ]", "_", unicodedata.normalize("NFKC", name))
    return f"{name}_" if keyword.iskeyword(name) else name


def name_errors(
    units: Sequence[Unit], neighbours: Sequence[Unit], package: tuple[str, ...]
) -> Iterator[Diagnostic]:
    """What keeps `units` from being modules of `package`, beside `neighbours`."""
    claims: dict[tuple[str, ...], dict[tuple[str, bool], Unit]] = {}
    for unit in (*units, *neighbours):
        for key, claim in _claims(unit):
            claims.setdefault(key, {}).setdefault(claim, unit)
    for unit in units:
        error = _unusable(unit, package) or _clash(unit, claims)
        if error:
            yield error


def _claims(unit: Unit) -> Iterator[tuple[tuple[str, ...], tuple[str, bool]]]:
    """Each name that a spec needs, as a file system that ignores case sees it."""
    folded = tuple(part.casefold() for part in unit.parts)
    for length in range(1, len(folded)):
        yield folded[:length], (unit.parts[length - 1], False)
    yield folded, (unit.path, True)


def _clash(
    unit: Unit, claims: dict[tuple[str, ...], dict[tuple[str, bool], Unit]]
) -> Diagnostic | None:
    for key, own in _claims(unit):
        for claim, other in claims[key].items():
            if claim == own:
                continue
            name, rival = (".".join(each.parts[: len(key)]) for each in (unit, other))
            if own[1] != claim[1]:
                problem = f"need `{name}` to be both a module and a package"
            elif name == rival:
                problem = f"both give the module `{name}`"
            else:
                problem = f"give `{name}` and `{rival}`, which differ only in case"
            message = f"this spec and {other.path} {problem}"
            return file_error(unit.path, "module-clash", message, "rename one of them")
    return None


def _unusable(unit: Unit, package: tuple[str, ...]) -> Diagnostic | None:
    for part in unit.parts:
        if not part.isidentifier() or part.startswith("__"):
            return file_error(
                unit.path,
                "module-name",
                f"`{part}` cannot be the name of a generated module or package",
                "rename it to start with a letter, and to hold only letters,"
                " digits, `_` and `-`",
            )
    if not package and unit.parts[0] in TAKEN_NAMES:
        return file_error(
            unit.path,
            "module-name",
            f"the generated `{unit.parts[0]}` would hide Python's module of that name",
            "rename it, or build into a package such as `generated`",
        )
    return None
