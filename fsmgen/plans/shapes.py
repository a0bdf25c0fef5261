"""The static types of state values, and the algebra that keeps them small."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from fsmgen.model.machine import State
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.plan import alternatives

# A union keeps at most this many forms of one parallel state apart.
_MAX_VARIANTS = 4


class Shape(NamedTuple):
    """An atomic state, or a parallel one with what each of its regions holds."""

    state: State
    regions: tuple[Slot, ...] = ()


Union = frozenset[Shape]
# A region in place of a union is its type variable: whatever it held before.
Slot = Union | State


def widest(state: State) -> Shape:
    return Shape(state, tuple(anything(each) for each in state.children))


@lru_cache(maxsize=256)
def anything(state: State) -> Union:
    return frozenset(widest(each) for each in alternatives(state))


def shape_of(configuration: Configuration, state: State) -> Shape:
    held = configuration.alternative(state)
    slots = (
        (
            each
            if each in configuration.opaque
            else frozenset([shape_of(configuration, each)])
        )
        for each in held.children
    )
    return Shape(held, tuple(slots))


def variables(union: Iterable[Shape]) -> set[State]:
    found: set[State] = set()
    for shape in union:
        for slot in shape.regions:
            found |= {slot} if isinstance(slot, State) else variables(slot)
    return found


def keeping(union: Iterable[Shape], keep: Callable[[State], bool]) -> Union:
    """With each type variable that is not kept replaced by its bound."""

    def replace(slot: Slot) -> Slot:
        if isinstance(slot, State):
            return slot if keep(slot) else anything(slot)
        return keeping(slot, keep)

    return frozenset(
        Shape(each.state, tuple(map(replace, each.regions))) for each in union
    )


def covers(outer: Shape, inner: Shape) -> bool:
    """Whether every value of `inner` is one of `outer`."""
    return outer.state is inner.state and all(
        map(_holds_all, map(_bound, outer.regions), map(_bound, inner.regions))
    )


def _holds_all(wide: Union, narrow: Union) -> bool:
    return wide is narrow or all(
        each in wide or any(covers(other, each) for other in wide) for each in narrow
    )


def is_subtype(inner: Shape, outer: Union) -> bool:
    """As a type checker sees it: a type variable holds nothing but itself."""

    def fits(narrow: Slot, wide: Slot) -> bool:
        if isinstance(wide, State):
            return narrow is wide
        return all(is_subtype(each, wide) for each in _bound(narrow))

    return any(
        each.state is inner.state and all(map(fits, inner.regions, each.regions))
        for each in outer
    )


def merged(shapes: Iterable[Shape], *, exact: bool = False) -> Union:
    """The same values in fewer shapes; unless `exact`, more values if that is needed."""
    by_state = defaultdict(list)
    for shape in set(shapes):
        by_state[shape.state].append(shape)
    result: set[Shape] = set()
    for state, variants in by_state.items():
        for index in range(len(state.children) if len(variants) > 1 else 0):
            variants = _merged_at(index, variants, exact)
        if len(variants) > _MAX_VARIANTS and not exact:
            columns = zip(*(each.regions for each in variants), strict=True)
            variants = [Shape(state, tuple(_joined(each, exact) for each in columns))]
        result.update(variants)
    return frozenset(result)


def _merged_at(index: int, variants: list[Shape], exact: bool) -> list[Shape]:
    """Join the shapes that differ in the one region."""
    groups = defaultdict(list)
    for _, slots in variants:
        groups[slots[:index], slots[index + 1 :]].append(slots[index])
    return [
        Shape(variants[0].state, (*before, _joined(slots, exact), *after))
        for (before, after), slots in groups.items()
    ]


def _joined(slots: Iterable[Slot], exact: bool) -> Slot:
    distinct = set(slots)
    if len(distinct) == 1:
        return distinct.pop()
    return merged((each for slot in distinct for each in _bound(slot)), exact=exact)


def _bound(slot: Slot) -> Union:
    return anything(slot) if isinstance(slot, State) else slot


def sort_key(shape: Shape) -> tuple[int, list[list[object]]]:
    """File order, so that output is the same whatever order sets come in."""
    slots: list[list[object]] = [
        [] if isinstance(slot, State) else [*sorted(map(sort_key, slot))]
        for slot in shape.regions
    ]
    return shape.state.order, slots
