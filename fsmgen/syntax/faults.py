"""A fault in a spec's text, raised where it is seen and reported by the reader."""

from __future__ import annotations

from fsmgen.diagnostics import Diagnostic, Note, Report, Span


class Fault(Exception):
    def __init__(
        self,
        span: Span,
        message: str,
        hint: str,
        *notes: Note,
        replacement: str | None = None,
        code: str = "syntax",
    ) -> None:
        super().__init__(message)
        self.span = span
        self.message = message
        self.hint = hint
        self.notes = notes
        self.replacement = replacement
        self.code = code

    def add_to(self, report: Report) -> None:
        report.add(
            Diagnostic(
                report.path,
                self.span,
                "error",
                self.code,
                self.message,
                self.hint,
                self.notes,
                self.replacement,
            )
        )


class Refusal(Fault):
    """The text is past a limit, and reading stops."""

    def __init__(self, span: Span, message: str, hint: str) -> None:
        super().__init__(span, message, hint, code="limit")
