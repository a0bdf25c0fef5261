"""How symbols are shown: on hover, in the outline, and in a list of completions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from lsprotocol import types
from lsprotocol.types import SymbolKind

from fsmgen.diagnostics import Span
from fsmgen.lsp.document import Document
from fsmgen.lsp.index import Index, inner_nodes
from fsmgen.model.lookup import qualified
from fsmgen.model.machine import (
    Action,
    Event,
    Field,
    History,
    Imported,
    Job,
    Machine,
    State,
    Symbol,
)
from fsmgen.syntax import tree
from fsmgen.syntax.tree import span_of

_OUTLINE_KINDS: dict[type, SymbolKind] = {
    tree.Header: SymbolKind.Module,
    tree.Constant: SymbolKind.Constant,
    tree.Enum: SymbolKind.Enum,
    tree.EnumMember: SymbolKind.EnumMember,
    tree.Record: SymbolKind.Struct,
    tree.Field: SymbolKind.Field,
    tree.Event: SymbolKind.Event,
    tree.Action: SymbolKind.Method,
    tree.Task: SymbolKind.Function,
    tree.Guard: SymbolKind.Boolean,
    tree.State: SymbolKind.Class,
    tree.History: SymbolKind.Key,
}
_MOST_LISTED = 12


def outline(
    document: Document, nodes: Iterable[tree.Node]
) -> Iterator[types.DocumentSymbol]:
    for node in nodes:
        if isinstance(node, tree.Declaration):
            name, kind, span = (
                node.name.text,
                _OUTLINE_KINDS[type(node)],
                node.name.span,
            )
        elif isinstance(node, tree.Context):
            name, kind, span = "context", SymbolKind.Object, node.span
        else:
            continue
        children = list(outline(document, inner_nodes(node)))
        whole, selected = document.range(node.span), document.range(span)
        yield types.DocumentSymbol(name, kind, whole, selected, children=children)


def hover(document: Document, index: Index, span: Span) -> str:
    """Markdown. The spec's own text stays inside a code block."""
    sections = []
    for symbol in index.meanings[span]:
        comment = [f"# {line}".rstrip() for line in (symbol.doc or "").splitlines()]
        code = "\n".join([*comment, signature(document, index, symbol)])
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        sections.append(
            "\n\n".join([f"{fence}fsm\n{code}\n{fence}", *_facts(index, symbol)])
        )
    return "\n\n---\n\n".join(sections)


def signature(document: Document, index: Index, symbol: Symbol) -> str:
    node = index.declarations.get(symbol.span)
    if isinstance(symbol, Imported) and node:
        return f"from {symbol.module} import {document.excerpt(node.span)}"
    if isinstance(node, tree.State):
        words = ["initial"] * node.initial + ["final"] * node.final
        words += ["parallel" if node.parallel else "state", node.name.text]
        fields = ", ".join(document.excerpt(each.span) for each in node.fields)
        return " ".join(words) + (f"({fields})" if fields else "")
    if isinstance(symbol, Field) and not isinstance(node, tree.Field):
        # A task's outcome has fields that no line declares.
        result = symbol.name == "result"
        kind = document.excerpt(span_of(symbol.annotation)) if result else "str"
        return f"{symbol.name}: {kind}"
    return document.excerpt(node.span) if node else symbol.name


def _facts(index: Index, symbol: Symbol) -> Iterator[str]:
    machine = index.machine
    match symbol:
        case State():
            yield f"Class `{symbol.class_name}`, stored as {_literal(symbol.stored)}."
            events = (t.event for s in symbol.lineage() for t in s.transitions)
            names = [
                e.name for e in events if e and e.origin not in ("timer", "finished")
            ]
            if names and not symbol.halts:
                yield f"Handles {_listed(names)}."
        case History():
            yield f"Resumes `{qualified(symbol.parent)}`."
        case Event():
            if symbol.public:
                yield (
                    f"Method `{symbol.method}`, class `{symbol.class_name}`,"
                    f" stored as {_literal(symbol.stored)}."
                )
            sources = [t.source for t in machine.transitions if t.event is symbol]
            if machine.root in sources:
                yield "Handled in every state."
            elif sources:
                yield f"Handled in {_listed(map(qualified, sources))}."
        case Action():
            yield f"Effect `{symbol.class_name}`."
        case Job():
            yield f"Ends in `{symbol.done.name}` or `{symbol.failed.name}`."
        case _ if owner := index.owners.get(symbol):
            name = "context" if isinstance(owner, Machine) else owner.name
            yield f"{'Field' if isinstance(symbol, Field) else 'Member'} of `{name}`."


def _listed(names: Iterable[str]) -> str:
    unique = [f"`{each}`" for each in dict.fromkeys(names)]
    more = len(unique) - _MOST_LISTED
    return ", ".join(unique[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def _literal(stored: str) -> str:
    return "`" + repr(stored).replace("`", "\\x60") + "`"
