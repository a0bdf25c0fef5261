"""Comparisons, logic and conversion to text, wherever a spec can match them exactly."""

from __future__ import annotations

import ast
import json
import operator
from collections.abc import Callable
from typing import Any

from fsmgen.importers.scxml import values
from fsmgen.importers.scxml.arithmetic import GIVE_A_VALUE, Arithmetic
from fsmgen.importers.scxml.values import Kind, Value, call, literal, settled, tested
from fsmgen.importers.scxml.vocabulary import Untranslatable

ORDERINGS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TYPES = (Kind.NUMBER, Kind.TEXT, Kind.BOOL)
_MISSING_TEXTS = {Kind.UNDEFINED: "undefined", Kind.NULL: "null", Kind.NAN: "NaN"}
_TYPE_NAMES = {
    Kind.NUMBER | Kind.NAN: "number",
    Kind.TEXT: "string",
    Kind.BOOL: "boolean",
    Kind.UNDEFINED: "undefined",
    Kind.NULL: "object",
}


def _types(kind: Kind) -> Kind:
    """The whole of each type that the kind has a part of."""
    whole = Kind.NOTHING
    for each in _TYPES:
        if kind & each:
            whole |= each
    return whole


def _mixed(value: Value) -> Untranslatable:
    shown = ast.unparse(value.code)
    return Untranslatable(f"the type of `{shown}` varies too much", GIVE_A_VALUE)


def choice(test: Value, then: Value, otherwise: Value) -> Value:
    test, then, otherwise = tested(test), settled(then), settled(otherwise)
    if test.is_constant:
        return then if test.constant else otherwise
    kind = then.kind | otherwise.kind
    if kind == Kind.BOOL and then.is_constant and otherwise.is_constant:
        if then.constant == otherwise.constant:
            return then
        if otherwise.constant:
            return Value(values.negation(test.code), kind)
        if test.kind == Kind.BOOL:
            return test
    return Value(ast.IfExp(test.code, then.code, otherwise.code), kind)


def logical(sign: ast.boolop, left: Value, later: Callable[[], Value]) -> Value:
    """As in both languages, the right side counts only if the left does not decide."""
    left, is_or = tested(left), isinstance(sign, ast.Or)
    if left.is_constant:
        return left if bool(left.constant) == is_or else later()
    right = settled(later())
    kept = left.kind & ~Kind.MISSING if is_or else left.kind
    return Value(values.junction(sign, [left.code, right.code]), kept | right.kind)


def type_name(value: Value) -> Value:
    """ECMAScript's `typeof`."""
    value = settled(value)

    def names(kind: Kind) -> list[Value]:
        return [literal(name) for each, name in _TYPE_NAMES.items() if kind & each]

    present, absent = names(value.kind & ~Kind.MISSING), names(
        value.kind & Kind.MISSING
    )
    if len(present) > 1 or len(absent) > 1:
        raise _mixed(value)
    if present and absent:
        return choice(Value(values.is_none(value.code), Kind.BOOL), *absent, *present)
    return [*present, *absent, literal("undefined")][0]


