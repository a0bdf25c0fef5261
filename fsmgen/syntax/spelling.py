"""One spelling for an expression, whatever its layout in the spec."""

from __future__ import annotations

import ast
import re

from fsmgen.syntax.literals import split_string

# In what `ast.unparse` writes, a quote outside a string always starts one.
_STRING = re.compile(r"""("{3}|'{3}|["'])(?:\\.|[^\\])*?\1""", re.DOTALL)


def spell(node: ast.expr) -> str:
    """As `ast.unparse`, with double quotes, and no brackets in `a and not b`."""
    if not isinstance(node, ast.BoolOp):
        return _STRING.sub(lambda found: requoted(found[0]), ast.unparse(node))
    looser = ast.BoolOp if isinstance(node.op, ast.And) else ()
    return (" and " if looser else " or ").join(
        f"({spell(each)})" if isinstance(each, (ast.IfExp, looser)) else spell(each)
        for each in node.values
    )


def requoted(string: str) -> str:
    """A string literal in double quotes, unless that would need other escapes."""
    prefix, quote, body = split_string(string)
    if '"' not in body and "\\'" not in body:
        quote = '"' * len(quote)
    return prefix.replace("u", "") + quote + body + quote
