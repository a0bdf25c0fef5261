"""Translates the file's expressions. Nothing in them is ever executed."""

from __future__ import annotations

import ast
import json
import warnings
from collections.abc import Mapping
from functools import lru_cache, partial

from fsmgen.importers.scxml import comparisons, values
from fsmgen.importers.scxml.comparisons import ORDERINGS, Comparisons
from fsmgen.importers.scxml.document import Element
from fsmgen.importers.scxml.ecmascript import TYPEOF, parse_ecmascript
from fsmgen.importers.scxml.values import Kind, Value, literal, settled, tested
from fsmgen.importers.scxml.vocabulary import Untranslatable

MAX_CHARACTERS = 10_000
# A translation may be deeper than its source, and must keep within a spec's limit.
MAX_DEPTH = 60
MAX_NODES = 5_000

_SYSTEM_VARIABLES = ("_event", "_sessionid", "_name", "_ioprocessors", "_x")


@lru_cache(maxsize=4096)
def _parse(source: str, is_python: bool) -> ast.expr:
    if len(source) > MAX_CHARACTERS:
        raise Untranslatable(f"it has more than {MAX_CHARACTERS:,} characters")
    if not is_python:
        return parse_ecmascript(source)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Untranslatable("it is not a Python expression") from None


def _path(node: ast.expr) -> tuple[str, ...]:
    """`a.b["c"]` as its three names; empty for anything else."""
    names: list[str] = []
    while True:
        match node:
            case ast.Name(name):
                return (name, *reversed(names))
            case ast.Attribute(node, name) | ast.Subscript(
                node, ast.Constant(str(name))
            ):
                names.append(name)
            case _:
                return ()


