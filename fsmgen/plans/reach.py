"""A quick, generous estimate of all that one step can touch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fsmgen.model import code
from fsmgen.model.machine import Event, History, State
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.outcomes import count_fillings, fillings
from fsmgen.plans.plan import Default, Enter, Move, Plans, Resume, Step, completions

_MAX_CASES = 256


class Reach:
    """From the state `origin`, whatever its regions hold, on `event`.

    With the root as origin, the step is the start.
    """

    def __init__(self, plans: Plans, origin: State, event: Event | None) -> None:
        self.plans = plans
        self.origin = origin
        self.moves: set[Move] = set()
        self.entered: set[State] = set()
        self.effects = False
        # States whose being active, or not, can change the outcome.
        self._deciding: set[State] = set()
        self._events: set[Event | None] = {None}
        self._resumed: set[History] = set()
        self._before = {*origin.lineage(), *(origin.subtree() if origin.parent else ())}
        first = plans.moves(self._before, event) if origin.parent else [plans.start]
        # The states that may be active after the first microstep.
        self.possible = {
            state
            for state in self._before
            if any(not _surely_exits(move, origin, state) for move in first)
        }
        self.may_ignore = origin.parent is not None and all(
            move.guard or move.defers for move in plans.moves(origin.lineage(), event)
        )
        fresh = set(first)
        while fresh:
            self.moves |= fresh
            for move in fresh:
                self._follow(move)
            self._follow_exits()
            fresh = {
                move
                for state in self.possible
                for each, moves in plans.handlers[state].items()
                if each in self._events
                for move in moves
            } - self.moves
        self._relevant = {up for state in self._deciding for up in state.lineage()}

    def touches(self, region: State) -> bool:
        """Whether the step can change which states are active in `region`."""
        return any(each is region or region.contains(each) for each in self.entered)

    def cases(self) -> list[Configuration] | None:
        """Each filling of the regions that matter, or None if there are too many."""
        origin, matters = self.origin, self._relevant.__contains__
        if count_fillings(origin, matters) > max(
            _MAX_CASES, origin.last - origin.order
        ):
            return None
        return list(self._cases())

    def _cases(self) -> Iterator[Configuration]:
        outer = frozenset(self.origin.lineage())
        for inside in fillings(self.origin, self._relevant.__contains__):
            parents = {each.parent for each in inside}
            opaque = (each for each in inside if each.children and each not in parents)
            yield Configuration(outer.union(inside), frozenset(opaque))

    def _follow(self, move: Move) -> None:
        self._deciding.add(move.source)
        self._deciding |= code.states_tested([move.guard] if move.guard else [])
        self._run(move.body)
        self._enter(move.steps)

    def _follow_exits(self) -> None:
        """Order is not tracked: a state that is ever active exits by any move."""
        domains = {move.domain for move in self.moves if move.domain}
        for state in self._before | self.entered:
            block = self.plans.exit[state]
            if block and any(each.contains(state) for each in domains):
                if any(isinstance(each, code.Raise) for each in code.flatten(block)):
                    self._deciding.add(state)
                self._run(block)

    def _enter(self, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Enter():
                    self._enter_state(step.state)
                case Default():
                    self._run(step.body)
                case Resume() if step.history not in self._resumed:
                    self._resumed.add(step.history)
                    plan = self.plans.histories[step.history]
                    self._enter(plan.default)
                    for key, inner in plan.resumptions.items():
                        self._enter(inner)
                        for state in key.subtree() if step.history.deep else ():
                            if key.contains(state):
                                self._enter_state(state)

    def _enter_state(self, state: State) -> None:
        self.entered.add(state)
        self.possible.add(state)
        self._run(self.plans.entry[state])
        for finishing in completions(state):
            self._events.add(finishing.finished)
            self._deciding.update(finishing.subtree() if finishing.parallel else ())

    def _run(self, block: list[code.Statement]) -> None:
        self.effects |= code.has_effects(block)
        raised = [each for each in code.flatten(block) if isinstance(each, code.Raise)]
        self._events.update(each.event for each in raised)
        if raised:
            self._deciding |= code.states_tested(code.expressions(block))


def _surely_exits(move: Move, origin: State, state: State) -> bool:
    domain = move.domain
    if domain is None or move.recalled_domains or not domain.contains(origin):
        return False
    return domain.contains(state)
