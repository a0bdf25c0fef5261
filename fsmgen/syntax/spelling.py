"""One spelling for an expression, whatever its layout in the spec."""

from __future__ import annotations

import ast
import copy
import re

from fsmgen.syntax.literals import split_string

# In what `ast.unparse` writes, a quote outside a string always starts one.
_STRING = re.compile(r"""("{3}|'{3}|["'])(?:\\.|[^\\])*?\1""", re.DOTALL)


def spell(node: ast.expr) -> str:
    """As `ast.unparse`, with double quotes, and no brackets in `a and not b`."""
    if not isinstance(node, ast.BoolOp):
        return _STRING.sub(lambda found: requoted(found[0]), _unparse(node))
    looser = ast.BoolOp if isinstance(node.op, ast.And) else ()
    return (" and " if looser else " or ").join(
        f"({spell(each)})" if isinstance(each, (ast.IfExp, looser)) else spell(each)
        for each in node.values
    )


def _unparse(node: ast.expr) -> str:
    if any(isinstance(each, ast.JoinedStr) for each in ast.walk(node)):
        node = _FormattedStrings().visit(copy.deepcopy(node))
    return ast.unparse(node)


class _FormattedStrings(ast.NodeTransformer):
    """Spells f-strings, as the quotes that `ast.unparse` picks vary with the Python."""

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.Name:
        return ast.Name(f"f{_template(node)!r}")


def _template(node: ast.expr) -> str:
    match node:
        case ast.JoinedStr(parts):
            return "".join(map(_template, parts))
        case ast.FormattedValue(value, conversion, layout):
            code = _unparse(value)
            code = f" {code}" if code.startswith("{") else code
            code += f"!{chr(conversion)}" if conversion >= 0 else ""
            return "{" + code + (f":{_template(layout)}" if layout else "") + "}"
    assert isinstance(node, ast.Constant)
    return str(node.value).replace("{", "{{").replace("}", "}}")


def requoted(string: str) -> str:
    """A string literal in double quotes, unless that would need other escapes."""
    prefix, quote, body = split_string(string)
    if '"' not in body and "\\'" not in body:
        quote = '"' * len(quote)
    return prefix.replace("u", "") + quote + body + quote
