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

    def wake(self) -> None:
        for wake in self.wakers.copy():
            wake()

    def close(self) -> None:
        self.leases.close()
        self.database.close()
