"""Cuts text into tokens. What it cannot read is an UNKNOWN token.

All the tokens exist before parsing starts, because telling a keyword from a name,
and recovering from an error, both look ahead.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from fsmgen.diagnostics import Span
from fsmgen.syntax import limits
from fsmgen.syntax.grammar import grammar
from fsmgen.syntax.tokens import CLOSERS, OPENERS, Token

# Other languages' symbols, kept whole so that an error can name them.
_FOREIGN_SYMBOLS = ("=>", "-->", "&&", "||", "===", "!==", "/*")


def normalise(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@cache
def _token_pattern() -> re.Pattern[str]:
    patterns = grammar().patterns
    symbols = [*(grammar().types.keys() - grammar().keywords), *_FOREIGN_SYMBOLS]
    symbols.sort(key=len, reverse=True)
    kinds = {
        "NEWLINE": r"\n",
        "STRING": patterns["STRING"],
        "OPEN_STRING": r"""[rRbBfFuU]{0,2}(?:(?:"{3}|'{3})[\s\S]*|["'].*)""",
        **{kind: patterns[kind] for kind in ("NAME", "COMMENT", "DURATION", "NUMBER")},
        "SYMBOL": "|".join(map(re.escape, symbols)) + "|.",
    }
    choices = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())
    return re.compile(rf"[^\S\n]*+(?:{choices})")


def scan(text: str, offset: int = 0, line: int = 1, column: int = 0) -> Iterator[Token]:
    """The tokens from `offset`, which is at that line and column, comments included."""
    types = grammar().types
    match = _token_pattern().match
    line_start = offset - column
    while found := match(text, offset):
        kind = found.lastgroup or ""
        start, offset = found.span(kind)
        word = text[start:offset]
        first_line, column = line, start - line_start
        if "\n" in word:
            if kind == "NEWLINE":
                yield Token(kind, word, Span(line, column, line, column), start)
                line, line_start = line + 1, offset
                continue
            line += word.count("\n")
            line_start = start + word.rindex("\n") + 1
        if kind == "SYMBOL":
            kind = types.get(word, "UNKNOWN")
        elif kind == "NAME" and not word.isidentifier():
            kind = "UNKNOWN"
        yield Token(
            kind, word, Span(first_line, column, line, offset - line_start), start
        )


def scan_file(text: str) -> tuple[list[Token], list[Token]]:
    """A file's code, ending in a line break, and its comments."""
    code: list[Token] = []
    comments: list[Token] = []
    above: list[str] = []
    previous = "NEWLINE"
    depth = 0
    if len(text) > limits.FILE_TOKENS:
        _refuse_a_flood(text)
    for token in scan(text + "\n"):
        if token.type == "COMMENT":
            comments.append(token)
            if previous == "NEWLINE":
                above.append(token.text.lstrip("#").removeprefix(" ").rstrip())
        elif token.type == "NEWLINE":
            if previous == "NEWLINE":
                above.clear()
            if code and code[-1].type != "NEWLINE":
                code.append(token)
        else:
            depth += (token.text in OPENERS) - (token.text in CLOSERS)
            if depth > limits.OPEN_BRACKETS:
                raise limits.too_deep(token.span)
            if above:
                token.doc = "\n".join(above).strip("\n") or None
                above.clear()
            code.append(token)
        previous = token.type
    if code and code[-1].type != "NEWLINE":
        code.append(line_break_after(code[-1]))
    return code, comments


def _refuse_a_flood(text: str) -> None:
    """Counting tokens is several times quicker than making them."""
    # Trailing spaces match nothing, and a search would try from each of them.
    found = _token_pattern().finditer(text.rstrip())
    if extra := next(islice(found, limits.FILE_TOKENS, None), None):
        line = text.count("\n", 0, extra.start()) + 1
        what = f"{limits.FILE_TOKENS:,} words, symbols and lines"
        raise limits.too_long(Span(line, 0, line, 0), what)


def line_break_after(token: Token) -> Token:
    _, _, line, column = token.span
    span = Span(line, column, line, column)
    return Token("NEWLINE", "\n", span, token.offset + len(token.text))
