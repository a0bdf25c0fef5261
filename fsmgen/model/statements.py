"""Resolves statements."""

from __future__ import annotations

import ast

from fsmgen.model import code
from fsmgen.model.expressions import Expressions, Scope
from fsmgen.model.machine import Event
from fsmgen.syntax import tree
from fsmgen.syntax.tree import span_of


class Statements:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.lookup = expressions.lookup
        self.machine = expressions.machine
        self.report = expressions.report

    def block(self, block: list[tree.Statement], scope: Scope) -> list[code.Statement]:
        resolved = (self._statement(each, scope) for each in block)
        return [each for each in resolved if each is not None]

    def _statement(self, node: tree.Statement, scope: Scope) -> code.Statement | None:
        values = self.expressions
        match node:
            case tree.Assign():
                return self._assign(node, scope)
            case tree.Evaluate():
                return self._perform(node, scope)
            case tree.If():
                return code.If(
                    node.span,
                    values.value(node.condition, scope),
                    self.block(node.then, scope),
                    self.block(node.otherwise, scope),
                )
            case tree.Raise() if event := self._event(node.event.name, "raise"):
                given = values.arguments(event, event.fields, node.event, scope)
                return code.Raise(node.span, event, given)
            case tree.Send() if event := self._event(node.event.name, "send"):
                given = values.arguments(event, event.fields, node.event, scope)
                delay = values.value(node.delay.value, scope) if node.delay else None
                return code.Send(node.span, event, given, delay)
            case tree.Cancel() if event := self._event(node.event, "cancel"):
                return code.CancelSend(node.span, event)
        return None

    def _event(self, name: tree.Name, verb: str) -> Event | None:
        event = self.lookup.event(name)
        if event and event.origin == "task":
            self.report.error(
                name.span,
                "task-outcome",
                f"`{name.text}` is the outcome of a task, so a spec cannot {verb} it",
                "declare an event of your own for this",
            )
        elif event and event.origin == "internal" and verb != "raise":
            self.report.error(
                name.span,
                "internal-event",
                f"`{name.text}` is internal, so it never reaches the outside queue",
                f"use `raise {name.text}`, or remove `internal` from its declaration",
            )
        return event

    def _assign(self, node: tree.Assign, scope: Scope) -> code.Statement | None:
        value = self.expressions.value(node.value, scope)
        span = span_of(node.target)
        match node.target:
            case ast.Name(id=name) if name in scope.fields:
                target = scope.fields[name]
                self.lookup.use(span, target)
                if node.operator is None:
                    return code.Assign(node.span, target, value)
                old = ast.copy_location(code.FieldRef(target), node.target)
                new = code.placed(ast.BinOp(old, node.operator, value), node.span)
                return code.Assign(node.span, target, new, augmented=True)
            case ast.Name(id=name) if name in self.machine.globals:
                self.lookup.use(span, self.machine.globals[name])
                self.report.error(
                    span,
                    "not-a-field",
                    f"`{name}` is fixed, and cannot be assigned",
                    "declare a field in `context(...)` for a value that changes",
                )
            case ast.Name(id=name):
                self.report.unknown(
                    span,
                    f"there is no field called `{name}` here",
                    name,
                    scope.fields,
                    f"declare it in `context({name}: ...)`, or on this state",
                )
            case _:
                self.expressions.value(node.target, scope)
                self.report.error(
                    span,
                    "mutation",
                    "this changes a value in place, but a state never changes",
                    _instead_of_assigning(node.target),
                )
        return None

    def _perform(self, node: tree.Evaluate, scope: Scope) -> code.Statement | None:
        machine, value = self.machine, node.value
        match value:
            case ast.Call(func=ast.Name(id=name)) if name in machine.actions:
                action, where = machine.actions[name], span_of(value.func)
                self.lookup.use(where, action)
                call = tree.Call(
                    node.span, tree.Name(where, name), value.args, value.keywords
                )
                given = self.expressions.arguments(action, action.fields, call, scope)
                return code.Perform(node.span, action, given)
            case ast.Name(id=name) if name in machine.actions:
                self.lookup.use(node.span, machine.actions[name])
                hint = f"call it: `{name}()`"
            case ast.Call(func=ast.Name(id=name)) if name in machine.events:
                hint = f"to cause an event, write `raise {name}` or `send {name}`"
            case ast.Call(func=ast.Name(id=name)) if (
                name not in machine.globals and name not in machine.tasks
            ):
                self.report.unknown(
                    span_of(value.func),
                    f"there is no action called `{name}`",
                    name,
                    machine.actions,
                    f"declare it with `action {name}(...)`",
                )
                return None
            case _:
                known = len(self.report.diagnostics)
                self.expressions.value(value, scope)
                if len(self.report.diagnostics) > known:
                    return None
                hint = "assign the value to a field, or declare an `action` for a side effect"
        self.report.error(node.span, "no-effect", "this statement does nothing", hint)
        return None


def _instead_of_assigning(target: ast.expr) -> str:
    match target:
        case ast.Attribute(value=ast.Name(id="event")):
            return "an event is fixed; keep the value in a field"
        case ast.Attribute():
            return "assign a new record to the field, as in `point = Point(1, point.y)`"
    return "assign a whole field, as in `prices |= {key: value}`"
