"""What the two runners share: an instance, its unstarted jobs, and its listeners."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, Generic, NoReturn
from uuid import uuid4

from fsmgen.runtime.clocks import SYSTEM_CLOCK, Clock
from fsmgen.runtime.errors import Refused, StepFailed
from fsmgen.runtime.instance import Instance
from fsmgen.runtime.machine import E, Machine, S, Start, name_of
from fsmgen.runtime.saving import dump_instance
from fsmgen.runtime.steps import Job, Listener, Step

logger = logging.getLogger("fsmgen.runtime")


class BaseRunner(Generic[S, E]):
    __slots__ = (
        "__weakref__",
        "_actions",
        "_agenda",
        "_clock",
        "_instance",
        "_jobs",
        "_listeners",
        "_strict",
        "_unfinished",
    )

    def _set_up(
        self,
        machine: Machine[S, E],
        actions: object,
        start: "Start[S] | Instance[S, E]",
        id: str | None,
        clock: Clock | None,
        strict: bool,
        listeners: Iterable[Listener[S, E]],
    ) -> Step[S, E]:
        """Returns the first step, which the runner has yet to `_accept`."""
        self._actions = actions
        self._clock = SYSTEM_CLOCK if clock is None else clock
        self._strict = strict
        self._listeners = tuple(listeners)
        # Jobs not yet begun, the next one last.
        self._jobs: list[Job] = []
        # The tasks that were running when the snapshot was taken.
        self._unfinished: tuple[Job, ...] = ()
        now = self._clock.now()
        self._instance: Instance[S, E]
        if isinstance(start, Instance):
            self._instance = start
            self._unfinished = start.tasks
            first = start.resume(now)
        else:
            id = uuid4().hex if id is None else id
            self._instance, first = Instance.start(machine, id, start, now)
        self._agenda = self._instance.agenda
        return first

    @property
    def state(self) -> S:
        return self._instance.state

    @property
    def id(self) -> str:
        return self._instance.id

    @property
    def halted(self) -> bool:
        """Whether the machine has reached a top-level final state."""
        return self._instance.machine.halted(self._instance.state)

    @property
    def next_deadline(self) -> float | None:
        """When the next timer or delayed send is due, by the runner's clock."""
        return self._agenda.next_deadline

    def snapshot(self) -> bytes:
        """The state, deadlines, unfinished tasks and waiting events, as JSON."""
        return dump_instance(self._instance)

    def __repr__(self) -> str:
        machine = self._instance.machine.MACHINE_NAME
        return f"<{type(self).__name__} of {machine} in {name_of(self.state)}>"

    def _accept(self, step: Step[S, E]) -> None:
        self._jobs += step.jobs[::-1]
        for listener in self._listeners:
            try:
                listener(step)
            except Exception:
                logger.exception("a listener of %r raised", self)

    def _is_overdue(self) -> bool:
        alarms = self._agenda.alarms
        return bool(alarms) and alarms[0].time <= self._clock.now()

    def _resume_tasks(self) -> None:
        """Overdue timers go first: a task that has timed out is not run again."""
        if not self._is_overdue():
            self._jobs += filter(self._agenda.is_running, self._unfinished[::-1])
            self._unfinished = ()

    def _complaint(self, step: Step[S, E], *, to_sender: bool) -> Exception | None:
        """What to raise about a step, to the event's sender or to whoever else listens."""
        if step.error is not None:
            return step.error if to_sender else StepFailed(step)
        if self._strict and step.ignored is not None and step.cause == "outside":
            return Refused(step.source, step.event, step.ignored)
        return None

    def _is_clear(self) -> bool:
        """Whether no listener needs a record, and no event or job waits for a step."""
        agenda = self._agenda
        return not (
            self._listeners
            or agenda.ready
            or agenda.deferred
            or agenda.stalled
            or self._jobs
            or self._unfinished
        )

    def _short_step(self, event: E) -> tuple[S, Sequence[Any] | None]:
        """The new state and its actions, for a step that does no more than set timers.

        Those are booked here. If the step needs the queue, the old state and None.
        """
        instance, alarms = self._instance, self._agenda.alarms
        source: Any = instance.state
        if alarms and alarms[0].time <= self._clock.now():
            instance.check(event)
            return source, None
        step: tuple[S, tuple[Any, ...]] | None = source._handle(event)
        if step is None or (step[0] is source and not step[1]):
            instance.check(event)
            return source, None if self._strict else ()
        if (alarms or self._agenda.tasks) and instance.machine.halted(step[0]):
            return source, None
        for effect in step[1]:
            if effect.KIND != "action":
                return self._timed_step(*step)
        return step

    def _timed_step(
        self, state: S, effects: tuple[Any, ...]
    ) -> tuple[S, Sequence[Any] | None]:
        actions: list[Any] = []
        timers: list[Any] = []
        for effect in effects:
            if (kind := effect.KIND) == "action":
                actions.append(effect)
            elif kind == "start_timer" or kind == "cancel_timer":
                timers.append(effect)
            else:
                return self._instance.state, None
        self._book_timers(state, timers, self._clock.now())
        return state, actions

    def _book_timers(self, state: S, timers: list[Any], now: float) -> None:
        self._instance.state = state
        self._agenda.book(timers, now, None, False)


def raise_first(errors: list[Exception]) -> NoReturn:
    """Raise one error, so that a plain `except` catches it, with notes of the others."""
    first, *others = errors
    for other in others:
        first.add_note(f"also: {other}")
        logger.error("%s", other, exc_info=other)
    raise first
