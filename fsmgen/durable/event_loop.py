"""Running jobs on an event loop, with the database's blocking calls in threads."""

import asyncio
import contextvars
import inspect
import math
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

from fsmgen.durable.dispatch import Shift
from fsmgen.durable.errors import StoreError
from fsmgen.durable.jobs import Claim
from fsmgen.durable.leases import logger
from fsmgen.runtime.context import working_on

P = ParamSpec("P")
T = TypeVar("T")

# The loop that a thread of the pool is working for.
calling_loop: contextvars.ContextVar[asyncio.AbstractEventLoop]
calling_loop = contextvars.ContextVar("fsmgen.loop")


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Not the loop's own pool: calls that wait for a lock must not hold up its DNS."""
    return ThreadPoolExecutor(64, "fsmgen-database")


async def in_thread(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A transaction cannot be interrupted, so a cancellation waits for its end."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    context.run(calling_loop.set, loop)
    work = partial(call, *args, **kwargs)
    future = loop.run_in_executor(_threads(os.getpid()), context.run, work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        future.exception()
        raise


class Crew:
    """Runs a shift's jobs as asyncio tasks, and fires timers while they run."""

    def __init__(self, shift: Shift, concurrency: int, poll: float) -> None:
        self._shift = shift
        self._concurrency = concurrency
        self._poll = poll
        self._loop = asyncio.get_running_loop()
        self._call = asyncio.Event()
        self._running: set[asyncio.Task[None]] = set()
        # The claims whose end has not been stored.
        self._claims: set[Claim] = set()
        self._failures: list[Exception] = []

    async def drain(self) -> None:
        async with self._on_duty():
            while True:
                was_running = bool(self._running)
                await self._turn()
                if self._failures:
                    raise self._failures[0]
                if not self._shift.is_busy:
                    if not was_running:
                        return
                    await self._rest()

    @asynccontextmanager
    async def working(self, grace: float) -> AsyncIterator[None]:
        async with self._on_duty():
            worker = asyncio.create_task(self._work(), name="fsmgen-worker")
            try:
                yield
            finally:
                worker.cancel()
                await asyncio.wait([worker])
                if self._running:
                    await asyncio.wait(self._running, timeout=grace)

    @asynccontextmanager
    async def _on_duty(self) -> AsyncIterator[None]:
        """At the end, cancel what still runs and hand it to other workers."""
        wake = partial(self._loop.call_soon_threadsafe, self._call.set)
        self._shift.engine.wakers.add(wake)
        try:
            yield
        finally:
            self._shift.engine.wakers.discard(wake)
            try:
                for task in self._running:
                    task.cancel()
                if self._running:
                    await asyncio.wait(self._running)
            finally:
                if self._claims:
                    await in_thread(self._give_back, list(self._claims))

    async def _work(self) -> None:
        while True:
            try:
                await self._turn()
                if not self._shift.is_busy:
                    await self._rest()
            except Exception as error:
                logger.error("the worker will try again: %s", error)
                await asyncio.sleep(self._poll)
            self._failures.clear()

    async def _turn(self) -> None:
        def take(has_room: bool) -> Claim | None:
            if claim := self._shift.turn(has_room=has_room):
                self._claims.add(claim)
            return claim

        self._call.clear()
        if claim := await in_thread(take, len(self._running) < self._concurrency):
            task = asyncio.create_task(self._run(claim))
            claim.interrupt = partial(self._loop.call_soon_threadsafe, task.cancel)
            self._running.add(task)
            task.add_done_callback(partial(self._ended, claim))
            if claim.lease not in self._shift.engine.leases:
                task.cancel()

    def _ended(self, claim: Claim, task: asyncio.Task[None]) -> None:
        claim.interrupt = None
        if claim.lease not in self._shift.engine.leases:
            self._claims.discard(claim)
        self._running.discard(task)
        self._call.set()

    async def _rest(self) -> None:
        shift, clock = self._shift, self._shift.engine.clock
        alarms: list[Any] = [
            self._loop.call_later(shift.pause(self._poll), self._call.set)
        ]
        if clock.now() < shift.next_due < math.inf:
            # A virtual clock says by itself when it has been moved that far.
            alarms.append(clock.call_at(shift.next_due, self._call.set))
        try:
            await self._call.wait()
        finally:
            for alarm in alarms:
                alarm.cancel()

    async def _run(self, claim: Claim) -> None:
        result: object = None
        failure: BaseException | None = None
        try:
            with working_on(claim):
                result = claim.job.effect._call(claim.ledger.actions)
                if inspect.isawaitable(result):
                    result = await result
        except (Exception, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if task is not None and task.cancelling():
                raise asyncio.CancelledError from error
            failure = error
        try:
            await in_thread(self._shift.finish, claim, result, failure)
        except Exception as error:
            logger.error("could not store how a job ended: %s", error)
            self._failures.append(error)

    def _give_back(self, claims: list[Claim]) -> None:
        for claim in claims:
            # If this fails, the lease runs out by itself.
            with suppress(StoreError):
                self._shift.give_back(claim)
