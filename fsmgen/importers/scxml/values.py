"""A translated expression, and what is known of the values that it can have."""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass
from enum import Flag, auto

from fsmgen.importers.scxml.vocabulary import Untranslatable

Scalar = int | float | str | bool | None

# Up to here a Python int and an ECMAScript number are the same thing.
EXACT_INTEGERS = 2**53
MAX_TEXT = 100_000


class Kind(Flag):
    """Signs are tracked so that `/` and `%` can be shown to be safe."""

    NOTHING = 0
    NEGATIVE = auto()
    ZERO = auto()
    POSITIVE = auto()
    FRACTION = auto()
    TEXT = auto()
    BOOL = auto()
    UNDEFINED = auto()
    NULL = auto()
    NAN = auto()
    # A float that may be an infinity or a real NaN, as after a division by zero.
    UNBOUNDED = auto()
    # A zero that ECMAScript may hold as -0, which shows only in dividing by it.
    SIGNED_ZERO = auto()

    INTEGER = NEGATIVE | ZERO | POSITIVE
    NUMBER = INTEGER | FRACTION
    ANY_NUMBER = NUMBER | UNBOUNDED | SIGNED_ZERO
    # A spec holds each of these as None.
    MISSING = UNDEFINED | NULL | NAN
    JSON = NUMBER | TEXT | BOOL | NULL


@dataclass(eq=False)
class Slot:
    """A place that holds values: a variable, or a field of an event."""

    kind: Kind = Kind.NOTHING
    # Only the outside fills it, so its kind is read from how it is used.
    is_open: bool = False
    fallback: Kind = Kind.JSON


@dataclass(frozen=True)
class Value:
    code: ast.expr
    kind: Kind
    # The result is NaN if one of these is None; `code` holds only otherwise.
    needs: tuple[ast.expr, ...] = ()
    slot: Slot | None = None

    @property
    def is_constant(self) -> bool:
        return isinstance(self.code, ast.Constant) and not self.needs

    @property
    def constant(self) -> Scalar:
        assert isinstance(self.code, ast.Constant)
        assert isinstance(self.code.value, Scalar)
        return self.code.value

    def only(self, kind: Kind) -> bool:
        return not self.kind & ~kind

    def is_used_as(self, kind: Kind) -> None:
        if self.slot and self.slot.is_open:
            self.slot.kind |= kind


UNDEFINED = Value(ast.Constant(None), Kind.UNDEFINED)
NAN = Value(ast.Constant(None), Kind.NAN)


def literal(value: object) -> Value:
    match value:
        case None:
            kind = Kind.NULL
        case bool():
            kind = Kind.BOOL
        case str() if len(value) <= MAX_TEXT:
            kind = Kind.TEXT
        case int() | float() if _is_held_exactly(value):
            kind = Kind.POSITIVE if value > 0 else Kind.NEGATIVE if value else Kind.ZERO
            if isinstance(value, float):
                kind |= Kind.FRACTION
        case str() | int() | float():
            raise Untranslatable("a value is too large")
        case _:
            raise Untranslatable("only numbers, strings and booleans translate")
    return Value(ast.Constant(value), kind)


def number(value: float) -> Value:
    """An ECMAScript number, which is an int wherever it can be."""
    whole = abs(value) <= EXACT_INTEGERS and value == int(value)
    return literal(int(value) if whole else float(value))


def _is_held_exactly(value: float) -> bool:
    return abs(value) < 10**90 if isinstance(value, int) else math.isfinite(value)


def annotation(kind: Kind) -> str:
    names = {
        "float" if kind & Kind.FRACTION else "int": kind & Kind.NUMBER,
        "str": kind & Kind.TEXT,
        "bool": kind & Kind.BOOL,
        "None": kind & Kind.MISSING or not kind,
    }
    return " | ".join(name for name, present in names.items() if present)


def call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), list(arguments), [])


def is_none(code: ast.expr) -> ast.expr:
    return ast.Compare(code, [ast.Is()], [ast.Constant(None)])


_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
}


def negation(code: ast.expr) -> ast.expr:
    match code:
        case ast.Constant():
            return ast.Constant(not code.value)
        case ast.Compare(ops=[operator]) if type(operator) in _OPPOSITES:
            opposite = _OPPOSITES[type(operator)]()
            return ast.Compare(code.left, [opposite], code.comparators)
    return ast.UnaryOp(ast.Not(), code)


def junction(operator: ast.boolop, codes: list[ast.expr]) -> ast.expr:
    """`and` or `or`, flat, and without the same test twice in a row."""
    flat: list[ast.expr] = []
    for code in codes:
        is_same = isinstance(code, ast.BoolOp) and type(code.op) is type(operator)
        for each in code.values if isinstance(code, ast.BoolOp) and is_same else [code]:
            if not flat or ast.dump(each) != ast.dump(flat[-1]):
                flat.append(each)
    return ast.BoolOp(operator, flat) if len(flat) > 1 else flat[0]


def needs_of(*values: Value) -> tuple[ast.expr, ...]:
    needs = {ast.dump(code): code for value in values for code in value.needs}
    return tuple(needs.values())


def provided(needs: tuple[ast.expr, ...], test: ast.expr) -> Value:
    """A comparison, which is false of NaN."""
    if isinstance(test, ast.Constant) and not test.value:
        return literal(False)
    present = [negation(is_none(code)) for code in needs]
    is_redundant = present and isinstance(test, ast.Constant)
    return Value(junction(ast.And(), present + [test] * (not is_redundant)), Kind.BOOL)


def tested(value: Value) -> Value:
    """The value, settled, where it is taken as true or false."""
    if value.kind & Kind.UNBOUNDED:
        raise Untranslatable(
            "a number that may be NaN is used as a condition",
            "compare it with something, as in `x > 0`",
        )
    return settled(value)


def settled(value: Value) -> Value:
    """The value as one expression, with None for NaN."""
    if not value.needs:
        return value
    absent = junction(ast.Or(), [is_none(code) for code in value.needs])
    return Value(ast.IfExp(absent, ast.Constant(None), value.code), value.kind)
