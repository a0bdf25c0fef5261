"""Puts the functions of a second build of a spec on the classes of the first.

The second build runs in the first's own globals, under other names. So it makes the very
same states, and sees whatever a test has patched there.
"""

import ast
from collections.abc import Callable, Iterator
from enum import Enum
from types import FunctionType
from typing import Any

from msgspec import Struct

_PREFIX = "_grafted_"
_ABSENT = object()


class Graft:
    """`methods` and `functions` take effect between `apply` and `remove`."""

    def __init__(self, module: Any, text: str, functions: tuple[str, ...]) -> None:
        self._globals = space = vars(module)
        tree = ast.parse(text)
        shared = {
            each.name: space[each.name]
            for each in tree.body
            if isinstance(each, ast.ClassDef)
            and issubclass(space.get(each.name, object), Struct | Enum)
        }
        _rewrite(tree, space, set(shared), functions)
        exec(compile(tree, f"<traced {module.__name__}>", "exec"), space)
        self.methods: dict[tuple[type, str], Callable[..., Any]] = {
            (owner, name): method
            for class_name, owner in shared.items()
            for name, method in vars(space[_PREFIX + class_name]).items()
            if isinstance(method, FunctionType) and not name.startswith("__")
        }
        self.functions = {name: space[_PREFIX + name] for name in functions}
        self._undo: list[tuple[object, str, object]] = []

    def apply(self) -> None:
        for (owner, name), method in self.methods.items():
            self._set(owner, name, method, vars(owner).get(name, _ABSENT))
        # A function keeps its identity, because it may have been imported by name.
        for name, function in self.functions.items():
            self._globals[_PREFIX + name] = function
            original = self._globals[name]
            detour = eval(f"lambda *args, **kwargs: {_PREFIX}{name}(*args, **kwargs)")
            self._set(original, "__code__", detour.__code__, original.__code__)
            self._set(original, "__wrapped__", function, _ABSENT)

    def remove(self) -> None:
        while self._undo:
            owner, name, before = self._undo.pop()
            if before is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, before)

    def _set(self, owner: object, name: str, value: object, before: object) -> None:
        setattr(owner, name, value)
        self._undo.append((owner, name, before))


def _rewrite(
    tree: ast.Module, space: dict[str, Any], shared: set[str], wanted: tuple[str, ...]
) -> None:
    """Keep private definitions, `wanted` ones and the methods of `shared` classes."""
    kept: list[ast.stmt] = []
    renamed: set[str] = set()
    for statement in tree.body:
        match statement:
            case ast.Import() | ast.ImportFrom():
                if getattr(statement, "module", None) != "__future__":
                    statement.names = [
                        each
                        for each in statement.names
                        if (each.asname or each.name) not in space
                    ]
                kept += [statement] if statement.names else []
            case ast.ClassDef(name=name) if name in shared:
                methods = [e for e in statement.body if isinstance(e, ast.FunctionDef)]
                statement.name = _PREFIX + name
                statement.bases, statement.keywords = [], []
                statement.body = [ast.copy_location(ast.Pass(), statement), *methods]
                kept.append(statement)
            case _:
                names = {n for n in _defined(statement) if n[0] == "_" or n in wanted}
                renamed |= names
                kept += [statement] if names else []
    tree.body = kept
    for statement in kept:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            if statement.name in renamed:
                statement.name = _PREFIX + statement.name
    # A field may have the name of a wanted function, and nothing calls those.
    renamed -= set(wanted)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in renamed:
            node.id = _PREFIX + node.id


def _defined(statement: ast.stmt) -> Iterator[str]:
    match statement:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            yield name
        case ast.AnnAssign(target=ast.Name(id=name)):
            yield name
        case ast.Assign(targets=targets):
            yield from (each.id for each in targets if isinstance(each, ast.Name))
