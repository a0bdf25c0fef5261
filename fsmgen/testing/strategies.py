"""Hypothesis strategies for runs in which no event is ignored. Needs `fsmgen[testing]`."""

from collections.abc import Iterable, Mapping
from datetime import UTC
from typing import Any, TypeVar

from hypothesis import strategies as st
from msgspec import inspect as kinds

from fsmgen.model.machine import Event
from fsmgen.runtime.machine import E, Machine, S, require
from fsmgen.testing.event_path import EventPath
from fsmgen.testing.explorer import Explorer, Filled, Given, Position, Wait
from fsmgen.testing.payloads import Form
from fsmgen.testing.samples import MAX_DEPTH, assemble, bare, choices, parts, plain
from fsmgen.testing.search import search

T = TypeVar("T")

# Steps spent, once, on learning what the guards compare.
_SURVEY = 4_000

_SCALARS: dict[type, st.SearchStrategy[object]] = {
    kinds.DecimalType: st.decimals(-(10**9), 10**9, places=2),
    kinds.DateTimeType: st.datetimes(timezones=st.just(UTC)),
    kinds.DateType: st.dates(),
    kinds.TimeType: st.times(),
    kinds.TimeDeltaType: st.timedeltas(),
    kinds.UUIDType: st.uuids(),
    kinds.BytesType: st.binary(),
}


def walks(
    machine: Machine[S, E],
    *,
    context: Mapping[str, object] | None = None,
    examples: Iterable[E] = (),
    events: Mapping[type[E], st.SearchStrategy[E]] | None = None,
    max_size: int = 30,
) -> st.SearchStrategy[EventPath[S, E]]:
    """Random paths of up to `max_size` outside events, task outcomes and waits.

    `events` gives, for some event classes, the only strategy that they are drawn from.
    """
    explorer = Explorer(machine, context, examples)

    def prepared() -> st.SearchStrategy[EventPath[S, E]]:
        walker = _Walker(explorer, dict(events or {}), max_size)
        return st.composite(lambda draw: walker.walk(draw))()

    # Hypothesis prepares a strategy before it starts to time the draws.
    return st.deferred(prepared)


def event_sequences(
    machine: Machine[S, E],
    *,
    context: Mapping[str, object] | None = None,
    examples: Iterable[E] = (),
    events: Mapping[type[E], st.SearchStrategy[E]] | None = None,
    max_size: int = 30,
) -> st.SearchStrategy[list[E]]:
    """The events of `walks`, for a machine started with `start(**context)`."""
    if missing := Explorer(machine, context, ()).start_form.base:
        raise TypeError(f"`context` needs a value for {', '.join(missing)}")
    return walks(
        machine, context=context, examples=examples, events=events, max_size=max_size
    ).map(lambda path: path.events)


class _Walker:
    def __init__(
        self,
        explorer: Explorer,
        given: dict[Any, st.SearchStrategy[Any]],
        max_size: int,
    ) -> None:
        self._explorer = explorer
        self._given = given
        self._max_size = max_size
        self._payloads = {
            form: st.fixed_dictionaries(
                {n: _any(s.kind) for n, s in form.slots.items()}
            )
            for form in (explorer.start_form, *explorer.forms.values())
        }
        for each in (*self._payloads.values(), *given.values()):
            each.validate()
        search(explorer, explorer.tracer.transitions, _SURVEY)
        # The same draws must give the same walk, so learning ends here.
        explorer.leads = None
        with explorer.tracer.installed():
            self._starts = explorer.starts()

    def walk(self, draw: st.DrawFn) -> EventPath[Any, Any]:
        explorer = self._explorer
        with explorer.tracer.installed():
            start = self._random(draw, None, explorer.start_form)
            position = start or _one_of(draw, self._starts)
            for _ in range(self._max_size):
                options: list[Event | None] = [*explorer.events(position)]
                options += [None] * (position.instance.next_deadline is not None)
                # Zero ends the walk, so that shrinking can delete a step or cut it short.
                if not options or not draw(st.integers(0, self._max_size)):
                    break
                position = (
                    self._step(draw, position, _one_of(draw, options)) or position
                )
        return position.path()

    def _step(
        self, draw: st.DrawFn, position: Position, event: Event | None
    ) -> Position | None:
        explorer = self._explorer
        if event is None:
            return explorer.take(position, Wait())
        form = explorer.forms[event]
        if form.cls in self._given:
            drawn = draw(self._given[form.cls])
            require(explorer.machine, drawn, "an event", "ORIGIN")
            return explorer.take(position, Given(drawn))
        if reached := self._random(draw, position, form):
            return reached
        # Random data seldom gets past a guard: choose a transition, then data that takes it.
        routes: dict[object, list[Position]] = {}
        for each in explorer.answers(position, event):
            routes.setdefault(tuple(each.attempt.trace.taken), []).append(each)
        return _one_of(draw, _one_of(draw, list(routes.values()))) if routes else None

    def _random(
        self, draw: st.DrawFn, position: Position | None, form: Form
    ) -> Position | None:
        """Half the time, tries any values of the fields' types."""
        if not form.slots or not draw(st.booleans()):
            return None
        return self._explorer.take(position, Filled(form, draw(self._payloads[form])))


def _one_of(draw: st.DrawFn, options: list[T]) -> T:
    return options[draw(st.integers(0, len(options) - 1))]


def _any(kind: kinds.Type, depth: int = 0) -> st.SearchStrategy[object]:
    kind = bare(kind)
    if few := choices(kind):
        return st.sampled_from(few)
    if depth >= MAX_DEPTH:
        return st.just(plain(kind, depth))
    if (inner := parts(kind)) is not None:
        fields = {key: _any(each, depth + 1) for key, each in inner.items()}
        return st.fixed_dictionaries(fields).map(
            lambda drawn: assemble({key: drawn[key] for key in fields})
        )
    match kind:
        case kinds.UnionType():
            return st.one_of([_any(each, depth) for each in kind.types])
        case kinds.CollectionType():
            return st.lists(_any(kind.item_type, depth + 1), max_size=5)
        case kinds.DictType():
            keys, values = (
                _any(e, depth + 1) for e in (kind.key_type, kind.value_type)
            )
            return st.dictionaries(keys, values, max_size=5)
        case kinds.IntType():
            return st.integers(kind.ge, kind.le)
        case kinds.FloatType():
            return st.floats(kind.ge, kind.le, allow_nan=False, allow_infinity=False)
    return _SCALARS.get(type(kind), st.text())
