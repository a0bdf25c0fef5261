"""Limits on a spec, far above real use. Later stages recurse, and rely on them."""

from __future__ import annotations

import ast

from fsmgen.diagnostics import Span
from fsmgen.syntax import tree
from fsmgen.syntax.faults import Refusal
from fsmgen.syntax.tokens import Token

FILE_CHARACTERS = 5_000_000
FILE_TOKENS = 1_000_000
STATE_DEPTH = 64
STATEMENT_DEPTH = 64
BRANCHES = 200
EXPRESSION_DEPTH = 100
NUMBER_CHARACTERS = 100
ERRORS = 100
# Whatever keeps to the limits above needs fewer open brackets than this,
# and less of the parser's stack.
OPEN_BRACKETS = 300
PARSER_STACK = 2500

_DEEP_EXPRESSION = f"this expression is nested more than {EXPRESSION_DEPTH} deep"
USE_A_FUNCTION = "move it to a function, and import that"


def deep_expression(span: Span) -> Refusal:
    return Refusal(span, _DEEP_EXPRESSION, USE_A_FUNCTION)


def too_long(span: Span, what: str) -> Refusal:
    return Refusal(
        span, f"this spec has more than {what}", "split it into several machines"
    )


def too_deep(span: Span) -> Refusal:
    return Refusal(
        span,
        "this is nested too deeply",
        f"states may be {STATE_DEPTH} deep, an expression {EXPRESSION_DEPTH},"
        f" and an `if` may have {BRANCHES} branches",
    )


def check_expression(expression: ast.expr) -> None:
    level: list[ast.AST] = [expression]
    for _ in range(EXPRESSION_DEPTH):
        level = [
            child
            for node in level
            for child in ast.iter_child_nodes(node)
            if isinstance(child, ast.expr | ast.keyword)
        ]
        if not level:
            return
    raise deep_expression(tree.span_of(expression))


def check_statements(body: list[tree.Statement]) -> None:
    """An `elif` nests in the tree, so it counts towards the enclosing chains too."""
    pending = [(statement, 1) for statement in body]
    while pending:
        statement, depth = pending.pop()
        if isinstance(statement, tree.If):
            if depth > BRANCHES:
                raise Refusal(
                    tree.span_of(statement.condition),
                    f"more than {BRANCHES} `if` and `elif` branches lead here",
                    "look the value up in a dict, or in an imported function",
                )
            inner = statement.then + statement.otherwise
            pending += [(each, depth + 1) for each in inner]


def check_brackets(opener: Token, kind: str, depth: int) -> None:
    """`kind` says what the bracket holds, and `depth` counts those of its kind."""
    if kind == "expression" and depth > EXPRESSION_DEPTH:
        raise deep_expression(opener.span)
    if kind == "members" and depth > STATE_DEPTH:
        raise Refusal(
            opener.span,
            f"states are nested more than {STATE_DEPTH} deep",
            "split the machine, or flatten it",
        )
    if kind == "statements" and depth > STATEMENT_DEPTH:
        raise Refusal(
            opener.span,
            f"statements are nested more than {STATEMENT_DEPTH} deep",
            USE_A_FUNCTION,
        )
