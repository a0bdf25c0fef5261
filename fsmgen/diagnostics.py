"""The one kind of finding that every stage reports, and where it points."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


class Span(NamedTuple):
    """A stretch of text. Lines count from 1; columns count characters from 0."""

    line: int
    column: int
    end_line: int
    end_column: int


class Note(NamedTuple):
    """Another place in the same file that helps to explain a finding."""

    span: Span
    message: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    path: str
    span: Span
    severity: Severity
    code: str
    message: str
    hint: str | None = None
    notes: tuple[Note, ...] = ()
    # Text that mends the fault when it is put in place of `span`.
    replacement: str | None = None


@dataclass
class Report:
    """Collects one file's findings, keeping the first of each kind at each place."""

    path: str
    _found: dict[tuple[Span, str, str], Diagnostic] = field(default_factory=dict)

    def add(self, finding: Diagnostic) -> None:
        self._found.setdefault((finding.span, finding.code, finding.message), finding)

    def error(
        self,
        span: Span,
        code: str,
        message: str,
        hint: str | None = None,
        *notes: Note,
    ) -> None:
        self.add(Diagnostic(self.path, span, "error", code, message, hint, notes))

    def warning(
        self,
        span: Span,
        code: str,
        message: str,
        hint: str | None = None,
        *notes: Note,
    ) -> None:
        self.add(Diagnostic(self.path, span, "warning", code, message, hint, notes))

    def unknown(
        self, span: Span, message: str, name: str, known: Iterable[str], hint: str
    ) -> None:
        """Report a name that does not exist; `hint` serves when nothing is close."""
        match = closest(name, known)
        if match:
            hint = f"did you mean `{match}`?"
        self.add(
            Diagnostic(
                self.path, span, "error", "unknown-name", message, hint, (), match
            )
        )

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self._found.values())

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return sorted(self._found.values(), key=lambda each: each.span)


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells."""
    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def harmless(text: str) -> str:
    """`text` with escapes for whatever would drive a terminal, break a diagram, or hide."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
