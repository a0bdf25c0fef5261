"""The runner for code without an event loop.

One thread at a time has the turn, and it alone takes steps and runs jobs. The turn is the
attribute `_free`: deleting it is an atomic test and claim, at a quarter of a lock's cost.
A thread that finds it gone clears `_direct` before it tries again, and a thread that gives
it back looks at `_direct` afterwards, so one of the two always sees the other.

A step whose only effects are actions and timers needs no queue. While `_direct` is set,
`send` takes such a step by a short path that keeps no record. Steps are pure, so one that
turns out to need more is simply taken again by the long path.

`_lock` guards the agenda. It is never held while the application's code runs, so a
snapshot need not wait for an action or a task.
"""

import inspect
import threading
from collections.abc import Iterable
from datetime import timedelta
from itertools import count
from typing import Any, TypeVar

from fsmgen.runtime.agenda import later
from fsmgen.runtime.base_runner import BaseRunner, logger, raise_first
from fsmgen.runtime.clocks import Clock, seconds
from fsmgen.runtime.context import Current, find_current, found_on_stack, running_work
from fsmgen.runtime.errors import ActionFailed, Runaway, RunnerError
from fsmgen.runtime.machine import E, S, Start, SyncMachine, members, name_of
from fsmgen.runtime.saving import load_instance
from fsmgen.runtime.steps import Job, Listener, Step

A = TypeVar("A")

MAX_STEPS = 100_000

# Python binds a method of an imported name anew on each call.
_get_work = running_work.get


