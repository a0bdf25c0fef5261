"""The store for asyncio. Each method is that of `Store` or `Instances`, awaited."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from functools import partial
from typing import Generic, Self, TypeVar

from fsmgen.durable.base_store import CONCURRENCY, GRACE, POLL, BaseStore
from fsmgen.durable.catalog import PendingJob, Record, Summary
from fsmgen.durable.dispatch import Shift
from fsmgen.durable.event_loop import Crew, calling_loop, in_thread
from fsmgen.durable.ledger import Ledger
from fsmgen.durable.store import Instances
from fsmgen.durable.sweep import Upgraded
from fsmgen.runtime import AsyncMachine, Listener, Step
from fsmgen.runtime.machine import E, S, Start

A = TypeVar("A")
T = TypeVar("T")


class AsyncInstances(Generic[S, E]):
    """The stored instances of one machine."""

    def __init__(self, ledger: Ledger[S, E]) -> None:
        self._ledger = ledger
        self._plain = Instances(ledger)

    async def start(self, id: str, start: Start[S], *, connection: object = None) -> S:
        return await self._join(partial(self._ledger.start, id, start), connection)

    async def send(
        self, id: str, event: E, *, key: str | None = None, connection: object = None
    ) -> S:
        """`connection` may also be psycopg's `AsyncConnection`."""
        return await self._join(partial(self._ledger.send, id, event, key), connection)

    async def settle(self, id: str) -> S:
        """Tasks run side by side, and one is cancelled when its state is left."""
        shift = Shift(self._ledger.engine, [self._ledger], id=id)
        await Crew(shift, CONCURRENCY, POLL).drain()
        return await self.get(id)

    async def get(self, id: str) -> S:
        return await in_thread(self._plain.get, id)

    async def history(self, id: str, *, last: int | None = None) -> list[Record[E]]:
        return await in_thread(self._plain.history, id, last=last)

    async def find(
        self,
        state: str | None = None,
        *,
        stuck: bool = False,
        after: str = "",
        limit: int | None = None,
    ) -> list[Summary]:
        find = self._plain.find
        return await in_thread(find, state, stuck=stuck, after=after, limit=limit)

    async def counts(self) -> dict[str, int]:
        return await in_thread(self._plain.counts)

    async def pending(self, id: str) -> list[PendingJob]:
        return await in_thread(self._plain.pending, id)

    async def retry(self, id: str) -> int:
        return await in_thread(self._plain.retry, id)

    async def skip(self, id: str) -> bool:
        return await in_thread(self._plain.skip, id)

    async def prune(
        self,
        id: str | None = None,
        *,
        before: float | datetime | None = None,
        keep: int | None = None,
        keys: bool = False,
    ) -> int:
        prune = self._plain.prune
        return await in_thread(prune, id, before=before, keep=keep, keys=keys)

    async def delete(self, id: str) -> None:
        await in_thread(self._plain.delete, id)

    async def _join(self, call: Callable[[object], T], connection: object) -> T:
        if isinstance(connection, sqlite3.Connection):
            # It may be used only in the thread that made it.
            return call(connection)
        database = self._ledger.engine.database
        return await in_thread(call, database.for_thread(connection))


class AsyncStore(BaseStore):
    """Keeps machines in SQLite or PostgreSQL. Making one does no I/O."""

    async def __aenter__(self) -> Self:
        await in_thread(self._engine.database.open)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await in_thread(self._engine.close)

    def machine(
        self,
        machine: AsyncMachine[S, E, A],
        actions: A,
        *,
        strict: bool = False,
        listeners: Iterable[Listener[S, E]] = (),
    ) -> AsyncInstances[S, E]:
        """Actions, plain or `async`, and listeners all run on the event loop."""
        on_loop = [partial(_tell_on_loop, listener) for listener in listeners]
        ledger = self._register(machine, actions, strict, on_loop)
        return AsyncInstances(ledger)

    async def run_pending(self) -> int:
        await Crew(shift := self._shift(), CONCURRENCY, POLL).drain()
        return shift.done

    def worker(
        self,
        *,
        concurrency: int = CONCURRENCY,
        poll: float = POLL,
        grace: float = GRACE,
    ) -> AbstractAsyncContextManager[None]:
        """Run due work for the length of an `async with` block.

        Jobs that outlast the block by `grace` seconds are cancelled, and left to the next
        worker.
        """
        shift = self._endless_shift(concurrency, poll)
        return Crew(shift, concurrency, poll).working(grace)

    async def upgrade(self, *, dry_run: bool = False) -> dict[str, Upgraded]:
        return await in_thread(self._upgrade, dry_run)


def _tell_on_loop(listener: Listener[S, E], step: Step[S, E]) -> None:
    calling_loop.get().call_soon_threadsafe(listener, step)
