"""Constants that a spec uses as settings: `const MODE = "dev"`, then `MODE == "live"`."""

from __future__ import annotations

import ast

from fsmgen.model.code import EventRef, FieldRef, GlobalRef
from fsmgen.model.machine import Constant, Enum


def widen_settings(comparison: ast.Compare) -> None:
    """Give each its plain type, or mypy would refuse a test whose answer it knows."""
    parts = list(ast.walk(comparison))
    if any(isinstance(each, FieldRef | EventRef) for each in parts):
        return
    for each in parts:
        if isinstance(each, GlobalRef) and isinstance(each.symbol, Constant):
            constant = each.symbol
            if not constant.annotation and (plain := _plain_type(constant)):
                constant.annotation = ast.copy_location(plain, constant.value)


def _plain_type(constant: Constant) -> ast.expr | None:
    while isinstance(other := getattr(constant.value, "symbol", None), Constant):
        if other.span >= constant.span:
            return None  # Reported as used too early.
        constant = other
    match constant.value:
        case ast.Constant(value=int() | str() | bytes() as literal):
            return ast.Name(type(literal).__name__, ast.Load())
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int())):
            return ast.Name("int", ast.Load())
        case ast.Attribute(value=GlobalRef(symbol=Enum() as enum)):
            return GlobalRef(enum)
    return None
