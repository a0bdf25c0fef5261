"""Which record a value is, where the declared types say so plainly."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fsmgen.model.code import EventRef, FieldRef, GlobalRef
from fsmgen.model.machine import Constant, Field, Record


def of_type(annotation: ast.expr) -> list[Record]:
    return [
        each.symbol
        for each in _alternatives(annotation)
        if isinstance(each, GlobalRef) and isinstance(each.symbol, Record)
    ]


def fields_of(value: ast.expr) -> list[Field]:
    """The fields that may follow `value.`."""
    found = (record for each in _types(value) for record in of_type(each))
    return [each for record in found for each in record.fields]


def fields_meant(node: ast.Attribute) -> list[Field]:
    return [each for each in fields_of(node.value) if each.attribute == node.attr]


def _types(value: ast.expr) -> list[ast.expr]:
    """What `value` may be; nothing, if that is not known."""
    match value:
        case FieldRef() | EventRef():
            return [value.field.annotation]
        case GlobalRef(symbol=Constant() as constant) if constant.annotation:
            return [constant.annotation]
        case GlobalRef(symbol=Constant(value=ast.Call(func=callee))):
            return [callee]
        case ast.Call():
            return [value.func]
        case ast.Attribute():
            return [each.annotation for each in fields_meant(value)]
        case ast.Subscript(slice=ast.Slice()):
            return _types(value.value)
        case ast.Subscript():
            outer = (each for t in _types(value.value) for each in _alternatives(t))
            return [item for each in outer if (item := _item_type(each))]
    return []


def _item_type(annotation: ast.expr) -> ast.expr | None:
    match annotation:
        case ast.Subscript(ast.Name("list"), item):
            return item
        case ast.Subscript(ast.Name("dict"), ast.Tuple([_, item])):
            return item
        case ast.Subscript(ast.Name("tuple"), ast.Tuple([item, ast.Constant(rest)])):
            return item if rest is Ellipsis else None
    return None


def _alternatives(annotation: ast.expr) -> Iterator[ast.expr]:
    if isinstance(annotation, ast.BinOp):
        yield from _alternatives(annotation.left)
        yield from _alternatives(annotation.right)
    else:
        yield annotation
