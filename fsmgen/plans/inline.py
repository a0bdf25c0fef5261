"""Lays a whole step out as straight code, where that needs no driver.

The result is a tree of the nodes below. It is possible when at most one move can be
taken at a time, or one in each of several regions that cannot affect one another, and
when whatever follows comes to rest within a few branches.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from fsmgen.model import code
from fsmgen.model.machine import Event, Field, History, State
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.plan import (
    Default,
    Enter,
    Move,
    Plans,
    Resume,
    Step,
    alternatives,
    completions,
)

# Arms are tried in turn, while the driver looks states up; past this it is quicker.
_MAX_ARMS = 12
# Limits on what is written out again for each way of getting there.
_MAX_FOLLOW_UPS = 12
_MAX_MICROSTEPS = 8


@dataclass(slots=True)
class Holds:
    """The test that a region holds `state`, or one of its descendants."""

    region: State
    state: State
    # The earlier arms have ruled out all else.
    implied: bool = False


@dataclass(slots=True)
class Remembers:
    history: History
    key: State


@dataclass(slots=True)
class Condition:
    value: ast.expr
    known: Configuration
    # The name of the guard, if the condition is just that.
    name: str | None = None


Test = Holds | Remembers | Condition


@dataclass(slots=True)
class Branch:
    """Unless it `joins`, an arm either ends the step or has done nothing."""

    arms: list[tuple[Test, list[Node]]]
    otherwise: list[Node]
    joins: bool = False
    # It chooses among the moves that come after the first.
    follows_up: bool = False


@dataclass(slots=True)
class Run:
    block: Sequence[code.Statement]
    known: Configuration
    # For a move's own statements: the fields that its guards may just have tested.
    guarded: frozenset[Field] = frozenset()


@dataclass(slots=True)
class Store:
    """Give fields of states about to be entered their values, all at once."""

    values: dict[Field, ast.expr]
    known: Configuration


@dataclass(slots=True)
class Remember:
    history: History
    key: State
    known: Configuration


@dataclass(slots=True)
class Moved:
    """One of several regions has taken its move, and now holds what is `known`."""

    region: State
    known: Configuration


@dataclass(slots=True)
class Rest:
    known: Configuration
    # The step counts only if some region has `Moved`.
    if_moved: bool = False


@dataclass(slots=True)
class Stay:
    """The event is ignored or deferred."""


Node = Branch | Run | Store | Remember | Moved | Rest | Stay


class NeedsDriver(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Progress:
    known: Configuration
    queue: tuple[Event, ...] = ()
    recorded: frozenset[History] = frozenset()
    microsteps: int = 0


Then = Callable[[Progress], list[Node]]


def walk(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, Branch):
            for _, body in node.arms:
                yield from walk(body)
            yield from walk(node.otherwise)


def ends(nodes: list[Node]) -> bool:
    """Whether every way through takes a move."""
    match nodes[-1:]:
        case [Branch(arms=arms, otherwise=otherwise)]:
            last = arms[-1][0]
            complete = ends(otherwise) or (isinstance(last, Holds) and last.implied)
            return complete and all(ends(body) for _, body in arms)
        case [Rest() | Stay() | Moved()]:
            return True
    return False


class Inliner:
    """Takes one move at a time. Each method is given what to do next, as `then`."""

    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self._follow_ups = 0

    def start(self) -> list[Node]:
        plans = self.plans
        # Nothing is remembered yet, so testing a history would only mislead mypy.
        known = Configuration.at(plans.machine.root)
        progress = Progress(known, recorded=frozenset(plans.histories))
        return self.take(plans.start, progress, self.settle)

    def choose(
        self, moves: list[Move], progress: Progress, then: Then, otherwise: Then
    ) -> list[Node]:
        """The first of `moves` whose guard holds."""
        arms: list[tuple[Test, list[Node]]] = []
        last: list[Node] | None = None
        for move in moves:
            verdict = progress.known.decide(move.guard)
            if verdict is True:
                last = self.take(move, progress, then)
                break
            if verdict is not False:
                test = Condition(verdict, progress.known, self._guard_name(move))
                arms.append((test, self.take(move, progress, then)))
        last = otherwise(progress) if last is None else last
        return (
            [Branch(arms, last, follows_up=progress.microsteps > 0)] if arms else last
        )

    def take(self, move: Move, progress: Progress, then: Then) -> list[Node]:
        if move.recalled_domains or (move.defers and progress.microsteps):
            raise NeedsDriver
        if move.defers:
            return [Run(move.body, progress.known), Stay()]
        self._spend(1 if progress.microsteps else 0)
        nodes: list[Node] = []
        before = progress.known
        for state in reversed(before.inside(move.domain) if move.domain else []):
            progress = self._exit(state, before, progress, nodes)
        if move.domain in before.opaque:
            nodes += self._exit_inside(move.domain, before)
            progress = replace(progress, known=before.emptied(move.domain))
        progress = self._run(move.body, progress, nodes, self._guarded(move, nodes))
        if move.arguments:
            nodes.append(Store(move.arguments, progress.known))
        return nodes + self._enter(move.steps, progress, then)

    def settle(self, progress: Progress) -> list[Node]:
        known = progress.known
        state = known.alternative(self.plans.machine.root)
        if state.halts:
            return [Rest(known)]
        if state.parallel:
            possible = known.active.union(*(each.subtree() for each in known.opaque))
            if any(
                self.plans.moves(possible, each) for each in (None, *progress.queue)
            ):
                raise NeedsDriver
            return [Rest(known)]
        if progress.microsteps >= _MAX_MICROSTEPS:
            raise NeedsDriver
        progress = replace(progress, microsteps=progress.microsteps + 1)

        def take_raised(idle: Progress) -> list[Node]:
            if not idle.queue:
                return [Rest(known)]
            moves = self.plans.moves(state.lineage(), idle.queue[0])
            idle = replace(idle, queue=idle.queue[1:])
            return self.choose(moves, idle, self.settle, take_raised)

        moves = self.plans.moves(state.lineage(), None)
        return self.choose(moves, progress, self.settle, take_raised)

    def _guard_name(self, move: Move) -> str | None:
        text = move.transition.guard_text if move.transition else None
        return text if text in self.plans.machine.guards else None

    def _guarded(self, move: Move, exits: list[Node]) -> frozenset[Field]:
        if not move.body:
            return frozenset()
        chain = self.plans.moves([move.source], move.event)
        tested = code.fields_read(each.guard for each in chain if each.guard)
        tested.update(move.event.fields if move.event else ())
        runs = (each for each in walk(exits) if isinstance(each, Run))
        return frozenset(tested).difference(
            *(code.fields_written(r.block) for r in runs)
        )

    def _spend(self, amount: int) -> None:
        self._follow_ups += amount
        if self._follow_ups > _MAX_FOLLOW_UPS:
            raise NeedsDriver

    def _run(
        self,
        block: Sequence[code.Statement],
        progress: Progress,
        nodes: list[Node],
        guarded: frozenset[Field] = frozenset(),
    ) -> Progress:
        block = progress.known.simplify(block)
        raised = [each for each in block if isinstance(each, code.Raise)]
        rest = [each for each in block if not isinstance(each, code.Raise)]
        if _raises(rest) or any(each.arguments for each in raised):
            raise NeedsDriver
        if rest:
            nodes.append(Run(rest, progress.known, guarded))
        queue = (*progress.queue, *(each.event for each in raised))
        return replace(progress, queue=queue) if raised else progress

    def _exit(
        self, state: State, before: Configuration, progress: Progress, nodes: list[Node]
    ) -> Progress:
        if state in before.opaque:
            nodes += self._exit_inside(state, progress.known)
            progress = replace(progress, known=progress.known.emptied(state))
        for history in self.plans.recorded(state):
            key = state if state.parallel else before.inside(state)[0]
            key = before.alternative(state) if history.deep else key
            nodes.append(Remember(history, key, before))
            progress = replace(progress, recorded=progress.recorded | {history})
        progress = self._run(self.plans.exit[state], progress, nodes)
        return replace(progress, known=progress.known.exited(state))

    def _exit_inside(self, region: State, known: Configuration) -> list[Node]:
        """The exits within a region of which nothing is known."""
        plans, states = self.plans, list(region.subtree())
        blocks = [each for state in states for each in plans.exit[state]]
        own_fields = {each for state in states for each in state.fields}
        if any(map(plans.recorded, states)) or code.fields_written(blocks) & own_fields:
            raise NeedsDriver
        arms: list[tuple[Test, list[Node]]] = []
        for state in alternatives(region):
            inner = known.narrowed(region, state)
            nodes: list[Node] = []
            progress = Progress(inner)
            for each in reversed(inner.inside(region)):
                progress = self._exit(each, inner, progress, nodes)
            if progress.queue:
                raise NeedsDriver
            if nodes:
                arms.append((Holds(region, state), nodes))
        return [branch(arms, [], joins=True)] if arms else []

    def _enter(
        self, steps: Sequence[Step], progress: Progress, then: Then
    ) -> list[Node]:
        nodes: list[Node] = []
        for index, step in enumerate(steps):
            match step:
                case Enter(state=state):
                    progress = replace(progress, known=progress.known.entered(state))
                    progress = self._run(self.plans.entry[state], progress, nodes)
                    progress = _completed(state, progress)
                case Default():
                    progress = self._run(step.body, progress, nodes)
                    if step.arguments:
                        nodes.append(Store(step.arguments, progress.known))
                case Resume():
                    rest = steps[index + 1 :]
                    return nodes + self._resume(step.history, rest, progress, then)
        return nodes + then(progress)

    def _resume(
        self, history: History, rest: Sequence[Step], progress: Progress, then: Then
    ) -> list[Node]:
        plan = self.plans.histories[history]
        if history in progress.recorded:
            raise NeedsDriver
        self._spend(len(plan.resumptions))
        arms: list[tuple[Test, list[Node]]] = []
        for key, steps in plan.resumptions.items():
            after = then
            if history.deep and key.parallel:
                after = self._with_regions(key, rest, then)
            arms.append(
                (Remembers(history, key), self._enter([*steps, *rest], progress, after))
            )
        default = self._enter([*plan.default, *rest], progress, then)
        arms = [(test, body) for test, body in arms if body != default]
        return [Branch(arms, default)] if arms else default

    def _with_regions(self, state: State, rest: Sequence[Step], then: Then) -> Then:
        """Remembered regions come back as they are, if entering them does nothing."""
        inside = (each for each in state.subtree() if each is not state)
        if rest or any(self.plans.entry[each] or completions(each) for each in inside):
            raise NeedsDriver
        return lambda progress: then(
            replace(progress, known=progress.known.opened(state))
        )


def branch(
    arms: list[tuple[Test, list[Node]]], otherwise: list[Node], *, joins: bool = False
) -> Branch:
    if len(arms) > _MAX_ARMS:
        raise NeedsDriver
    return Branch(arms, otherwise, joins)


def _raises(block: Sequence[code.Statement]) -> bool:
    return any(isinstance(each, code.Raise) for each in code.flatten(block))


def _completed(final: State, progress: Progress) -> Progress:
    for state in completions(final):
        if any(state.contains(each) for each in progress.known.opaque):
            raise NeedsDriver
        if state.finished and progress.known.finished(state):
            progress = replace(progress, queue=(*progress.queue, state.finished))
    return progress
