"""Where a machine can go next, under a runner's rules for timers, tasks and queues."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from fsmgen.model import code
from fsmgen.model.machine import Event
from fsmgen.runtime import Instance, Step
from fsmgen.runtime.machine import require
from fsmgen.testing.event_path import EventPath
from fsmgen.testing.payloads import Form, Guesser, Payload
from fsmgen.testing.tracing import Trace, tracer_of

# A machine that keeps sending itself events is interrupted after so many.
_MAX_FOLLOW_UPS = 100
_MAX_PAYLOADS = 500
# Once a step has failed after more transitions than this, no other is given as long.
_ENDLESS = 200


class Filled(NamedTuple):
    """An event, or the start, with made-up data."""

    form: Form
    payload: Payload


class Given(NamedTuple):
    event: Any


class Wait(NamedTuple):
    """Time passes, up to the next deadline or to just before it."""

    short_by: float = 0.0


Input = Filled | Given | Wait


class Attempt(NamedTuple):
    parent: "Position | None"
    input: Input
    trace: Trace


@dataclass(slots=True, eq=False)
class Position:
    """A machine at rest, and the steps that its last input led to."""

    attempt: Attempt
    context: Mapping[str, object]
    instance: Instance[Any, Any]
    now: float
    steps: list[Step[Any, Any]]

    def path(self) -> EventPath[Any, Any]:
        line = [self]
        while parent := line[-1].attempt.parent:
            line.append(parent)
        return EventPath(
            self.context,
            tuple(step for each in reversed(line) for step in each.steps),
            tuple(t for each in reversed(line) for t in each.attempt.trace.taken),
        )


class Explorer:
    """Its methods work while `tracer` is installed."""

    def __init__(
        self,
        machine: Any,
        context: Mapping[str, object] | None,
        examples: Iterable[object],
    ) -> None:
        self.machine = machine
        self.tracer = tracer = tracer_of(machine)
        self.guesser = Guesser(tracer)
        self.attempts = 0
        # Attempts that got further into some guard than any before. None: learn nothing.
        self.leads: list[Attempt] | None = []
        # Whether to try what is seldom needed, and multiplies the work.
        self.thorough = False
        self.examples: list[Any] = list(examples)
        for each in self.examples:
            require(machine, each, "an event", "ORIGIN")
        self._context = dict(context or {})
        self._limit = math.inf
        self._last_error: Exception | None = None
        plans = tracer.plans
        self.forms = {
            each: self._form(each)
            for each in plans.machine.events.values()
            if each.public
        }
        self._offered = {
            state.stored if state.parent else "": [e for e in own if e and e.public]
            for state, own in plans.handlers.items()
        }
        fields = {each.attribute: each for each in plans.machine.context}
        if unknown := self._context.keys() - fields.keys():
            raise TypeError(f"the context has no field {', '.join(sorted(unknown))}")
        free = [each for name, each in fields.items() if name not in self._context]
        required = [each for each in free if each.default is None]
        self.start_form = Form(tracer, machine.Context, required)
        # A field that the spec never assigns is a setting, for the caller to choose.
        assigned = code.fields_written(e for block in plans.blocks() for e in block)
        settings = [each for each in free if each in required or each not in assigned]
        self._settings_form = Form(tracer, machine.Context, settings)

    def starts(self) -> list[Position]:
        form = self._settings_form if self.thorough else self.start_form
        if starts := list(self._guessed(None, form)):
            return starts
        message = (
            f"cannot start {self.machine.MACHINE_NAME}; give a `context` that works"
        )
        raise ValueError(message) from self._last_error

    def events(self, position: Position) -> list[Event]:
        """The outside events that the state takes or defers, and its tasks' outcomes."""
        state, running = position.instance.state, position.instance.agenda.tasks
        if self.machine.halted(state):
            return []
        active = ["", *sorted(self.machine.active(state))]
        return [
            event
            for event in dict.fromkeys(
                e for name in active for e in self._offered[name]
            )
            if event.origin == "outside"
            or (event.origin == "task" and _task_of(event.stored) in running)
        ]

    def answers(self, position: Position, event: Event) -> Iterator[Position]:
        """Where the event leads, with the examples and with made-up data."""
        form = self.forms[event]
        given = (Given(each) for each in self.examples if type(each) is form.cls)
        yield from filter(None, (self.take(position, each) for each in given))
        yield from self._guessed(position, form)

    def take(self, parent: Position | None, input: Input) -> Position | None:
        """None if the input is invalid or ignored, or if a step raises."""
        return self._attempt(parent, input)[0]

    def changes(self, filled: Filled, trace: Trace) -> Iterator[Filled]:
        for payload in self.guesser.changes(*filled, trace, thorough=self.thorough):
            yield Filled(filled.form, payload)

    def _guessed(self, parent: Position | None, form: Form) -> Iterator[Position]:
        """Each payload that takes a new route through the guards is changed further."""
        pending, tried, routes = [Filled(form, form.base)], {repr(form.base)}, set()
        for filled in islice(pending, _MAX_PAYLOADS):
            position, trace = self._attempt(parent, filled)
            if position:
                yield position
            if (route := (*trace.operands, *trace.taken)) not in routes:
                routes.add(route)
                for other in self.changes(filled, trace):
                    if (text := repr(other.payload)) not in tried:
                        tried.add(text)
                        pending.append(other)

    def _attempt(
        self, parent: Position | None, input: Input
    ) -> tuple[Position | None, Trace]:
        self.attempts += 1
        with self.tracer.aside(self._limit) as trace:
            attempt = Attempt(parent, input, trace)
            try:
                position = (
                    self._follow(parent, attempt) if parent else self._start(attempt)
                )
            except Exception as error:
                position, self._last_error = None, error
                if len(trace.taken) > _ENDLESS:
                    self._limit = _ENDLESS
        if self.leads is not None and self.guesser.learn(trace):
            self.leads.append(attempt)
        return position, trace

    def _start(self, attempt: Attempt) -> Position:
        assert isinstance(attempt.input, Filled)
        context = attempt.input.form.decode(attempt.input.payload) | self._context
        start = self.machine.start(**context)
        instance, first = Instance.start(self.machine, "path", start, 0.0)
        return Position(
            attempt, context, instance, 0.0, [first, *_settle(instance, 0.0)]
        )

    def _follow(self, parent: Position, attempt: Attempt) -> Position | None:
        input, instance, now = attempt.input, parent.instance.copy(), parent.now
        if isinstance(input, Wait):
            deadline = instance.next_deadline
            if deadline is None or 0 < input.short_by > (deadline - now) / 2:
                return None
            now = max(now, deadline - input.short_by)
            return Position(
                attempt, parent.context, instance, now, _settle(instance, now)
            )
        if isinstance(input, Given):
            event = input.event
        else:
            event = input.form.cls(**input.form.decode(input.payload))
        if event.ORIGIN != "task":
            instance.post(event, now)
        elif job := instance.agenda.tasks.get(_task_of(event.NAME)):
            instance.finish(job, event, now)
        steps = _settle(instance, now)
        return (
            Position(attempt, parent.context, instance, now, steps) if steps else None
        )

    def _form(self, event: Event) -> Form:
        form = Form(self.tracer, getattr(self.machine, event.class_name), event.fields)
        if event.origin == "task" and "error" in form.base:
            form.base["error"] = "Exception"
        return form


def _settle(instance: Instance[Any, Any], now: float) -> list[Step[Any, Any]]:
    steps = []
    for step in islice(iter(lambda: instance.advance(now), None), _MAX_FOLLOW_UPS):
        if step.error is not None:
            raise step.error
        if step.ignored is None:
            steps.append(step)
    return steps


def _task_of(outcome: str) -> str:
    return outcome.rpartition(".")[0]
