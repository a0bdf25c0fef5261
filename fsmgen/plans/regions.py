"""Inlines a method, choosing among the moves of a state and of its regions."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from fsmgen.model import code
from fsmgen.model.machine import Event, Field, State
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.inline import (
    Branch,
    Holds,
    Inliner,
    Moved,
    NeedsDriver,
    Node,
    Progress,
    Rest,
    Run,
    Stay,
    Test,
    Then,
    branch,
    ends,
)
from fsmgen.plans.plan import Default, Enter, Move, Plans, Resume, alternatives


def inline_method(plans: Plans, state: State, event: Event) -> list[Node]:
    return _Method(plans, event).lay_out(state)


def restarts(plans: Plans, state: State, known: Configuration) -> list[Node]:
    """The code that starts the timers and tasks inside `state` afresh."""
    nodes: list[Node] = []
    for region in state.children:
        arms: list[tuple[Test, list[Node]]] = []
        nodes += [Run(region.starts, known)] if region.starts else []
        for held in alternatives(region) if region.children else []:
            inner = known.narrowed(region, held)
            body: list[Node] = [
                Run(s.starts, inner) for s in held.below(region) if s.starts
            ]
            if body := body + restarts(plans, held, inner):
                arms.append((Holds(region, held), body))
        nodes += [Branch(arms, [], joins=True)] if arms else []
    return nodes


class _Method:
    def __init__(self, plans: Plans, event: Event) -> None:
        self.plans = plans
        self.event = event
        self.inliner = Inliner(plans)

    def lay_out(self, state: State) -> list[Node]:
        progress = Progress(Configuration.at(state))
        outer = self._moves(state.lineage())
        involved = self._involved(state)
        if len(involved) > 1 and not outer:
            return self._independent(involved, progress)
        inner = self._in_regions(state, progress, self.inliner.settle)
        if ends(inner):
            return inner
        stay: list[Node] = [Stay()]
        return inner + self.inliner.choose(
            outer, progress, self.inliner.settle, lambda _: stay
        )

    def _moves(self, states: Iterable[State]) -> list[Move]:
        return self.plans.moves(states, self.event)

    def _involved(self, state: State) -> list[State]:
        return [each for each in state.children if self._moves(each.subtree())]

    def _in_regions(self, state: State, progress: Progress, then: Then) -> list[Node]:
        """The moves inside `state`, which come before its own and its ancestors'."""
        involved = self._involved(state)
        if not involved:
            return []
        inner, outer = self._moves(involved[0].subtree()), self._moves(state.lineage())
        # Another region takes an outer move too, unless their exits conflict.
        together = outer and any(each.domain is None for each in inner + outer)
        if len(involved) > 1 or together:
            raise NeedsDriver
        return self._in_region(involved[0], progress, then)

    def _in_region(
        self, region: State, progress: Progress, then: Then, *, joins: bool = False
    ) -> list[Node]:
        if self._alike_throughout(region):
            moves = self._moves([region])
            body = self.inliner.choose(moves, progress, then, lambda _: [])
            return [Branch([(Holds(region, region, implied=True), body)], [], joins)]
        arms: list[tuple[Test, list[Node]]] = []
        options = alternatives(region)
        for held in options:
            inner = Progress(progress.known.narrowed(region, held))
            body = self._in_regions(held, inner, then)
            if not ends(body):
                moves = self._moves([*reversed(held.below(region)), region])
                body += self.inliner.choose(moves, inner, then, lambda _: [])
            if body:
                arms.append((Holds(region, held), body))
        if len(arms) == len(options):
            arms[-1] = Holds(region, options[-1], implied=True), arms[-1][1]
        return [branch(arms, [], joins=joins)] if arms else []

    def _alike_throughout(self, region: State) -> bool:
        """Whether the step is the same whatever the region holds."""
        plans, (_, *inside) = self.plans, region.subtree()
        moves = self._moves([region])
        tests = [move.guard for move in moves if move.guard]
        return not (
            region.fields
            or self._moves(inside)
            or any(
                plans.recorded(each) or plans.exit[each] for each in (region, *inside)
            )
            or code.states_tested(tests)
        )

    def _independent(self, regions: list[State], progress: Progress) -> list[Node]:
        self._require_independence(regions)
        nodes: list[Node] = []
        always_moves = False
        for region in regions:

            def moved(after: Progress, region: State = region) -> list[Node]:
                if after.queue:
                    raise NeedsDriver
                return [Moved(region, after.known)]

            laid_out = self._in_region(region, progress, moved, joins=True)
            always_moves |= ends(laid_out)
            nodes += laid_out
        self.inliner.settle(progress)
        return [*nodes, Rest(progress.known, if_moved=not always_moves)]

    def _require_independence(self, regions: list[State]) -> None:
        """Region by region must equal all guards, all exits, all bodies, all entries."""
        written: set[Field] = set()
        latest_phase = -1
        for region in regions:
            moves = self._moves(region.subtree())
            if any(self._reaches_out(move, region) for move in moves):
                raise NeedsDriver
            phases = self._phases(region, moves)
            used = [index for index, block in enumerate(phases) if block]
            statements = [each for block in phases for each in block]
            guards = [move.guard for move in moves if move.guard]
            tested = code.states_tested(code.expressions(statements))
            # Exits run in reverse order, so only the first region with code has them.
            if (
                (used and used[0] < max(latest_phase, 1) and latest_phase >= 0)
                or code.fields_read(guards) & written
                or any(each.contains(state) for each in regions for state in tested)
            ):
                raise NeedsDriver
            latest_phase = max([latest_phase, *used])
            written |= code.fields_written(statements)

    def _reaches_out(self, move: Move, region: State) -> bool:
        states = list(region.subtree())
        return (
            move.defers
            or (move.domain is not None and move.domain not in states)
            or any(isinstance(step, Resume) for step in move.steps)
            or any(each.parallel or self.plans.recorded(each) for each in states)
        )

    def _phases(self, region: State, moves: list[Move]) -> list[list[code.Statement]]:
        """The statements that the region may run as exits, as bodies and as entries."""
        plans = self.plans
        domains = {move.domain for move in moves if move.domain}
        phases: list[list[code.Statement]] = [[], [], []]
        exits, bodies, entries = phases
        for state in region.subtree():
            if any(each.contains(state) for each in domains):
                exits += plans.exit[state]
        for move in moves:
            bodies += move.body + _as_statements(move.arguments)
            for step in move.steps:
                if isinstance(step, Enter):
                    entries += plans.entry[step.state]
                elif isinstance(step, Default):
                    entries += step.body + _as_statements(step.arguments)
        return phases


def _as_statements(arguments: dict[Field, ast.expr]) -> list[code.Statement]:
    """Arguments that depend on the machine, so that it matters when they are evaluated."""
    return [
        code.Assign(each.span, each, value)
        for each, value in arguments.items()
        if code.fields_read([value]) or code.states_tested([value])
    ]
