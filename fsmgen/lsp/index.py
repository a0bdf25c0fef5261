"""Every place where a spec names something, and what the name means there."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from fsmgen.diagnostics import Span
from fsmgen.lsp import records
from fsmgen.model import code
from fsmgen.model.machine import (
    Action,
    Constant,
    Enum,
    Event,
    Field,
    Machine,
    Record,
    State,
    Symbol,
    Task,
    Transition,
)
from fsmgen.syntax import tree
from fsmgen.syntax.tree import span_of


class Index:
    """A name in a named guard, or under `on a, b`, can mean several things at once."""

    def __init__(self, machine: Machine, spec: tree.Spec, lines: list[str]) -> None:
        self.machine = machine
        self._lines = lines
        self.meanings: defaultdict[Span, list[Symbol]] = defaultdict(list)
        self.places: defaultdict[Symbol, list[Span]] = defaultdict(list)
        # The symbol that each field or enum member belongs to.
        self.owners: dict[Symbol, Symbol] = {}
        # The syntax that declares the name at each span.
        self.declarations: dict[Span, tree.Node] = {}
        # Attributes and keywords that may or may not be a record's field.
        self.untyped: list[tuple[str, Span]] = []
        for symbol in _declared(machine):
            self._add(symbol.span, symbol)
            for part in parts(symbol):
                self._add(part.span, part)
                self.owners[part] = symbol
        for job in machine.jobs.values():
            for event in (job.done, job.failed):
                self.owners |= dict.fromkeys(event.fields, event)
        for span, symbol in machine.uses:
            self._add(span, symbol)
        self._add_syntax([spec.header, *spec.items])
        for value in _expressions(machine):
            self._add_attributes(value)

    def at(self, point: tuple[int, int]) -> Span | None:
        """The name that a cursor is in, or just behind."""
        return next((s for s in self.meanings if s[:2] <= point <= s[2:]), None)

    def places_of(self, symbols: Iterable[Symbol]) -> list[Span]:
        return sorted({span for each in symbols for span in self.places[each]})

    def _add(self, span: Span, symbol: Symbol) -> None:
        written = self._lines[span.line - 1][span.column : span.end_column]
        if written == symbol.name and symbol not in self.meanings[span]:
            self.meanings[span].append(symbol)
            self.places[symbol].append(span)

    def _add_syntax(self, nodes: Iterable[tree.Node]) -> None:
        for node in nodes:
            if isinstance(node, tree.Declaration):
                self.declarations[node.name.span] = node
            elif isinstance(node, tree.Import):
                for each in node.names:
                    self.declarations[(each.alias or each.name).span] = each
            elif isinstance(node, tree.Run):
                name = node.alias or node.task.name
                self.declarations[name.span] = node
                if job := self.machine.jobs.get(name.text):
                    self._add(name.span, job)
            self._add_syntax(inner_nodes(node))

    def _add_attributes(self, value: ast.expr) -> None:
        """The compiler leaves `line.quantity` to mypy."""
        for node in ast.walk(value):
            if isinstance(node, ast.Attribute):
                _, _, line, end = span_of(node)
                fields = records.fields_meant(node)
                for each in fields:
                    self._add(Span(line, end - len(each.name), line, end), each)
                if not fields:
                    self.untyped.append((node.attr, span_of(node)))
            elif isinstance(node, ast.Call) and not records.of_type(node.func):
                self.untyped += [(k.arg or "", span_of(k)) for k in node.keywords]


def parts(symbol: Symbol) -> list[Symbol]:
    """The fields or members that a symbol declares."""
    match symbol:
        case Machine():
            return [*symbol.context]
        case Enum():
            return [*symbol.members]
        case State() | Event() | Action() | Task() | Record():
            return [*symbol.fields]
    return []


def inner_nodes(node: tree.Node) -> list[tree.Node]:
    return [*getattr(node, "fields", ()), *getattr(node, "members", ())]


def all_transitions(machine: Machine) -> list[Transition]:
    """Those of `initial` and of histories too."""
    defaults = [each.initial for each in machine.root.subtree()]
    defaults += [each.default for each in machine.histories]
    return machine.transitions + [each for each in defaults if each]


def _declared(machine: Machine) -> Iterator[Symbol]:
    yield machine
    for table in (machine.globals, machine.guards, machine.actions, machine.tasks):
        yield from table.values()
    yield from (
        e for e in machine.events.values() if e.origin in ("outside", "internal")
    )
    yield from machine.states
    yield from machine.histories


def _expressions(machine: Machine) -> Iterator[ast.expr]:
    for symbol in _declared(machine):
        if isinstance(symbol, Constant):
            yield symbol.value
        yield from (
            f.default for f in parts(symbol) if isinstance(f, Field) and f.default
        )
    for state in machine.states:
        yield from code.expressions([*state.entry, *state.exit, *state.starts])
    for transition in all_transitions(machine):
        if transition.guard:
            yield transition.guard
        yield from code.expressions(transition.body)
        for target in transition.targets:
            yield from target.arguments
            yield from (each.value for each in target.keywords)
    yield from (each.condition for each in machine.checks if each.condition)
