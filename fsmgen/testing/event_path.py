"""One way through a machine, from its start."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic

from fsmgen.runtime import Current, Step
from fsmgen.runtime.context import working_on
from fsmgen.runtime.machine import E, S, name_of

if TYPE_CHECKING:
    from fsmgen.testing.source import Transition


@dataclass(frozen=True, repr=False)
class EventPath(Generic[S, E]):
    """Steps that a runner could take, in virtual time from 0. None of them is ignored."""

    # The arguments of the machine's `start`.
    context: Mapping[str, Any]
    # The start, and then one for each event.
    steps: tuple[Step[S, E], ...]
    transitions: "tuple[Transition, ...]"

    @property
    def start(self) -> S:
        return self.steps[0].target

    @property
    def end(self) -> S:
        return self.steps[-1].target

    @property
    def events(self) -> list[E]:
        """Every event in turn, with timers, task outcomes and the machine's own sends."""
        return [step.event for step in self.steps if step.event is not None]

    def play(self, actions: object) -> S:
        """Take the steps and call their actions. Tasks are not run: their outcomes are given."""
        machine: Any = self.steps[0].machine
        for work, effect in self._actions():
            with working_on(work):
                machine.perform(effect, actions)
        return self.end

    async def play_async(self, actions: object) -> S:
        machine: Any = self.steps[0].machine
        for work, effect in self._actions():
            with working_on(work):
                await machine.perform_async(effect, actions)
        return self.end

    def __str__(self) -> str:
        return ", ".join(map(name_of, self.events)) or "start"

    def __repr__(self) -> str:
        return f"EventPath(context={dict(self.context)!r}, events={self.events!r})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would otherwise print every field of every step."""
        printer.text(repr(self))

    def _actions(self) -> Iterator[tuple[Current, object]]:
        for step in self.steps:
            # Taken again, so that coverage counts it as this test's.
            machine: Any = step.machine
            if step.event is None:
                machine.start(**self.context)
            else:
                machine.transition(step.source, step.event)
            for job in step.jobs:
                if not job.is_task:
                    yield Current.of(step.id, job.token), job.effect
