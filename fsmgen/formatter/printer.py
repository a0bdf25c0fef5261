"""Prints a document in which each group is on one line if it fits, and else broken."""

from __future__ import annotations

from dataclasses import dataclass, field

INDENT = 2


@dataclass(frozen=True, slots=True)
class Line:
    """A line break in a broken group, and `flat` in any other."""

    flat: str


@dataclass(frozen=True, slots=True)
class IfBroken:
    text: str


@dataclass(frozen=True, slots=True)
class Comment:
    """It ends its line, so it breaks every group around it."""

    text: str
    own_line: bool


@dataclass(frozen=True, slots=True)
class Blank:
    """One empty line, in a broken group."""


@dataclass(slots=True)
class Indent:
    parts: list[Doc]
    levels: int = 1


@dataclass(slots=True)
class Group:
    parts: list[Doc]
    broken: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        self.broken = self.broken or must_break(self.parts)


Doc = str | Line | IfBroken | Comment | Blank | Indent | Group

SPACE_OR_BREAK = Line(" ")
BREAK = Line("")
BLANK = Blank()

# What is left to print, last first: a part, its indent, and whether it is broken.
_Pending = list[tuple[Doc, int, bool]]


def must_break(parts: list[Doc]) -> bool:
    for part in parts:
        if isinstance(part, Comment) or (isinstance(part, Group) and part.broken):
            return True
        if isinstance(part, Indent) and must_break(part.parts):
            return True
    return False


class _Page:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.line = ""
        self.comment = ""

    def write(self, text: str, indent: int) -> None:
        if self.comment:
            self.end_line()
        self.line = self.line + text if self.line else " " * indent + text

    def space(self, text: str) -> None:
        if self.line:
            self.line += text

    def end_line(self) -> None:
        if self.line:
            self.lines.append(self.line.rstrip() + self.comment)
        self.line = self.comment = ""

    def blank_line(self) -> None:
        self.end_line()
        if self.lines and self.lines[-1]:
            self.lines.append("")

    def column(self, indent: int) -> int:
        if self.comment or not self.line:
            return indent
        return len(self.line) - self.line.rfind("\n") - 1


def render(document: Doc, width: int) -> str:
    page = _Page()
    pending: _Pending = [(document, 0, True)]
    while pending:
        part, indent, broken = pending.pop()
        match part:
            case " ":
                page.space(part)
            case str():
                page.write(part, indent)
            case Line() if broken:
                page.end_line()
            case Line():
                page.space(part.flat)
            case Group():
                if broken and not part.broken:
                    broken = not _fits(part, pending, width - page.column(indent))
                pending += [(each, indent, broken) for each in reversed(part.parts)]
            case Indent():
                indent += INDENT * part.levels
                pending += [(each, indent, broken) for each in reversed(part.parts)]
            case IfBroken() if broken:
                page.write(part.text, indent)
            case Comment(own_line=True):
                page.end_line()
                page.write(part.text, indent)
                page.end_line()
            case Comment():
                page.comment = "  " + part.text
            case Blank() if broken:
                page.blank_line()
    page.end_line()
    return "\n".join(page.lines).rstrip("\n") + "\n"


def _fits(group: Group, pending: _Pending, room: int) -> bool:
    """Whether the group fits flat, with what follows it up to the next possible break."""
    parts: list[tuple[Doc, bool]] = [(group, False)]
    following = reversed(pending)
    while room >= 0:
        if parts:
            part, broken = parts.pop()
        else:
            part, _, broken = next(following, (BREAK, 0, True))
        match part:
            case str():
                room -= len(part.partition("\n")[0])
            case Line() if not broken:
                room -= len(part.flat)
            case Group() | Indent():
                parts += [(each, broken) for each in reversed(part.parts)]
            case IfBroken():
                room -= len(part.text) * broken
            case Blank() if not broken:
                pass
            case _:
                return True
    return False
