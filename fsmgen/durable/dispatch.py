"""The transactions of a worker: firing timers, claiming jobs, and storing how they ended.

Nothing here runs a job or waits, so threads and asyncio use it alike.
"""

import math
import secrets
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from fsmgen.durable import jobs
from fsmgen.durable.change import SELECT_ROW, Change, Row
from fsmgen.durable.database import Cursor
from fsmgen.durable.engine import Engine
from fsmgen.durable.errors import InstanceError, UnreadableInstance, summary
from fsmgen.durable.jobs import Claim
from fsmgen.durable.leases import logger
from fsmgen.durable.ledger import Ledger, check_name
from fsmgen.durable.storable import Storable
from fsmgen.runtime import Job, Runaway
from fsmgen.runtime.runner import MAX_STEPS

AnyLedger: TypeAlias = Ledger[Any, Any]

# A row that does not load is tried again this much later. During a deploy it may well be
# one that the next worker can read.
UNREADABLE_WAIT = 60.0

_DUE_ROWS = "WHERE machine = ? AND version <= ? AND due <= ?"
# CROSS JOIN tells SQLite to begin with the jobs.
_DUE_JOBS = (
    "FROM fsmgen_jobs j CROSS JOIN fsmgen_instances i"
    " WHERE i.serial = j.instance AND j.machine = ? AND i.version <= ? AND j.due <= ?"
)
_NEXT_OF_ALL = (
    f"SELECT (SELECT due FROM fsmgen_instances {_DUE_ROWS} ORDER BY due LIMIT 1),"
    f" (SELECT j.due {_DUE_JOBS} ORDER BY j.due LIMIT 1)"
)
_NEXT_OF_ONE = (
    "SELECT due, (SELECT min(j.due) FROM fsmgen_jobs j WHERE j.instance = serial)"
    " FROM fsmgen_instances WHERE machine = ? AND id = ?"
)
_JOB = "j.instance, j.token, j.attempts, j.lease, j.version, CAST(j.effect AS BLOB)"
_ANY_JOB = (
    f"SELECT i.id, {_JOB} {_DUE_JOBS} ORDER BY j.due, j.instance, j.token LIMIT 1"
    " /*postgres FOR UPDATE SKIP LOCKED */"
)
_OWN_JOB = (
    f"SELECT {_JOB} FROM fsmgen_jobs j WHERE j.instance = ? AND j.due <= ?"
    " ORDER BY j.token LIMIT 1 /*postgres FOR UPDATE */"
)
_ANY_ROW = (
    f"{SELECT_ROW} {_DUE_ROWS} ORDER BY due LIMIT 1"
    " /*postgres FOR UPDATE SKIP LOCKED */"
)
_LOCK_ROW = f"{SELECT_ROW} WHERE serial = ? /*postgres FOR UPDATE */"


class _Found(NamedTuple):
    """What came of one piece of due work."""

    id: str
    change: Change[Any, Any] | None = None
    claim: Claim | None = None