class Comparisons(Arithmetic):
    def ordering(self, left: Value, sign: ast.cmpop, right: Value) -> Value:
        for one, other in ((left, right), (right, left)):
            if other.kind == Kind.TEXT:
                one.is_used_as(Kind.TEXT)
        if left.kind | right.kind != Kind.TEXT:
            left, right = self.numeric(left), self.numeric(right)
        if left is values.NAN or right is values.NAN:
            return literal(False)
        if left.is_constant and right.is_constant:
            return literal(ORDERINGS[type(sign)](left.constant, right.constant))
        test = ast.Compare(left.code, [sign], [right.code])
        return values.provided(values.needs_of(left, right), test)

    def equality(self, left: Value, right: Value, strict: bool) -> Value:
        if left.is_constant and not right.is_constant:
            left, right = right, left
        left.is_used_as(_types(right.kind))
        right.is_used_as(_types(left.kind))
        test: ast.expr
        match left.code:
            # What `typeof` gives.
            case ast.IfExp(
                ast.Compare() as test, ast.Constant(str(then)), ast.Constant(str(other))
            ) if right.is_constant:
                branches = (
                    self.equality(literal(each), right, strict)
                    for each in (then, other)
                )
                return choice(Value(test, Kind.BOOL), *branches)
        needs = values.needs_of(left, right)
        left, right = (
            Value(each.code, each.kind & ~Kind.NAN) if each.needs else each
            for each in (left, right)
        )
        if not strict and not self.is_python:
            left, right = self._coerced(left, right), self._coerced(right, left)
        nones_equal = self._are_nones_equal(left, right, strict)
        if not self._can_be_equal(left, right, strict):
            if not nones_equal:
                return literal(False)
            tests = [
                values.is_none(each.code)
                for each in (left, right)
                if not each.is_constant
            ]
            test = values.junction(ast.And(), tests or [ast.Constant(True)])
        elif left.is_constant and right.is_constant:
            test = ast.Constant(left.constant == right.constant)
        elif (
            right.is_constant
            and right.kind == Kind.BOOL
            and not left.kind & Kind.NUMBER
        ):
            test = ast.Compare(left.code, [ast.Is()], [right.code])
            if left.kind == Kind.BOOL:
                test = left.code if right.constant else values.negation(left.code)
        else:
            test = ast.Compare(left.code, [ast.Eq()], [right.code])
            if nones_equal is False:
                needs += (left.code,)
        return values.provided(needs, test)

    def _coerced(self, value: Value, other: Value) -> Value:
        """ECMAScript's `==` reads a string as a number, beside a number."""
        if not (value.kind & Kind.TEXT and other.kind & (Kind.NUMBER | Kind.BOOL)):
            return value
        if not value.is_constant:
            raise _mixed(value if value.kind != Kind.TEXT else other)
        as_number = self.numeric(value)
        if as_number is values.NAN:
            return value
        if other.kind & Kind.TEXT:
            raise _mixed(other)
        return as_number

    def _are_nones_equal(self, left: Value, right: Value, strict: bool) -> bool | None:
        """Whether the two are equal when both are None; None if they never both are."""
        outcomes = {
            Kind.NAN not in (a, b) and (a == b or not strict)
            for a in left.kind & Kind.MISSING
            for b in right.kind & Kind.MISSING
        }
        if len(outcomes) > 1:
            raise Untranslatable(
                f"a spec cannot tell whether `{ast.unparse(left.code)}`"
                " is undefined, null or NaN",
                GIVE_A_VALUE,
            )
        return outcomes.pop() if outcomes else None

    def _can_be_equal(self, left: Value, right: Value, strict: bool) -> bool:
        a, b = _types(left.kind), _types(right.kind)
        # In Python, True == 1.
        if right.is_constant and b == Kind.NUMBER and right.constant not in (0, 1):
            a &= ~Kind.BOOL
        crossed = (a & Kind.BOOL and b & Kind.NUMBER) or (
            b & Kind.BOOL and a & Kind.NUMBER
        )
        if crossed and strict and not self.is_python:
            if a & b:
                raise _mixed(left)
            return False
        return bool(crossed or a & b)

    def text(self, value: Value, loosely: bool = False) -> Value:
        """The value as a string. `loosely` lets a rare number be spelt Python's way."""
        if value.slot and value.slot.is_open:
            value.slot.fallback = Kind.TEXT
        value = settled(value)
        code, kind = value.code, value.kind
        if value.only(Kind.TEXT):
            return value
        if value.is_constant and (self.is_python or not kind & Kind.FRACTION):
            constant = value.constant
            spelt = str(constant) if self.is_python else json.dumps(constant)
            return literal(spelt if self.is_python else _MISSING_TEXTS.get(kind, spelt))
        present, absent = kind & ~Kind.MISSING, kind & Kind.MISSING
        if not self.is_python and not loosely:
            if kind & Kind.FRACTION:
                raise Untranslatable(f"the fraction `{ast.unparse(code)}` becomes text")
            if len(absent) > 1 or (present & Kind.BOOL and present != Kind.BOOL):
                raise _mixed(value)
        spelling = call(self.function("str"), code)
        if self.is_python:
            return Value(spelling, Kind.TEXT)
        if present == Kind.BOOL:
            spelling = ast.IfExp(code, ast.Constant("true"), ast.Constant("false"))
        elif present & Kind.FRACTION and not present & Kind.TEXT:
            whole = ast.Attribute(spelling, "removesuffix")
            spelling = ast.Call(whole, [ast.Constant(".0")], [])
        if absent:
            word = ast.Constant(_MISSING_TEXTS[next(iter(absent))])
            spelling = ast.IfExp(values.is_none(code), word, spelling)
        return Value(spelling, Kind.TEXT)

    def addition(self, left: Value, right: Value, loosely: bool = False) -> Value:
        if Kind.TEXT not in (left.kind, right.kind):
            for one, other in ((left, right), (right, left)):
                # Until more is known, it may as well be text as a number.
                if not one.kind and not other.kind & Kind.NUMBER:
                    return Value(
                        ast.BinOp(left.code, ast.Add(), right.code), Kind.NOTHING
                    )
            return self.binary(left, ast.Add(), right)
        if self.is_python:
            for each in (left, right):
                each.is_used_as(Kind.TEXT)
                if not each.only(Kind.TEXT):
                    raise _mixed(each)
        left, right = self.text(left, loosely), self.text(right, loosely)
        if left.is_constant and right.is_constant:
            return literal(f"{left.constant}{right.constant}")
        return Value(ast.BinOp(left.code, ast.Add(), right.code), Kind.TEXT)
