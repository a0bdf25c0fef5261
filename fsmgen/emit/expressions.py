"""Prints resolved expressions, the same way on every version of Python."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable

from fsmgen.emit.literals import call, escaped, string, tuple_of
from fsmgen.emit.marks import marked, unmarked
from fsmgen.emit.namespace import Namespace
from fsmgen.model.code import ActiveRef, EventRef, FieldRef, GlobalRef
from fsmgen.model.machine import Field, State
from fsmgen.syntax.tree import span_of

_CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _BITS = range(6)
_UNARY, _POWER, _ATOM = 11, 12, 13

OPERATORS: dict[type, tuple[str, int]] = {
    ast.Or: ("or", _OR),
    ast.And: ("and", _AND),
    ast.Not: ("not ", _NOT),
    ast.BitOr: ("|", _BITS),
    ast.BitXor: ("^", 6),
    ast.BitAnd: ("&", 7),
    ast.LShift: ("<<", 8),
    ast.RShift: (">>", 8),
    ast.Add: ("+", 9),
    ast.Sub: ("-", 9),
    ast.Mult: ("*", 10),
    ast.MatMult: ("@", 10),
    ast.Div: ("/", 10),
    ast.FloorDiv: ("//", 10),
    ast.Mod: ("%", 10),
    ast.UAdd: ("+", _UNARY),
    ast.USub: ("-", _UNARY),
    ast.Invert: ("~", _UNARY),
    ast.Pow: ("**", _POWER),
}
_COMPARISONS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


class Printer:
    """Prints fixed values and types. Subclasses say where a step keeps its data."""

    def __init__(self, py: Namespace) -> None:
        self.py = py
        self._quote = '"'

    def field(self, field: Field) -> str:
        raise NotImplementedError

    def event_field(self, field: Field) -> str:
        raise NotImplementedError

    def is_active(self, state: State, *, negated: bool) -> str:
        """A test that binds no more loosely than `and`."""
        raise NotImplementedError

    def expression(self, node: ast.expr, at_least: int = _CONDITIONAL) -> str:
        text, strength = self._print(node)
        text = marked(text, span_of(node))
        return f"({text})" if strength < at_least else text

    def operand(self, node: ast.expr) -> str:
        """Fit to be joined to other conditions by `and`."""
        return self.expression(node, _AND)

    def expressions(self, nodes: Iterable[ast.expr]) -> list[str]:
        return [self.expression(each) for each in nodes]

    def _print(self, node: ast.expr) -> tuple[str, int]:
        show = self.expression
        match node:
            case (ActiveRef() as tested) | ast.UnaryOp(
                op=ast.Not(), operand=ActiveRef() as tested
            ):
                text = self.is_active(tested.state, negated=tested is not node)
                return text, _ATOM if text.isalpha() else _AND
            case ast.IfExp():
                parts = show(node.body, _OR), show(node.test, _OR), show(node.orelse)
                return "{} if {} else {}".format(*parts), _CONDITIONAL
            case ast.BoolOp():
                word, strength = OPERATORS[type(node.op)]
                return f" {word} ".join(show(e, _AND) for e in node.values), strength
            case ast.UnaryOp():
                sign, strength = OPERATORS[type(node.op)]
                return sign + show(node.operand, strength), strength
            case ast.BinOp(op=ast.Pow()):
                return f"{show(node.left, _ATOM)} ** {show(node.right, _UNARY)}", _POWER
            case ast.BinOp():
                sign, strength = OPERATORS[type(node.op)]
                left, right = show(node.left, strength), show(node.right, strength + 1)
                return f"{left} {sign} {right}", strength
            case ast.Compare():
                text = show(node.left, _BITS)
                for operator, operand in zip(node.ops, node.comparators, strict=True):
                    text += f" {_COMPARISONS[type(operator)]} {show(operand, _BITS)}"
                return text, _COMPARISON
        return self._atom(node), _ATOM

    def _atom(self, node: ast.expr) -> str:
        show, each_of = self.expression, self.expressions
        match node:
            case FieldRef():
                return self.field(node.field)
            case EventRef():
                return self.event_field(node.field)
            case GlobalRef():
                return self.py.of(node.symbol)
            case ast.Name():
                return self.py[node.id]
            case ast.Constant():
                return self._constant(node.value)
            case ast.JoinedStr():
                return self._formatted(node)
            case ast.Attribute(value=ast.Constant(value=int())):
                return f"({show(node.value)}).{node.attr}"
            case ast.Attribute():
                return f"{show(node.value, _ATOM)}.{node.attr}"
            case ast.Subscript(slice=ast.Tuple(elts=[_, _, *_] as items)):
                return f"{show(node.value, _ATOM)}[{', '.join(each_of(items))}]"
            case ast.Subscript():
                return f"{show(node.value, _ATOM)}[{show(node.slice)}]"
            case ast.Slice():
                bounds = [node.lower, node.upper, *([node.step] if node.step else [])]
                return ":".join(show(each) if each else "" for each in bounds)
            case ast.Call():
                named = (f"{each.arg}={show(each.value)}" for each in node.keywords)
                return call(show(node.func, _ATOM), *each_of(node.args), *named)
            case ast.Starred():
                return f"*{show(node.value, _BITS)}"
            case ast.Tuple():
                return tuple_of(each_of(node.elts))
            case ast.List():
                return f"[{', '.join(each_of(node.elts))}]"
            case ast.Set():
                return f"{{{', '.join(each_of(node.elts))}}}"
            case ast.Dict():
                pairs = (
                    f"{show(key)}: {show(value)}" if key else f"**{show(value, _BITS)}"
                    for key, value in zip(node.keys, node.values, strict=True)
                )
                return f"{{{', '.join(pairs)}}}"
        raise TypeError(f"the grammar has no {type(node).__name__}")

    def _constant(self, value: object) -> str:
        if isinstance(value, str):
            return string(value, self._quote)
        if isinstance(value, float) and math.isinf(value):
            return "1e999"
        return "..." if value is Ellipsis else repr(value)

    def _formatted(self, node: ast.JoinedStr) -> str:
        outer, self._quote = self._quote, "'"
        values: list[str] = []
        template = self._template(node, values)
        self._quote = outer
        # Before Python 3.12, an f-string's expressions cannot hold these.
        if outer == "'" or any(c in unmarked(v) for v in values for c in '\\"{'):
            return call(f"{string(template, outer)}.format", *values)
        if not values:
            return string(template.format())
        return f'f"{self._template(node, [], iter(values))}"'

    def _template(
        self,
        node: ast.JoinedStr,
        values: list[str],
        inline: Iterable[str] | None = None,
    ) -> str:
        """For `str.format`, adding to `values`; or for an f-string, given them."""
        text = ""
        for part in node.values:
            if isinstance(part, ast.Constant):
                plain = str(part.value).replace("{", "{{").replace("}", "}}")
                text += escaped(plain) if inline else plain
            elif isinstance(part, ast.FormattedValue):
                if inline:
                    text += "{" + next(iter(inline))
                else:
                    values.append(self.expression(part.value))
                    text += "{"
                text += f"!{chr(part.conversion)}" if part.conversion >= 0 else ""
                if isinstance(part.format_spec, ast.JoinedStr):
                    text += ":" + self._template(part.format_spec, values, inline)
                text += "}"
        return text