class Runner(BaseRunner[S, E]):
    """Owns a machine's state, and runs its actions and tasks in the caller's thread."""

    __slots__ = (
        "_changed",
        "_direct",
        "_errors",
        "_free",
        "_has_token",
        "_lock",
        "_max_steps",
        "_plain",
        "_token",
        "_waiting",
    )

    _free: bool

    def __init__(
        self,
        machine: SyncMachine[S, E, A],
        actions: A,
        start: Start[S],
        *,
        id: str | None = None,
        clock: Clock | None = None,
        strict: bool = False,
        listeners: Iterable[Listener[S, E]] = (),
        max_steps: int = MAX_STEPS,
    ) -> None:
        first = self._set_up(machine, actions, start, id, clock, strict, listeners)
        self._max_steps = max_steps
        self._plain = not strict and _has_only_actions(machine)
        self._lock = threading.RLock()
        self._changed: threading.Condition | None = None
        self._waiting = 0
        self._direct = False
        self._errors: list[Exception] = []
        self._token = 0
        self._has_token = False
        try:
            if first.cause == "resume" and self._is_overdue():
                self._accept(first)
                self._release()
            else:
                self._work(first=first)
        except RunnerError as error:
            error.runner = self
            raise

    @classmethod
    def restore(
        cls,
        machine: SyncMachine[S, E, A],
        actions: A,
        snapshot: bytes | str,
        *,
        clock: Clock | None = None,
        strict: bool = False,
        listeners: Iterable[Listener[S, E]] = (),
        max_steps: int = MAX_STEPS,
    ) -> "Runner[S, E]":
        """Carry on from a snapshot. Unfinished tasks run again; actions do not."""
        instance = load_instance(machine, snapshot)
        runner: Any = cls
        restored: Runner[S, E] = runner(
            machine,
            actions,
            instance,
            clock=clock,
            strict=strict,
            listeners=listeners,
            max_steps=max_steps,
        )
        return restored

    @found_on_stack
    def send(self, event: E) -> S:
        """Handle overdue timers, the event, and all that follows. Returns the new state.

        Called from an action or a task while this runner is busy, it only queues the event.
        """
        if not self._direct:
            return self._send_in_turn(event)
        try:
            del self._free
        except AttributeError:
            return self._send_in_turn(event)
        try:
            instance = self._instance
            source: Any = instance.state
            state: S
            state, effects = (
                self._plain and source._handle(event)
            ) or self._short_step(event)
            instance.state = state
            if effects:
                # `found_on_stack` reads this.
                outer_work = _get_work()  # noqa: F841
                for effect in effects:
                    self._has_token = False
                    try:
                        if (result := effect._call(self._actions)) is not None:
                            _refuse_coroutine(effect, result)
                    except Exception as error:
                        self._errors.append(ActionFailed(state, effect, error))
                        self._direct = False
        except BaseException:
            self._release()
            raise
        if effects is None or not self._direct:
            return self._work(event if effects is None else None)
        self._free = True
        return state if self._direct or not self._claim() else self._work()

    def tick(self) -> S:
        """Fire the timers that are due. Returns the new state."""
        return self._work() if self._take_turn() else self.state

    def run_for(self, duration: float | timedelta) -> S:
        """Sleep for `duration` by the runner's clock, firing each timer on time."""
        end = later(self._clock.now(), seconds(duration))
        self._tick_in_turn()
        while self._clock.now() < end:
            deadline = self.next_deadline
            self._clock.sleep_until(end if deadline is None else min(deadline, end))
            self._tick_in_turn()
        return self.state

    def finished(self) -> S:
        """Sleep from deadline to deadline until the machine halts. Returns its final state."""
        self._tick_in_turn()
        while not self.halted:
            if (deadline := self.next_deadline) is None:
                raise RunnerError(f"{self!r} cannot finish without an outside event")
            self._clock.sleep_until(deadline)
            self._tick_in_turn()
        return self.state

    @property
    def next_deadline(self) -> float | None:
        with self._lock:
            return self._agenda.next_deadline

    def snapshot(self) -> bytes:
        with self._lock:
            return super().snapshot()

    def _current(self) -> Current:
        return Current.of(self._instance.id, self._token)

    def _current_on_stack(self) -> Current:
        """The short path gives an action its token only when it asks for one."""
        if not self._has_token:
            self._has_token = True
            with self._lock:
                self._token = self._agenda.token = self._agenda.token + 1
        return self._current()

    def _book_timers(self, state: S, timers: list[Any], now: float) -> None:
        with self._lock:
            BaseRunner._book_timers(self, state, timers, now)
            if (alarms := self._agenda.alarms) and alarms[0].time <= now:
                self._direct = False

    def _send_in_turn(self, event: E) -> S:
        self._instance.check(event)
        return self._work(event) if self._take_turn(event) else self.state

    def _tick_in_turn(self) -> None:
        if not self._take_turn():
            raise RunnerError(f"an action or a task cannot wait for the busy {self!r}")
        self._work()

    def _claim(self) -> bool:
        try:
            del self._free
        except AttributeError:
            return False
        return True

    def _take_turn(self, event: E | None = None) -> bool:
        """Wait for the turn, or leave `event` to the thread that has it.

        Actions, tasks and listeners never wait, so runners cannot deadlock each other.
        """
        if self._claim():
            return True
        inside_work = find_current() is not None
        with self._lock:
            self._direct = False
            if self._claim():
                return True
            if inside_work:
                if event is not None:
                    self._agenda.post(event, self._clock.now(), "outside")
                return False
            self._changed = self._changed or threading.Condition(self._lock)
            self._waiting += 1
            try:
                return self._changed.wait_for(self._claim)
            finally:
                self._waiting -= 1

    def _release(self) -> None:
        with self._lock:
            self._direct = not (self._waiting or self._errors) and self._is_clear()
            self._free = True
            if self._changed is not None:
                self._changed.notify_all()

    def _work(self, event: E | None = None, first: Step[S, E] | None = None) -> S:
        """Handle `event` and whatever else is due, then give up the turn."""
        instance, jobs, now = self._instance, self._jobs, self._clock.now
        errors, self._errors = self._errors, []
        released = False
        previous = running_work.set(self)
        try:
            own = None
            if first is not None:
                self._accept(first)
            if event is not None:
                with self._lock:
                    own = self._agenda.post(event, now(), "outside")
            for taken in count():
                if self._unfinished:
                    self._resume_tasks()
                while jobs:
                    self._run(errors)
                if taken > self._max_steps:
                    errors.insert(0, Runaway.after(self._max_steps, instance.state))
                    break
                with self._lock:
                    step = instance.advance(now())
                    if step is None:
                        state = instance.state
                        released = True
                        self._release()
                        break
                self._accept(step)
                if step.target is step.source:
                    mine = step.token == own and step.cause == "outside"
                    if complaint := self._complaint(step, to_sender=mine):
                        errors.insert(0 if mine else len(errors), complaint)
        finally:
            running_work.reset(previous)
            if not released:
                self._release()
        if errors:
            raise_first(errors)
        return state

    def _run(self, errors: list[Exception]) -> None:
        job = self._jobs.pop()
        self._token = job.token
        effect = job.effect
        if effect.KIND == "start_task":
            self._run_task(job)
            return
        try:
            if (result := effect._call(self._actions)) is not None:
                _refuse_coroutine(effect, result)
        except Exception as error:
            errors.append(ActionFailed(self.state, effect, error))

    def _run_task(self, job: Job) -> None:
        try:
            result = job.effect._call(self._actions)
            _refuse_coroutine(job.effect, result)
            outcome = job.done(result)
        except Exception as error:
            logger.debug("task %s raised", job.effect.NAME, exc_info=True)
            outcome = job.failed(error)
        except BaseException:
            # Interrupted, as by Ctrl-C: the state still waits for an outcome.
            self._jobs.append(job)
            raise
        with self._lock:
            self._instance.finish(job, outcome, self._clock.now())


def _refuse_coroutine(effect: object, result: object) -> None:
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError(f"{name_of(effect)} is async, so it needs an AsyncRunner")


def _has_only_actions(machine: Any) -> bool:
    return all(effect.KIND == "action" for effect in members(machine.Effect))