class Constants:
    """Translates expressions whose values are fixed; a subclass adds the rest."""

    def __init__(self, is_python: bool, known: Mapping[str, Value]) -> None:
        self.known = known
        self.is_python = is_python
        # Set while a log's text is translated, on which no behaviour depends.
        self.is_logging = False
        self._operators = Comparisons(is_python, self.function)

    def function(self, name: str) -> str:
        return name

    def variable(self, name: str) -> Value:
        if name not in self.known:
            raise Untranslatable(
                f"the value of `{name}` is not known before the machine runs"
            )
        return self.known[name]

    def system_variable(self, path: tuple[str, ...]) -> Value:
        return self.variable(".".join(path))

    def active(self, state: str) -> Value:
        raise Untranslatable("`In()` has no fixed value")

    def attribute(self, element: Element, name: str) -> Value:
        return self.expression(element.get(name), name)

    def expression(self, source: str, attribute: str) -> Value:
        try:
            return settled(self._visit(_parse(source, self.is_python), 0))
        except Untranslatable as problem:
            shown = " ".join(source.split())
            shown = shown if len(shown) <= 60 else shown[:57] + "..."
            raise Untranslatable(
                f"in its `{attribute}`, `{shown}`, {problem}", problem.hint
            ) from None

    def content(self, element: Element) -> Value:
        """An element's `expr`, or else its text: JSON, or failing that a string."""
        text = " ".join(element.text.split())
        if element.get("expr"):
            return self.attribute(element, "expr")
        if not text:
            return self.nothing
        if self.is_python:
            return self.expression(element.text.strip(), "text")
        try:
            value = json.loads(element.text, parse_int=float, parse_constant=str)
        except (ValueError, RecursionError):
            return literal(text)
        return values.number(value) if isinstance(value, float) else literal(value)

    @property
    def nothing(self) -> Value:
        """What data holds before it is given a value."""
        return literal(None) if self.is_python else values.UNDEFINED

    def _visit(self, node: ast.expr, depth: int) -> Value:
        if depth > MAX_DEPTH:
            raise Untranslatable(f"it is nested more than {MAX_DEPTH} deep")
        value = self._translate(node, partial(self._visit, depth=depth + 1))
        # Some translations repeat an operand, which nesting would multiply.
        if (
            depth
            and depth % 3 == 0
            and sum(1 for _ in ast.walk(value.code)) > MAX_NODES
        ):
            raise Untranslatable("its translation is too large")
        return value

    def _translate(self, node: ast.expr, visit: partial[Value]) -> Value:
        operators = self._operators
        match node:
            case ast.Constant(int(value) | float(value)) if not (
                self.is_python or isinstance(value, bool)
            ):
                return values.number(value)
            case ast.Constant():
                return literal(node.value)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._reference(_path(node))
            case ast.UnaryOp(ast.Not()):
                return Value(
                    values.negation(tested(visit(node.operand)).code), Kind.BOOL
                )
            case ast.UnaryOp(ast.USub()):
                return operators.negative(visit(node.operand))
            case ast.UnaryOp(ast.UAdd()):
                return operators.numeric(visit(node.operand))
            case ast.BinOp(left, ast.Add(), right):
                return operators.addition(visit(left), visit(right), self.is_logging)
            case ast.BinOp(left, sign, right):
                return operators.binary(visit(left), sign, visit(right))
            case ast.BoolOp(sign, [first, *rest]):
                result = visit(first)
                for operand in rest:
                    result = comparisons.logical(sign, result, partial(visit, operand))
                return result
            case ast.IfExp(test, then, otherwise):
                return comparisons.choice(visit(test), visit(then), visit(otherwise))
            case ast.Compare(left, [sign], [right]):
                return self._comparison(left, sign, right, visit)
            case ast.Compare(left, signs, rights):
                links = zip([left, *rights], signs, rights, strict=False)
                return visit(
                    ast.BoolOp(
                        ast.And(), [ast.Compare(a, [s], [b]) for a, s, b in links]
                    )
                )
            case ast.Call(function, arguments, []):
                return self._call(_path(function), arguments, visit)
        raise Untranslatable(
            "only numbers, strings, booleans and their operators translate"
        )

    def _reference(self, path: tuple[str, ...]) -> Value:
        if path and path[0] in _SYSTEM_VARIABLES:
            return self.system_variable(path)
        if len(path) != 1:
            raise Untranslatable("objects and arrays do not translate")
        if not self.is_python and path[0] in ("undefined", "NaN"):
            return values.NAN if path[0] == "NaN" else values.UNDEFINED
        return self.variable(path[0])

    def _comparison(
        self, left: ast.expr, sign: ast.cmpop, right: ast.expr, visit: partial[Value]
    ) -> Value:
        if type(sign) in ORDERINGS:
            return self._operators.ordering(visit(left), sign, visit(right))
        strict = isinstance(sign, ast.Is | ast.IsNot)
        if isinstance(sign, ast.In | ast.NotIn):
            if not isinstance(right, ast.Tuple | ast.List | ast.Set) or not right.elts:
                raise Untranslatable(
                    "`in` translates only before a list that is written out"
                )
            tests: list[ast.expr] = [
                ast.Compare(left, [ast.Eq()], [each]) for each in right.elts
            ]
            result = visit(ast.BoolOp(ast.Or(), tests))
        elif strict and self.is_python and not _is_none(right):
            raise Untranslatable("`is` translates only before `None`")
        else:
            result = self._operators.equality(visit(left), visit(right), strict)
        if isinstance(sign, ast.NotEq | ast.IsNot | ast.NotIn):
            return Value(values.negation(result.code), Kind.BOOL)
        return result

    def _call(
        self, path: tuple[str, ...], arguments: list[ast.expr], visit: partial[Value]
    ) -> Value:
        name = ".".join(path)
        match arguments:
            case [operand] if name == TYPEOF:
                return comparisons.type_name(visit(operand))
            case [operand] if name == "In":
                state = visit(operand)
                if not state.is_constant:
                    raise Untranslatable("`In()` needs a fixed id")
                return self.active(str(state.constant))
            case [operand] if name == ("str" if self.is_python else "String"):
                return self._operators.text(visit(operand), self.is_logging)
            case [operand] if name == "JSON.stringify" and self.is_logging:
                return self._operators.text(visit(operand), loosely=True)
        is_math = len(path) == 2 and path[0] == ("math" if self.is_python else "Math")
        is_builtin = self.is_python and name in ("abs", "min", "max", "pow")
        if is_math or is_builtin:
            return self._operators.apply(path[-1], [visit(each) for each in arguments])
        raise Untranslatable(f"a call of `{name or 'this'}` has no translation")


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
