"""What all the machines of one store share."""

import math
from collections.abc import Callable

from fsmgen.durable.database import Database
from fsmgen.durable.jobs import Retries
from fsmgen.durable.leases import Leases
from fsmgen.runtime import Clock


class Engine:
    def __init__(
        self, database: Database, clock: Clock, retries: Retries, lease: float
    ) -> None:
        if not 0 < lease < math.inf:
            raise ValueError(f"a lease lasts a positive number of seconds, not {lease}")
        self.database = database
        self.clock = clock
        self.retries = retries
        self.leases = Leases(database, clock, lease)
        # Called, from any thread, when there may be new work.
        self.wakers: set[Callable[[], object]] = set()

    def next_attempt(self, attempts: int) -> float | None:
        """When to try an action again, or None to park it."""
        wait = self.retries.wait_after(attempts)
        return None if wait is None else self.clock.now() + wait

    def wake(self) -> None:
        for wake in self.wakers.copy():
            wake()

    def close(self) -> None:
        self.leases.close()
        self.database.close()
