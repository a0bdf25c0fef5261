"""Follows a step to every place where it can rest, taking data guards both ways."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from fsmgen.model import code
from fsmgen.model.machine import Event, History, State
from fsmgen.plans.configuration import Configuration, in_order
from fsmgen.plans.plan import (
    Default,
    Enter,
    Move,
    Plans,
    Resume,
    Step,
    completions,
    without_conflicts,
)

# The work allowed for one step, beyond which the caller settles for wider types.
_BUDGET = 4_000
_MAX_QUEUE = 32


class TooManyOutcomes(Exception):
    pass


class _Memory(NamedTuple):
    """What a history holds: a key of its plan (None: nothing), and states in regions."""

    key: State | None
    inside: tuple[State, ...] = ()


class _World(NamedTuple):
    configuration: Configuration
    queue: tuple[Event, ...] = ()
    # A history that is missing here could hold anything.
    memories: frozenset[tuple[History, _Memory]] = frozenset()

    def remembering(self, history: History, memory: _Memory | None) -> _World:
        others = {pair for pair in self.memories if pair[0] is not history}
        known = others | {(history, memory)} if memory else others
        return self._replace(memories=frozenset(known))


def fillings(
    state: State, wanted: Callable[[State], bool] = lambda region: True
) -> Iterator[tuple[State, ...]]:
    """Each set of descendants that can be active, looking only into wanted regions."""
    if state.parallel:
        choices = [
            [
                (each, *rest)
                for rest in (fillings(each, wanted) if wanted(each) else [()])
            ]
            for each in state.children
        ]
        for parts in itertools.product(*choices):
            yield tuple(itertools.chain.from_iterable(parts))
    elif state.children:
        for child in state.children:
            for rest in fillings(child, wanted):
                yield child, *rest
    else:
        yield ()


def count_fillings(
    state: State, wanted: Callable[[State], bool] = lambda region: True
) -> int:
    if not state.parallel:
        return sum(count_fillings(each, wanted) for each in state.children) or 1
    count = 1
    for region in filter(wanted, state.children):
        count *= count_fillings(region, wanted)
    return count


class Exploration:
    """One step's outcomes. Raises `TooManyOutcomes` rather than take long."""

    def __init__(self, plans: Plans) -> None:
        self.plans = plans
        self.rests: set[Configuration] = set()
        self.effects = False
        self.taken: set[Move] = set()
        self._budget = _BUDGET + 8 * len(plans.handlers)

    def start(self) -> None:
        plans = self.plans
        empty = frozenset((each, _Memory(None)) for each in plans.histories)
        world = _World(Configuration.at(plans.machine.root), (), empty)
        self._settle(self._enter({world}, plans.start.steps))

    def handle(self, configuration: Configuration, event: Event | None) -> None:
        moved, may_stay = self._microstep(_World(configuration), event)
        if may_stay:
            self.rests.add(configuration)
        self._settle(moved)

    def _spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise TooManyOutcomes

    def _settle(self, worlds: set[_World]) -> None:
        seen, pending = set(worlds), list(worlds)
        while pending:
            world = pending.pop()
            if any(each.halts for each in world.configuration.active):
                self.rests.add(world.configuration)
                continue
            following, may_stay = self._microstep(world, None)
            if may_stay and world.queue:
                rest = world._replace(queue=world.queue[1:])
                moved, ignored = self._microstep(rest, world.queue[0])
                following |= moved | {rest} if ignored else moved
            elif may_stay:
                self.rests.add(world.configuration)
            pending += following - seen
            seen |= following

    def _microstep(
        self, world: _World, event: Event | None
    ) -> tuple[set[_World], bool]:
        """The worlds that taking moves leads to, and whether none might be taken."""
        moved: set[_World] = set()
        may_stay = False
        for chosen in self._selections(world.configuration, event):
            self._spend(1)
            if all(move.defers for move in chosen):
                may_stay = True
                self.effects |= bool(chosen)
                continue
            for informed in self._informed({world}, chosen):
                pairs = [(move, _domain(move, informed)) for move in chosen]
                moved |= self._take(informed, without_conflicts(pairs))
        return moved, may_stay

    def _selections(
        self, configuration: Configuration, event: Event | None
    ) -> list[tuple[Move, ...]]:
        active, handlers = configuration.active, self.plans.handlers
        if not any(event in handlers[each] for each in active):
            return [()]
        parents = {each.parent for each in active}
        selections: list[tuple[tuple[Move, ...], frozenset[State]]] = [
            ((), frozenset())
        ]
        for leaf in in_order(each for each in active if each not in parents):
            asking = [each for each in leaf.lineage() if event in handlers[each]]
            selections = [
                (chosen + extra, asked | newly)
                for chosen, asked in selections
                for extra, newly in self._choices(asking, asked, configuration, event)
            ]
            self._spend(len(selections) - 1)
        return [chosen for chosen, _ in selections]

    def _choices(
        self,
        asking: list[State],
        asked: frozenset[State],
        configuration: Configuration,
        event: Event | None,
    ) -> Iterator[tuple[tuple[Move, ...], set[State]]]:
        newly: set[State] = set()
        for state in asking:
            if state in asked:
                break
            newly = newly | {state}
            for move in self.plans.handlers[state][event]:
                verdict = configuration.decide(move.guard)
                if verdict is not False:
                    yield (move,), newly
                if verdict is True:
                    return
        yield (), newly

    def _informed(self, worlds: set[_World], chosen: Sequence[Move]) -> set[_World]:
        """Split on each history that decides a domain."""
        for move in chosen:
            if move.recalled_domains:
                history = move.recalled_history
                worlds = {
                    world.remembering(history, memory)
                    for world in worlds
                    for memory in self._memories(world, history)
                }
        return worlds

    def _take(
        self, world: _World, taken: list[tuple[Move, State | None]]
    ) -> set[_World]:
        before, worlds = world.configuration, {world}
        self.taken.update(move for move, _ in taken)
        leaving = [
            each for _, domain in taken if domain for each in before.inside(domain)
        ]
        for state in reversed(in_order(leaving)):
            if state in before.opaque:
                blocks = (self.plans.exit[each] for each in state.subtree())
                self.effects |= any(map(code.has_effects, blocks))
            for history in self.plans.recorded(state):
                memory = _memory(history, before)
                worlds = {each.remembering(history, memory) for each in worlds}
            worlds = {
                each._replace(configuration=each.configuration.exited(state))
                for each in self._run(worlds, self.plans.exit[state])
            }
        for move, _ in taken:
            worlds = self._run(worlds, move.body)
        for move, _ in taken:
            worlds = self._enter(worlds, move.steps)
        return worlds

    def _enter(self, worlds: set[_World], steps: Iterable[Step]) -> set[_World]:
        for step in steps:
            match step:
                case Enter(state=state):
                    worlds = {
                        each._replace(configuration=each.configuration.entered(state))
                        for each in worlds
                    }
                    worlds = self._run(worlds, self.plans.entry[state])
                    if state.final:
                        worlds = {_completed(each, state) for each in worlds}
                case Default():
                    worlds = self._run(worlds, step.body)
                case Resume():
                    resumed = (self._resume(each, step.history) for each in worlds)
                    worlds = set().union(*resumed)
        return worlds

    def _resume(self, world: _World, history: History) -> set[_World]:
        plan, worlds = self.plans.histories[history], set()
        for key, inside in self._memories(world, history):
            steps = plan.resumptions[key] if key else plan.default
            worlds |= self._enter({world}, [*steps, *map(Enter, inside)])
        return worlds

    def _memories(self, world: _World, history: History) -> list[_Memory]:
        if known := dict(world.memories).get(history):
            return [known]
        keys = self.plans.histories[history].resumptions
        if not history.deep:
            self._spend(len(keys))
            return [_Memory(None), *map(_Memory, keys)]
        self._spend(sum(map(count_fillings, keys)))
        filled = (_Memory(key, inside) for key in keys for inside in fillings(key))
        return [_Memory(None), *filled]

    def _run(self, worlds: set[_World], block: list[code.Statement]) -> set[_World]:
        for statement in block:
            match statement:
                case code.Raise():
                    worlds = {_raised(each, statement.event) for each in worlds}
                case code.If():
                    verdicts = {
                        each: each.configuration.decide(statement.condition)
                        for each in worlds
                    }
                    may = {each for each in worlds if verdicts[each] is not False}
                    may_not = {each for each in worlds if verdicts[each] is not True}
                    worlds = self._run(may, statement.then)
                    worlds |= self._run(may_not, statement.otherwise)
                    self._spend(len(worlds) - len(verdicts))
                case code.Assign():
                    pass
                case _:
                    self.effects |= bool(worlds)
        return worlds


def _domain(move: Move, world: _World) -> State | None:
    if not move.recalled_domains:
        return move.domain
    key = dict(world.memories)[move.recalled_history].key
    return move.recalled_domains.get(key, move.domain)


def _memory(history: History, configuration: Configuration) -> _Memory | None:
    parent = history.parent
    if any(each is parent or parent.contains(each) for each in configuration.opaque):
        return None
    if not history.deep:
        return _Memory(parent if parent.parallel else configuration.inside(parent)[0])
    key = configuration.alternative(parent)
    return _Memory(key, tuple(configuration.inside(key)))


def _raised(world: _World, event: Event) -> _World:
    if len(world.queue) >= _MAX_QUEUE:
        raise TooManyOutcomes
    return world._replace(queue=(*world.queue, event))


def _completed(world: _World, final: State) -> _World:
    for state in completions(final):
        if state.finished and world.configuration.finished(state):
            world = _raised(world, state.finished)
    return world
