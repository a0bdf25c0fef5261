"""Tracks where pieces of the spec end up, through any amount of string handling.

A piece is wrapped in control characters, which no printed literal contains.
"""

from __future__ import annotations

import re

from fsmgen.diagnostics import Span
from fsmgen.emit.draft import Origin

_MARK = re.compile("\x01([0-9,]+)\x02|\x03")


def marked(text: str, span: Span) -> str:
    return f"\x01{span[0]},{span[1]},{span[2]},{span[3]}\x02{text}\x03"


def unmarked(text: str) -> str:
    return _MARK.sub("", text)


def extract_origins(text: str) -> tuple[str, tuple[Origin, ...]]:
    """The text without its marks, and where each of them was."""
    origins = []
    for number, line in enumerate(text.split("\n"), start=1):
        removed = 0
        opened: list[tuple[int, Span]] = []
        for mark in _MARK.finditer(line):
            column = mark.start() - removed
            removed += len(mark[0])
            if mark[1]:
                opened.append((column, Span(*map(int, mark[1].split(",")))))
            else:
                start, spec = opened.pop()
                origins.append(Origin(Span(number, start, number, column), spec))
    return unmarked(text), tuple(origins)
