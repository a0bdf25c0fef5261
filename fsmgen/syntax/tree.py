"""The syntax tree: what a spec says, with a span on everything.

Expressions and type annotations are nodes of Python's `ast`. Their positions are
those of the spec, with columns in characters; `span_of` reads them.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Literal

from fsmgen.diagnostics import Span


def span_of(node: ast.expr | ast.keyword) -> Span:
    return Span(
        node.lineno,
        node.col_offset,
        node.end_lineno or node.lineno,
        node.end_col_offset or node.col_offset,
    )


@dataclass(slots=True, eq=False)
class Node:
    span: Span


@dataclass(slots=True, eq=False)
class Name(Node):
    """A name, dotted where the language allows: `Bold.On`, `charge.done`."""

    text: str


@dataclass(slots=True, eq=False)
class Text(Node):
    """The value of a string literal."""

    value: str


@dataclass(slots=True, eq=False)
class Call(Node):
    """`name(arguments)`: a target, an action, a task or an event, with its data."""

    name: Name
    arguments: list[ast.expr]
    keywords: list[ast.keyword]


@dataclass(slots=True, eq=False)
class Delay(Node):
    """`30s` (a constant, in seconds) or `(expression)`; `text` is as written."""

    value: ast.expr
    text: str


@dataclass(slots=True, eq=False)
class Declaration(Node):
    """Something named. `doc` is the comment directly above it, without the `#`s."""

    name: Name
    doc: str | None


@dataclass(slots=True, eq=False)
class Field(Declaration):
    annotation: ast.expr
    default: ast.expr | None


# Statements


@dataclass(slots=True, eq=False)
class Assign(Node):
    """`operator` is None for `=`. Any target parses, so that the model can explain."""

    target: ast.expr
    operator: ast.operator | None
    value: ast.expr


@dataclass(slots=True, eq=False)
class Evaluate(Node):
    """An expression on its own. Only a call of an action is valid."""

    value: ast.expr


@dataclass(slots=True, eq=False)
class If(Node):
    """An `elif` is an `If` that stands alone in `otherwise`."""

    condition: ast.expr
    then: list[Statement]
    otherwise: list[Statement]


@dataclass(slots=True, eq=False)
class Raise(Node):
    event: Call


@dataclass(slots=True, eq=False)
class Send(Node):
    event: Call
    delay: Delay | None


@dataclass(slots=True, eq=False)
class Cancel(Node):
    event: Name


Statement = Assign | Evaluate | If | Raise | Send | Cancel


# Inside a state


@dataclass(slots=True, eq=False)
class On(Node):
    events: list[Name]


@dataclass(slots=True, eq=False)
class Always(Node):
    pass


@dataclass(slots=True, eq=False)
class Finished(Node):
    state: Name | None


@dataclass(slots=True, eq=False)
class After(Node):
    delay: Delay


Trigger = On | Always | Finished | After


@dataclass(slots=True, eq=False)
class Transition(Node):
    doc: str | None
    trigger: Trigger
    guard: ast.expr | None
    local: bool
    targets: list[Call]
    body: list[Statement]


@dataclass(slots=True, eq=False)
class Initial(Node):
    """`initial -> A[(args)][, B] [{ statements }]`: where a state starts."""

    targets: list[Call]
    body: list[Statement]


@dataclass(slots=True, eq=False)
class History(Declaration):
    """`[deep] history Name [as "stored"] [-> A[(args)][, B] [{ statements }]]`."""

    deep: bool
    stored: Text | None
    targets: list[Call]
    body: list[Statement]


@dataclass(slots=True, eq=False)
class Run(Node):
    task: Call
    alias: Name | None


@dataclass(slots=True, eq=False)
class Defer(Node):
    events: list[Name]


@dataclass(slots=True, eq=False)
class Block(Node):
    kind: Literal["entry", "exit"]
    body: list[Statement]


@dataclass(slots=True, eq=False)
class State(Declaration):
    initial: bool
    final: bool
    parallel: bool
    fields: list[Field]
    stored: Text | None
    members: list[Member]


Member = State | Transition | Initial | History | Run | Defer | Block


# At the top level


@dataclass(slots=True, eq=False)
class Header(Declaration):
    version: int | None


@dataclass(slots=True, eq=False)
class ImportedName(Node):
    name: Name
    alias: Name | None


@dataclass(slots=True, eq=False)
class Import(Node):
    module: Name
    names: list[ImportedName]


@dataclass(slots=True, eq=False)
class Constant(Declaration):
    """`const NAME [: type] = expression`."""

    annotation: ast.expr | None
    value: ast.expr


@dataclass(slots=True, eq=False)
class EnumMember(Declaration):
    """`NAME [as "stored"]`."""

    stored: Text | None


@dataclass(slots=True, eq=False)
class Enum(Declaration):
    members: list[EnumMember]


@dataclass(slots=True, eq=False)
class Record(Declaration):
    fields: list[Field]


@dataclass(slots=True, eq=False)
class Context(Node):
    doc: str | None
    fields: list[Field]


@dataclass(slots=True, eq=False)
class Event(Declaration):
    internal: bool
    fields: list[Field]
    stored: Text | None


@dataclass(slots=True, eq=False)
class Action(Declaration):
    fields: list[Field]


@dataclass(slots=True, eq=False)
class Task(Declaration):
    fields: list[Field]
    result: ast.expr


@dataclass(slots=True, eq=False)
class Guard(Declaration):
    value: ast.expr


@dataclass(slots=True, eq=False)
class Upgrade(Node):
    version: int
    function: Name


@dataclass(slots=True, eq=False)
class Check(Node):
    """`always` and `never` have a condition; `before` two states; `reachable` one."""

    kind: Literal["always", "never", "before", "reachable", "settles"]
    condition: ast.expr | None
    states: list[Name]


# Any member parses at the top level; the model says which ones belong there.
Item = (
    Import
    | Constant
    | Enum
    | Record
    | Context
    | Event
    | Action
    | Task
    | Guard
    | Upgrade
    | Check
    | Member
)


@dataclass(slots=True, eq=False)
class Spec:
    """One file. `text` is its source, with no BOM and with `\\n` for line ends."""

    text: str
    header: Header
    items: list[Item]
