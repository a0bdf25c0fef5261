"""Resolves the names in expressions and type annotations."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fsmgen.diagnostics import Note, Report, Span
from fsmgen.model import names
from fsmgen.model.arguments import bind, listing, report_missing
from fsmgen.model.code import ActiveRef, EventRef, FieldRef, GlobalRef
from fsmgen.model.lookup import Lookup
from fsmgen.model.machine import (
    Constant,
    Enum,
    Event,
    Field,
    Guard,
    Keyword,
    Record,
    State,
    Symbol,
)
from fsmgen.model.mutation import remedy_for_mutation
from fsmgen.model.purity import draws_lots, reads_clock
from fsmgen.model.settings import widen_settings
from fsmgen.syntax import tree
from fsmgen.syntax.tree import span_of

# Named guards expand in place, so a few of them can stand for a huge expression.
MAX_EXPANDED_NODES = 5_000
MAX_EXPANDED_DEPTH = 120

_HOME_MODULES = {
    "Decimal": "decimal",
    "UUID": "uuid",
    "Path": "pathlib",
    **dict.fromkeys(["date", "datetime", "time", "timedelta"], "datetime"),
    **dict.fromkeys(["Annotated", "Any", "Literal", "Optional"], "typing"),
}
_FOREIGN_LITERALS = {"true": "True", "false": "False", "null": "None", "nil": "None"}


@dataclass(frozen=True, slots=True)
class Scope:
    """Where an expression stands. With no state, only fixed values are in reach."""

    state: State | None = None
    event: Event | None = None
    fields: dict[str, Field] = field(default_factory=dict)
    # Constants and records are defined in file order, and see only earlier ones.
    before: Span | None = None


class _TooLarge(Exception):
    pass


def dotted_name(node: ast.expr) -> tree.Name | None:
    match node:
        case ast.Name():
            return tree.Name(span_of(node), node.id)
        case ast.Constant(value=None | True | False):
            return tree.Name(span_of(node), str(node.value))
        case ast.Attribute() if first := dotted_name(node.value):
            return tree.Name(span_of(node), f"{first.text}.{node.attr}")
    return None


class Expressions:
    """Each method returns a new tree. What it cannot resolve is reported and left."""

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.machine = lookup.machine
        self.report: Report = lookup.report
        self.context_names: set[str] = set()
        self._guards: list[tuple[Guard, Span]] = []
        self._expanded = 0
        self._callee: ast.expr | None = None

    def value(self, node: ast.expr, scope: Scope) -> ast.expr:
        self._expanded = 0
        try:
            return self._visit(node, scope, 0)
        except _TooLarge:
            self._guards.clear()
            self.report.error(
                span_of(node),
                "too-large",
                "this expression is too large once its named guards are written out",
                "move part of it to an imported function",
            )
            return ast.copy_location(ast.Constant(None), node)

    def keywords(self, keywords: list[ast.keyword], scope: Scope) -> list[Keyword]:
        return [_keyword(each, self.value(each.value, scope)) for each in keywords]

    def arguments(
        self, callee: Symbol, fields: list[Field], call: tree.Call, scope: Scope
    ) -> list[ast.expr]:
        """One value for each of `fields`, with the defaults filled in."""
        positional = [self.value(each, scope) for each in call.arguments]
        keywords = self.keywords(call.keywords, scope)
        given = self._bind(callee, fields, positional, keywords, call.span)
        values = (given.get(each, each.default) for each in fields)
        return [each for each in values if each is not None]

    def annotation(self, node: ast.expr) -> ast.expr:
        resolved: ast.expr = node
        match node:
            case ast.Name():
                resolved = self._type_name(node)
            case ast.Constant() if node.value is None or node.value is Ellipsis:
                pass
            case ast.BinOp(op=ast.BitOr()):
                left, right = self.annotation(node.left), self.annotation(node.right)
                resolved = ast.BinOp(left, node.op, right)
            case ast.Attribute():
                resolved = ast.Attribute(self.annotation(node.value), node.attr, _LOAD)
            case ast.Subscript():
                resolved = self._generic_type(node)
            case _:
                self.report.error(
                    span_of(node),
                    "not-a-type",
                    "this is not a type",
                    "write a type as in Python, without quotes: `list[str] | None`",
                )
        return ast.copy_location(resolved, node)

    def _generic_type(self, node: ast.Subscript) -> ast.expr:
        base = self.annotation(node.value)
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        form = getattr(getattr(base, "symbol", None), "original", "")
        types = {"Literal": 0, "Annotated": 1}.get(form, len(items))
        resolved = [self._type_argument(each) for each in items[:types]]
        resolved += [self.value(each, Scope()) for each in items[types:]]
        inside = (
            ast.copy_location(ast.Tuple(resolved, _LOAD), node.slice)
            if isinstance(node.slice, ast.Tuple)
            else resolved[0]
        )
        return ast.Subscript(base, inside, _LOAD)

    def _type_argument(self, node: ast.expr) -> ast.expr:
        """Also the list in `Callable[[int], str]`."""
        if not isinstance(node, ast.List):
            return self.annotation(node)
        items = [self.annotation(each) for each in node.elts]
        return ast.copy_location(ast.List(items, _LOAD), node)

    def _type_name(self, node: ast.Name) -> ast.expr:
        symbol = self.machine.globals.get(node.id)
        if symbol is not None and not isinstance(symbol, Constant):
            self.lookup.use(span_of(node), symbol)
            return GlobalRef(symbol)
        if node.id not in names.BUILTIN_TYPES:
            types = [
                name
                for name, each in self.machine.globals.items()
                if not isinstance(each, Constant)
            ]
            self._unknown(
                node,
                f"there is no type called `{node.id}`",
                [*types, *names.BUILTIN_TYPES],
                "import it, or declare it with `record` or `enum`",
            )
        return node

    def _visit(self, node: ast.expr, scope: Scope, depth: int) -> ast.expr:
        if self._guards:
            self._expanded += 1
            if self._expanded > MAX_EXPANDED_NODES or depth > MAX_EXPANDED_DEPTH:
                raise _TooLarge
        resolved: ast.expr
        match node:
            case ast.Constant():
                return node
            case ast.Name():
                guard = self.machine.guards.get(node.id)
                if guard and scope.state and node.id not in scope.fields:
                    return self._expand(guard, span_of(node), scope, depth)
                resolved = self._name(node, scope)
            case ast.Attribute(value=ast.Name(id="event")):
                resolved = self._event_field(node, scope)
            case ast.Attribute():
                resolved = self._attribute(node, scope, depth)
            case ast.Call(func=ast.Name(id="active")):
                resolved = self._active(node, scope)
            case ast.Call():
                resolved = self._call(node, scope, depth)
            case _:
                resolved = type(node)(*self._visit_parts(node, scope, depth + 1))
                if isinstance(resolved, ast.Compare) and scope.state:
                    widen_settings(resolved)
        return ast.copy_location(resolved, node)

    def _visit_parts(self, node: ast.expr, scope: Scope, depth: int) -> Iterator[Any]:
        for name in node._fields:
            part = getattr(node, name, None)
            if isinstance(part, ast.expr):
                part = self._visit(part, scope, depth)
            elif isinstance(part, list):
                part = [
                    (
                        self._visit(each, scope, depth)
                        if isinstance(each, ast.expr)
                        else each
                    )
                    for each in part
                ]
            yield part

    def _name(self, node: ast.Name, scope: Scope) -> ast.expr:
        span = span_of(node)
        if found := scope.fields.get(node.id):
            self.lookup.use(span, found)
            return FieldRef(found)
        if symbol := self.machine.globals.get(node.id):
            self.lookup.use(span, symbol)
            ordered = isinstance(symbol, Constant | Record)
            if ordered and scope.before and symbol.span >= scope.before:
                self.report.error(
                    span,
                    "used-too-early",
                    f"`{node.id}` is used before it is defined",
                    f"move `{node.id}` above this declaration",
                    Note(symbol.span, "it is defined here"),
                )
            return GlobalRef(symbol)
        # A bare `format` beside `event.format` is a slip, unless it is called.
        slip = node is not self._callee and _has_field(scope.event, node.id)
        if slip or node.id not in names.PURE_BUILTINS:
            self._explain_unknown(node, scope)
        return node

    def _explain_unknown(self, node: ast.Name, scope: Scope) -> None:
        name, machine = node.id, self.machine
        hint = None
        if name == "event":
            hint = "use one of its fields, as in `event.amount`"
        elif name in machine.actions:
            hint = "an action has no value: call it as a statement of its own"
        elif name in machine.tasks:
            hint = f"start it with `run {name}(...)`, and handle `on {name}.done`"
        elif _has_field(scope.event, name):
            hint = f"did you mean `event.{name}`?"
        elif scope.state is None and (
            name in machine.guards or name in self.context_names
        ):
            hint = "a default or a constant can use only constants and imports"
        elif any(each.name == name for each in machine.states):
            hint = f"to test a state, write `active({name})`"
        elif owner := next(
            (s for s in machine.states if any(f.name == name for f in s.fields)), None
        ):
            hint = (
                f"it is a field of `{owner.name}`; pass it on, or keep it in `context`"
            )
        elif node is self._callee and hasattr(builtins, name):
            hint = "a spec has only the pure builtins; use it in an imported function"
        if hint:
            self._error(
                span_of(node), "unknown-name", f"`{name}` is not a value here", hint
            )
            return
        known = [*scope.fields, *machine.globals, *machine.guards, *names.PURE_BUILTINS]
        self._unknown(
            node,
            f"there is no value called `{name}`",
            known,
            "declare it in `context(...)` or with `const`, or import it",
        )

    def _unknown(
        self, node: ast.Name, message: str, known: list[str], hint: str
    ) -> None:
        span = span_of(node)
        if module := _HOME_MODULES.get(node.id):
            hint = f"add `from {module} import {node.id}`"
            self.report.error(span, "unknown-name", message, hint)
        elif literal := _FOREIGN_LITERALS.get(node.id):
            self.report.unknown(span, message, literal, [literal], hint)
        else:
            self.report.unknown(span, message, node.id, sorted(known), hint)

    def _error(self, span: Span, code: str, message: str, hint: str) -> None:
        uses = (
            Note(use, f"`{guard.name}` is used here") for guard, use in self._guards
        )
        self.report.error(span, code, message, hint, *uses)

    def _expand(self, guard: Guard, use: Span, scope: Scope, depth: int) -> ast.expr:
        self.lookup.use(use, guard)
        if any(guard is each for each, _ in self._guards):
            self.report.error(
                use,
                "guard-cycle",
                f"the guard `{guard.name}` is defined in terms of itself",
                "write the condition out, or move it to an imported function",
            )
            return ast.copy_location(ast.Constant(False), guard.value)
        self._guards.append((guard, use))
        expanded = self._visit(guard.value, scope, depth + 1)
        self._guards.pop()
        return expanded

    def _event_field(self, node: ast.Attribute, scope: Scope) -> ast.expr:
        event, span = scope.event, _attribute_span(node)
        if event is None:
            self._error(
                span_of(node.value),
                "no-event",
                "`event` is available only in an `on` transition",
                "pass the value on as a field of the target, or keep it in `context`",
            )
            return node
        for each in event.fields:
            if each.name == node.attr:
                self.lookup.use(span, each)
                return EventRef(each)
        self.report.unknown(
            span,
            f"the event `{event.name}` has no field called `{node.attr}`",
            node.attr,
            (each.name for each in event.fields),
            f"it has {listing(event.fields) or 'no fields'}",
        )
        return node

    def _attribute(self, node: ast.Attribute, scope: Scope, depth: int) -> ast.expr:
        value, span = self._visit(node.value, scope, depth + 1), _attribute_span(node)
        if node.attr.startswith("_"):
            hint = "a spec can use only public attributes"
            self._error(span, "private-name", f"`{node.attr}` is private", hint)
        elif isinstance(value, GlobalRef) and isinstance(value.symbol, Enum):
            members = {each.name: each for each in value.symbol.members}
            if node.attr in members:
                self.lookup.use(span, members[node.attr])
            else:
                self.report.unknown(
                    span,
                    f"`{value.symbol.name}` has no member called `{node.attr}`",
                    node.attr,
                    members,
                    f"it has {listing(value.symbol.members)}",
                )
        return ast.Attribute(value, names.identifier(node.attr), _LOAD)

    def _active(self, node: ast.Call, scope: Scope) -> ast.expr:
        name = dotted_name(node.args[0]) if len(node.args) == 1 else None
        if name is None or node.keywords or scope.state is None:
            self._error(
                span_of(node),
                "bad-active",
                "`active` takes the name of one state, and is not a fixed value",
                "write it in a guard or a statement, as in `active(Idle)`",
            )
            return node
        state = self.lookup.state(name, scope.state)
        return ActiveRef(state) if state else node

    def _call(self, node: ast.Call, scope: Scope, depth: int) -> ast.expr:
        if isinstance(node.func, ast.Name) and node.func.id in self.machine.guards:
            self._error(
                span_of(node),
                "guard-called",
                f"the guard `{node.func.id}` is a condition, not a function",
                f"write `{node.func.id}` without brackets",
            )
        self._callee = node.func
        callee = self._visit(node.func, scope, depth + 1)
        positional = [self._visit(each, scope, depth + 1) for each in node.args]
        values = [self._visit(each.value, scope, depth + 1) for each in node.keywords]
        pairs = list(zip(node.keywords, values, strict=True))
        self._check_pure(callee, span_of(node))
        # `map(items.append, more)` makes the calls too.
        if isinstance(callee, ast.Name) and callee.id in ("map", "filter"):
            for function in positional[:1]:
                self._check_pure(function, span_of(function))
        if isinstance(callee, GlobalRef) and isinstance(callee.symbol, Record):
            record, keywords = callee.symbol, [_keyword(*pair) for pair in pairs]
            self._bind(record, record.fields, positional, keywords, span_of(node))
        renamed = [
            ast.copy_location(ast.keyword(names.identifier(old.arg or ""), value), old)
            for old, value in pairs
        ]
        return ast.Call(callee, positional, renamed)

    def _check_pure(self, callee: ast.expr, span: Span) -> None:
        hint = "pass the value in, as a field of an event or as an argument of `start`"
        if remedy := remedy_for_mutation(callee):
            message = "this call changes a value in place, but a state never changes"
            self._error(span, "mutation", message, remedy)
        elif reads_clock(callee):
            self._error(span, "impure", "a machine has no clock to read", hint)
        elif draws_lots(callee):
            message = "this is random, so the same events will not give the same state"
            self.report.warning(span, "impure", message, hint)

    def _bind(
        self,
        callee: Symbol,
        fields: list[Field],
        positional: list[ast.expr],
        keywords: list[Keyword],
        span: Span,
    ) -> dict[Field, ast.expr]:
        given = bind(callee, fields, fields, positional, keywords, self.report)
        by_name = {each.name: each for each in fields}
        for keyword in keywords:
            if keyword.name in by_name:
                self.lookup.use(keyword.span, by_name[keyword.name])
        missing = [each for each in fields if each not in given and not each.default]
        if missing and all(each.name in by_name for each in keywords):
            report_missing(callee, missing, span, self.report)
        return given


_LOAD = ast.Load()


def _has_field(event: Event | None, name: str) -> bool:
    return event is not None and any(each.name == name for each in event.fields)


def _keyword(node: ast.keyword, value: ast.expr) -> Keyword:
    name, line, column = node.arg or "", node.lineno, node.col_offset
    return Keyword(name, Span(line, column, line, column + len(name)), value)


def _attribute_span(node: ast.Attribute) -> Span:
    _, _, line, end = span_of(node)
    return Span(line, max(0, end - len(node.attr)), line, end)
