"""One machine's state and agenda, stepped with no I/O and no clock.

Whoever owns an instance gives it events with `post` and `finish`, calls `advance` until
that returns None, runs the jobs of each step, and comes back at `next_deadline`. Times are
seconds since the Unix epoch. The same calls always give the same steps and tokens.
"""

from typing import Any, Generic

from fsmgen.runtime.agenda import Agenda, Entry
from fsmgen.runtime.machine import E, Machine, S, Start, name_of, require
from fsmgen.runtime.steps import Cause, Job, Step


class Instance(Generic[S, E]):
    __slots__ = ("agenda", "id", "machine", "state")

    def __init__(
        self, machine: Machine[S, E], id: str, state: S, agenda: Agenda
    ) -> None:
        self.machine = machine
        self.id = id
        self.state = state
        self.agenda = agenda

    @classmethod
    def start(
        cls, machine: Machine[S, E], id: str, start: Start[S], now: float
    ) -> "tuple[Instance[S, E], Step[S, E]]":
        """A new instance and its first step.

        Timers and tasks that the state should have are started even if `start` came
        without their effects.
        """
        state, effects = start if isinstance(start, tuple) else (start, ())
        require(machine, state, "a state", "_handle")
        instance = cls(machine, id, state, Agenda())
        started = {_owner(effect) for effect in effects}
        missing = [e for e in machine.resume(state) if _owner(e) not in started]
        return instance, instance._begin("start", (*effects, *missing), now, [])

    def copy(self) -> "Instance[S, E]":
        return Instance(self.machine, self.id, self.state, self.agenda.copy())

    def resume(self, now: float) -> Step[S, E]:
        """Bring a loaded instance in line with its spec, which may have changed.

        Starts the timers and tasks that the state lacks, withdraws those that it no
        longer has, and offers deferred and stalled events again. Tasks that were
        running already are in `tasks`, not in the step's jobs.
        """
        agenda = self.agenda
        wanted = {_owner(effect): effect for effect in self.machine.resume(self.state)}
        stopped: list[Job] = []
        for name in [name for name in agenda.visits if name not in wanted]:
            agenda.withdraw(name, stopped)
        agenda.release()
        missing = tuple(e for name, e in wanted.items() if name not in agenda.visits)
        return self._begin("resume", missing, now, stopped)

    @property
    def next_deadline(self) -> float | None:
        """When `advance` next has something to do. It may be in the past."""
        return self.agenda.next_deadline

    @property
    def tasks(self) -> tuple[Job, ...]:
        """The tasks that have been started and have no outcome yet."""
        return tuple(self.agenda.tasks.values())

    def post(self, event: E, now: float) -> int:
        """Queue an outside event. The step that first offers it has the returned token."""
        self.check(event)
        return self.agenda.post(event, now, "outside")

    def check(self, event: object) -> None:
        """Raises TypeError for anything but an event of this machine."""
        require(self.machine, event, "an event", "ORIGIN")

    def finish(self, job: Job, outcome: E, now: float) -> int:
        """Queue a task's outcome, like `post`. An outdated or second one is ignored."""
        return self.agenda.finish(job, outcome, now)

    def advance(self, now: float) -> Step[S, E] | None:
        """Take one step, on the earliest event that is due; None if none is.

        If the spec raises, the step carries the error. A timer or a task outcome is then
        kept as stalled, to be tried after the state changes or on `resume`; any other
        event is gone.
        """
        agenda, machine, source = self.agenda, self.machine, self.state
        entry = agenda.take(now)
        if entry is None:
            return None
        event = entry.event
        if entry.owner is not None and agenda.is_outdated(entry):
            reason = f"{name_of(event)} is outdated: nothing waits for it any more"
            return self._unchanged(entry, now, ignored=reason)
        try:
            target, effects = machine.transition(source, event)
        except Exception as error:
            if entry.owner is not None:
                agenda.stalled.append(entry)
            return self._unchanged(entry, now, error=error)
        if target is source and not effects:
            return self._unchanged(entry, now, ignored=machine.refusal(source, event))

        self.state = target
        jobs, stopped = agenda.book(effects, now, entry, machine.halted(target))
        if target is not source and (agenda.deferred or agenda.stalled):
            agenda.release()
        return Step(
            machine,
            self.id,
            now,
            entry.cause,
            entry.token,
            source,
            event,
            target,
            effects,
            jobs,
            stopped,
        )

    def _begin(
        self, cause: Cause, effects: tuple[Any, ...], now: float, stopped: list[Job]
    ) -> Step[S, E]:
        machine, state = self.machine, self.state
        jobs, halted = self.agenda.book(effects, now, None, machine.halted(state))
        return Step(
            machine,
            self.id,
            now,
            cause,
            token=0,
            source=state,
            event=None,
            target=state,
            effects=effects,
            jobs=jobs,
            cancelled=(*stopped, *halted),
        )

    def _unchanged(
        self,
        entry: Entry,
        now: float,
        ignored: str | None = None,
        error: Exception | None = None,
    ) -> Step[S, E]:
        return Step(
            self.machine,
            self.id,
            now,
            entry.cause,
            entry.token,
            source=self.state,
            event=entry.event,
            target=self.state,
            ignored=ignored,
            error=error,
        )


def _owner(effect: Any) -> str | None:
    """The name of the timer or task that an effect starts."""
    if effect.KIND == "start_timer":
        return str(effect.event.NAME)
    return str(effect.NAME) if effect.KIND == "start_task" else None
