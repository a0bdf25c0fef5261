"""Lays a spec out in the one style. Tokens and comments stay; only layout changes."""

from __future__ import annotations

from fsmgen.diagnostics import Diagnostic, Report
from fsmgen.formatter.layout import lay_out
from fsmgen.formatter.printer import render
from fsmgen.syntax.parser import read

__all__ = ["FormatError", "format_spec"]

WIDTH = 88


class FormatError(ValueError):
    """The text has syntax errors, which `diagnostics` holds."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        first = diagnostics[0]
        place = f"{first.path}:{first.span.line}:{first.span.column + 1}"
        super().__init__(f"{place}: {first.message}")
        self.diagnostics = diagnostics


def format_spec(text: str, path: str = "spec.fsm") -> str:
    report = Report(path)
    reading = read(text, report)
    if reading is None or not reading.sound:
        raise FormatError(report.diagnostics)
    return render(lay_out(reading), WIDTH)
