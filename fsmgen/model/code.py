"""Resolved expressions and statements.

An expression is a tree of Python's `ast` nodes whose names have been replaced by the
references below. An `ast.Name` that remains is a builtin.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from fsmgen.diagnostics import Span
from fsmgen.model.machine import Action, Event, Field, Global, Job, State

E = TypeVar("E", bound=ast.expr)


def placed(node: E, span: Span) -> E:
    node.lineno, node.col_offset, node.end_lineno, node.end_col_offset = span
    return node


class FieldRef(ast.expr):
    """A field of the context or of a state."""

    def __init__(self, field: Field) -> None:
        self.field = field


class EventRef(ast.expr):
    """A field of the event being handled."""

    def __init__(self, field: Field) -> None:
        self.field = field


class GlobalRef(ast.expr):
    def __init__(self, symbol: Global) -> None:
        self.symbol = symbol


class ActiveRef(ast.expr):
    def __init__(self, state: State) -> None:
        self.state = state


@dataclass(slots=True, eq=False)
class Assign:
    """`x += 1` is held as `x = x + 1`, and marked `augmented`."""

    span: Span
    field: Field
    value: ast.expr
    augmented: bool = False


@dataclass(slots=True, eq=False)
class If:
    span: Span
    condition: ast.expr
    then: list[Statement]
    otherwise: list[Statement]


# In the statements below, `arguments` has one expression for each declared field.


@dataclass(slots=True, eq=False)
class Perform:
    span: Span
    action: Action
    arguments: list[ast.expr]


@dataclass(slots=True, eq=False)
class Raise:
    span: Span
    event: Event
    arguments: list[ast.expr]


@dataclass(slots=True, eq=False)
class Send:
    span: Span
    event: Event
    arguments: list[ast.expr]
    delay: ast.expr | None


@dataclass(slots=True, eq=False)
class CancelSend:
    span: Span
    event: Event


@dataclass(slots=True, eq=False)
class StartTimer:
    span: Span
    event: Event
    delay: ast.expr


@dataclass(slots=True, eq=False)
class CancelTimer:
    span: Span
    event: Event


@dataclass(slots=True, eq=False)
class StartTask:
    span: Span
    job: Job
    arguments: list[ast.expr]


@dataclass(slots=True, eq=False)
class CancelTask:
    span: Span
    job: Job


@dataclass(slots=True, eq=False)
class Defer:
    span: Span
    event: Event


Effect = (
    Perform
    | Send
    | CancelSend
    | StartTimer
    | CancelTimer
    | StartTask
    | CancelTask
    | Defer
)
Statement = Assign | If | Raise | Effect


def flatten(block: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement of a block, those inside branches included."""
    for statement in block:
        yield statement
        if isinstance(statement, If):
            yield from flatten(statement.then)
            yield from flatten(statement.otherwise)


def expressions(block: Iterable[Statement]) -> Iterator[ast.expr]:
    for statement in flatten(block):
        match statement:
            case Assign():
                yield statement.value
            case If():
                yield statement.condition
            case Perform() | Raise() | Send() | StartTask():
                yield from statement.arguments
        if isinstance(statement, Send | StartTimer) and statement.delay:
            yield statement.delay


def fields_read(values: Iterable[ast.expr]) -> set[Field]:
    nodes = (node for value in values for node in ast.walk(value))
    return {node.field for node in nodes if isinstance(node, FieldRef)}


def fields_written(block: Iterable[Statement]) -> set[Field]:
    return {each.field for each in flatten(block) if isinstance(each, Assign)}


def states_tested(values: Iterable[ast.expr]) -> set[State]:
    nodes = (node for value in values for node in ast.walk(value))
    return {node.state for node in nodes if isinstance(node, ActiveRef)}


def has_effects(block: Iterable[Statement]) -> bool:
    return any(isinstance(each, Effect) for each in flatten(block))
