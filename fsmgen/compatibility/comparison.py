"""Finds what a recorded version has stored that the machine would no longer load."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from fsmgen.compatibility.heirs import heir_among, heir_of_state
from fsmgen.compatibility.layout import Layout
from fsmgen.compatibility.record import LATE, Fields, Shape, StateShape, Value
from fsmgen.compatibility.timers import moved_timers
from fsmgen.compatibility.widening import Widening
from fsmgen.diagnostics import Span
from fsmgen.model.machine import Enum, Record, Symbol
from fsmgen.syntax.tree import span_of

T = TypeVar("T")

# Each guess reads every name, so guessing for all of them would take quadratic time.
_MOST_GUESSES = 25


class Break(NamedTuple):
    """`remedy` is the way out that needs no new version."""

    span: Span
    message: str
    remedy: str


class Comparison:
    """It also marks, in the layout's shape, the fields that stored values may lack."""

    def __init__(self, old: Shape, layout: Layout) -> None:
        self._old, self._new = old, layout.shape
        self._layout, self._machine = layout, layout.machine
        self._widening = Widening(old, layout.shape)
        # By cause, since a parent's field shows in each child and in each history.
        self._breaks: dict[object, Break] = {}
        self._late: dict[int, tuple[Fields, set[str]]] = {}

        self._fields("the context", self._machine, old.context, self._new.context)
        for name, state in old.states.items():
            self._state(name, state)
        for name, remembered in old.histories.items():
            self._history(name, remembered)
        self._events()
        self._work("action", old.actions, self._new.actions, self._machine.actions)
        self._work("task", old.tasks, self._new.tasks, self._machine.jobs)
        # The list grows as records lead to further ones.
        for before, after in self._widening.pairs:
            self._named_type(before, after)
        for fields, keys in self._late.values():
            marked = {key + LATE * (key in keys): kind for key, kind in fields.items()}
            fields.clear()
            fields.update(marked)

    @property
    def breaks(self) -> list[Break]:
        return list(self._breaks.values())

    def _add(self, span: Span, message: str, remedy: str, cause: object = None) -> None:
        self._breaks.setdefault(cause or message, Break(span, message, remedy))

    def _guess(
        self, guess: Callable[[str, T, T], str | None], name: str, old: T, new: T
    ) -> str:
        is_worth_it = len(self._breaks) < _MOST_GUESSES
        return (guess(name, old, new) if is_worth_it else None) or ""

    def _state(self, name: str, old: StateShape) -> None:
        new, state = self._new.states.get(name), self._layout.states.get(name)
        if new is None or state is None:
            if old.timers or not old.compound:
                self._lost_state(name)
            return
        self._timers(name, old, new, state)
        if old.compound:
            return
        self._running_tasks(name, state)
        if new.compound:
            self._add(
                state.span,
                f"stored instances may be in `{name}`, which now has child states",
                f"write `as {_quoted(name)}` on the child that they should be in, and"
                f" give `{state.name}` another stored name",
            )
        elif old.region != new.region:
            if old.region is None or old.region in self._new.states:
                place = f"the region `{old.region}`" if old.region else "no region"
                message = f"stored instances have `{name}` in {place}, but it has moved"
                self._add(state.span, message, "move it back")
            else:
                self._lost_state(old.region)
        else:
            self._value(f"`{name}`", state, old, new, self._family(name))

    def _lost_state(self, name: str) -> None:
        """A renamed parent takes its children along, so the outermost one is reported."""
        old, new = self._old.states, self._new.states
        name = [name, *(e for e in _lineage(name, self._old) if e not in new)][-1]
        message = f"stored instances may be in `{name}`, but no state has that name now"
        if message in self._breaks:
            return
        parent = old[name].parent if name in old else None
        heir = self._guess(heir_of_state, name, old, new)
        around = self._layout.states.get(parent or "", self._machine)
        self._lost(name, message, self._layout.states.get(heir), around)

    def _lost(self, name: str, message: str, heir: Symbol | None, at: Symbol) -> None:
        keep = f"as {_quoted(name)}"
        if heir:
            head = heir.name + "(...)" * bool(getattr(heir, "fields", None))
            remedy = f"if `{heir.name}` is its new name, keep the stored one: `{head} {keep}`"
        else:
            remedy = f"put it back, or write `{keep}` on what takes its place"
        self._add((heir or at).span, message, remedy)

    def _family(self, name: str) -> str:
        return [name, *_lineage(name, self._old)][-1]

    def _timers(self, name: str, old: StateShape, new: StateShape, at: Symbol) -> None:
        moved = moved_timers(old.timers, new.timers)
        is_shorter = None in moved.values()
        for timer, heir in moved.items():
            what = f"the timer `after {old.timers[timer].after}` of `{name}`"
            if heir is None:
                message = f"stored instances may be waiting for {what}, which is gone"
                self._add(at.span, message, "put it back")
            elif not is_shorter:
                self._add(
                    self._layout.events[heir].span,
                    f"{what} has changed places, so another would get its deadline",
                    "keep the `after` lines in their order, and add new ones last",
                    ("order", name),
                )

    def _running_tasks(self, name: str, at: Symbol) -> None:
        """A task that is gone from the whole machine is reported as that."""
        kept = _tasks_in(name, self._new)
        for task in sorted(_tasks_in(name, self._old) - kept):
            if task in self._new.tasks:
                message = (
                    f"stored instances may be running the task `{task}` in `{name}`,"
                    " which no longer runs it"
                )
                self._add(at.span, message, "put its `run` line back", ("run", task))

    def _history(self, name: str, old: dict[str, Value]) -> None:
        history = self._layout.histories.get(name)
        if history is None:
            parent = name.rpartition(".")[0]
            if parent in self._old.states and parent not in self._new.states:
                self._lost_state(parent)
                return
            heir = self._guess(
                heir_among, name, self._old.histories, self._new.histories
            )
            message = (
                f"stored instances hold the history `{name}`, but no transition leads to"
                " one of that name now"
            )
            around = self._layout.states.get(parent, self._machine)
            self._lost(name, message, self._layout.histories.get(heir), around)
            return
        for key, value in old.items():
            if (new := self._new.histories[name].get(key)) is not None:
                what = f"`{key}`, as the history `{name}` remembers it"
                self._value(what, history, value, new, self._family(key))
            elif key not in self._new.states:
                self._lost_state(key)
            else:
                self._add(
                    history.span,
                    f"the stored history `{name}` may remember `{key}`, but now cannot",
                    "keep the history's depth, and the states inside its parent",
                    ("history", name),
                )

    def _value(
        self, what: str, at: Symbol, old: Value, new: Value, family: str
    ) -> None:
        self._fields(what, at, old.fields, new.fields, family)
        lost = [each for each in old.regions if each not in new.regions]
        for region in lost:
            if region in self._new.states:
                message = f"stored instances hold the region `{region}` of {what}"
                message += ", but it is no longer kept there"
                self._add(at.span, message, "put it back", ("region", region))
            else:
                self._lost_state(region)
        for region in [] if lost else new.regions:
            if region not in old.regions:
                self._add(
                    self._layout.states[region].span,
                    f"stored instances lack the region `{region}` of {what}",
                    "leave the regions as they were",
                    ("region", region),
                )

    def _events(self) -> None:
        old, new, declared = self._old.events, self._new.events, self._layout.events
        lost_tasks = self._old.tasks.keys() - self._new.tasks.keys()
        before = [each for each in old if each.rpartition(".")[0] not in lost_tasks]
        after = [e for e in new if e in old or declared[e].origin == "outside"]
        for name in old:
            if name in new:
                what = f"the event `{name}`"
                self._fields(what, declared[name], old[name], new[name])
            elif name.rpartition(".")[0] not in lost_tasks:
                heir = declared.get(self._guess(heir_among, name, before, after))
                message = (
                    f"stored queues and histories may hold the event `{name}`, but no"
                    " outside event has that name now"
                )
                self._lost(name, message, heir, self._machine)

    def _work(
        self,
        kind: str,
        old: dict[str, Fields],
        new: dict[str, Fields],
        declared: Mapping[str, Symbol],
    ) -> None:
        for name, fields in old.items():
            what = f"the {kind} `{name}`"
            if name in new:
                self._fields(what, declared[name], fields, new[name])
                continue
            heir = self._guess(heir_among, name, old, new)
            if kind == "action":
                remedy = "keep its declaration, even if nothing calls it any more"
            elif heir:
                remedy = (
                    f"if `{heir}` is its new name, write `run {heir}(...) as {name}`"
                )
            else:
                remedy = "put it back"
            span = declared.get(heir, self._machine).span
            self._add(span, f"{what} may be pending, but it is gone", remedy)

    def _named_type(self, before: str, after: str) -> None:
        symbol = self._machine.globals[after]
        if isinstance(symbol, Record):
            old, new = self._old.records[before], self._new.records[after]
            self._fields(f"the record `{after}`", symbol, old, new)
        elif isinstance(symbol, Enum):
            members = {each.stored: each for each in symbol.members}
            stored = self._old.enums[before]
            for name in [each for each in stored if each not in members]:
                heir = members.get(self._guess(heir_among, name, stored, members))
                message = (
                    f"stored instances may hold `{name}`, which `{after}` now lacks"
                )
                self._lost(name, message, heir, symbol)

    def _fields(
        self, what: str, at: Symbol, old: Fields, new: Fields, family: str | None = None
    ) -> None:
        declared = self._layout.declarations(new)
        stored = {key.removesuffix(LATE): kind for key, kind in old.items()}
        for key in stored:
            if key not in new:
                message = f"stored instances hold the field `{key}` of {what}"
                cause = "field", key, family or what
                self._add(at.span, f"{message}, but it is gone", "put it back", cause)
        for key, field in declared.items():
            if key not in old and field.default:
                self._late.setdefault(id(new), (new, set()))[1].add(key)
            elif key not in old:
                self._add(
                    field.span,
                    f"stored instances may lack the field `{field.name}` of {what}",
                    f"give `{field.name}` a default",
                    field,
                )
            if key in stored and not self._widening.allows(stored[key], new[key]):
                self._add(
                    span_of(field.annotation),
                    f"the field `{field.name}` of {what} is stored as `{stored[key]}`,"
                    f" which may not load as `{new[key]}`",
                    "keep its type",
                    field,
                )


def _lineage(name: str, shape: Shape) -> Iterator[str]:
    """A recorded state, then its ancestors."""
    seen: set[str | None] = {None}
    current: str | None = name
    while current not in seen and current in shape.states:
        yield current
        seen.add(current)
        current = shape.states[current].parent


def _tasks_in(name: str, shape: Shape) -> set[str]:
    return {task for each in _lineage(name, shape) for task in shape.states[each].runs}


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
