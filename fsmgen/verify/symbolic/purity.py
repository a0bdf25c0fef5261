"""Which calls the verifier makes itself, and which expressions can raise."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from fsmgen.verify.symbolic import kinds

_TRANSPARENT_MODULES = {"builtins", "datetime", "decimal", "fractions", "math", "re"}
_CLOCKS = {"now", "today", "utcnow"}

_TOTAL_BUILTINS = frozenset("""
    abs all any bin bool dict enumerate filter frozenset hex isinstance len list map oct
    repr reversed set sorted str sum tuple zip
    """.split())
_TOTAL_METHODS = frozenset("""
    bit_length capitalize casefold copy count date difference endswith find get
    intersection is_finite isalnum isalpha isdigit isdisjoint islower isoformat isspace
    issubset issuperset isupper items join keys lower lstrip removeprefix removesuffix
    rfind rstrip splitlines startswith strip title total_seconds union upper values
    """.split())
_PARTIAL_METHODS = (
    frozenset(
        name
        for kind in (str, bytes, int, float, list, dict, Decimal, datetime, timedelta)
        for name in dir(kind)
    )
    - _TOTAL_METHODS
)


def is_transparent(callee: object) -> bool:
    """Whether it is Python's own or the spec's own. Anything else may return anything."""
    if kinds.is_record(callee) or isinstance(callee, enum.EnumType):
        return True
    if getattr(callee, "__name__", "") in _CLOCKS:
        return False
    owner = getattr(callee, "__self__", getattr(callee, "__objclass__", None))
    module = getattr(callee, "__module__", None)
    if module is None and owner is not None:
        module = (owner if isinstance(owner, type) else type(owner)).__module__
        return module in _TRANSPARENT_MODULES or isinstance(owner, enum.Enum)
    return module in _TRANSPARENT_MODULES


def can_raise(node: ast.AST) -> bool:
    """Whether this operation, apart from its operands, fails for some typed values."""
    match node:
        case ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.Mod(), right=divisor):
            return not _is_positive(divisor)
        case ast.BinOp(op=ast.Pow() | ast.LShift() | ast.RShift(), right=amount):
            return not _is_positive(amount)
        case ast.Subscript():
            return not isinstance(node.slice, ast.Slice) or node.slice.step is not None
        case ast.Call(func=ast.Name(id="min" | "max")):
            has_default = any(each.arg == "default" for each in node.keywords)
            return len(node.args) < 2 and not has_default
        case ast.Call(func=ast.Name(id=name)):
            return name not in _TOTAL_BUILTINS
        case ast.Call(func=ast.Attribute(attr="split" | "replace")):
            return not all(map(_is_text, node.args[:1])) or bool(node.keywords)
        case ast.Call(func=ast.Attribute(attr=name)):
            return name in _PARTIAL_METHODS
        case ast.Call():
            symbol = getattr(node.func, "symbol", None)
            converts = getattr(symbol, "module", "") in _TRANSPARENT_MODULES
            return converts or hasattr(symbol, "members")
    return False


def is_risky(value: ast.expr) -> bool:
    return any(map(can_raise, ast.walk(value)))


def literals(value: ast.expr) -> Iterator[object]:
    for node in ast.walk(value):
        match node:
            case ast.UnaryOp(
                op=ast.USub(), operand=ast.Constant(value=int() | float())
            ):
                yield ast.literal_eval(node)
            case ast.Constant():
                yield node.value


def _is_positive(node: ast.expr) -> bool:
    value = node.value if isinstance(node, ast.Constant) else None
    return isinstance(value, int | float) and value > 0


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and bool(node.value)
