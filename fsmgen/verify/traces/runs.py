"""A run of the generated code, in the simulator behind `fsmgen run --json`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from typing import Any, NamedTuple

from fsmgen.runtime import Runaway, Step
from fsmgen.runtime.machine import name_of
from fsmgen.runtime.runner import MAX_STEPS
from fsmgen.simulator.simulation import BadInput, Outcome, Simulation, StartFailed
from fsmgen.simulator.starting import context_arguments
from fsmgen.verify.space import waits
from fsmgen.verify.space.labels import is_endless
from fsmgen.verify.space.model import Model
from fsmgen.verify.space.twins import Mark
from fsmgen.verify.space.waits import Waits
from fsmgen.verify.symbolic.terms import fingerprint

Line = dict[str, object]


class Taken(NamedTuple):
    step: Step[Any, Any]
    # How many inputs the run had been given by then.
    inputs: int
    waits: Waits


class Run:
    """It has no steps if the start failed."""

    def __init__(self, model: Model, context: Mapping[str, object]) -> None:
        self.model = model
        self.context = context
        self.inputs: list[Line] = []
        self.steps: list[Taken] = []
        # What `key` was after the start, and after each input.
        self.keys: list[Hashable] = []
        # The number of inputs after which it first failed to come to rest.
        self.restless: int | None = None
        self._marks: dict[int, list[Mark]] = {}
        try:
            self.simulation = Simulation(model.subject.module, context)
        except StartFailed as error:
            self.restless = 0 if is_endless(error.__cause__) else None
        except BadInput:
            pass
        else:
            self._note(self.simulation.opening)

    def fork(self) -> Run:
        other = copy(self)
        vars(other).update({k: copy(v) for k, v in vars(self).items() if k != "model"})
        other.simulation.go_back(self.simulation.moment())
        return other

    def give(self, line: Line, *, spans_timers: bool = False) -> bool:
        """Whether the machine accepts the input."""
        outcome = self.simulation.apply(line)
        # Many steps are no sign of a loop if time passed between them.
        ran_away = self._ran_away(outcome) and not spans_timers
        if outcome.error and not outcome.steps and not ran_away:
            return False
        self.inputs.append(line)
        self._note(outcome)
        return True

    def events(self, first: int) -> list[str]:
        """The names of the events of the steps from `first` on."""
        return [name_of(each.step.event) for each in self.steps[first:]]

    def wait_until(self, moment: float) -> bool:
        span = round(max(0, moment - self.simulation.now), 6)
        deadline = self.simulation.instance.next_deadline
        line: Line = {"advance": int(span) if span == int(span) else span}
        return self.give(line, spans_timers=deadline is not None and deadline < moment)

    def marks(self, index: int) -> list[Mark]:
        """The transitions that a step took, and the states of checks that it entered."""
        if index not in self._marks:
            step, subject = self.steps[index].step, self.model.subject
            if index == 0:
                arguments = context_arguments(subject.module, self.context)
                self._marks[index] = subject.tracer.trace_start(arguments)
            elif step.error or step.ignored:
                self._marks[index] = []
            else:
                self._marks[index] = subject.tracer.trace(step.source, step.event)
        return self._marks[index]

    def key(self) -> Hashable:
        """Two runs with the same key answer the same inputs with the same transitions."""
        instance, now = self.simulation.instance, self.simulation.now
        agenda = instance.agenda

        def entries(queue: Iterable[Any], timed: bool = False) -> Hashable:
            return tuple(
                (timed and round(e.time - now, 6), e.cause, self._tracked(e.event))
                for e in queue
                if not agenda.is_outdated(e)
            )

        return (
            self._tracked(instance.state),
            frozenset(agenda.tasks),
            entries(agenda.alarms, timed=True),
            entries(sorted(agenda.deferred + agenda.stalled)),
        )

    def _tracked(self, frame: object) -> Hashable:
        return fingerprint(self.model.sliced(frame))

    def _ran_away(self, outcome: Outcome) -> bool:
        opening, _, _ = str(Runaway.after(MAX_STEPS, None)).partition(" steps")
        return str(outcome.error).startswith(opening)

    def _note(self, outcome: Outcome) -> None:
        module = self.model.subject.module
        endless = any(is_endless(step.error) for step in outcome.steps)
        if self.restless is None and (endless or self._ran_away(outcome)):
            self.restless = len(self.inputs)
        for step in outcome.steps:
            pending = self.steps[-1].waits if self.steps else ()
            # The runner, not the machine, drops an event of a visit that is over.
            stale = step.ignored and step.ignored != module.refusal(
                step.source, step.event
            )
            answered = None if stale else self.model.answered(step.event)
            held = bool(step.error or step.is_deferred)
            if module.halted(step.target):
                pending = ()
            elif answered or step.effects:
                pending = waits.following(pending, answered, step.effects, held=held)
            self.steps.append(Taken(step, len(self.inputs), pending))
        self.keys.append(self.key())
