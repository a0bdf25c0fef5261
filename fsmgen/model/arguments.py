"""Matches a call's arguments to declared fields, by Python's rules."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from fsmgen.diagnostics import Note, Report, Span
from fsmgen.model.machine import Field, Keyword, State, Symbol
from fsmgen.syntax.tree import span_of


def listing(fields: Sequence[Symbol]) -> str:
    quoted = [f"`{each.name}`" for each in fields]
    if len(quoted) < 2:
        return "".join(quoted)
    return f"{', '.join(quoted[:-1])} and {quoted[-1]}"


def bind(
    callee: Symbol,
    positional: Sequence[Field],
    nameable: Sequence[Field],
    arguments: Sequence[ast.expr],
    keywords: Sequence[Keyword],
    report: Report,
) -> dict[Field, ast.expr]:
    """The value that the call gives to each field. Defaults are not filled in."""
    given = dict(zip(positional, arguments, strict=False))
    declared = Note(callee.span, f"`{callee.name}` is declared here")
    if len(arguments) > len(positional):
        count = len(positional)
        takes = {0: "no arguments", 1: "1 argument"}.get(count, f"{count} arguments")
        report.error(
            span_of(arguments[count]),
            "extra-argument",
            f"`{callee.name}` takes {takes}, but is given {len(arguments)}",
            f"it takes {listing(positional)}" if positional else "remove this argument",
            declared,
        )
    for keyword in keywords:
        fields = [each for each in nameable if each.name == keyword.name]
        if not fields and (owner := _ancestor_with(callee, keyword.name)):
            report.error(
                keyword.span,
                "not-entered",
                f"`{keyword.name}` is a field of `{owner.name}`, which is not entered here",
                f"assign it instead: `{{ {keyword.name} = ... }}`",
            )
        elif not fields:
            report.unknown(
                keyword.span,
                f"`{callee.name}` has no field called `{keyword.name}`",
                keyword.name,
                (each.name for each in nameable),
                f"it takes {listing(nameable)}" if nameable else "remove this argument",
            )
        elif any(each in given for each in fields):
            report.error(
                keyword.span,
                "repeated-argument",
                f"`{keyword.name}` is given twice",
                "remove one of the two",
            )
        given.update(dict.fromkeys(fields, keyword.value))
    return given


def _ancestor_with(callee: Symbol, name: str) -> State | None:
    states = callee.lineage() if isinstance(callee, State) else ()
    return next((s for s in states if any(f.name == name for f in s.fields)), None)


def report_missing(
    callee: Symbol, missing: Sequence[Field], span: Span, report: Report
) -> None:
    first = missing[0].name
    report.error(
        span,
        "missing-argument",
        f"`{callee.name}` needs a value for {listing(missing)}",
        f"pass it, as in `{first}=...`, or give the field a default",
        Note(missing[0].span, f"`{first}` is declared here"),
    )
