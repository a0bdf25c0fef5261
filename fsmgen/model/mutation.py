"""Recognises calls that would change a value in place."""

from __future__ import annotations

import ast

from fsmgen.model.code import EventRef, FieldRef, GlobalRef
from fsmgen.model.machine import Imported, Record

_REMEDIES = {
    "append": "make a new list: `items += [item]`",
    "extend": "make a new list: `items += more`",
    "insert": "make a new list: `items = items[:n] + [item] + items[n:]`",
    "pop": "read the item, then assign a copy without it: `items = items[:-1]`",
    "sort": "assign `items = sorted(items)`",
    "reverse": "assign `items = items[::-1]`",
    "clear": "assign an empty value: `items = []`",
    "add": "make a new set: `items |= {item}`",
    "discard": "make a new set: `items -= {item}`",
    "update": "make a new value: `items |= more`",
    "setdefault": "make a new dict: `items = {key: value} | items`",
}
_MUTATORS = frozenset(_REMEDIES) | frozenset("""
    remove popitem appendleft extendleft popleft rotate move_to_end difference_update
    intersection_update symmetric_difference_update
    """.split())
# mypy catches the others on an imported list or dict, since they return nothing.
_WITH_RESULT = ("pop", "popitem", "popleft", "setdefault")
_MUTABLE_MODULES = ("collections", "collections.abc", "typing")


def remedy_for_mutation(callee: ast.expr) -> str | None:
    """How to do without the call, if it is one that changes its receiver."""
    if not isinstance(callee, ast.Attribute) or callee.attr not in _MUTATORS:
        return None
    if callee.attr not in _WITH_RESULT and _is_users_own(callee.value):
        return None
    return _REMEDIES.get(callee.attr, "assign a new value to the field instead")


def _is_users_own(receiver: ast.expr) -> bool:
    """An imported class may well have a pure `add` or `update`."""
    if isinstance(receiver, GlobalRef):
        return isinstance(receiver.symbol, Imported)
    declared = _declared_type(receiver)
    return (
        isinstance(declared, GlobalRef)
        and isinstance(declared.symbol, Imported)
        and declared.symbol.module not in _MUTABLE_MODULES
    )


def _declared_type(value: ast.expr) -> ast.expr | None:
    declared: ast.expr | None = None
    match value:
        case FieldRef() | EventRef():
            declared = value.field.annotation
        case ast.Call(func=GlobalRef() as made):
            declared = made
        case ast.Call(func=ast.Attribute(value=receiver)):
            declared = _declared_type(receiver)
        case ast.Subscript():
            match _declared_type(value.value):
                case ast.Subscript(slice=ast.Tuple(elts=[*_, item])):
                    declared = item
                case ast.Subscript(slice=item):
                    declared = item
        case ast.Attribute():
            match _declared_type(value.value):
                case GlobalRef(symbol=Record(fields=fields)):
                    named = (each for each in fields if each.attribute == value.attr)
                    declared = next((each.annotation for each in named), None)
    match declared:
        case ast.BinOp(left=kind, right=ast.Constant(value=None)):
            return kind
    return declared
