"""What `Store` and `AsyncStore` have in common."""

import math
from collections.abc import Iterable

from fsmgen.durable.change import Kind
from fsmgen.durable.connecting import Location, database_at
from fsmgen.durable.dispatch import Shift
from fsmgen.durable.engine import Engine
from fsmgen.durable.errors import StoreError
from fsmgen.durable.jobs import Retries
from fsmgen.durable.ledger import AnyLedger, Ledger
from fsmgen.durable.sqlite import Synchronous
from fsmgen.durable.sweep import Upgraded, upgrade
from fsmgen.runtime import Clock, Listener, Machine
from fsmgen.runtime.clocks import SYSTEM_CLOCK
from fsmgen.runtime.machine import E, S

CONCURRENCY = 8
POLL = 0.5
GRACE = 20.0


class BaseStore:
    def __init__(
        self,
        location: Location,
        *,
        clock: Clock = SYSTEM_CLOCK,
        retries: Retries = Retries(),  # noqa: B008
        lease: float = 30.0,
        synchronous: Synchronous = "full",
    ) -> None:
        """`location` is the path of a SQLite file, or a postgresql:// URL.

        A job whose worker has been silent for `lease` seconds goes to another worker.
        `synchronous` is SQLite's setting: with "normal", a power cut may undo the last steps.
        """
        database = database_at(location, synchronous=synchronous)
        self._engine = Engine(database, clock, retries, lease)
        self._ledgers: dict[str, AnyLedger] = {}
        self._opened()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self._engine.database.label}>"

    @property
    def machines(self) -> list[str]:
        """The names of the machines that have been added."""
        return list(self._ledgers)

    def _opened(self) -> None:
        """The constructor's last step."""

    def _register(
        self,
        machine: Machine[S, E],
        actions: object,
        strict: bool,
        listeners: Iterable[Listener[S, E]],
    ) -> Ledger[S, E]:
        """A later call for the same machine decides which code and actions workers use."""
        kind = Kind(machine)
        earlier = self._ledgers.get(kind.name)
        is_namesake = earlier and earlier.kind.machine is not machine
        if earlier and is_namesake and earlier.kind.version == kind.version:
            raise StoreError(
                f"this store already has another machine named {kind.name}"
            )
        ledger = Ledger(self._engine, kind, actions, strict, listeners)
        self._ledgers[kind.name] = ledger
        self._engine.wake()
        return ledger

    def _shift(self) -> Shift:
        return Shift(self._engine, self._ledgers.values())

    def _endless_shift(self, concurrency: int, poll: float) -> Shift:
        if concurrency < 1 or not 0 < poll < math.inf:
            raise ValueError("a worker needs concurrency >= 1 and poll > 0")
        return Shift(self._engine, self._ledgers.values(), endless=True)

    def _upgrade(self, dry_run: bool) -> dict[str, Upgraded]:
        return {name: upgrade(each, dry_run) for name, each in self._ledgers.items()}
