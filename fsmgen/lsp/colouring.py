"""Semantic tokens. Only the parser can tell a keyword from a name that looks like one."""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types

from fsmgen.diagnostics import Span
from fsmgen.lsp.document import Document
from fsmgen.model import machine as model

_OF_TOKEN = {
    "COMMENT": "comment",
    "STRING": "string",
    "OPEN_STRING": "string",
    "NUMBER": "number",
    "DURATION": "number",
}
_OF_SYMBOL: dict[type, str] = {
    model.Machine: "namespace",
    model.State: "class",
    model.History: "class",
    model.Event: "event",
    model.Field: "property",
    model.Action: "method",
    model.Task: "function",
    model.Job: "function",
    model.Guard: "function",
    model.Constant: "variable",
    model.Enum: "enum",
    model.EnumMember: "enumMember",
    model.Record: "struct",
}
_KINDS = sorted({"keyword", *_OF_TOKEN.values(), *_OF_SYMBOL.values()})
LEGEND = types.SemanticTokensLegend(_KINDS, [])


def colours(document: Document) -> types.SemanticTokens:
    """Five numbers a token, its place counted from the token before."""
    data: list[int] = []
    last = types.Position(0, 0)
    for span, kind in sorted(_coloured(document)):
        place = document.range(span)
        start, down = place.start, place.start.line - last.line
        across = start.character - (0 if down else last.character)
        length = place.end.character - start.character
        data += [down, across, length, _KINDS.index(kind), 0]
        last = start
    return types.SemanticTokens(data)


def _coloured(document: Document) -> Iterator[tuple[Span, str]]:
    reading, index = document.reading, document.index
    if not reading or not index:
        return
    for token in [*reading.tokens, *reading.comments]:
        if token.type == "NAME":
            symbols = index.meanings.get(token.span)
            if symbols and type(symbols[0]) in _OF_SYMBOL:
                yield token.span, _OF_SYMBOL[type(symbols[0])]
        elif token.type in _OF_TOKEN:
            kind = _OF_TOKEN[token.type]
            yield from ((each, kind) for each in _by_line(token.span, document.lines))
        elif token.text.isidentifier():
            yield token.span, "keyword"


def _by_line(span: Span, lines: list[str]) -> Iterator[Span]:
    """Few editors take a token that runs over several lines."""
    for number, line in enumerate(lines[span.line - 1 : span.end_line], span.line):
        start = span.column if number == span.line else 0
        end = span.end_column if number == span.end_line else len(line)
        if start < end:
            yield Span(number, start, number, end)
