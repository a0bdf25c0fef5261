"""The ways in which a command stops with a message instead of a traceback."""

from __future__ import annotations

from collections.abc import Iterable

from fsmgen.diagnostics import Diagnostic, Span

WHOLE_FILE = Span(1, 0, 1, 0)


class Failure(Exception):
    """A plain message, or findings along with the text that they point into."""

    exit_status = 1

    def __init__(
        self,
        problem: str | Iterable[Diagnostic],
        source: str | None = None,
        *,
        hint: str | None = None,
    ) -> None:
        self.diagnostics = [] if isinstance(problem, str) else list(problem)
        self.source = source
        self.hint = hint
        if not isinstance(problem, str):
            problem = "\n".join(map(headline, self.diagnostics))
        super().__init__(problem)


class UsageError(Failure):
    """The command line itself is wrong."""

    exit_status = 2


def file_error(
    path: str, code: str, message: str, hint: str | None = None
) -> Diagnostic:
    """A finding about a file as a whole."""
    return Diagnostic(path, WHOLE_FILE, "error", code, message, hint)


def has_errors(findings: Iterable[Diagnostic]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def place(finding: Diagnostic) -> str:
    return f"{finding.path}:{finding.span.line}:{finding.span.column + 1}"


def headline(finding: Diagnostic) -> str:
    return f"{place(finding)}: {finding.severity}: {finding.message}"
