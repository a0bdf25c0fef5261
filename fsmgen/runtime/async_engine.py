"""How an `AsyncRunner` takes steps: who has the turn, and what runs in the background.

An idle runner has no asyncio task, only one alarm for its next deadline. `_busy` is the
turn. A sender gets the turn for its own event and awaits that step's actions itself, so
they see its context and its cancellation. Every other step is taken by `_pump`, which is
a plain callback, and which needs a task only when an action returns an awaitable.
"""

import asyncio
from collections.abc import Awaitable, Coroutine
from functools import partial
from inspect import isawaitable, iscoroutine
from math import inf
from types import CoroutineType
from typing import Any

from msgspec import Struct

from fsmgen.runtime.base_runner import BaseRunner, logger
from fsmgen.runtime.clocks import Alarm
from fsmgen.runtime.context import Current, running_work
from fsmgen.runtime.errors import ActionFailed, NotRunning
from fsmgen.runtime.machine import E, S
from fsmgen.runtime.mailbox import Places
from fsmgen.runtime.steps import Job, Step

# Steps taken in a row before the event loop gets a turn.
BURST = 128


class Running(Struct, frozen=True):
    """An action or a task of an `AsyncRunner`, as the code inside it sees it."""

    engine: "Engine[Any, Any]"
    job: Job

    def _current(self) -> Current:
        return Current.of(self.engine.id, self.job.token)


