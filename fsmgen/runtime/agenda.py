"""Everything that one instance is waiting for, and the order in which it happens.

Every event has a time (its arrival, or its deadline) and a token, and events are taken
in that order. So an overdue timer precedes a later event or task result, and a deferred
event precedes whatever came after it.

`visits` maps each timer and task of the active states to the token of its latest start,
even once it has fired or finished. An event with an `owner` counts only while its `visit`
is the one recorded there.
"""

from bisect import insort
from collections import deque
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from fsmgen.runtime.steps import Cause, Job

NO_VISIT = 0


class Entry(Struct, frozen=True, order=True, omit_defaults=True):
    """An event that waits its turn. Tokens are unique, so order never reaches `event`."""

    time: float
    token: int
    cause: Cause
    event: Any
    owner: str | None = None
    visit: int = NO_VISIT


class Agenda:
    """Queues, tokens, deadlines and deferred events. It knows no state and no clock."""

    __slots__ = ("alarms", "deferred", "ready", "stalled", "tasks", "token", "visits")

    def __init__(self) -> None:
        self.token = 0
        self.ready: deque[Entry] = deque()
        # Timers and delayed sends, sorted.
        self.alarms: list[Entry] = []
        self.deferred: list[Entry] = []
        # Timers and task outcomes on which the step raised.
        self.stalled: list[Entry] = []
        self.tasks: dict[str, Job] = {}
        self.visits: dict[str, int] = {}

    def copy(self) -> "Agenda":
        twin = Agenda()
        twin.token = self.token
        twin.ready += self.ready
        twin.alarms += self.alarms
        twin.deferred += self.deferred
        twin.stalled += self.stalled
        twin.tasks |= self.tasks
        twin.visits |= self.visits
        return twin

    @property
    def next_deadline(self) -> float | None:
        if self.ready:
            return self.ready[0].time
        return self.alarms[0].time if self.alarms else None

    def post(self, event: object, now: float, cause: Cause) -> int:
        self.token = token = self.token + 1
        self.ready.append(Entry(now, token, cause, event))
        return token

    def finish(self, job: Job, outcome: object, now: float) -> int:
        name = str(job.effect.NAME)
        visit = NO_VISIT
        if self.is_running(job):
            visit = self.tasks.pop(name).token
        self.token = token = self.token + 1
        self.ready.append(Entry(now, token, "task", outcome, name, visit))
        return token

    def is_running(self, job: Job) -> bool:
        running = self.tasks.get(job.effect.NAME)
        return running is not None and running.token == job.token

    def is_outdated(self, entry: Entry) -> bool:
        return entry.owner is not None and self.visits.get(entry.owner) != entry.visit

    def take(self, now: float) -> Entry | None:
        """Remove and return the event whose turn it is."""
        ready, alarms = self.ready, self.alarms
        if alarms and alarms[0].time <= now and (not ready or alarms[0] < ready[0]):
            return alarms.pop(0)
        return ready.popleft() if ready else None

    def release(self) -> None:
        """Offer the deferred and stalled events again, ahead of the queue."""
        held = sorted(self.deferred + self.stalled, reverse=True)
        self.ready.extendleft(entry for entry in held if not self.is_outdated(entry))
        self.deferred.clear()
        self.stalled.clear()

    def book(
        self, effects: Iterable[Any], now: float, entry: Entry | None, halted: bool
    ) -> tuple[tuple[Job, ...], tuple[Job, ...]]:
        """Record a step's effects. Returns the jobs to run and the tasks to stop."""
        jobs: list[Job] = []
        stopped: list[Job] = []
        for effect in effects:
            kind = effect.KIND
            if kind == "action":
                self.token += 1
                jobs.append(Job(self.token, effect))
            elif kind == "start_timer":
                self._start_timer(effect, now)
            elif kind == "cancel_timer":
                self.withdraw(effect.name, stopped)
            elif kind == "start_task":
                jobs.append(self._start_task(effect, stopped))
            elif kind == "cancel_task":
                self.withdraw(effect.name, stopped)
            elif kind == "send":
                self._send(effect, now)
            elif kind == "cancel_send":
                self._cancel_sends(effect.name)
            elif kind == "defer":
                self._defer(effect.event, entry, now)
                entry = None
        if halted:
            self._halt(stopped)
        if not stopped:
            return tuple(jobs), ()
        # A task that this very step started and cancelled is neither run nor stopped.
        never_run = {job.token for job in jobs} & {job.token for job in stopped}
        return (
            tuple(job for job in jobs if job.token not in never_run),
            tuple(job for job in stopped if job.token not in never_run),
        )

    def withdraw(self, name: str, stopped: list[Job]) -> None:
        """Forget a timer or a task. A task that was running is added to `stopped`."""
        if self.visits.pop(name, None) is None:
            return
        if name in self.tasks:
            stopped.append(self.tasks.pop(name))
            return
        for position, alarm in enumerate(self.alarms):
            if alarm.owner == name:
                del self.alarms[position]
                return

    def _start_timer(self, effect: Any, now: float) -> None:
        name = str(effect.event.NAME)
        if name in self.visits:
            self.withdraw(name, [])
        self.token = self.visits[name] = token = self.token + 1
        deadline = _deadline(effect.delay, now)
        insort(self.alarms, Entry(deadline, token, "timer", effect.event, name, token))

    def _start_task(self, effect: Any, stopped: list[Job]) -> Job:
        name = str(effect.NAME)
        self.withdraw(name, stopped)
        self.token = self.visits[name] = token = self.token + 1
        self.tasks[name] = job = Job(token, effect)
        return job

    def _send(self, effect: Any, now: float) -> None:
        deadline = _deadline(effect.delay, now)
        if deadline <= now:
            self.post(effect.event, now, "send")
        else:
            self.token += 1
            insort(self.alarms, Entry(deadline, self.token, "send", effect.event))

    def _defer(self, event: object, entry: Entry | None, now: float) -> None:
        """The step's own event keeps its place. One that the step raised gets a new one."""
        if entry is not None and type(event) is type(entry.event):
            self.deferred.append(structs.replace(entry, cause="deferred", event=event))
        else:
            self.token += 1
            self.deferred.append(Entry(now, self.token, "deferred", event))

    def _cancel_sends(self, name: str) -> None:
        def stays(entry: Entry) -> bool:
            return entry.cause != "send" or entry.event.NAME != name

        self.alarms = list(filter(stays, self.alarms))
        self.ready = deque(filter(stays, self.ready))

    def _halt(self, stopped: list[Job]) -> None:
        stopped.extend(self.tasks.values())
        for pending in (
            self.tasks,
            self.visits,
            self.alarms,
            self.deferred,
            self.stalled,
        ):
            pending.clear()
        # Senders still hear that their events were ignored.
        self.ready = deque(e for e in self.ready if e.cause in ("outside", "task"))


def _deadline(delay: float | datetime, now: float) -> float:
    return delay.timestamp() if isinstance(delay, datetime) else later(now, delay)


def later(now: float, delay: float) -> float:
    """To the microsecond, so that a wait of 0.7 s and then 0.1 s is one of 0.8 s."""
    if not 1e-6 <= delay < 1e9:
        return now + delay
    # Five times faster than `round`.
    return ((now + delay) * 1e6 + 0.5) // 1 / 1e6
