"""Parses an ECMAScript expression into the Python `ast` nodes of the same shape.

`===` and `!==` become `is` and `is not`, and `typeof x` a call of `TYPEOF`.
"""

from __future__ import annotations

import ast
import re
from functools import cache
from typing import Any

from lark import Lark, LarkError, Token, Transformer, v_args

from fsmgen.importers.scxml.vocabulary import Untranslatable
from fsmgen.syntax.expressions import BINARY

TYPEOF = "<typeof>"

_GRAMMAR = r"""
?start: choice ";"? -> first
?choice: either | either "?" choice ":" choice -> conditional
?either: both | either "||" both -> disjunction
?both: equality | both "&&" equality -> conjunction
!?equality: ordering | equality ("===" | "!==" | "==" | "!=") ordering -> compare
!?ordering: sum | ordering ("<=" | ">=" | "<" | ">") sum -> compare
!?sum: product | sum (PLUS | MINUS) product -> binary
!?product: power | product ("*" | "/" | "%") power -> binary
!?power: prefixed | primary "**" power -> binary
!?prefixed: primary | ("!" | MINUS | PLUS | "typeof") prefixed -> unary
?primary: NAME -> name
        | NUMBER -> number
        | STRING -> string
        | "(" choice ")"
        | primary "." NAME -> attribute
        | primary "[" STRING "]" -> quoted_attribute
        | primary "(" (choice ("," choice)*)? ")" -> call

// `++` and `--` change a variable, so they must not read as two signs.
PLUS: /\+(?!\+)/
MINUS: /-(?!-)/
NAME: /(?!\d)[\w$]+/
NUMBER: /0[xX][0-9a-fA-F]+|((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?/
STRING: /"([^"\\\n]|\\.)*"|'([^'\\\n]|\\.)*'/
%ignore /\s+/
"""
_COMPARATORS = {
    "===": ast.Is,
    "!==": ast.IsNot,
    "==": ast.Eq,
    "!=": ast.NotEq,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
}
_UNARY = {"!": ast.Not, "-": ast.USub, "+": ast.UAdd}
_CONSTANTS = {"true": True, "false": False, "null": None}
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(0\d|.))")
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True))


def _unescape(match: re.Match[str]) -> str:
    code, letter = match[1] or match[2], match[3]
    if code:
        return chr(int(code, 16))
    if letter in "xu123456789" or len(letter) > 1:
        raise Untranslatable(f"the escape `\\{letter}` has no translation")
    return _ESCAPED.get(letter, letter)


@v_args(inline=True)
class _Builder(Transformer[Any, Any]):
    def first(self, node: ast.expr) -> ast.expr:
        return node

    def conditional(self, test: ast.expr, then: ast.expr, other: ast.expr) -> ast.expr:
        return ast.IfExp(test, then, other)

    def disjunction(self, *operands: ast.expr) -> ast.expr:
        return ast.BoolOp(ast.Or(), list(operands))

    def conjunction(self, *operands: ast.expr) -> ast.expr:
        return ast.BoolOp(ast.And(), list(operands))

    def compare(self, left: ast.expr, sign: Token, right: ast.expr) -> ast.expr:
        return ast.Compare(left, [_COMPARATORS[sign]()], [right])

    def binary(self, left: ast.expr, sign: Token, right: ast.expr) -> ast.expr:
        return ast.BinOp(left, BINARY[sign](), right)

    def unary(self, sign: Token, operand: ast.expr) -> ast.expr:
        if sign == "typeof":
            return self.call(ast.Name(TYPEOF), operand)
        return ast.UnaryOp(_UNARY[sign](), operand)

    def name(self, token: Token) -> ast.expr:
        if token in _CONSTANTS:
            return ast.Constant(_CONSTANTS[token])
        return ast.Name(str(token))

    def number(self, token: Token) -> ast.expr:
        is_hex = token[:2] in ("0x", "0X")
        return ast.Constant(int(token, 16) if is_hex else float(token))

    def string(self, token: Token) -> ast.Constant:
        units = _ESCAPE.sub(_unescape, token[1:-1]).encode("utf-16", "surrogatepass")
        return ast.Constant(units.decode("utf-16", "surrogatepass"))

    def attribute(self, owner: ast.expr, name: Token) -> ast.expr:
        return ast.Attribute(owner, str(name))

    def quoted_attribute(self, owner: ast.expr, name: Token) -> ast.expr:
        return ast.Subscript(owner, self.string(name))

    def call(self, function: ast.expr, *arguments: ast.expr) -> ast.expr:
        return ast.Call(function, list(arguments), [])


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


def parse_ecmascript(source: str) -> ast.expr:
    try:
        node = _parser().parse(source)
    except LarkError:
        raise Untranslatable(
            "it is not a simple ECMAScript expression",
            "numbers, strings, booleans, comparisons, logic, arithmetic and `In()`"
            " translate;\nobjects, arrays, functions and assignments do not",
        ) from None
    assert isinstance(node, ast.expr)
    return node
