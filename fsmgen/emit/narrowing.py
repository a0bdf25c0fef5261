"""Finds where inlining would make a type checker reject a valid comparison.

After `if mode == Mode.A`, mypy objects to `mode == Mode.B`. That is right within one
transition, but not in an entry block that happens to be written out after it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from fsmgen.emit.statements import is_immutable
from fsmgen.model.code import EventRef, FieldRef
from fsmgen.model.machine import Field, Imported

_EQUALITIES = ast.Eq, ast.NotEq, ast.Is, ast.IsNot, ast.In, ast.NotIn


def mentioned(value: ast.expr) -> list[Field]:
    return [e.field for e in ast.walk(value) if isinstance(e, FieldRef | EventRef)]


def compared(values: Iterable[ast.expr]) -> list[Field]:
    """The fields, not of a builtin type, that are compared with anything but None."""
    tests = (
        node
        for value in values
        for node in ast.walk(value)
        if isinstance(node, ast.Compare)
        and any(isinstance(each, _EQUALITIES) for each in node.ops)
        and not any(getattr(each, "value", 0) is None for each in node.comparators)
    )
    fields = dict.fromkeys(each for test in tests for each in mentioned(test))
    return [each for each in fields if not _is_builtin(each.annotation)]


def narrows_on_assignment(field: Field) -> bool:
    """Whether its type may be a union. An imported name can stand for one."""
    annotation = field.annotation
    base = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    imported = isinstance(getattr(base, "symbol", None), Imported)
    return isinstance(base, ast.BinOp) or (imported and not is_immutable(base))


def _is_builtin(annotation: ast.expr) -> bool:
    if isinstance(annotation, ast.Subscript):
        annotation = annotation.value
    return isinstance(annotation, ast.Name)
