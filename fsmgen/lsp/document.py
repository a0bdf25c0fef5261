"""One version of a spec's text, as far as it can be understood."""

from __future__ import annotations

import re
from functools import cached_property

from lsprotocol import types
from pygls.workspace import PositionCodec

from fsmgen.compiler import analyse_tree
from fsmgen.diagnostics import Diagnostic, Report, Span
from fsmgen.lsp.index import Index
from fsmgen.model.machine import Machine
from fsmgen.syntax.parser import read
from fsmgen.syntax.scanner import normalise

# A line and a column, counted as in a `Span`.
Point = tuple[int, int]

_WORD = re.compile(r"\w+")


class Document:
    def __init__(self, source: str, codec: PositionCodec) -> None:
        self.source = source
        self.codec = codec
        # Not `splitlines`, which also splits at characters that end no line in an editor.
        self.lines = normalise(source).split("\n")
        self._mark = "\ufeff" * source.startswith("\ufeff")
        self.machine: Machine | None = None
        report = Report("")
        self.reading = read(source, report)
        self.findings = report.diagnostics
        if self.reading:
            analysis = analyse_tree(self.reading.spec, Report(""))
            self.machine = analysis.machine
            found = analysis.diagnostics
            self.findings += found if self.reading.sound else self._certain(found)

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self.findings)

    @cached_property
    def index(self) -> Index | None:
        if self.reading and self.machine:
            return Index(self.machine, self.reading.spec, self.lines)
        return None

    def edited(self, edits: list[tuple[Span, str]]) -> Document:
        """The document once these spans, each within one line, are replaced."""
        lines = self.lines.copy()
        for span, text in sorted(edits, reverse=True):
            line = lines[span.line - 1]
            lines[span.line - 1] = line[: span.column] + text + line[span.end_column :]
        return Document("\n".join(lines), self.codec)

    def excerpt(self, span: Span) -> str:
        lines = self.lines[span.line - 1 : span.end_line]
        lines[-1] = lines[-1][: span.end_column]
        return "\n".join(lines)[span.column :]

    def range(self, span: Span) -> types.Range:
        return types.Range(self._position(*span[:2]), self._position(*span[2:]))

    def point(self, position: types.Position) -> Point:
        if position.line >= len(self.lines):
            return len(self.lines), len(self.lines[-1])
        mark = "" if position.line else self._mark
        text = mark + self.lines[position.line]
        units = min(position.character, self.codec.client_num_units(text))
        found = self.codec.position_from_client_units([text], types.Position(0, units))
        return position.line + 1, max(0, found.character - len(mark))

    def _position(self, line: int, column: int) -> types.Position:
        if line > len(self.lines):
            line, column = len(self.lines), len(self.lines[-1])
        before = self._mark * (line == 1) + self.lines[line - 1][:column]
        units = len(before) if before.isascii() else self.codec.client_num_units(before)
        return types.Position(line - 1, units)

    def _certain(self, findings: list[Diagnostic]) -> list[Diagnostic]:
        """The findings that cannot be echoes of a syntax error.

        The part that could not be read may declare or use anything. So all that is
        certain is that a name is unknown if the file has it nowhere else.
        """
        unknown = [each for each in findings if each.code == "unknown-name"]
        if not unknown or not self.reading:
            return []
        broken = {each.span.line for each in self.findings}
        reported = {
            (each.span.line, column)
            for each in unknown
            for column in range(each.span.column, each.span.end_column)
        }
        elsewhere = {t.text for t in self.reading.tokens if t.span[:2] not in reported}
        return [
            each
            for each in unknown
            if each.span.line not in broken
            and _WORD.findall(self.excerpt(each.span))[0] not in elsewhere
        ]
