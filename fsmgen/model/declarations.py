"""Resolves what the top level declares, apart from states."""

from __future__ import annotations

import ast
import keyword
from collections.abc import Mapping
from typing import TypeVar

from fsmgen.diagnostics import Note, Report
from fsmgen.model.code import placed
from fsmgen.model.expressions import Expressions, Scope
from fsmgen.model.machine import (
    Action,
    Constant,
    Enum,
    EnumMember,
    Event,
    Field,
    Guard,
    Imported,
    Record,
    Symbol,
    Task,
)
from fsmgen.syntax import tree

S = TypeVar("S", bound=Symbol)


def report_duplicate(symbol: Symbol, first: Symbol, report: Report) -> None:
    first, second = sorted([first, symbol], key=lambda each: each.span)
    report.error(
        second.span,
        "duplicate-name",
        f"`{symbol.name}` is declared twice",
        "rename or remove one of the two",
        Note(first.span, "it is first declared here"),
    )


class Declarations:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.machine = expressions.machine
        self.report = expressions.report

    def resolve(self, items: list[tree.Item]) -> None:
        contexts = [item for item in items if isinstance(item, tree.Context)]
        fields = [each for context in contexts for each in context.fields]
        self.expressions.context_names = {each.name.text for each in fields}
        # Names come first, so that a type can be used above its declaration.
        declared = [(item, self._declare(item)) for item in items]
        for item, symbol in declared:
            if isinstance(item, tree.Record) and isinstance(symbol, Record):
                symbol.fields = self.parameters(item.fields, Scope(before=symbol.span))
            elif isinstance(symbol, Constant):
                early = Scope(before=symbol.span)
                symbol.value = self.expressions.value(symbol.value, early)
                if symbol.annotation:
                    symbol.annotation = self.expressions.annotation(symbol.annotation)
        self.machine.context = self.fields(fields, Scope())
        self.machine.context_doc = contexts[0].doc if contexts else None
        for item in items:
            self._define(item)

    def fields(self, nodes: list[tree.Field], scope: Scope) -> list[Field]:
        fields: dict[str, Field] = {}
        for node in nodes:
            annotation = self.expressions.annotation(node.annotation)
            default = node.default and self.expressions.value(node.default, scope)
            name = node.name
            self._add(
                fields, Field(name.text, name.span, node.doc, annotation, default)
            )
        return list(fields.values())

    def parameters(self, nodes: list[tree.Field], scope: Scope) -> list[Field]:
        """Fields that can be given by position, so that those with defaults go last."""
        fields = self.fields(nodes, scope)
        for earlier, later in zip(fields, fields[1:], strict=False):
            if earlier.default and not later.default:
                self.report.error(
                    later.span,
                    "default-order",
                    f"`{later.name}` has no default, but follows a field that has one",
                    f"move it before `{earlier.name}`, or give it a default",
                )
        return fields

    def _add(self, table: dict[str, S], symbol: S, *also: Mapping[str, Symbol]) -> S:
        tables: list[Mapping[str, Symbol]] = [table, *also]
        for each in tables:
            if symbol.name in each:
                report_duplicate(symbol, each[symbol.name], self.report)
                return symbol
        table[symbol.name] = symbol
        return symbol

    def _declare(self, item: tree.Item) -> Symbol | None:
        machine = self.machine
        if isinstance(item, tree.Import):
            self._check_importable(item)
            for each in item.names:
                name = each.alias or each.name
                module, original = item.module.text, each.name.text
                imported = Imported(name.text, name.span, None, module, original)
                self._add(machine.globals, imported, machine.guards)
        if not isinstance(item, tree.Declaration):
            return None
        named = item.name.text, item.name.span, item.doc
        match item:
            case tree.Guard():
                guard = Guard(*named, item.value)
                return self._add(machine.guards, guard, machine.globals)
            case tree.Constant():
                constant = Constant(*named, item.annotation, item.value)
                return self._add(machine.globals, constant, machine.guards)
            case tree.Record():
                return self._add(machine.globals, Record(*named), machine.guards)
            case tree.Enum():
                enum = Enum(*named, self._members(item))
                return self._add(machine.globals, enum, machine.guards)
        return None

    def _check_importable(self, item: tree.Import) -> None:
        for name in item.module, *(each.name for each in item.names):
            for word in filter(keyword.iskeyword, name.text.split(".")):
                message = f"`{word}` is a keyword of Python, so it cannot be imported"
                hint = "write the name as a Python `import` would have it"
                self.report.error(name.span, "bad-name", message, hint)

    def _members(self, enum: tree.Enum) -> list[EnumMember]:
        members: dict[str, EnumMember] = {}
        for node in enum.members:
            name = node.name
            stored = node.stored.value if node.stored else name.text
            self._add(members, EnumMember(name.text, name.span, node.doc, stored))
        if not members:
            message = f"the enum `{enum.name.text}` has no members"
            self.report.error(enum.name.span, "empty-enum", message, "add a member")
        return list(members.values())

    def _define(self, item: tree.Item) -> None:
        machine = self.machine
        if isinstance(item, tree.Upgrade):
            self._upgrade(item)
        if not isinstance(item, tree.Event | tree.Action | tree.Task):
            return
        named = item.name.text, item.name.span, item.doc
        fields = self.parameters(item.fields, Scope())
        match item:
            case tree.Event():
                stored = item.stored.value if item.stored else item.name.text
                event = Event(*named, stored, "outside", fields)
                if item.internal:
                    event.origin = "internal"
                self._add(machine.events, event)
            case tree.Action():
                self._add(machine.actions, Action(*named, fields), machine.tasks)
            case tree.Task():
                result = self.expressions.annotation(item.result)
                self._add(machine.tasks, Task(*named, fields, result), machine.actions)

    def _upgrade(self, item: tree.Upgrade) -> None:
        machine, name = self.machine, item.function
        node = placed(ast.Name(name.text, ast.Load()), name.span)
        function = self.expressions.value(node, Scope())
        if item.version >= (machine.version or 0):
            self.report.error(
                item.span,
                "bad-upgrade",
                f"version {item.version} is not older than this machine",
                f"write `machine {machine.name} version {item.version + 1}`",
            )
        elif item.version in machine.upgrades:
            message = f"there is already an upgrade from version {item.version}"
            hint = "do both changes in one function"
            self.report.error(item.span, "bad-upgrade", message, hint)
        else:
            machine.upgrades[item.version] = function
