"""Where a cursor stands. The line is seldom whole, so this reads tokens, not the tree."""

from __future__ import annotations

from dataclasses import dataclass, field

from fsmgen.syntax.tokens import CLOSERS, OPENERS, Token


@dataclass
class Level:
    """The file, or a bracket that is open at the cursor."""

    # What it holds: items, members, statements or enum_members; None for an expression.
    block: str | None
    opener: str = ""
    # Its current item so far, without the insides of brackets.
    tokens: list[Token] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        return [each.text for each in self.tokens]


@dataclass
class Cursor:
    # Outermost first.
    levels: list[Level]
    # What leads up to the word: `a.b[0].` gives a, b and `[`.
    path: list[str]

    @property
    def item(self) -> Level:
        """The innermost declaration, member or statement."""
        return next(each for each in reversed(self.levels) if each.block)

    @property
    def brackets(self) -> list[Level]:
        """The brackets that are open within the item."""
        start = max(n for n, each in enumerate(self.levels) if each.block)
        return self.levels[start + 1 :]

    @property
    def previous(self) -> str:
        """The token before the word and its path; empty at the start of a level."""
        return "".join(self.levels[-1].words[-1:])


def cursor_at(tokens: list[Token], point: tuple[int, int]) -> Cursor | None:
    """None unless a word starts at the point, as in a comment or a string."""
    levels = [Level("items")]
    for token in tokens:
        level = levels[-1]
        if token.span[:2] >= point and token.text != "}":
            found = token.span[:2] == point
            return Cursor(levels, _take_path(level.tokens)) if found else None
        if token.text in OPENERS:
            level.tokens.append(token)
            levels.append(Level(token.block, token.text))
        elif token.text in CLOSERS and token.partner:
            while len(levels) > 1 and levels[-2].tokens[-1] is not token.partner:
                levels.pop()
            del levels[max(1, len(levels) - 1) :]
        elif token.type == "NEWLINE" or token.text == ";":
            while not levels[-1].block and not levels[-2].tokens[-1].partner:
                levels.pop()
            if levels[-1].block:
                levels[-1].tokens.clear()
        elif token.text != "\n":
            level.tokens.append(token)
    return None


def _take_path(tokens: list[Token]) -> list[str]:
    path: list[str] = []
    while tokens and tokens[-1].text == ".":
        tokens.pop()
        while tokens and tokens[-1].text == "[":
            path.insert(0, tokens.pop().text)
        path.insert(0, tokens.pop().text if tokens else "")
    return path
