"""ECMAScript's and Python's arithmetic as a spec's, wherever the two agree exactly."""

from __future__ import annotations

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fsmgen.importers.scxml import values
from fsmgen.importers.scxml.values import Kind, Value, call, literal
from fsmgen.importers.scxml.vocabulary import Untranslatable

GIVE_A_VALUE = "give the data an initial value, and keep it to one type"

_NUMERAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_SIGNS = {Kind.NEGATIVE: (-1, -2), Kind.ZERO: (0,), Kind.POSITIVE: (1, 2)}
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "sqrt": math.sqrt,
}
_MAX_EXPONENT = 1100
_ONE = ast.Constant(1)
_ANY_FLOAT = Kind.NUMBER | Kind.UNBOUNDED


def _samples(kind: Kind) -> list[int]:
    """Numbers that between them show every sign that `+`, `-` and `*` can give."""
    return [each for sign in _SIGNS if kind & sign for each in _SIGNS[sign]]


def _signs(results: list[float]) -> Kind:
    kind = Kind.NOTHING
    for result in results:
        kind |= literal(result).kind
    return kind & Kind.INTEGER


class Arithmetic:
    """`function` gives the name under which the spec can call a Python function."""

    def __init__(self, is_python: bool, function: Callable[[str], str]) -> None:
        self.is_python = is_python
        self.function = function

    def numeric(self, value: Value) -> Value:
        """The value as a number, or NaN."""
        value.is_used_as(Kind.NUMBER)
        code, kind = value.code, value.kind
        if self.is_python and kind & (Kind.TEXT | Kind.MISSING):
            raise Untranslatable(
                f"`{ast.unparse(code)}` may be no number", GIVE_A_VALUE
            )
        if value.is_constant:
            return self._numeric_constant(value)
        if kind & Kind.TEXT:
            raise Untranslatable(f"`{ast.unparse(code)}` may be a string", GIVE_A_VALUE)
        if kind & Kind.BOOL:
            if kind & Kind.MISSING:
                raise Untranslatable(
                    f"`{ast.unparse(code)}` has mixed types", GIVE_A_VALUE
                )
            code = ast.UnaryOp(ast.UAdd(), code)
            return Value(code, kind & ~Kind.BOOL | Kind.ZERO | Kind.POSITIVE)
        if value.needs or not kind & Kind.MISSING:
            return value
        if kind & Kind.MISSING == Kind.NULL:
            code = values.junction(ast.Or(), [code, ast.Constant(0)])
            return Value(code, kind & ~Kind.NULL | Kind.ZERO)
        if kind & Kind.NULL or not isinstance(code, ast.Name | ast.Attribute):
            raise Untranslatable(
                f"`{ast.unparse(code)}` may be undefined", GIVE_A_VALUE
            )
        if not kind & Kind.NUMBER:
            return values.NAN
        return Value(code, kind & Kind.ANY_NUMBER | Kind.NAN, (code,))

    def _numeric_constant(self, value: Value) -> Value:
        constant = value.constant
        if isinstance(constant, str):
            if _NUMERAL.fullmatch(text := constant.strip() or "0"):
                return values.number(float(text))
            if text[0].isalpha() and text != "Infinity":
                return values.NAN
            raise Untranslatable(f"the string {constant!r} is used as a number")
        if value.kind & (Kind.UNDEFINED | Kind.NAN):
            return values.NAN
        return literal(+(constant or 0))

    def binary(self, left: Value, sign: ast.operator, right: Value) -> Value:
        if type(sign) not in _OPERATORS:
            raise Untranslatable("of the operators, only + - * / % and ** translate")
        left, right = self.numeric(left), self.numeric(right)
        scales = not isinstance(sign, ast.Add | ast.Sub)
        return self._noting_zero(self._binary(left, sign, right), [left, right], scales)

    def _noting_zero(self, result: Value, operands: list[Value], scales: bool) -> Value:
        """An operation that `scales` can make -0 of a negative number."""
        causes = Kind.SIGNED_ZERO | (Kind.NEGATIVE if scales else Kind.NOTHING)
        if self.is_python or not result.kind & Kind.ZERO:
            return result
        if not any(each.kind & causes for each in operands):
            return result
        return replace(result, kind=result.kind | Kind.SIGNED_ZERO)

    def _binary(self, left: Value, sign: ast.operator, right: Value) -> Value:
        # Even NaN to the power of zero is one.
        if (
            isinstance(sign, ast.Pow)
            and left.kind & Kind.NAN
            and right.kind & Kind.ZERO
        ):
            raise Untranslatable("the base of a power may be undefined", GIVE_A_VALUE)
        if left is values.NAN or right is values.NAN:
            return values.NAN
        if not self.is_python and (code := self._unbounded(left, sign, right)):
            kind = _ANY_FLOAT | (left.kind | right.kind) & Kind.NAN
            return Value(code, kind, values.needs_of(left, right))
        kind = self._kind(left.kind, sign, right.kind)
        truncates = isinstance(sign, ast.Mod) and not self.is_python
        if left.is_constant and right.is_constant:
            compute = math.fmod if truncates else _OPERATORS[type(sign)]
            if (
                isinstance(sign, ast.Pow)
                and abs(float(right.constant or 0)) > _MAX_EXPONENT
            ):
                raise Untranslatable("a value is too large")
            return self._computed(compute, left, right)
        if isinstance(sign, ast.Pow) and right.is_constant and right.kind == Kind.ZERO:
            # mypy knows this too, and would object to comparing it with anything else.
            if not (self.is_python and kind & Kind.FRACTION):
                return literal(1)
        code = ast.BinOp(_signed(left), sign, right.code)
        # ECMAScript's remainder has the sign of the left side; Python's, of the right.
        if truncates and (left.kind | right.kind) & Kind.NEGATIVE:
            code = call(self.function("fmod"), left.code, right.code)
            if not kind & Kind.FRACTION:
                code = call(self.function("int"), code)
        return Value(code, kind, values.needs_of(left, right))

    def _unbounded(
        self, left: Value, sign: ast.operator, right: Value
    ) -> ast.expr | None:
        """Where Python would raise, ECMAScript gives an infinity or NaN."""
        a, b = left.code, right.code
        plain = ast.BinOp(_signed(left), sign, b)
        code: ast.expr = plain
        if isinstance(sign, ast.Div) and right.kind & Kind.ZERO:
            return ast.IfExp(b, plain, ast.BinOp(a, ast.Mult(), self._inverse(right)))
        if isinstance(sign, ast.Mod):
            tests = [b] * bool(right.kind & Kind.ZERO)
            tests += [self._is_finite(left)] if left.kind & Kind.UNBOUNDED else []
            if tests:
                code = call(self.function("fmod"), a, b)
                if not (left.kind | right.kind) & Kind.FRACTION:
                    code = call(self.function("int"), code)
                test = values.junction(ast.And(), tests)
                return ast.IfExp(test, code, self._named("nan"))
        if isinstance(sign, ast.Pow):
            if right.kind & Kind.UNBOUNDED:
                raise Untranslatable("this exponent may be no finite number")
            if left.kind & Kind.ZERO and right.kind & Kind.NEGATIVE:
                tests = [a] + [_is_not_negative(b)] * (not right.is_constant)
                test = values.junction(ast.Or(), tests)
                code = ast.IfExp(test, code, self._inverse(left))
            if left.kind & Kind.NEGATIVE and right.kind & Kind.FRACTION:
                if left.is_constant and right.is_constant:
                    return self._named("nan")
                is_whole = ast.UnaryOp(ast.Not(), ast.BinOp(b, ast.Mod(), _ONE))
                tests = [_is_not_negative(a)] + [is_whole] * (not right.is_constant)
                if left.kind & Kind.UNBOUNDED:
                    tests.append(values.negation(self._is_finite(left)))
                test = values.junction(ast.Or(), tests)
                code = ast.IfExp(test, code, self._named("nan"))
        return None if code is plain else code

    def _inverse(self, zero: Value) -> ast.expr:
        if zero.kind & Kind.SIGNED_ZERO:
            shown = ast.unparse(zero.code)
            raise Untranslatable(
                f"it divides by `{shown}`, which may be zero of either sign"
            )
        return self._named("inf")

    def _named(self, constant: str) -> ast.expr:
        return ast.Name(self.function(constant))

    def _is_finite(self, value: Value) -> ast.expr:
        return call(self.function("isfinite"), value.code)

    def _kind(self, left: Kind, sign: ast.operator, right: Kind) -> Kind:
        inherited = (left | right) & (Kind.FRACTION | Kind.NAN)
        if (left | right) & Kind.UNBOUNDED:
            return inherited | _ANY_FLOAT
        if isinstance(sign, ast.Div | ast.FloorDiv | ast.Mod) and right & Kind.ZERO:
            raise Untranslatable("the divisor may be zero")
        if isinstance(sign, ast.Pow):
            if (left & Kind.NEGATIVE and right & Kind.FRACTION) or (
                left & Kind.ZERO and right & Kind.NEGATIVE
            ):
                raise Untranslatable("this power may be no finite number")
            if right & Kind.NEGATIVE:
                inherited |= Kind.FRACTION
        elif isinstance(sign, ast.Div):
            inherited |= Kind.FRACTION
        elif isinstance(sign, ast.Mod):
            signed = right if self.is_python else left
            return inherited | Kind.ZERO | signed & Kind.INTEGER
        compute = _OPERATORS[type(sign)]
        results = [compute(a, b) for a in _samples(left) for b in _samples(right)]
        return inherited | _signs(results)

    def negative(self, value: Value) -> Value:
        value = self.numeric(value)
        if value is values.NAN:
            return value
        if value.is_constant:
            result = self._computed(operator.neg, value)
        else:
            signs = _signs([-a for a in _samples(value.kind)])
            code = ast.UnaryOp(ast.USub(), value.code)
            result = Value(code, value.kind & ~Kind.INTEGER | signs, value.needs)
        return self._noting_zero(result, [literal(-1)], scales=True)

    def apply(self, name: str, arguments: list[Value]) -> Value:
        """One of ECMAScript's `Math` functions, or Python's of the same name."""
        arguments = [self.numeric(each) for each in arguments]
        scales = name in ("ceil", "round", "trunc")
        return self._noting_zero(self._apply(name, arguments), arguments, scales)

    def _apply(self, name: str, arguments: list[Value]) -> Value:
        if name == "pow" and len(arguments) == 2:
            return self.binary(arguments[0], ast.Pow(), arguments[1])
        if name == "round" and len(arguments) == 1 and not self.is_python:
            return self.apply(
                "floor", [self.binary(arguments[0], ast.Add(), literal(0.5))]
            )
        takes_many = name in ("min", "max")
        if (
            name not in _FUNCTIONS
            or not arguments
            or takes_many != (len(arguments) > 1)
        ):
            raise Untranslatable(f"this call of `{name}` has no translation")
        if any(each is values.NAN for each in arguments):
            return values.NAN
        kind = Kind.NOTHING
        for each in arguments:
            kind |= each.kind
        first = arguments[0]
        if kind & Kind.UNBOUNDED and takes_many:
            raise Untranslatable(f"an argument of `{name}` may be NaN")
        if name == "sqrt" and kind & Kind.NEGATIVE and not self.is_python:
            root = call(self.function(name), first.code)
            code: ast.expr = ast.IfExp(
                _is_not_negative(first.code), root, self._named("nan")
            )
            return Value(code, kind | _ANY_FLOAT, first.needs)
        if kind & Kind.UNBOUNDED and name != "abs":
            finite = call(self.function(name), first.code)
            code = ast.IfExp(self._is_finite(first), finite, first.code)
            return Value(code, kind | _ANY_FLOAT, first.needs)
        if name == "sqrt":
            if kind & Kind.NEGATIVE:
                raise Untranslatable("the square root may be of a negative number")
            kind |= Kind.FRACTION
        elif name == "abs":
            kind = kind & ~Kind.NEGATIVE | Kind.POSITIVE
        elif not takes_many:
            kind = kind & ~Kind.FRACTION | Kind.ZERO
        if all(each.is_constant for each in arguments):
            return self._computed(_FUNCTIONS[name], *arguments)
        code = call(self.function(name), *(each.code for each in arguments))
        return Value(code, kind, values.needs_of(*arguments))

    def _computed(self, compute: Callable[..., Any], *arguments: Value) -> Value:
        try:
            result = compute(*(each.constant for each in arguments))
            return literal(result) if self.is_python else values.number(result)
        except OverflowError:
            raise Untranslatable("a value is too large") from None


def _is_not_negative(code: ast.expr) -> ast.expr:
    return ast.Compare(code, [ast.GtE()], [ast.Constant(0)])


def _signed(value: Value) -> ast.expr:
    """A negative constant as `-` and a number, so that `(-2) ** n` keeps its brackets."""
    match value.code:
        case ast.Constant(int(number) | float(number)) if number < 0:
            return ast.UnaryOp(ast.USub(), ast.Constant(-number))
    return value.code
