"""The plans that the emitter and the verifier read.

The rules are those of SCXML 1.0, appendix D. One microstep takes a set of moves:

1. Each active leaf, in file order, chooses the first enabled move of itself or of its
   nearest ancestor that has one. `without_conflicts` then thins them out.
2. The active states inside each move's domain exit, in reverse file order. A state's
   histories are recorded after its children's exits, before its own.
3. Each move runs its body, then evaluates its arguments.
4. Each move's arguments are stored in their fields, and its steps run.

Eventless moves, then raised events, take further microsteps until none is left.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from fsmgen.model.code import Raise, Statement, flatten
from fsmgen.model.machine import Event, Field, History, Machine, State, Transition


@dataclass(slots=True, eq=False)
class Enter:
    """Make the state active, run its entry block, then raise its `completions`."""

    state: State


@dataclass(slots=True, eq=False)
class Default:
    """Run an `initial` or history default's statements, then store its arguments."""

    body: list[Statement]
    arguments: dict[Field, ast.expr]


@dataclass(slots=True, eq=False)
class Resume:
    """Enter what the history remembers, as its `HistoryPlan` says."""

    history: History


Step = Enter | Default | Resume


@dataclass(slots=True, eq=False)
class Move:
    """One way for a state to answer an event. With no domain, nothing exits."""

    source: State
    event: Event | None
    guard: ast.expr | None
    body: list[Statement]
    # None for the start, and for a move that only defers its event.
    transition: Transition | None = None
    domain: State | None = None
    arguments: dict[Field, ast.expr] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    # A move to an ancestor's history exits less when what is remembered lies near the
    # source. These domains, by remembered state (None: nothing yet), replace `domain`.
    recalled_domains: dict[State | None, State] = field(default_factory=dict)
    # Taken only if nothing else is, and then the state stays the same value.
    defers: bool = False

    @property
    def recalled_history(self) -> History:
        """The history that `recalled_domains` depends on."""
        return next(step.history for step in self.steps if isinstance(step, Resume))


@dataclass(slots=True, eq=False)
class HistoryPlan:
    """`resumptions` has a key for each state that the history can remember.

    Shallow, that is a child (or the parent itself, if parallel), with the fields of
    `remembered_states`. Deep, it is the first atomic or parallel state on the way
    down; all that was active in its regions is remembered too, and entered after the
    steps, in file order.
    """

    history: History
    default: list[Step]
    resumptions: dict[State, list[Step]]

    def remembered_states(self, key: State) -> list[State]:
        parent = self.history.parent
        if key is parent and not self.history.deep:
            return parent.children
        return key.below(parent)


@dataclass(slots=True, eq=False)
class Plans:
    machine: Machine
    start: Move
    # These include starting and cancelling timers and tasks. A top-level final state
    # exits as the machine halts, so its entry ends with its exit.
    entry: dict[State, list[Statement]]
    exit: dict[State, list[Statement]]
    # Each state's own moves, by event (None: eventless), in the order they are tried.
    handlers: dict[State, dict[Event | None, list[Move]]]
    # Only the histories that something targets are recorded.
    histories: dict[History, HistoryPlan]

    def moves(self, states: Iterable[State], event: Event | None) -> list[Move]:
        return [move for each in states for move in self.handlers[each].get(event, ())]

    def all_moves(self) -> Iterator[Move]:
        for by_event in self.handlers.values():
            for moves in by_event.values():
                yield from moves

    def defaults(self) -> Iterator[Default]:
        lists = [move.steps for move in (self.start, *self.all_moves())]
        for plan in self.histories.values():
            lists += [plan.default, *plan.resumptions.values()]
        return (step for steps in lists for step in steps if isinstance(step, Default))

    def blocks(self) -> Iterator[list[Statement]]:
        yield from self.entry.values()
        yield from self.exit.values()
        yield from (move.body for move in self.all_moves())
        yield from (step.body for step in self.defaults())

    def arguments(self) -> Iterator[ast.expr]:
        owners: list[Move | Default] = [self.start, *self.all_moves(), *self.defaults()]
        for owner in owners:
            yield from owner.arguments.values()

    def raised(self) -> set[Event]:
        statements = (each for block in self.blocks() for each in flatten(block))
        return {each.event for each in statements if isinstance(each, Raise)}

    def recorded(self, state: State) -> list[History]:
        return [each for each in state.histories if each in self.histories]


def completions(state: State) -> list[State]:
    """The states that may finish when `state` is entered, innermost first.

    The parent finishes for certain; each parallel state after it does if all of its
    regions are finished. Those whose `finished` nothing handles are left out.
    """
    if not state.final or state.halts or state.parent is None:
        return []
    finishing = [state.parent]
    while (outer := finishing[-1].parent) and outer.parallel:
        finishing.append(outer)
    return [each for each in finishing if each.finished]


def without_conflicts(
    chosen: Sequence[tuple[Move, State | None]],
) -> list[tuple[Move, State | None]]:
    """The moves, with their domains, that are taken together.

    Of two that would exit the same state, one from a deeper source wins, else the
    earlier one.
    """
    kept: list[tuple[Move, State | None]] = []
    for move, domain in chosen:
        rivals = [pair for pair in kept if _overlap(domain, pair[1])]
        if not move.defers and all(r.source.contains(move.source) for r, _ in rivals):
            kept = [pair for pair in kept if pair not in rivals] + [(move, domain)]
    return kept or list(chosen[:1])


def _overlap(first: State | None, second: State | None) -> bool:
    if first is None or second is None:
        return False
    return first is second or first.contains(second) or second.contains(first)


def alternatives(state: State) -> list[State]:
    """The first atomic or parallel states at or below `state`: one is active with it."""
    if not state.compound:
        return [state]
    return [each for child in state.children for each in alternatives(child)]


def holder(state: State) -> State:
    """The region that `state` is or lies in, else the root."""
    return next(
        each for each in state.lineage() if each.parent is None or each.parent.parallel
    )


def held_path(state: State) -> list[State]:
    """The states whose fields the value of `state` holds, outermost first."""
    top = holder(state)
    return state.below(top.parent or top)


def offered_events(plans: Plans, state: State) -> list[Event]:
    """The public events that `state`, its ancestors or its regions handle or defer."""
    if state.halts:
        return []
    states = [*state.subtree(), *state.lineage()]
    events = dict.fromkeys(event for each in states for event in plans.handlers[each])
    return [each for each in events if each and each.public]
