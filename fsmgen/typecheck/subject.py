"""What goes into a type check and what comes out. Importing this does not load mypy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from fsmgen.diagnostics import Diagnostic, Span
from fsmgen.emit.draft import Draft
from fsmgen.syntax import tree

FAULT_HINT = "this is a fault in fsmgen, not in your spec; please report it"


@dataclass(frozen=True)
class Subject:
    """A draft under its module's real name, with what findings need of its spec."""

    module: str
    path: str
    draft: Draft
    source: str
    header: Span
    imports: dict[str, Span]

    @classmethod
    def of(cls, module: str, path: str, spec: tree.Spec, draft: Draft) -> Subject:
        imports = {
            item.module.text: item.module.span
            for item in reversed(spec.items)
            if isinstance(item, tree.Import)
        }
        return cls(module, path, draft, spec.text, spec.header.name.span, imports)

    def text_at(self, span: Span) -> str:
        """The spec's text in `span`, as far as its first line goes."""
        line = self.source.split("\n", span.line)[span.line - 1]
        return line[
            span.column : span.end_column if span.end_line == span.line else None
        ]


class Verdict(NamedTuple):
    findings: list[Diagnostic]
    # The modules that the findings depend on, without those inside installed packages.
    imports: list[str]


class CannotCheck(Exception):
    """mypy stopped for a reason that belongs to no spec."""
