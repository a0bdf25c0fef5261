"""The slow checks, mypy's among them, which follow a save."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os.path import commonprefix
from pathlib import Path
from typing import Any

from fsmgen.build.errors import Failure
from fsmgen.build.files import absolute
from fsmgen.build.settings import find_root
from fsmgen.diagnostics import Diagnostic, Note, Span


@dataclass(frozen=True)
class Checked:
    """What the slow checks found in these lines."""

    lines: list[str]
    findings: list[Diagnostic]

    def still_in(self, lines: list[str]) -> Iterator[Diagnostic]:
        """The findings above and below what has been edited since, where they now are."""
        if not self.findings:
            return
        above = len(commonprefix([self.lines, lines]))
        below = len(commonprefix([self.lines[above:][::-1], lines[above:][::-1]]))
        shift = len(lines) - len(self.lines)

        def moved(span: Span) -> Span | None:
            if span.line > len(self.lines) - below:
                return span._replace(
                    line=span.line + shift, end_line=span.end_line + shift
                )
            return span if span.end_line <= above else None

        for finding in self.findings:
            if span := moved(finding.span):
                notes = ((moved(each.span), each.message) for each in finding.notes)
                kept = tuple(Note(place, text) for place, text in notes if place)
                yield replace(finding, span=span, notes=kept)


async def check(spec: Path) -> list[Diagnostic]:
    """Run `fsmgen check` in a process of its own, so that typing never waits for it."""
    root = find_root([spec])
    # -P keeps the project's files from standing in for the modules that fsmgen imports.
    command = ["-P", "-m", "fsmgen", "check", "--format", "json", str(spec)]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *command,
        cwd=root,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
    )
    try:
        output, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
    if not output:
        raise Failure(errors.decode(errors="replace").strip())
    found = json.loads(output)
    return [_finding(each) for each in found if absolute(root / each["path"]) == spec]


def _finding(data: dict[str, Any]) -> Diagnostic:
    notes = tuple(Note(_span(each), each["message"]) for each in data["notes"])
    keys = ("path", "severity", "code", "message", "hint", "replacement")
    return Diagnostic(span=_span(data), notes=notes, **{key: data[key] for key in keys})


def _span(data: dict[str, Any]) -> Span:
    return Span(
        data["line"], data["column"] - 1, data["end_line"], data["end_column"] - 1
    )
