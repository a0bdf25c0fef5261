"""A draft together with what mypy inferred for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

from mypy import types
from mypy.nodes import CallExpr, Context, Expression, MemberExpr, MypyFile
from mypy.server.subexpr import get_subexpressions

from fsmgen.diagnostics import Span
from fsmgen.emit.draft import Origin
from fsmgen.typecheck.subject import Subject


class TypedDraft:
    def __init__(
        self,
        subject: Subject,
        tree: MypyFile,
        inferred: Mapping[Expression, types.Type],
    ) -> None:
        self.subject = subject
        self.tree = tree
        self._inferred = inferred
        self._lines = subject.draft.text.split("\n")

    def in_characters(self, span: Span) -> Span:
        """One line of a span whose columns are mypy's."""
        if not 0 < span.line <= len(self._lines):
            return span
        line = self._lines[span.line - 1].encode()
        end = span.end_column if span.end_line == span.line else None
        before, through = line[: max(span.column, 0)], line[:end]
        start, stop = (len(each.decode(errors="ignore")) for each in (before, through))
        return Span(span.line, start, span.line, max(start, stop))

    def span_of(self, node: Context) -> Span:
        end_line, end_column = (
            node.end_line or node.line,
            node.end_column or node.column,
        )
        return self.in_characters(Span(node.line, node.column, end_line, end_column))

    def code_at(self, span: Span) -> str:
        return self._lines[span.line - 1][span.column : span.end_column]

    def type_of(self, expression: Expression) -> types.ProperType | None:
        return types.get_proper_type(self._inferred.get(expression))

    def is_written(self, code: Span) -> bool:
        """Whether `code` lies within something that the spec's author wrote."""
        return any(
            each.code.column <= code.column and code.end_column <= each.code.end_column
            for each in self._origins.get(code.line, ())
        )

    def calls_and_attributes(self) -> Iterator[CallExpr | MemberExpr]:
        """Those on the lines that hold anything from the spec."""
        for expressions in self._expressions.values():
            yield from (e for e in expressions if isinstance(e, CallExpr | MemberExpr))

    def calls_on(self, line: int) -> list[CallExpr]:
        return [e for e in self._expressions.get(line, ()) if isinstance(e, CallExpr)]

    @cached_property
    def _origins(self) -> dict[int, list[Origin]]:
        by_line: dict[int, list[Origin]] = {}
        for origin in self.subject.draft.origins:
            by_line.setdefault(origin.code.line, []).append(origin)
        return by_line

    @cached_property
    def _expressions(self) -> dict[int, list[Expression]]:
        by_line: dict[int, list[Expression]] = {}
        for expression in get_subexpressions(self.tree):
            if expression.line in self._origins:
                by_line.setdefault(expression.line, []).append(expression)
        return by_line
