"""The parts of a resolved machine. All of them compare by identity."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from fsmgen.diagnostics import Span
from fsmgen.model import names

if TYPE_CHECKING:
    from fsmgen.model.code import StartTask, StartTimer, Statement


@dataclass(slots=True, eq=False, repr=False)
class Symbol:
    """Something that the spec declares. `span` is that of its name."""

    name: str
    span: Span
    doc: str | None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


@dataclass(slots=True, eq=False, repr=False)
class Field(Symbol):
    annotation: ast.expr
    default: ast.expr | None = None

    @property
    def attribute(self) -> str:
        return names.identifier(self.name)


@dataclass(slots=True, eq=False, repr=False)
class Imported(Symbol):
    module: str
    original: str


@dataclass(slots=True, eq=False, repr=False)
class Constant(Symbol):
    annotation: ast.expr | None
    value: ast.expr


@dataclass(slots=True, eq=False, repr=False)
class EnumMember(Symbol):
    stored: str


@dataclass(slots=True, eq=False, repr=False)
class Enum(Symbol):
    members: list[EnumMember]


@dataclass(slots=True, eq=False, repr=False)
class Record(Symbol):
    fields: list[Field] = field(default_factory=list)


Global = Imported | Constant | Enum | Record


@dataclass(slots=True, eq=False, repr=False)
class Guard(Symbol):
    """A named condition. `value` is unresolved: each use resolves it in its own scope."""

    value: ast.expr


Origin = Literal["outside", "timer", "task", "internal", "finished"]


@dataclass(slots=True, eq=False, repr=False)
class Event(Symbol):
    stored: str
    origin: Origin
    fields: list[Field] = field(default_factory=list)

    @property
    def public(self) -> bool:
        """Whether it has a method, and is a member of the generated `Event`."""
        return self.origin not in ("internal", "finished")

    @property
    def method(self) -> str:
        return names.identifier(names.snake_case(self.name))

    @property
    def class_name(self) -> str:
        return ("" if self.public else "_") + names.pascal_case(self.name) + "Event"

    @property
    def member(self) -> str:
        return names.snake_case(self.name).upper()


@dataclass(slots=True, eq=False, repr=False)
class Action(Symbol):
    fields: list[Field]

    @property
    def method(self) -> str:
        return names.identifier(names.snake_case(self.name))

    @property
    def class_name(self) -> str:
        return names.pascal_case(self.name) + "Effect"


@dataclass(slots=True, eq=False, repr=False)
class Task(Symbol):
    fields: list[Field]
    result: ast.expr

    @property
    def method(self) -> str:
        return names.identifier(names.snake_case(self.name))


@dataclass(slots=True, eq=False, repr=False)
class Job(Symbol):
    """A task under the name that `run` gives it, shared by the states that run it."""

    task: Task
    done: Event
    failed: Event

    @property
    def class_name(self) -> str:
        return f"Start{names.pascal_case(self.name)}Effect"


@dataclass(slots=True, eq=False, repr=False)
class Keyword:
    name: str
    span: Span
    value: ast.expr


@dataclass(slots=True, eq=False, repr=False)
class Target:
    node: State | History
    span: Span
    arguments: list[ast.expr] = field(default_factory=list)
    keywords: list[Keyword] = field(default_factory=list)

    @property
    def state(self) -> State:
        """The state named, or the one that the history resumes."""
        return self.node.parent if isinstance(self.node, History) else self.node


@dataclass(slots=True, eq=False, repr=False)
class Transition:
    """`on a, b` gives one for each event. With no event, it is an `always`.

    A state's initial choice and a history's default have the same form.
    """

    source: State
    span: Span
    event: Event | None = None
    # How the trigger and the guard are written in the spec, for people to read.
    label: str = ""
    guard_text: str | None = None
    guard: ast.expr | None = None
    local: bool = False
    targets: list[Target] = field(default_factory=list)
    body: list[Statement] = field(default_factory=list)
    doc: str | None = None

    def __repr__(self) -> str:
        return f"<Transition of {self.source.name} on line {self.span.line}>"


@dataclass(slots=True, eq=False, repr=False)
class History(Symbol):
    parent: State
    deep: bool
    stored: str
    default: Transition | None = None


@dataclass(slots=True, eq=False, repr=False)
class State(Symbol):
    """The machine itself is the root state, which has no parent and no stored name."""

    parent: State | None
    stored: str
    parallel: bool = False
    final: bool = False
    class_name: str = ""
    # The position in file order, and that of the last descendant.
    order: int = 0
    last: int = 0
    fields: list[Field] = field(default_factory=list)
    children: list[State] = field(default_factory=list)
    histories: list[History] = field(default_factory=list)
    # Set for every compound state, whether written or implied.
    initial: Transition | None = None
    entry: list[Statement] = field(default_factory=list)
    exit: list[Statement] = field(default_factory=list)
    # The timers and tasks that belong to one visit.
    starts: list[StartTimer | StartTask] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    deferred: dict[Event, Span] = field(default_factory=dict)
    # Raised when this state finishes; None if nothing handles that.
    finished: Event | None = None

    @property
    def compound(self) -> bool:
        return bool(self.children) and not self.parallel

    @property
    def halts(self) -> bool:
        return self.final and self.parent is not None and self.parent.parent is None

    @property
    def member(self) -> str:
        return names.snake_case(self.class_name).upper()

    def contains(self, other: State) -> bool:
        """Whether `other` is a proper descendant."""
        return self.order < other.order <= self.last

    def lineage(self) -> Iterator[State]:
        """This state, then its ancestors, ending with the root."""
        state: State | None = self
        while state is not None:
            yield state
            state = state.parent

    def subtree(self) -> Iterator[State]:
        """This state, then its descendants in file order."""
        pending = [self]
        while pending:
            state = pending.pop()
            yield state
            pending.extend(reversed(state.children))

    def below(self, ancestor: State) -> list[State]:
        """The states from just inside `ancestor` down to this one."""
        return [each for each in self.lineage() if ancestor.contains(each)][::-1]


@dataclass(slots=True, eq=False)
class Check:
    kind: Literal["always", "never", "before", "reachable", "settles"]
    span: Span
    text: str
    condition: ast.expr | None
    states: list[State]


@dataclass(slots=True, eq=False, repr=False)
class Machine(Symbol):
    version: int | None
    root: State
    text: str
    # Imports, enums, constants and records, in file order.
    globals: dict[str, Global] = field(default_factory=dict)
    guards: dict[str, Guard] = field(default_factory=dict)
    context: list[Field] = field(default_factory=list)
    context_doc: str | None = None
    # Declared events and task outcomes by name, then timers and `finished` events.
    events: dict[str, Event] = field(default_factory=dict)
    actions: dict[str, Action] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    # In file order, without the root.
    states: list[State] = field(default_factory=list)
    upgrades: dict[int, ast.expr] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    # Every use of a name, with each thing that it means: `event.n` in `on a, b` has two.
    uses: list[tuple[Span, Symbol]] = field(default_factory=list)
    # False when an error dropped a transition, so that the chart has gaps.
    whole: bool = True

    @property
    def histories(self) -> list[History]:
        return [each for state in self.states for each in state.histories]

    @property
    def transitions(self) -> list[Transition]:
        return [each for state in self.root.subtree() for each in state.transitions]
