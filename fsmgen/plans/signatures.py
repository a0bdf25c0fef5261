"""The type of each method: which values it accepts, and where it can come to rest."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fsmgen.model.machine import Event, State
from fsmgen.plans import shapes
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.outcomes import Exploration, TooManyOutcomes
from fsmgen.plans.plan import Move, Plans, alternatives
from fsmgen.plans.reach import Reach
from fsmgen.plans.shapes import Shape, Slot, Union

# mypy gives up on checking a few dozen more.
_MAX_OVERLOADS = 32
# Past this many overloads, cases that end alike share one, which is less exact.
_MAX_SPLIT = 16


class Signature(NamedTuple):
    accepts: Shape
    returns: Union


@dataclass(slots=True)
class Typing:
    """No signature means no method: the state can at most defer the event."""

    signatures: list[Signature]
    effects: bool
    # The moves that go round for ever, if no case can come to rest.
    endless: set[Move] = field(default_factory=set)


def type_start(plans: Plans) -> Typing:
    root = plans.machine.root
    exploration = Exploration(plans)
    try:
        exploration.start()
    except TooManyOutcomes:
        reach = Reach(plans, root, None)
        return Typing([Signature(Shape(root), _estimate(reach))], reach.effects)
    returns = _returns(exploration, root)
    endless = set() if returns else exploration.taken
    return Typing([Signature(Shape(root), returns)], exploration.effects, endless)


def type_method(plans: Plans, state: State, event: Event) -> Typing:
    reach = Reach(plans, state, event) if state.parallel else None
    cases = reach.cases() if reach else [Configuration.at(state)]
    accepted = _accepted(plans, state, event, reach)
    try:
        if cases is not None:
            return _exact(plans, state, event, cases, accepted)
    except TooManyOutcomes:
        pass
    reach = reach or Reach(plans, state, event)
    return Typing(_general(state, accepted, _estimate(reach)), reach.effects)


def _exact(
    plans: Plans,
    state: State,
    event: Event,
    cases: list[Configuration],
    accepted: list[Shape],
) -> Typing:
    root = plans.machine.root
    results: dict[Shape, Union] = {}
    typing, rests = Typing([], effects=False), False
    for case in cases:
        moves = plans.moves(case.active, event)
        if not moves:
            continue
        exploration = Exploration(plans)
        exploration.handle(case, event)
        typing.effects |= exploration.effects
        typing.endless |= exploration.taken
        rests |= bool(exploration.rests)
        if not all(move.defers for move in moves):
            shape = shapes.shape_of(case, state)
            ends = frozenset(shapes.shape_of(each, root) for each in exploration.rests)
            results[shape] = ends or frozenset([shape])
    if rests:
        typing.endless.clear()
    typing.signatures = _overloads(state, results, accepted)
    return typing


def _overloads(
    state: State, results: dict[Shape, Union], accepted: list[Shape]
) -> list[Signature]:
    """A signature for each group of cases that end alike, then the general ones."""
    kept = {
        index: region
        for index, region in enumerate(state.children)
        if all(
            end.state is not state or end.regions[index] == case.regions[index]
            for case, ends in results.items()
            for end in ends
        )
        and region.children
    }
    by_result: defaultdict[Union, list[Shape]] = defaultdict(list)
    for case, ends in results.items():
        general_ends = (_with_slots(each, state, kept) for each in ends)
        by_result[shapes.merged(general_ends)].append(case)
    groups = [
        (accepts, returns)
        for returns, group in by_result.items()
        for accepts in sorted(shapes.merged(group, exact=True), key=shapes.sort_key)
    ]
    split = [(each, ends) for accepts, ends in groups for each in _apart(accepts, kept)]
    exact = [
        _signature(*_tied(accepts, returns, kept))
        for accepts, returns in (split if len(split) <= _MAX_SPLIT else groups)
    ]
    overall = shapes.merged(each for returns in by_result for each in returns)
    if len(accepted) == 1:
        accepted[0], overall = _tied(accepted[0], overall, kept)
    general = _general(state, accepted, overall)
    if all(each.returns == general[0].returns for each in exact):
        return general
    needed = [
        each
        for each in general
        if not any(shapes.covers(other.accepts, each.accepts) for other in exact)
    ]
    return general if len(exact + needed) > _MAX_OVERLOADS else exact + needed


def _apart(accepts: Shape, kept: dict[int, State]) -> list[Shape]:
    """One shape for each thing that the kept regions hold, where no variable says it."""
    choices: list[list[Slot]] = []
    for index, slot in enumerate(accepts.regions):
        region = kept.get(index)
        if not region or isinstance(slot, State) or slot == shapes.anything(region):
            choices.append([slot])
        else:
            choices.append([frozenset([e]) for e in sorted(slot, key=shapes.sort_key)])
    return [Shape(accepts.state, each) for each in itertools.product(*choices)]


def _with_slots(shape: Shape, state: State, slots: Mapping[int, Slot]) -> Shape:
    if shape.state is not state or not slots:
        return shape
    return Shape(state, tuple(slots.get(*each) for each in enumerate(shape.regions)))


def _tied(accepts: Shape, returns: Union, kept: dict[int, State]) -> Signature:
    """With the regions that the step keeps written the same on both sides."""
    slots = {
        index: (
            region
            if accepts.regions[index] == shapes.anything(region)
            else accepts.regions[index]
        )
        for index, region in kept.items()
    }
    state = accepts.state
    ends = frozenset(_with_slots(each, state, slots) for each in returns)
    return Signature(_with_slots(accepts, state, slots), ends)


def _returns(exploration: Exploration, root: State) -> Union:
    return shapes.merged(shapes.shape_of(each, root) for each in exploration.rests)


def _signature(accepts: Shape, returns: Union) -> Signature:
    """A type variable is of use only where it stands on both sides."""
    shared = shapes.variables([accepts]) & shapes.variables(returns)
    (accepts,) = shapes.keeping([accepts], shared.__contains__)
    return Signature(accepts, shapes.keeping(returns, shared.__contains__))


def _general(state: State, accepted: list[Shape], returns: Union) -> list[Signature]:
    """Signatures for callers who know no more than that the event is handled."""
    if len(accepted) > _MAX_OVERLOADS:
        accepted = [shapes.widest(state)]
    # Overloads that overlap must agree on the result, and so on the type variables.
    if accepted:
        shared = set.intersection(*(shapes.variables([each]) for each in accepted))
        returns = shapes.keeping(returns, shared.__contains__)
    return [_signature(each, returns) for each in accepted]


def _accepted(
    plans: Plans, state: State, event: Event, reach: Reach | None
) -> list[Shape]:
    """The forms of `state` that handle the event."""

    def handles(each: State) -> bool:
        return any(not move.defers for move in plans.handlers[each].get(event, ()))

    def handling(here: State) -> list[Shape]:
        if handles(here):
            return [shapes.widest(each) for each in alternatives(here)]
        if not here.parallel:
            return [shape for child in here.children for shape in handling(child)]
        wide, found = shapes.widest(here), []
        for index, region in enumerate(here.children):
            slot = frozenset(handling(region))
            if slot == wide.regions[index]:
                return [wide]
            if slot:
                slots = (*wide.regions[:index], slot, *wide.regions[index + 1 :])
                found.append(Shape(here, slots))
        return found

    inherited = any(handles(each) for each in state.lineage())
    found = [shapes.widest(state)] if inherited else handling(state)
    return [_with_variables(each) for each in found] if reach else found


def _with_variables(shape: Shape) -> Shape:
    slots = (
        region if region.children and slot == shapes.anything(region) else slot
        for region, slot in zip(shape.state.children, shape.regions, strict=True)
    )
    return Shape(shape.state, tuple(slots))


def _estimate(reach: Reach) -> Union:
    """Every state that the step might touch, taking each region on its own."""
    origin, plans = reach.origin, reach.plans
    possible = reach.possible | ({*origin.subtree()} if reach.may_ignore else set())

    def slot(region: State) -> Slot:
        if region.parent is origin and region.children and not reach.touches(region):
            return region
        return held(region)

    def held(top: State) -> Union:
        candidates = [each for each in alternatives(top) if each in possible]
        resting = [
            each
            for each in candidates
            if each is origin
            or each.halts
            or all(move.guard for move in plans.moves(each.lineage(), None))
        ]
        return frozenset(
            Shape(each, tuple(map(slot, each.children)))
            for each in resting or candidates
        )

    return held(plans.machine.root)
