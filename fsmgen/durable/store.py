"""The store for code without an event loop. Any number of threads may share one."""

import inspect
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from functools import partial
from typing import Any, Generic, Self, TypeVar

from msgspec import structs

from fsmgen.durable import catalog, pruning, threads
from fsmgen.durable.base_store import CONCURRENCY, POLL, BaseStore
from fsmgen.durable.catalog import PendingJob, Record, Summary
from fsmgen.durable.dispatch import Shift
from fsmgen.durable.ledger import Ledger
from fsmgen.durable.storable import Storable
from fsmgen.durable.sweep import Upgraded
from fsmgen.runtime import Listener, SyncMachine
from fsmgen.runtime.machine import E, S, Start

A = TypeVar("A")


class Instances(Generic[S, E]):
    """The stored instances of one machine."""

    def __init__(self, ledger: Ledger[S, E]) -> None:
        self._ledger = ledger
        self._engine = ledger.engine
        self._database = ledger.engine.database
        self._name = ledger.kind.name

    def start(self, id: str, start: Start[S], *, connection: object = None) -> S:
        """Store what the module's `start()` returned. Raises `DuplicateInstance`."""
        return self._ledger.start(id, start, connection)

    def send(
        self, id: str, event: E, *, key: str | None = None, connection: object = None
    ) -> S:
        """Commit the overdue timers and the event, and return the new state.

        It runs no action or task. An event with a `key` that this instance has seen changes
        nothing. Given a `connection`, it becomes a part of that one's transaction.
        """
        return self._ledger.send(id, event, key, connection)

    def settle(self, id: str) -> S:
        """Run this instance's due work, except what another worker has begun."""
        threads.drain(Shift(self._engine, [self._ledger], id=id))
        return self.get(id)

    def get(self, id: str) -> S:
        """The state as it was last committed. Raises `UnknownInstance`."""
        return self._ledger.get(id)

    def history(self, id: str, *, last: int | None = None) -> list[Record[E]]:
        """The instance's steps, or the `last` few, oldest first."""
        records = self._database.read(
            lambda c: catalog.history(c, self._name, id, last)
        )
        for place, record in enumerate(records):
            if record.data is not None and record.cause != "start":
                with suppress(ValueError):
                    machine = Storable(self._ledger.kind.machine, record.version)
                    event = machine.load_event(record.data.encode())
                    records[place] = structs.replace(record, event=event)
        return records

    def find(
        self,
        state: str | None = None,
        *,
        stuck: bool = False,
        after: str = "",
        limit: int | None = None,
    ) -> list[Summary]:
        """The instances in a state, which may be a parent, ordered by id.

        `stuck` keeps those that need an operator. `after` is the last id of the page before.
        """
        find = partial(catalog.find, stuck=stuck, after=after, limit=limit)
        found = self._database.read(lambda cursor: find(cursor, self._name, state))
        module: Any = self._ledger.kind.machine
        if not found and state is not None and state not in list(module.StateName):
            known = ", ".join(module.StateName)
            raise ValueError(f"{self._name} has no state {state!r}; it has: {known}")
        return found

    def counts(self) -> dict[str, int]:
        """How many instances there are for each value of the `state` column."""
        return self._database.read(lambda cursor: catalog.counts(cursor, self._name))

    def pending(self, id: str) -> list[PendingJob]:
        """The actions and tasks that have not yet succeeded, in order."""
        return self._database.read(lambda c: catalog.pending(c, self._name, id))

    def retry(self, id: str) -> int:
        """Make the instance's failed jobs and steps due now. Returns their number."""
        now = self._engine.clock.now()
        count = self._database.write(lambda c: catalog.retry(c, self._name, id, now))
        self._engine.wake()
        return count

    def skip(self, id: str) -> bool:
        """Give up the instance's parked action. Returns whether it had one."""
        now = self._engine.clock.now()
        count = self._database.write(lambda c: catalog.skip(c, self._name, id, now))
        self._engine.wake()
        return count > 0

    def prune(
        self,
        id: str | None = None,
        *,
        before: float | datetime | None = None,
        keep: int | None = None,
        keys: bool = False,
    ) -> int:
        """Delete history older than `before`, except each instance's last `keep` steps.

        With `keys`, keys older than `before` are forgotten too. Returns the number of steps.
        """
        return pruning.prune(
            self._database, self._name, id, before=before, keep=keep, keys=keys
        )

    def delete(self, id: str) -> None:
        """Remove an instance, with its history and its pending work."""
        self._database.write(lambda cursor: catalog.delete(cursor, self._name, id))


class Store(BaseStore):
    """Keeps machines in SQLite or PostgreSQL."""

    def _opened(self) -> None:
        self._engine.database.open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.close()

    def machine(
        self,
        machine: SyncMachine[S, E, A],
        actions: A,
        *,
        strict: bool = False,
        listeners: Iterable[Listener[S, E]] = (),
    ) -> Instances[S, E]:
        """The instances of a generated module. Workers serve the machines named here."""
        _refuse_async(machine, actions)
        return Instances(self._register(machine, actions, strict, listeners))

    def run_pending(self) -> int:
        """Run all due timers, actions and tasks, one by one. Returns their number."""
        threads.drain(shift := self._shift())
        return shift.done

    def worker(
        self, *, concurrency: int = CONCURRENCY, poll: float = POLL
    ) -> AbstractContextManager[None]:
        """Run due work in background threads for the length of a `with` block.

        It sees other processes' work within `poll` seconds. Leaving the block waits for the
        jobs that have begun.
        """
        shift = self._endless_shift(concurrency, poll)
        return threads.working(shift, concurrency, poll)

    def upgrade(self, *, dry_run: bool = False) -> dict[str, Upgraded]:
        """Bring every instance up to its machine's version, or only try to."""
        return self._upgrade(dry_run)


def _refuse_async(machine: Any, actions: object) -> None:
    """Found only when it is run, an async task would reach the machine as a failure."""
    for name in vars(machine.Actions):
        if inspect.iscoroutinefunction(getattr(actions, name, None)):
            raise TypeError(f"{name} is async, so it needs an AsyncStore")
