"""Explains a token that the grammar does not allow, in the words of the language."""

from __future__ import annotations

from dataclasses import dataclass

from fsmgen.syntax.faults import Fault
from fsmgen.syntax.tokens import Token


@dataclass
class Situation:
    tokens: list[Token]
    index: int
    item_start: int
    expected: set[str]
    block: str
    brackets: list[Token]


def explain(situation: Situation) -> Fault:
    token = situation.tokens[situation.index]
    found = "the end of the line" if token.text == "\n" else f"`{token.text}`"
    return Fault(token.span, f"{found} was not expected here")


def unclosed_block(tokens: list[Token], opener: Token) -> Fault:
    return Fault(opener.span, "this `{` is never closed")
