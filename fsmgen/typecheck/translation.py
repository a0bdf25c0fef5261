"""Turn mypy's complaints about a draft into findings about its spec."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from mypy import types
from mypy.nodes import CallExpr, RefExpr, TypeInfo

from fsmgen.diagnostics import Diagnostic, Note, Report, Severity, Span
from fsmgen.typecheck import wording
from fsmgen.typecheck.running import Complaint
from fsmgen.typecheck.subject import FAULT_HINT
from fsmgen.typecheck.typed_draft import TypedDraft

# Code without types still works; it only goes unchecked.
_UNCHECKED = ("no-untyped-call", "import-untyped")
_IMPORTS = ("import-not-found", "import-untyped")
_DECLARED = "its type is declared here"
_ASSIGNMENT = re.compile(r"\s*(?:\w+\.)?(\w+)(?:: [^=]+)? = ")


def report_complaints(
    typed: TypedDraft, complaints: Sequence[Complaint], report: Report
) -> None:
    """A block is inlined in many places, so only the first finding at a place is kept."""
    awaited = [each.span for each in report.diagnostics if each.code == "awaitable"]
    taken: set[Span] = set()
    unplaced = []
    for complaint in complaints:
        if complaint.code == "no-any-return":
            continue  # The untyped call behind it has its own warning.
        code = typed.in_characters(complaint.span)
        span = typed.subject.draft.origin_of(code)
        if complaint.code in _IMPORTS:
            module = complaint.message.split('"')[1]
            span = typed.subject.imports.get(module, span)
        if span is None:
            unplaced.append(complaint)
        elif span not in taken and not any(_covers(span, each) for each in awaited):
            finding = _finding(typed, complaint, code, span)
            report.add(finding)
            if finding.severity == "error":
                taken.add(span)
    # A mistake in the spec may upset code that has no place in it.
    if unplaced and not report.failed:
        first = unplaced[0]
        message = (
            "the generated code does not pass mypy:"
            f" line {first.span.line} of the draft: {first.message}"
        )
        report.error(typed.subject.header, "fault", message, FAULT_HINT)


def _finding(
    typed: TypedDraft, complaint: Complaint, code: Span, span: Span
) -> Diagnostic:
    text = typed.subject.text_at(span)
    notes: tuple[Note, ...] = ()
    if pair := wording.mismatch(complaint.message):
        needer, notes = _needer(typed, code)
        notes = tuple(note for note in notes if note.span.line != span.line)
        message, hint = wording.reword_mismatch(*pair, needer, text)
    else:
        message, hint = wording.reword(complaint.message, text)
    severity: Severity = "warning" if complaint.code in _UNCHECKED else "error"
    kind = "import" if complaint.code in _IMPORTS else "type"
    finding = Diagnostic(typed.subject.path, span, severity, kind, message, hint, notes)
    return _with_suggestion(finding, complaint, text)


def _with_suggestion(
    finding: Diagnostic, complaint: Complaint, text: str
) -> Diagnostic:
    match = wording.suggestion(complaint.message)
    if not match:
        return finding
    wrong = re.search(r'(?:attribute|argument) "(\w+)"', complaint.message)
    mended = wrong and re.subn(rf"\b{wrong[1]}\b", match, text)
    certain = mended and mended[1] == 1 and finding.span.line == finding.span.end_line
    return replace(
        finding,
        hint=f"did you mean `{match}`?",
        replacement=mended[0] if mended and certain else None,
    )


def _needer(typed: TypedDraft, code: Span) -> tuple[str | None, tuple[Note, ...]]:
    """The field or the parameter that the value at `code` goes to."""
    for call in typed.calls_on(code.line):
        for index, argument in enumerate(call.args):
            if typed.span_of(argument) == code:
                return _parameter(typed, call, index)
    before = typed.code_at(Span(code.line, 0, code.line, code.column))
    target = _ASSIGNMENT.fullmatch(before)
    name = target[1] if target else None
    spans = {
        each.spec for each in typed.subject.draft.stored_fields if each.name == name
    }
    if not spans:
        return None, ()
    # With several fields of this name, it is not known which one is meant.
    return f"`{name}`", (Note(spans.pop(), _DECLARED),) if len(spans) == 1 else ()


def _parameter(
    typed: TypedDraft, call: CallExpr, index: int
) -> tuple[str | None, tuple[Note, ...]]:
    callee = typed.type_of(call.callee)
    name = call.arg_names[index]
    if not name and isinstance(callee, types.CallableType):
        name = callee.arg_names[index] if index < len(callee.arg_names) else None
    node = call.callee.node if isinstance(call.callee, RefExpr) else None
    if isinstance(node, TypeInfo) and node.module_name == typed.subject.module:
        owners = {each.name for each in node.mro}
        for field in typed.subject.draft.stored_fields:
            if field.name == name and field.owner in owners:
                return f"`{name}`", (Note(field.spec, _DECLARED),)
        return None, ()
    function = typed.code_at(typed.span_of(call.callee)).rpartition(".")[2]
    if function.startswith("_") or not function.isidentifier():
        return None, ()
    return (f"`{name}` of `{function}`" if name else f"`{function}`"), ()


def _covers(outer: Span, inner: Span) -> bool:
    return outer[:2] <= inner[:2] and inner[2:] <= outer[2:]
