"""Ties each comment to a token, so that it documents after layout what it did before."""

from __future__ import annotations

from fsmgen.formatter.printer import BLANK, Comment, Doc
from fsmgen.syntax.parser import Reading
from fsmgen.syntax.tokens import CLOSERS, Token

# The layout writes these itself, so no comment may hang on one.
SEPARATORS = (",", ";", "\n")


class Comments:
    """Each is handed out once, to the first who asks."""

    def __init__(self, reading: Reading) -> None:
        self._above: dict[Token | None, list[Doc]] = {}
        self._after: dict[Token | None, list[Doc]] = {}
        self._after_blank_line: set[Token | None] = set()
        tokens = [token for token in reading.tokens if token.text != "\n"]
        tokens = sorted(tokens + reading.comments, key=lambda token: token.offset)
        anchor: Token | None = None
        waiting: list[Doc] = []
        last_line = 0
        gap = False
        for token in tokens:
            blank = token.span.line > last_line + 1
            # A comment above a stray separator documents nothing.
            if waiting and (blank or token.text in SEPARATORS):
                waiting.append(BLANK)
            gap = gap or (blank and not waiting)
            if token.type == "COMMENT":
                shares_line = token.span.line == last_line
                if shares_line and anchor and not waiting and anchor not in self._after:
                    self._after[anchor] = [_comment(token, own_line=False)]
                else:
                    waiting.append(_comment(token, own_line=True))
                    waiting += [BLANK] * shares_line
            elif token.text not in SEPARATORS:
                self._tie(token, waiting, gap)
                anchor, waiting, gap = token, [], False
            last_line = token.span.end_line
        self._tie(None, waiting, gap)

    def _tie(self, token: Token | None, comments: list[Doc], gap: bool) -> None:
        if token is None or token.text in CLOSERS:
            while comments and comments[-1] is BLANK:
                comments.pop()
            gap = gap and bool(comments)
        if comments:
            self._above[token] = comments
        if gap:
            self._after_blank_line.add(token)

    def above(self, token: Token | None) -> list[Doc]:
        """Those on lines of their own before the token; None is the end of the file."""
        return self._above.pop(token, [])

    def after(self, token: Token) -> list[Doc]:
        return self._after.pop(token, [])

    def follows_blank_line(self, token: Token | None) -> bool:
        return token in self._after_blank_line


def _comment(token: Token, own_line: bool) -> Comment:
    text = token.text.rstrip()
    if text[1:2].strip() not in ("", "#", "!"):
        text = "# " + text[1:]
    return Comment(text, own_line)
