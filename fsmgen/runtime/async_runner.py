"""The runner for asyncio."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from threading import get_ident
from typing import Any, Self, TypeVar

from fsmgen.runtime.async_engine import BURST, Engine, Running
from fsmgen.runtime.base_runner import logger, raise_first
from fsmgen.runtime.clocks import Clock
from fsmgen.runtime.context import running_work
from fsmgen.runtime.errors import MailboxFull, NotRunning, RunnerError
from fsmgen.runtime.machine import AsyncMachine, E, S, Start
from fsmgen.runtime.saving import load_instance
from fsmgen.runtime.steps import Listener, Step

A = TypeVar("A")


@dataclass(slots=True, eq=False)
class _Waiter:
    """An action or a task that waits for a runner's actions, and maybe its tasks too."""

    work: Running
    for_tasks: bool


class AsyncRunner(Engine[S, E]):
    """Owns a machine's state, with a mailbox, timers and tasks. Use it in `async with`."""

    __slots__ = ("_first", "_sends", "_thread", "_waiters")

    def __init__(
        self,
        machine: AsyncMachine[S, E, A],
        actions: A,
        start: Start[S],
        *,
        id: str | None = None,
        clock: Clock | None = None,
        strict: bool = False,
        listeners: Iterable[Listener[S, E]] = (),
        mailbox: int | None = None,
    ) -> None:
        self._first: Step[S, E] | None = self._set_up(
            machine, actions, start, id, clock, strict, listeners
        )
        self._set_up_engine(mailbox)
        self._sends = 0
        self._waiters: list[_Waiter] = []

    @classmethod
    def restore(
        cls,
        machine: AsyncMachine[S, E, A],
        actions: A,
        snapshot: bytes | str,
        *,
        clock: Clock | None = None,
        strict: bool = False,
        listeners: Iterable[Listener[S, E]] = (),
        mailbox: int | None = None,
    ) -> "AsyncRunner[S, E]":
        """Carry on from a snapshot. Unfinished tasks run again; actions do not."""
        instance = load_instance(machine, snapshot)
        runner: Any = cls
        restored: AsyncRunner[S, E] = runner(
            machine,
            actions,
            instance,
            clock=clock,
            strict=strict,
            listeners=listeners,
            mailbox=mailbox,
        )
        return restored

    async def __aenter__(self) -> Self:
        first, self._first = self._first, None
        if first is None:
            raise RunnerError(f"{self!r} runs only once; restore its snapshot instead")
        self._loop = asyncio.get_running_loop()
        self._thread = get_ident()
        if isinstance(opener := running_work.get(), Running):
            self._waiters.append(_Waiter(opener, for_tasks=True))
        try:
            self._accept(first)
            await self._carry_out(None)
        except BaseException:
            await self._stop()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stop()
        events = sum(entry.cause == "outside" for entry in self._agenda.ready)
        actions = [str(job.effect.NAME) for job in self._jobs if not job.is_task]
        if events or actions:
            message = "%r stopped with %d events in its mailbox; actions not run: %s"
            logger.warning(message, self, events, ", ".join(actions[::-1]) or "none")

    async def send(self, event: E) -> S:
        """Wait for the event's step and its actions. Returns the new state.

        Where waiting would deadlock, as in this runner's own action, it only queues the event.
        """
        self._check_running()
        work = running_work.get()
        if work is not None and isinstance(work, Running):
            return await self._unless_deadlocked(work, event, self._send_shielded)
        state = await self._send(event)
        if self._has_had_its_share():
            await asyncio.sleep(0)
        return state

    async def put(self, event: E) -> None:
        """Queue the event, waiting only for room in the mailbox."""
        self._check_running()
        work = running_work.get()
        if isinstance(work, Running):
            await self._unless_deadlocked(work, event, self._put)
        else:
            await self._put(event)
        if self._has_had_its_share():
            await asyncio.sleep(0)

    def post(self, event: E) -> None:
        """Queue the event at once. Raises `MailboxFull` if there is no room."""
        self._check_running()
        if self._places is not None and self._places.full:
            raise MailboxFull(f"the mailbox of {self!r} is full")
        self._post_regardless(event)

    async def settled(self) -> S:
        """Wait until no task is running and nothing is queued or overdue."""
        return await self._until(lambda: not (self._background or self._is_overdue()))

    async def finished(self) -> S:
        """Wait until the machine has halted and its last actions have run."""
        return await self._until(lambda: self.halted)

    async def _until(self, reached: Callable[[], bool]) -> S:
        work = running_work.get()
        if not isinstance(work, Running):
            return await self._watch(reached)
        if self._is_held_up_by(work):
            raise RunnerError(
                "an action cannot wait for its own runner, or for one that waits "
                f"for it: {self!r}"
            )
        return await self._awaited(_Waiter(work, for_tasks=True), self._watch(reached))

    async def _watch(self, reached: Callable[[], bool]) -> S:
        if self._first is not None:
            self._check_running()
        while True:
            self._pump()
            if self._unheard is not None:
                error, self._unheard = self._unheard, None
                raise error
            idle = not (self._busy or self._agenda.ready or self._jobs)
            if idle and reached():
                return self.state
            self._check_running()
            await self._change()

    def _check_running(self) -> None:
        if self._first is not None or self._stopped:
            raise NotRunning(f"{self!r} runs only inside its `async with`")
        if get_ident() != self._thread:
            raise RunnerError(
                f"{self!r} belongs to another thread's event loop; "
                "use asyncio.run_coroutine_threadsafe(runner.send(event), loop)"
            )

    def _has_had_its_share(self) -> bool:
        """A loop of sends that never have to wait must still let other tasks run."""
        self._sends += 1
        return self._sends % BURST == 0

    def _post_regardless(self, event: E) -> None:
        if self._places is not None:
            self._instance.check(event)
            self._places.take()
        self._instance.post(event, self._clock.now())
        self._pump_soon()

    async def _put(self, event: E) -> S:
        if self._places is not None:
            self._instance.check(event)
            await self._places.wait_and_take()
        self._check_running()
        self._instance.post(event, self._clock.now())
        self._pump_soon()
        return self.state

    async def _send(self, event: E) -> S:
        if self._places is not None:
            self._instance.check(event)
            await self._places.wait_and_take()
        if self._stopped:
            self._check_running()
        if not self._busy and self._places is None and self._is_clear():
            state, actions = self._short_step(event)
            if actions is not None:
                self._instance.state = state
                if actions:
                    self._jobs += self._agenda.book(actions, 0.0, None, False)[0][::-1]
                    self._busy = True
                    return await self._carry_out(None)
                if self._agenda.alarms or self._watchers:
                    self._rest()
                return state
        step = await self._turn(self._instance.post(event, self._clock.now()))
        return await self._carry_out(self._complaint(step, to_sender=True))

    async def _turn(self, token: int) -> Step[S, E]:
        """Wait until the event's step has been taken. The turn is then the caller's."""
        sender: asyncio.Future[Step[S, E] | None] = self._loop.create_future()
        self._senders[token] = sender
        self._pump()
        try:
            step = await sender
        except asyncio.CancelledError:
            if not sender.cancelled() and (step := sender.result()) is not None:
                if complaint := self._complaint(step, to_sender=False):
                    self._report(complaint)
                self._rest()
            raise
        if step is None or self._stopped:
            raise NotRunning(f"{self!r} stopped before the event's actions could run")
        return step

    async def _carry_out(self, complaint: Exception | None) -> S:
        """Run the jobs of the step just taken, then give up the turn."""
        errors = [] if complaint is None else [complaint]
        try:
            while (pending := self._run_jobs(errors)) is not None:
                await self._await_action(pending, errors)
        except BaseException:
            self._report(*errors)
            raise
        finally:
            self._rest()
        if errors:
            raise_first(errors)
        return self._instance.state

    async def _send_shielded(self, event: E) -> S:
        """Send from a task of its own.

        A state's exit cancels its tasks, and that must not cancel the actions of an event
        that one of them sent. It also keeps a long line of actors off the call stack.
        """
        delivery = self._spawn(self._send(event))
        delivery.add_done_callback(lambda _: self._wake_watchers())
        try:
            await asyncio.wait([delivery])
        except asyncio.CancelledError:
            delivery.add_done_callback(self._report_abandoned)
            raise
        if delivery.cancelled():
            self._check_running()
        state: S = delivery.result()
        return state

    def _report_abandoned(self, delivery: "asyncio.Task[Any]") -> None:
        error = None if delivery.cancelled() else delivery.exception()
        if isinstance(error, Exception) and not isinstance(error, NotRunning):
            self._report(error)

    async def _unless_deadlocked(
        self, work: Running, event: E, deliver: Callable[[E], Coroutine[Any, Any, S]]
    ) -> S:
        """Deliver from a runner's job. An action holds its runner's turn while it waits."""
        if self._is_held_up_by(work):
            self._post_regardless(event)
            return self.state
        return await self._awaited(_Waiter(work, for_tasks=False), deliver(event))

    async def _awaited(self, waiter: _Waiter, wait: Coroutine[Any, Any, S]) -> S:
        self._waiters.append(waiter)
        try:
            return await wait
        finally:
            self._waiters.remove(waiter)

    def _is_held_up_by(self, work: Running) -> bool:
        """Whether this runner's action is `work`, or waits for it, directly or not."""
        if self._acting is None:
            return False
        seen: set[_Waiter] = set()
        unvisited = [work]
        while unvisited:
            if (work := unvisited.pop()) is self._acting:
                return True
            runner = work.engine
            assert isinstance(runner, AsyncRunner)
            for waiter in runner._waiters:
                if (waiter.for_tasks or work is runner._acting) and waiter not in seen:
                    seen.add(waiter)
                    unvisited.append(waiter.work)
        return False
