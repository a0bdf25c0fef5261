"""Keeps this process's claims alive.

A thread does it, so that a blocking task or a busy event loop does not lose its lease. The
thread exists only while there are claims.
"""

import logging
import threading

from fsmgen.durable import jobs
from fsmgen.durable.database import Cursor, Database
from fsmgen.durable.errors import StoreError
from fsmgen.durable.jobs import Claim
from fsmgen.runtime import Clock

logger = logging.getLogger("fsmgen.durable")


class Leases:
    def __init__(self, database: Database, clock: Clock, seconds: float) -> None:
        self.seconds = seconds
        self._database = database
        self._clock = clock
        self._held: dict[str, Claim] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def __contains__(self, lease: object) -> bool:
        return lease in self._held

    def hold(self, claim: Claim) -> None:
        with self._lock:
            self._held[claim.lease] = claim
            # A thread does not survive a fork.
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(
                    target=self._keep, name="fsmgen-leases", daemon=True
                )
                self._thread.start()

    def drop(self, claim: Claim) -> None:
        with self._lock:
            self._held.pop(claim.lease, None)

    def interrupt(self, serial: int, token: int) -> None:
        """Stop a task whose state has been left, if it runs here."""
        for claim in self._claims():
            if (claim.serial, claim.job.token) == (serial, token):
                self._lose(claim)

    def close(self) -> None:
        self._closing.set()
        if thread := self._thread:
            thread.join()
        self._closing.clear()

    def _claims(self) -> list[Claim]:
        with self._lock:
            return list(self._held.values())

    def _lose(self, claim: Claim) -> None:
        self.drop(claim)
        if interrupt := claim.interrupt:
            interrupt()

    def _keep(self) -> None:
        while not self._closing.wait(self.seconds / 3):
            with self._lock:
                if not self._held:
                    self._thread = None
                    return
            try:
                for claim in self._database.write_renewal(self._renew):
                    self._lose(claim)
            except StoreError as error:
                logger.warning("could not renew the leases: %s", error)

    def _renew(self, cursor: Cursor) -> list[Claim]:
        """Returns the claims that have been lost."""
        until = self._clock.now() + self.seconds
        return [each for each in self._claims() if not jobs.renew(cursor, each, until)]
