"""Builds `ast` nodes as the parser reduces: one method a rule of the grammar."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, TypeVar

from lark import Transformer, v_args

from fsmgen.diagnostics import Span
from fsmgen.syntax import limits, literals
from fsmgen.syntax.faults import Fault
from fsmgen.syntax.tokens import Token, cover
from fsmgen.syntax.tree import span_of

T = TypeVar("T")
Positioned = TypeVar("Positioned", bound=ast.expr | ast.keyword)

BINARY: dict[str, type[ast.operator]] = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "//": ast.FloorDiv,
    "%": ast.Mod,
    "**": ast.Pow,
    "@": ast.MatMult,
    "&": ast.BitAnd,
    "|": ast.BitOr,
    "^": ast.BitXor,
    "<<": ast.LShift,
    ">>": ast.RShift,
}
_UNARY = {"not": ast.Not, "-": ast.USub, "+": ast.UAdd, "~": ast.Invert}
_COMPARATORS = {
    "==": ast.Eq,
    "!=": ast.NotEq,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "in": ast.In,
    "not in": ast.NotIn,
    "is": ast.Is,
    "is not": ast.IsNot,
}
_SINGLETONS: dict[str, Any] = {"True": True, "False": False, "None": None, "...": ...}
_LOAD = ast.Load()


@dataclass(slots=True)
class Spanned(Generic[T]):
    """A value, with the span that includes its brackets."""

    value: T
    span: Span


Operand = Spanned[ast.expr]
Arguments = Spanned[list[Spanned[ast.expr | ast.keyword]]]
Pair = tuple[ast.expr | None, ast.expr]


def at(node: Positioned, span: Span) -> Positioned:
    node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = span
    return node


def joined(parts: list[ast.expr], span: Span) -> ast.JoinedStr:
    """An f-string in which neighbouring texts are one."""
    values: list[ast.expr] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, ast.Constant)):
        if not is_text:
            values += run
        elif text := "".join(str(p.value) for p in run if isinstance(p, ast.Constant)):
            values.append(at(ast.Constant(text), span))
    return at(ast.JoinedStr(values), span)


def split_arguments(arguments: Arguments) -> tuple[list[ast.expr], list[ast.keyword]]:
    positional: list[ast.expr] = []
    named: dict[str | None, ast.keyword] = {}
    for argument in arguments.value:
        node = argument.value
        if isinstance(node, ast.keyword):
            if named.setdefault(node.arg, node) is not node:
                raise Fault(
                    argument.span,
                    f"the argument `{node.arg}` is given twice",
                    "remove one",
                )
        elif named:
            raise Fault(
                argument.span,
                "an argument without a name cannot follow a named one",
                "name this one too, or put it first",
            )
        else:
            positional.append(node)
    return positional, list(named.values())


def _operand(node: ast.expr, span: Span) -> Operand:
    return Spanned(at(node, span), span)


def _nodes(operands: list[Operand] | None) -> list[ast.expr]:
    return [operand.value for operand in operands or ()]


@v_args(inline=True)
class ExpressionBuilder(Transformer[Any, Any]):
    def first(self, item: T) -> list[T]:
        return [item]

    def next(self, items: list[T], _comma: Token, item: T) -> list[T]:
        items.append(item)
        return items

    def bracketed(
        self, opener: Token, items: list[T] | None, *closers: Token
    ) -> Spanned[list[T]]:
        return Spanned(items or [], cover(opener, *closers))

    def value(self, operand: Operand) -> Operand:
        line, column, end_line, end_column = operand.span
        # Each level takes a character, so most expressions need no walk.
        if line != end_line or end_column - column > limits.EXPRESSION_DEPTH:
            limits.check_expression(operand.value)
        return operand

    def conditional(
        self, then: Operand, _if: Token, test: Operand, _else: Token, other: Operand
    ) -> Operand:
        node = ast.IfExp(test.value, then.value, other.value)
        return _operand(node, cover(then, other))

    def boolean(self, *parts: Any) -> Operand:
        operator = ast.And() if parts[1].text == "and" else ast.Or()
        return _operand(ast.BoolOp(operator, _nodes([*parts[::2]])), cover(*parts))

    def comparison(self, left: Operand, *rest: Any) -> Operand:
        node = ast.Compare(left.value, [*rest[::2]], _nodes([*rest[1::2]]))
        return _operand(node, cover(left, rest[-1]))

    def comparator(self, *words: Token) -> ast.cmpop:
        return _COMPARATORS[" ".join(word.text for word in words)]()

    def unary(self, operator: Token, operand: Operand) -> Operand:
        node = ast.UnaryOp(_UNARY[operator.text](), operand.value)
        return _operand(node, cover(operator, operand))

    def binary(self, left: Operand, operator: Token, right: Operand) -> Operand:
        node = ast.BinOp(left.value, BINARY[operator.text](), right.value)
        return _operand(node, cover(left, right))

    def attribute(self, owner: Operand, _dot: Token, name: Token) -> Operand:
        node = ast.Attribute(owner.value, literals.identifier(name), _LOAD)
        return _operand(node, cover(owner, name))

    def call(self, function: Operand, arguments: Arguments) -> Operand:
        node = ast.Call(function.value, *split_arguments(arguments))
        return _operand(node, cover(function, arguments))

    def keyword(self, name: Token, _is: Token, given: Operand) -> Spanned[ast.keyword]:
        span = cover(name, given)
        node = ast.keyword(literals.identifier(name), given.value)
        return Spanned(at(node, span), span)

    def subscript(
        self,
        owner: Operand,
        _opener: Token,
        indexes: list[Operand],
        comma: Token | None,
        closer: Token,
    ) -> Operand:
        index = indexes[0].value
        if comma or len(indexes) > 1:
            index = at(ast.Tuple(_nodes(indexes), _LOAD), cover(*indexes, comma))
        return _operand(ast.Subscript(owner.value, index, _LOAD), cover(owner, closer))

    def slice(self, *parts: Any) -> Operand:
        lower, upper, step = (part and part.value for part in parts[::2])
        return _operand(ast.Slice(lower, upper, step), cover(*parts))

    def variable(self, name: Token) -> Operand:
        return _operand(ast.Name(literals.identifier(name), _LOAD), name.span)

    def number(self, token: Token) -> Operand:
        return _operand(ast.Constant(literals.number(token)), token.span)

    def singleton(self, token: Token) -> Operand:
        return _operand(ast.Constant(_SINGLETONS[token.text]), token.span)

    def strings(self, *tokens: Token) -> Operand:
        span = cover(*tokens)
        parts: list[ast.expr] = []
        for token in tokens:
            literal = token.literal
            assert literal
            parts += literal.values if isinstance(literal, ast.JoinedStr) else [literal]
        texts: list[Any] = [p.value for p in parts if isinstance(p, ast.Constant)]
        binary = [text for text in texts if isinstance(text, bytes)]
        if 0 < len(binary) < len(tokens):
            raise Fault(
                span,
                "text and bytes cannot be joined",
                "put `b` before all of them, or none",
            )
        if any(isinstance(token.literal, ast.JoinedStr) for token in tokens):
            return Spanned(joined(parts, span), span)
        return _operand(ast.Constant((b"" if binary else "").join(texts)), span)

    def starred(self, star: Token, operand: Operand) -> Operand:
        return _operand(ast.Starred(operand.value, _LOAD), cover(star, operand))

    def parenthesised(
        self,
        opener: Token,
        elements: list[Operand] | None,
        comma: Token | None,
        closer: Token,
    ) -> Operand:
        span, nodes = cover(opener, closer), _nodes(elements)
        if comma or len(nodes) != 1:
            return _operand(ast.Tuple(nodes, _LOAD), span)
        if isinstance(nodes[0], ast.Starred):
            raise Fault(
                span_of(nodes[0]),
                "`*` unpacks only into a list, a tuple or a set",
                "a tuple needs a comma: `(*items,)`",
            )
        return Spanned(nodes[0], span)

    def list_display(
        self, opener: Token, elements: list[Operand] | None, *closers: Token | None
    ) -> Operand:
        return _operand(ast.List(_nodes(elements), _LOAD), cover(opener, *closers))

    def set_display(
        self, opener: Token, elements: list[Operand], *closers: Token | None
    ) -> Operand:
        return _operand(ast.Set(_nodes(elements)), cover(opener, *closers))

    def dict_display(
        self, opener: Token, pairs: list[Pair] | None, *closers: Token | None
    ) -> Operand:
        pairs = pairs or []
        node = ast.Dict([key for key, _ in pairs], [value for _, value in pairs])
        return _operand(node, cover(opener, *closers))

    def pair(self, *parts: Any) -> Pair:
        return (parts[0].value if len(parts) == 3 else None), parts[-1].value
