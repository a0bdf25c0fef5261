"""Pairs brackets before parsing, and closes the braces that were left open."""

from __future__ import annotations

from dataclasses import replace

from fsmgen.diagnostics import Note
from fsmgen.syntax.faults import Fault
from fsmgen.syntax.tokens import CLOSERS, OPENERS, Token


def pair_brackets(tokens: list[Token]) -> int:
    """Give each bracket its partner, and count the braces that stay open."""
    opened: list[Token] = []
    for token in tokens:
        if token.text in OPENERS:
            token.partner = None
            opened.append(token)
        elif token.text in CLOSERS:
            token.partner = None
            # A `}` also ends what is left open inside it.
            while token.text == "}" and opened and opened[-1].text != "{":
                opened.pop()
            if opened and opened[-1].text == CLOSERS[token.text]:
                token.partner = opened.pop()
                token.partner.partner = token
    return sum(token.text == "{" for token in opened)


def balance(tokens: list[Token]) -> tuple[list[Token], list[Fault]]:
    """Paired tokens, with each missing `}` put where the indentation suggests."""
    missing = pair_brackets(tokens)
    if not missing:
        return tokens, []
    mended: list[Token] = []
    faults: list[Fault] = []
    opened: list[tuple[Token, int]] = []
    indent = 0
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.text == "{":
            opened.append((token, indent))
        elif token.text == "}" and opened:
            opened.pop()
        elif token.text == "\n":
            indent = following.span.column if following else -1
            # A `}` lines up with the line that it closes; anything else is further in.
            inside_from = indent + (following is not None and following.text == "}")
            if following is None:
                missing = len(faults) + len(opened)
            while len(faults) < missing and opened and opened[-1][1] >= inside_from:
                mended.append(replace(token, type="RBRACE", text="}"))
                faults.append(unclosed(opened.pop()[0], token))
        mended.append(token)
    pair_brackets(mended)
    return mended, faults


def unclosed(opener: Token, instead: Token) -> Fault:
    closer = OPENERS[opener.text]
    return Fault(
        opener.span,
        f"this `{opener.text}` is never closed",
        f"add the `{closer}`",
        Note(instead.span, f"a `{closer}` may be missing here"),
    )
