"""The table of what each state does with each event."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Literal

from fsmgen.model import machine as model
from fsmgen.plans.plan import Move, Plans
from fsmgen.runtime.machine import E, Machine, S
from fsmgen.testing.event_path import EventPath
from fsmgen.testing.explorer import Explorer, Position
from fsmgen.testing.search import MAX_STEPS, Goal, search
from fsmgen.testing.source import Transition

Outcome = Literal["taken", "guarded", "deferred", "elsewhere", "ignored"]


class _Examples:
    """Shared by a table's cells, and searched for only when one is asked for its path."""

    def __init__(self, explorer: Explorer, leaves: list[str]) -> None:
        self.explorer = explorer
        self._leaves = leaves

    @cached_property
    def positions(self) -> dict[Goal, Position]:
        return search(self.explorer, self._leaves, MAX_STEPS)


@dataclass(frozen=True)
class Cell(Generic[S, E]):
    """A leaf state and an event, as members of `StateName` and `EventName`."""

    state: str
    event: str
    outcome: Outcome
    # Those of the state and of its ancestors, in the order in which they are tried.
    transitions: tuple[Transition, ...]
    _declared: model.Event = field(repr=False, compare=False)
    _examples: _Examples = field(repr=False, compare=False)

    @property
    def origin(self) -> str:
        """Where the event comes from: "outside", "timer" or "task"."""
        return self._declared.origin

    @property
    def path(self) -> EventPath[S, E]:
        """A short way to this state."""
        position = self._examples.positions.get(self.state)
        if position is None:
            raise LookupError(
                f"found no path to {self.state}; give `table` a `context`, "
                "or `examples` of events that lead there"
            )
        return position.path()

    @property
    def sample(self) -> E:
        """The first of the examples of this event, else one with plain values."""
        explorer = self._examples.explorer
        form = explorer.forms[self._declared]
        given: list[E] = [e for e in explorer.examples if e.NAME == self.event]
        if given:
            return given[0]
        try:
            values = form.decode(form.base)
        except ValueError as error:
            message = f"cannot make up {self.event}; give one in `examples`"
            raise LookupError(message) from error
        made_up: E = form.cls(**values)
        return made_up

    def __str__(self) -> str:
        return f"{self.state}-{self.event}"


def table(
    machine: Machine[S, E],
    *,
    context: Mapping[str, object] | None = None,
    examples: Iterable[E] = (),
) -> list[Cell[S, E]]:
    """A cell for each event, in each leaf state that the machine can rest in."""
    explorer = Explorer(machine, context, examples)
    plans, path = explorer.tracer.plans, explorer.tracer.path
    leaves = [e for e in plans.machine.states if not e.children and _rests(plans, e)]
    shared = _Examples(explorer, [each.stored for each in leaves])
    cells: list[Cell[S, E]] = []
    for leaf in leaves:
        for event in explorer.forms:
            moves = _tried(plans, leaf, event)
            cells.append(
                Cell(
                    explorer.machine.StateName(leaf.stored),
                    explorer.machine.EventName(event.stored),
                    _outcome(moves, _other_regions_answer(plans, leaf, event)),
                    tuple(
                        Transition.of(e.transition, path) for e in moves if e.transition
                    ),
                    event,
                    shared,
                )
            )
    return cells


def _tried(plans: Plans, leaf: model.State, event: model.Event | None) -> list[Move]:
    """The moves that the leaf tries, up to the first that has no guard."""
    tried = []
    for move in [] if leaf.halts else plans.moves(leaf.lineage(), event):
        tried.append(move)
        if move.guard is None:
            break
    return tried


def _rests(plans: Plans, leaf: model.State) -> bool:
    return all(move.guard for move in _tried(plans, leaf, None))


def _other_regions_answer(plans: Plans, leaf: model.State, event: model.Event) -> bool:
    return any(
        plans.moves(sibling.subtree(), event)
        for state in leaf.lineage()
        if state.parent and state.parent.parallel
        for sibling in state.parent.children
        if sibling is not state
    )


def _outcome(moves: list[Move], elsewhere: bool) -> Outcome:
    if moves and not moves[-1].guard and not moves[-1].defers:
        return "taken"
    if any(move.guard for move in moves):
        return "guarded"
    if elsewhere:
        return "elsewhere"
    return "deferred" if moves else "ignored"