class Engine(BaseRunner[S, E]):
    __slots__ = (
        "_acting",
        "_alarm",
        "_alarm_time",
        "_awaiting",
        "_background",
        "_busy",
        "_loop",
        "_places",
        "_pump_due",
        "_senders",
        "_stopped",
        "_tasks",
        "_unheard",
        "_watchers",
    )

    _loop: asyncio.AbstractEventLoop

    def _set_up_engine(self, mailbox: int | None) -> None:
        queued = sum(entry.cause == "outside" for entry in self._agenda.ready)
        self._places = None if mailbox is None else Places(mailbox, queued)
        self._busy = True
        self._stopped = False
        self._pump_due = False
        # The action under way, and the asyncio task that awaits it.
        self._acting: Running | None = None
        self._awaiting: asyncio.Task[Any] | None = None
        self._alarm: Alarm | None = None
        self._alarm_time = inf
        self._senders: dict[int, asyncio.Future[Step[S, E] | None]] = {}
        self._tasks: dict[int, asyncio.Task[Any]] = {}
        self._background: set[asyncio.Task[Any]] = set()
        self._watchers: list[asyncio.Future[None]] = []
        # The first error that had no caller to go to.
        self._unheard: BaseException | None = None

    def _accept(self, step: Step[S, E]) -> None:
        if self._places is not None and step.cause == "outside":
            self._places.give_back()
        for job in step.cancelled:
            if task := self._tasks.pop(job.token, None):
                task.cancel()
        super()._accept(step)

    def _pump(self) -> None:
        """Take steps until one has a sender, an action must be awaited, or none is due."""
        if self._busy or self._stopped:
            return
        self._busy = True
        try:
            passed_on = self._take_steps()
        except BaseException:
            self._busy = False
            raise
        if not passed_on:
            self._rest()

    def _take_steps(self) -> bool:
        """Returns whether the turn went to a sender or to a background task."""
        for _ in range(BURST):
            if self._unfinished:
                self._resume_tasks()
            if self._jobs:
                errors: list[Exception] = []
                pending = self._run_jobs(errors)
                self._report(*errors)
                if pending is not None:
                    task = self._spawn(self._await_in_background(pending))
                    task.add_done_callback(partial(self._action_done, pending))
                    return True
            step = self._instance.advance(self._clock.now())
            if step is None:
                break
            self._accept(step)
            sender = self._senders.pop(step.token, None)
            if sender is not None and not sender.done():
                sender.set_result(step)
                return True
            if complaint := self._complaint(step, to_sender=False):
                self._report(complaint)
        return False

    def _rest(self) -> None:
        """Give up the turn, and arrange to be woken for whatever comes next."""
        self._busy = False
        if not self._stopped:
            agenda = self._agenda
            if agenda.ready or self._jobs or self._unfinished or self._is_overdue():
                self._pump_soon()
            # An alarm that rings too early does no harm, so one is seldom moved.
            elif agenda.alarms and agenda.alarms[0].time < self._alarm_time:
                self._set_alarm(agenda.alarms[0].time)
        if self._watchers:
            self._wake_watchers()

    def _pump_soon(self) -> None:
        if not self._pump_due:
            self._pump_due = True
            self._loop.call_soon(self._pump_as_planned)

    def _pump_as_planned(self) -> None:
        self._pump_due = False
        self._pump()

    def _set_alarm(self, deadline: float) -> None:
        self._clear_alarm()
        self._alarm_time = deadline
        self._alarm = self._clock.call_at(deadline, self._ring)

    def _clear_alarm(self) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        self._alarm, self._alarm_time = None, inf

    def _ring(self) -> None:
        self._clear_alarm()
        self._pump()

    def _run_jobs(self, errors: list[Exception]) -> Awaitable[object] | None:
        """Run jobs in order, up to the first action that returns an awaitable."""
        jobs = self._jobs
        while jobs:
            job = jobs.pop()
            if job.effect.KIND == "start_task":
                self._tasks[job.token] = task = self._spawn(self._run_task(job))
                task.add_done_callback(partial(self._task_done, job))
                continue
            self._acting = work = Running(self, job)
            previous = running_work.set(work)
            try:
                result = job.effect._call(self._actions)
            except (Exception, asyncio.CancelledError) as error:
                errors.append(ActionFailed(self.state, job.effect, error))
            else:
                if type(result) is CoroutineType or (
                    result is not None and isawaitable(result)
                ):
                    return result
            finally:
                running_work.reset(previous)
        self._acting = None
        return None

    async def _await_action(
        self, pending: Awaitable[object], errors: list[Exception]
    ) -> None:
        work, task = self._acting, asyncio.current_task()
        assert work is not None and task is not None
        self._awaiting = task
        cancellations = task.cancelling()
        previous = running_work.set(work)
        try:
            await pending
        except Exception as error:
            errors.append(ActionFailed(self.state, work.job.effect, error))
        except asyncio.CancelledError as error:
            if task.cancelling() == cancellations:
                # Something that the action awaited was cancelled; this task was not.
                errors.append(ActionFailed(self.state, work.job.effect, error))
            elif not self._stopped or task.cancelling() > cancellations + 1:
                raise
        finally:
            running_work.reset(previous)
            self._acting = self._awaiting = None
            if self._stopped:
                # The cancellation was `_stop`'s, and was meant for the action alone.
                task.uncancel()
        if self._stopped:
            raise NotRunning(f"{self!r} stopped during {work.job.effect.NAME}")

    async def _await_in_background(self, pending: Awaitable[object]) -> None:
        errors: list[Exception] = []
        try:
            await self._await_action(pending, errors)
        except NotRunning:
            pass
        self._report(*errors)

    def _action_done(self, pending: object, task: "asyncio.Task[None]") -> None:
        if iscoroutine(pending):
            # It has not begun if its task was cancelled first.
            pending.close()
        self._busy = False
        self._pump()
        self._wake_watchers()

    async def _run_task(self, job: Job) -> object:
        running_work.set(Running(self, job))
        result = job.effect._call(self._actions)
        return await result if isawaitable(result) else result

    def _task_done(self, job: Job, task: "asyncio.Task[object]") -> None:
        wanted = self._tasks.pop(job.token, None) is not None
        try:
            outcome = job.done(task.result())
        except BaseException as error:
            if self._stopped or (task.cancelled() and not wanted):
                outcome = None
            elif not (isinstance(error, Exception) or task.cancelled()):
                # Such as a test's `pytest.fail`: it is meant for a person, too.
                self._report(error)
                outcome = job.failed(error)
            else:
                logger.debug("task %s raised", job.effect.NAME, exc_info=True)
                outcome = job.failed(error)
        if outcome is not None:
            self._instance.finish(job, outcome, self._clock.now())
            self._pump()
        self._wake_watchers()

    def _spawn(self, coroutine: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        task = self._loop.create_task(coroutine)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    def _report(self, *errors: BaseException) -> None:
        for error in errors:
            logger.error("%r %s: %s", self, self.id, error, exc_info=error)
            self._unheard = self._unheard or error
            self._wake_watchers()

    async def _change(self) -> None:
        """Wait until the runner rests, a task ends, or an error is reported."""
        watcher = self._loop.create_future()
        self._watchers.append(watcher)
        try:
            await watcher
        finally:
            if watcher.cancelled() and watcher in self._watchers:
                self._watchers.remove(watcher)

    def _wake_watchers(self) -> None:
        for watcher in self._watchers:
            if not watcher.done():
                watcher.set_result(None)
        self._watchers.clear()

    async def _stop(self) -> None:
        self._stopped = True
        self._clear_alarm()
        if self._places is not None:
            self._places.admit_all()
        for sender in self._senders.values():
            if not sender.done():
                sender.set_result(None)
        self._wake_watchers()
        if self._awaiting is not None:
            self._awaiting.cancel()
        for task in self._background:
            # A second cancellation would cut a task's clean-up short.
            if not task.cancelling():
                task.cancel()
        await self._outlast_background()
        while self._awaiting is not None:
            await self._change()

    async def _outlast_background(self) -> None:
        """Like a `TaskGroup`, this waits for its tasks even when it is cancelled."""
        try:
            if self._background:
                await asyncio.wait(self._background)
        except asyncio.CancelledError:
            for task in self._background:
                task.cancel()
            await self._outlast_background()
            raise
