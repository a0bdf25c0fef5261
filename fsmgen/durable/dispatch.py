"""A worker's pass over the due work: whose turn it is, and when to look again.

Nothing here runs a job, so threads and asyncio use it alike.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable
from functools import partial

from fsmgen.durable import endings, jobs
from fsmgen.durable.database import T, Work
from fsmgen.durable.due_work import DueWork, Found
from fsmgen.durable.engine import Engine
from fsmgen.durable.errors import InstanceError, StorageFailed
from fsmgen.durable.jobs import Claim
from fsmgen.durable.leases import logger
from fsmgen.durable.ledger import AnyLedger, check_name
from fsmgen.runtime import Runaway
from fsmgen.runtime.runner import MAX_STEPS

# How often to try to store the end of a job while the database is away.
_OUTAGE_WAIT = 0.25


class Shift:
    """One worker's pass over the due work of some machines, or of the instance `id`.

    A shift that is not `endless` fires only the timers that were due when it began, unless
    it is for one instance, and raises `Runaway` for an instance that never comes to rest.
    """

    def __init__(
        self,
        engine: Engine,
        ledgers: Iterable[AnyLedger],
        *,
        id: str | None = None,
        endless: bool = False,
    ) -> None:
        if id is not None:
            check_name("an id", id)
        self.engine = engine
        self._ledgers = ledgers
        self._id = id
        self._horizon = math.inf if endless or id else engine.clock.now()
        self._steps: Counter[tuple[str, str]] | None = None if endless else Counter()
        # A job's end is worth waiting for, or an outage would run it twice.
        self._patience = engine.leases.seconds if endless else 0.0
        self._turns = 0
        # The machines whose leases have been searched for those of dead workers.
        self._searched: set[str] = set()
        # How many times timers were fired, or a job was claimed.
        self.done = 0
        # After a turn: whether it found anything, and else when there will be something.
        self.is_busy = False
        self.next_due = math.inf

    def turn(self, *, has_room: bool = True) -> Claim | None:
        """Fire one instance's timers and claim one job, if any are due.

        Whoever gets a claim must pass it to `finish` or to `give_back`.
        """
        ledgers = list(self._ledgers)
        self._turns += 1
        self.is_busy, self.next_due = False, math.inf
        for place in range(len(ledgers)):
            ledger = ledgers[(self._turns + place) % len(ledgers)]
            due = DueWork(ledger, self._id)
            timer, job = due.next_times()
            now = self.engine.clock.now()
            if timer is not None and timer <= self._horizon:
                self.next_due = min(self.next_due, timer)
                if timer <= now:
                    self._take_in(ledger, due.fire(min(now, self._horizon)))
            if job is not None and has_room:
                self.next_due = min(self.next_due, job)
                if job <= now and (claim := self._take_in(ledger, due.claim())):
                    return claim
                if job > now and ledger.kind.name not in self._searched:
                    self._searched.add(ledger.kind.name)
                    self.is_busy |= due.free_orphans()
        return None

    def pause(self, poll: float) -> float:
        """How long to wait after an idle turn. What is due but locked is not spun on."""
        return min(poll, max(self.next_due - self.engine.clock.now(), 0.01))

    def finish(self, claim: Claim, result: object, error: BaseException | None) -> None:
        """Store that a job returned `result`, or raised `error`."""
        ledger = claim.ledger
        claim.interrupt = None
        store = endings.store_outcome if claim.job.is_task else endings.store_attempt
        try:
            change = self._persist(partial(store, claim, result, error))
        except InstanceError as problem:
            logger.error("%s; its task will be run again", problem)
            return
        finally:
            self.engine.leases.drop(claim)
        if change is not None:
            ledger.announce(change)

    def give_back(self, claim: Claim) -> None:
        self.engine.leases.drop(claim)
        now = self.engine.clock.now()
        self.engine.database.write(partial(jobs.give_back, claim=claim, now=now))

    def abandon(self, claim: Claim) -> None:
        """Like `give_back`, but the attempt counts."""
        self.engine.leases.drop(claim)
        job, now = (claim.serial, claim.job.token, claim.lease), self.engine.clock.now()
        self.engine.database.write(lambda cursor: jobs.expire(cursor, *job, now))

    def _persist(self, work: Work[T]) -> T:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return self.engine.database.write(work)
            except StorageFailed:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(_OUTAGE_WAIT)

    def _take_in(self, ledger: AnyLedger, found: Found | None) -> Claim | None:
        if found is None:
            return None
        self.is_busy = True
        self.done += 1
        if found.claim is not None:
            self.engine.leases.hold(found.claim)
        if found.change is not None:
            ledger.announce(found.change)
        if found.change is not None and self._steps is not None:
            instance = ledger.kind.name, found.id
            self._steps[instance] += len(found.change.steps) or 1
            if self._steps[instance] > MAX_STEPS:
                if found.claim is not None:
                    self.give_back(found.claim)
                raise Runaway.after(MAX_STEPS, found.change.instance.state)
        return found.claim