class _JobRow(NamedTuple):
    id: str
    serial: int
    token: int
    attempts: int
    lease: str | None
    version: int
    effect: Any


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
        self._turns = 0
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
            timer, job = self.engine.database.read(partial(self._peek, ledger))
            now = self.engine.clock.now()
            if timer is not None and timer <= self._horizon:
                self.next_due = min(self.next_due, timer)
                if timer <= now:
                    self._commit(ledger, partial(self._fire, ledger))
            if job is not None and has_room:
                self.next_due = min(self.next_due, job)
                if job <= now and (
                    claim := self._commit(ledger, partial(self._claim, ledger))
                ):
                    return claim
        return None

    def pause(self, poll: float) -> float:
        """How long to wait after an idle turn. What is due but locked is not spun on."""
        return min(poll, max(self.next_due - self.engine.clock.now(), 0.01))

    def finish(self, claim: Claim, result: object, error: BaseException | None) -> None:
        """Store that a job returned `result`, or raised `error`."""
        ledger = claim.ledger
        claim.interrupt = None
        store = self._finish_task if claim.job.is_task else self._finish_action
        try:
            work = partial(store, ledger, claim, result, error)
            change = self.engine.database.write(work)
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

    def _peek(self, ledger: AnyLedger, cursor: Cursor) -> Any:
        """When the next timer and the next job are due. An idle worker takes no lock."""
        kind = ledger.kind
        if self._id is None:
            everything = (kind.name, kind.version, math.inf)
            return cursor.execute(_NEXT_OF_ALL, everything * 2).fetchone()
        found = cursor.execute(_NEXT_OF_ONE, (kind.name, self._id)).fetchone()
        return found or (None, None)

    def _commit(self, ledger: AnyLedger, work: Any) -> Claim | None:
        found: _Found | None = self.engine.database.write(work)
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

    def _fire(self, ledger: AnyLedger, cursor: Cursor) -> _Found | None:
        kind, now = ledger.kind, self.engine.clock.now()
        if self._id is not None:
            row = ledger.row(cursor, self._id)
        elif found := cursor.execute(
            _ANY_ROW, (kind.name, kind.version, min(now, self._horizon))
        ).fetchone():
            row = Row._make(found)
        else:
            return None
        if change := self._catch_up(ledger, cursor, row, retry=True):
            change.save(cursor)
        return _Found(row.id, change)

    def _catch_up(
        self, ledger: AnyLedger, cursor: Cursor, row: Row, *, retry: bool = False
    ) -> Change[Any, Any] | None:
        """Take the steps that are due. None if the row has been set aside."""
        try:
            change = ledger.open(row, retry=retry)
        except UnreadableInstance as error:
            logger.error("%s", error)
            later = self.engine.clock.now() + UNREADABLE_WAIT
            cursor.execute(
                "UPDATE fsmgen_instances SET fault = ?, due = ? WHERE serial = ?",
                (error.problem, later, row.serial),
            )
            return None
        change.advance()
        return change

    def _claim(self, ledger: AnyLedger, cursor: Cursor) -> _Found | None:
        kind, engine = ledger.kind, self.engine
        if self._id is None:
            due = (kind.name, kind.version, engine.clock.now())
            found = cursor.execute(_ANY_JOB, due).fetchone()
        else:
            own = ledger.row(cursor, self._id)
            kind.check_version(own)
            found = cursor.execute(
                _OWN_JOB, (own.serial, engine.clock.now())
            ).fetchone()
            found = found and (own.id, *found)
        if found is None:
            return None

        row, now = _JobRow._make(found), engine.clock.now()
        schedule = partial(
            jobs.schedule, cursor, row.serial, row.token, attempts=row.attempts
        )
        if row.lease in engine.leases:
            # The clock has jumped, and the job is still running here.
            schedule(due=now + engine.leases.seconds, lease=row.lease)
            return _Found(row.id)
        if row.lease is not None and row.attempts >= engine.retries.attempts:
            logger.error("%s %r: parked a job that ends its worker", kind.name, row.id)
            schedule(due=None, error="its worker died on the last attempt")
            return _Found(row.id)

        if row.effect is None:
            change, job = self._task_in(ledger, cursor, row)
        else:
            change, job = None, self._action_in(ledger, cursor, row)
        if job is None:
            return _Found(row.id, change)
        lease, attempts = secrets.token_hex(8), row.attempts + 1
        schedule(due=now + engine.leases.seconds, lease=lease, attempts=attempts)
        claim = Claim(ledger, row.id, row.serial, job, lease, attempts)
        return _Found(row.id, change, claim)

    def _action_in(self, ledger: AnyLedger, cursor: Cursor, row: _JobRow) -> Job | None:
        try:
            machine = Storable(ledger.kind.machine, row.version)
            return Job(row.token, machine.load_effect(row.effect))
        except Exception as error:
            problem = f"does not load: {summary(error)}"
            logger.error("%s %r: an action %s", ledger.kind.name, row.id, problem)
            attempts = row.attempts + 1
            due = self._next_attempt(attempts)
            jobs.schedule(
                cursor, row.serial, row.token, due=due, attempts=attempts, error=problem
            )
            return None

    def _task_in(
        self, ledger: AnyLedger, cursor: Cursor, row: _JobRow
    ) -> tuple[Change[Any, Any] | None, Job | None]:
        """Overdue timers go first, so a task whose state has timed out never begins."""
        stored = Row._make(cursor.execute(_LOCK_ROW, (row.serial,)).fetchone())
        change = self._catch_up(ledger, cursor, stored)
        if change is None:
            due = self.engine.clock.now() + UNREADABLE_WAIT
            jobs.schedule(cursor, row.serial, row.token, due=due, attempts=row.attempts)
            return None, None
        if change.steps:
            change.save(cursor)
        for job in change.instance.tasks:
            if job.token == row.token:
                return change, job
        jobs.remove(cursor, row.serial, row.token)
        return change, None

    def _finish_task(
        self,
        ledger: AnyLedger,
        claim: Claim,
        result: object,
        error: BaseException | None,
        cursor: Cursor,
    ) -> Change[Any, Any] | None:
        found = cursor.execute(_LOCK_ROW, (claim.serial,)).fetchone()
        if found is None:
            return None
        if error is not None:
            logger.debug("task %s raised", claim.job.effect.NAME, exc_info=error)
        change = ledger.open(Row._make(found))
        outcome = change.machine.outcome(claim.job, result, error)
        change.instance.finish(claim.job, outcome, change.now)
        change.advance()
        jobs.remove(cursor, claim.serial, claim.job.token)
        change.save(cursor)
        return change

    def _finish_action(
        self,
        ledger: AnyLedger,
        claim: Claim,
        result: object,
        error: BaseException | None,
        cursor: Cursor,
    ) -> Change[Any, Any] | None:
        cursor.execute(
            "SELECT 1 FROM fsmgen_instances WHERE serial = ? /*postgres FOR UPDATE */",
            (claim.serial,),
        ).fetchall()
        if error is None:
            jobs.complete(cursor, claim, self.engine.clock.now())
            return None
        due = self._next_attempt(claim.attempts)
        jobs.fail(cursor, claim, due, summary(error))
        (logger.error if due is None else logger.warning)(
            "%s %r: action %s raised on attempt %d, and %s",
            *(ledger.kind.name, claim.id, claim.job.effect.NAME, claim.attempts),
            "is parked" if due is None else "will be tried again",
            exc_info=error,
        )
        return None

    def _next_attempt(self, attempts: int) -> float | None:
        wait = self.engine.retries.wait_after(attempts)
        return None if wait is None else self.engine.clock.now() + wait
