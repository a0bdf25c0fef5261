"""A token, and the spans that the tree's builders make from tokens."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Protocol

from fsmgen.diagnostics import Span

OPENERS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = {")": "(", "]": "[", "}": "{"}


@dataclass(slots=True, eq=False)
class Token:
    """`type` is a terminal of the grammar, UNKNOWN or OPEN_STRING.

    The reader changes it for a keyword, and for a line break that ends no item.
    """

    type: str
    text: str
    span: Span
    offset: int
    # The comment directly above, if this token starts its line.
    doc: str | None = None
    # For a bracket, its other half.
    partner: Token | None = None
    # For the `{` of a block, what it holds: members, statements or enum_members.
    block: str | None = None
    # For a string, its value.
    literal: ast.Constant | ast.JoinedStr | None = None


class Located(Protocol):
    @property
    def span(self) -> Span: ...


def cover(*parts: Located | None) -> Span:
    """From the start of the first part that is present to the end of the last."""
    present = [part for part in parts if part is not None]
    first, last = present[0].span, present[-1].span
    return Span(first[0], first[1], last[2], last[3])


def span_within(token: Token, start: int, end: int) -> Span:
    """The span of `token.text[start:end]`."""
    return Span(*_position(token, start), *_position(token, end))


def _position(token: Token, index: int) -> tuple[int, int]:
    line_start = token.text.rfind("\n", 0, index) + 1
    if not line_start:
        return token.span.line, token.span.column + index
    return token.span.line + token.text.count("\n", 0, index), index - line_start
