"""Renames a symbol, or says why that is not safe.

The result is compiled before it is offered: every name in it must mean what it did.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from fsmgen.diagnostics import Span
from fsmgen.lsp.document import Document, Point
from fsmgen.lsp.index import Index, all_transitions
from fsmgen.model.machine import (
    Action,
    Enum,
    EnumMember,
    Event,
    Field,
    History,
    Job,
    Machine,
    Record,
    State,
    Symbol,
)
from fsmgen.syntax import tree
from fsmgen.syntax.tree import span_of


class Refused(Exception):
    pass


class Renaming(NamedTuple):
    edits: list[tuple[Span, str]]
    warning: str | None


def renameable(document: Document, point: Point) -> tuple[Index, Span]:
    index = document.index
    if index is None or document.failed:
        raise Refused("Fix this spec's errors first: they may hide uses of the name.")
    span = index.at(point)
    if span is None:
        raise Refused("There is no name here that this spec declares.")
    for symbol in _linked(index, span):
        owner = index.owners.get(symbol)
        if isinstance(owner, Event) and owner.origin == "task":
            raise Refused(f"`{symbol.name}` is a fixed field of `{owner.name}`.")
    return index, span


def rename(document: Document, point: Point, new: str) -> Renaming:
    index, span = renameable(document, point)
    symbols, old = _linked(index, span), document.excerpt(span)
    if not new.isidentifier():
        raise Refused(f"`{new}` is not a name: use letters, digits and `_`.")
    if new == old:
        return Renaming([], None)
    for name, place, reason in _doubts(index, symbols):
        if name == old:
            raise Refused(f"`{old}` on line {place.line} may mean this too: {reason}.")
    edits = [
        (each, f"{old} as {new}" if _is_plain_import(index, each) else new)
        for each in index.places_of(symbols)
    ]
    result = document.edited(edits)
    for finding in result.findings:
        if finding.severity == "error":
            where = f"line {finding.span.line}"
            raise Refused(f"That name would break {where}: {finding.message}.")
    if result.index is None or _structure(result.index) != _structure(index):
        raise Refused(f"`{new}` is in use: some names would change their meaning.")
    return Renaming(
        edits, _storage_warning(symbols, index.machine, result.index.machine)
    )


def _linked(index: Index, span: Span) -> list[Symbol]:
    """Symbols that share a use have to keep sharing their name."""
    symbols = list(index.meanings[span])
    for symbol in symbols:
        for place in index.places[symbol]:
            symbols += [each for each in index.meanings[place] if each not in symbols]
    return symbols


def _doubts(index: Index, symbols: list[Symbol]) -> Iterator[tuple[str, Span, str]]:
    """The names whose meaning the compiler has not settled."""
    machine = index.machine
    for guard in machine.guards.values():
        if len(index.places[guard]) == 1:
            reason = f"the guard `{guard.name}` has no meaning until it is used"
            for node in ast.walk(guard.value):
                for part in ("id", "attr", "arg"):
                    if name := getattr(node, part, None):
                        yield name, span_of(guard.value), reason
    owners = [index.owners.get(each) for each in symbols]
    if any(isinstance(each, Record | Enum) for each in owners):
        for name, span in index.untyped:
            if not index.at(span[2:]):
                yield name, span, "its type is known only to mypy"
    if any(isinstance(each, State) for each in owners):
        targets = (each for t in all_transitions(machine) for each in t.targets)
        for keyword in (each for target in targets for each in target.keywords):
            if keyword.span not in index.meanings:
                yield keyword.name, keyword.span, "that default is never taken"


def _is_plain_import(index: Index, span: Span) -> bool:
    node = index.declarations.get(span)
    return isinstance(node, tree.ImportedName) and node.alias is None


def _structure(index: Index) -> set[frozenset[int]]:
    """Which names mean the same thing, each name known by its rank in the file."""
    rank = {span: number for number, span in enumerate(sorted(index.meanings))}
    return {frozenset(rank[each] for each in spans) for spans in index.places.values()}


def _storage_warning(symbols: list[Symbol], old: Machine, new: Machine) -> str | None:
    if old.version is None:
        return None
    start = f"Instances of `{old.name}` are stored, and this changes"
    upgrade = f"write `version {old.version + 1}` and an `upgrade from {old.version}`"
    for before, after in zip(_stored(old), _stored(new), strict=True):
        if before in symbols and before.stored != after.stored:
            return (
                f"{start} the stored name `{before.stored}`. To keep it, add"
                f' `as "{before.stored}"` to the declaration; otherwise {upgrade}.'
            )
    if any(isinstance(each, Field | Job | Action | Machine) for each in symbols):
        return f"{start} a name that they may hold. If so, {upgrade}."
    return None


def _stored(machine: Machine) -> list[State | History | Event | EnumMember]:
    enums = (each for each in machine.globals.values() if isinstance(each, Enum))
    events = [each for each in machine.events.values() if each.origin == "outside"]
    members = [member for each in enums for member in each.members]
    return [*machine.states, *machine.histories, *events, *members]
