"""Findings and failures as people and tools read them."""

from __future__ import annotations

import difflib
import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from fsmgen.build.errors import Failure, place
from fsmgen.build.files import plain_line_ends, read_text
from fsmgen.diagnostics import Diagnostic, Span, harmless

_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;34", "hint": "1;36"}
# Characters of a long line that are shown in all, and before the place in question.
_WINDOW = 110
_LEAD_IN = 40


def wants_colour(stream: TextIO) -> bool:
    return (
        stream.isatty()
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    )


def painted(text: str, style: str) -> str:
    """`style` is the parameters of an ANSI colour code, such as "1;31"."""
    return f"\x1b[{style}m{text}\x1b[0m"


def render(finding: Diagnostic, source: str | None, *, colour: bool = False) -> str:
    """One finding, with the lines of `source` that it points at."""
    lines = _lines(source)
    label = _paint(f"{finding.severity}:", finding.severity, colour)
    rows = [f"{harmless(place(finding))}: {label} {harmless(finding.message)}"]
    marks = [(finding.span, "^", "", str(finding.severity))]
    marks += [(note.span, "-", note.message, "note") for note in finding.notes]
    width = max(len(str(span.line)) for span, *_ in marks)
    margin = " " * (width + 2)
    above = None
    for span, mark, message, style in marks:
        if 0 < span.line <= len(lines):
            text, start, length = _excerpt(lines[span.line - 1], span)
            underline = f"{mark * length} {harmless(message)}".rstrip()
            row = f"  {span.line:>{width}} | {text}".rstrip()
            rows += [] if row == above else [row]
            above = row
            rows.append(f"{margin} | {' ' * start}{_paint(underline, style, colour)}")
        elif message:
            rows.append(f"{margin} note: line {span.line}: {harmless(message)}")
    if finding.hint:
        rows.append(_hint(finding.hint, colour))
    return "\n".join(rows)


def print_findings(findings: Iterable[Diagnostic], source: str | None) -> None:
    """Show one file's findings on standard error."""
    colour = wants_colour(sys.stderr)
    for finding in findings:
        print(render(finding, source, colour=colour), end="\n\n", file=sys.stderr)


def print_failure(failure: Failure) -> None:
    if failure.diagnostics:
        source = failure.source
        if source is None:
            with suppress(Failure):
                source = read_text(Path(failure.diagnostics[0].path))
        print_findings(failure.diagnostics, source)
        return
    colour = wants_colour(sys.stderr)
    message = "\n".join(map(harmless, str(failure).split("\n")))
    print(f"fsmgen: {_paint('error:', 'error', colour)} {message}", file=sys.stderr)
    if failure.hint:
        print(_hint(failure.hint, colour), file=sys.stderr)


def print_diff(old: str, new: str, old_name: str, new_name: str) -> None:
    # Unlike `splitlines`, this ends a line only where `patch` does.
    before, after = (re.findall(r".*\n|.+", text) for text in (old, new))
    for line in difflib.unified_diff(before, after, old_name, new_name):
        print(harmless(line.removesuffix("\n")))
        if not line.endswith("\n"):
            print("\\ No newline at end of file")
    sys.stdout.flush()


def as_json(findings: Iterable[Diagnostic]) -> str:
    """A JSON array on one line. Lines and columns count from 1; ends are exclusive."""
    return json.dumps(
        [
            {
                "path": finding.path,
                **_position(finding.span),
                "severity": finding.severity,
                "code": finding.code,
                "message": finding.message,
                "hint": finding.hint,
                "replacement": finding.replacement,
                "notes": [
                    {**_position(note.span), "message": note.message}
                    for note in finding.notes
                ],
            }
            for finding in findings
        ]
    )


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _position(span: Span) -> dict[str, int]:
    return {
        "line": span.line,
        "column": span.column + 1,
        "end_line": span.end_line,
        "end_column": span.end_column + 1,
    }


@lru_cache(maxsize=1)
def _lines(source: str | None) -> list[str]:
    if source is None:
        return []
    return plain_line_ends(source.removeprefix("\ufeff")).split("\n")


def _excerpt(line: str, span: Span) -> tuple[str, int, int]:
    """The part of `line` to show, and the cells before and under `span`."""
    start = span.column
    end = max(start, span.end_column if span.end_line == span.line else len(line))
    first = max(0, start - _LEAD_IN) if len(line) > _WINDOW else 0
    last = first + _WINDOW
    before = ("..." if first else "") + _visible(line[first:start])
    marked = _visible(line[start : min(end, last)])
    after = _visible(line[end:last]) + ("..." if last < len(line) else "")
    return before + marked + after, _cells(before), max(1, _cells(marked))


def _visible(text: str) -> str:
    return harmless(text.replace("\t", "    "))


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # Its tables are slow to load, and seldom needed.

    return wcswidth(text)


def _hint(text: str, colour: bool) -> str:
    lines = "\n        ".join(map(harmless, text.split("\n")))
    return f"  {_paint('hint:', 'hint', colour)} {lines}"


def _paint(text: str, style: str, colour: bool) -> str:
    return painted(text, _STYLES[style]) if colour else text
