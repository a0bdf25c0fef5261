"""The transactions that fire the next timer, and that claim the next job.

The earliest row is always taken first, so one that can only fail must be set aside, or it
would hold up all the others.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec

from fsmgen.durable import holders, jobs
from fsmgen.durable.change import LOCK_ROW, SELECT_ROW, Change, Row
from fsmgen.durable.database import Cursor, Work
from fsmgen.durable.errors import (
    NewerVersion,
    StorageFailed,
    UnreadableInstance,
    summary,
)
from fsmgen.durable.jobs import Claim
from fsmgen.durable.leases import logger
from fsmgen.durable.ledger import AnyLedger
from fsmgen.durable.storable import Storable
from fsmgen.runtime import Job
from fsmgen.runtime.upgrades import Discarded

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
# Like everyone else, it locks the instance before the job, so there is no deadlock.
_ANY_JOB = (
    f"SELECT i.id, {_JOB} {_DUE_JOBS} ORDER BY j.due, j.instance, j.token LIMIT 1"
    " /*postgres FOR UPDATE OF i, j SKIP LOCKED */"
)
_LOCK_OWNER = (
    "SELECT serial, version FROM fsmgen_instances WHERE machine = ? AND id = ?"
    " /*postgres FOR UPDATE */"
)
_OWN_JOB = (
    f"SELECT {_JOB} FROM fsmgen_jobs j WHERE j.instance = ? AND j.due <= ?"
    " ORDER BY j.token LIMIT 1 /*postgres FOR UPDATE */"
)
_LEASES = "SELECT instance, token, lease FROM fsmgen_jobs WHERE"
_RUNNING = "lease IS NOT NULL AND due > ? AND due <= ? AND attempts <= ?"
_ALL_LEASES = f"{_LEASES} machine = ? AND {_RUNNING}"
_OWN_LEASES = (
    f"{_LEASES} instance = (SELECT serial FROM fsmgen_instances"
    f" WHERE machine = ? AND id = ?) AND {_RUNNING}"
)
_ANY_ROW = (
    f"{SELECT_ROW} {_DUE_ROWS} ORDER BY due LIMIT 1"
    " /*postgres FOR UPDATE SKIP LOCKED */"
)


class Found(NamedTuple):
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


class _HasSteps(Exception):
    """A claim turned out to need steps too, and those must outlive the process."""


class DueWork:
    """One turn at the work of a machine, or of its instance `id`."""

    def __init__(self, ledger: AnyLedger, id: str | None) -> None:
        self._ledger = ledger
        self._kind = ledger.kind
        self._engine = ledger.engine
        self._id = id
        # The row to set aside if the current transaction raises.
        self._suspect: Row | _JobRow | None = None

    def next_times(self) -> Any:
        """When the next timer and the next job are due. An idle worker takes no lock."""
        kind, database = self._kind, self._engine.database
        if self._id is None:
            every = (kind.name, kind.version, math.inf) * 2
            return database.read_queue(
                lambda c: c.execute(_NEXT_OF_ALL, every).fetchone()
            )
        one = (kind.name, self._id)
        found = database.read(lambda c: c.execute(_NEXT_OF_ONE, one).fetchone())
        return found or (None, None)

    def free_orphans(self) -> bool:
        """Make due the jobs whose workers are known to be dead. True if there were any."""
        engine, database = self._engine, self._engine.database
        if not database.HAS_ONE_HOST:
            return False
        now = engine.clock.now()
        query, whose = _ALL_LEASES, [self._kind.name]
        if self._id is not None:
            query, whose = _OWN_LEASES, [self._kind.name, self._id]
        # Later attempts wait for the lease, so that a burst of restarts parks nothing.
        attempts = engine.retries.attempts // 2
        values = (*whose, now, now + engine.leases.seconds, attempts)
        leased = database.read(lambda cursor: cursor.execute(query, values).fetchall())
        orphans = [each for each in leased if holders.has_died(each[2])]
        for serial, token, lease in orphans:
            database.write_claim(
                partial(jobs.expire, serial=serial, token=token, lease=lease, now=now)
            )
        return bool(orphans)

    def fire(self, until: float) -> Found | None:
        return self._guarded(self._engine.database.write, partial(self._fire, until))

    def claim(self) -> Found | None:
        database = self._engine.database
        try:
            return self._guarded(database.write_claim, partial(self._claim, False))
        except _HasSteps:
            return self._guarded(database.write, partial(self._claim, True))

    def _guarded(
        self,
        write: Callable[[Work[Found | None]], Found | None],
        work: Work[Found | None],
    ) -> Found | None:
        self._suspect = None
        try:
            return write(work)
        except (StorageFailed, NewerVersion, _HasSteps):
            raise
        except Exception as error:
            if (row := self._suspect) is None:
                raise
            if not isinstance(error, UnreadableInstance):
                error = UnreadableInstance(self._kind.name, row.id, error)
            logger.error("%s", error)
            self._engine.database.write(partial(self._set_aside, row, error.problem))
            return Found(row.id)

    def _set_aside(self, row: Row | _JobRow, problem: str, cursor: Cursor) -> None:
        """The deadlines stay in the agenda, and the next save restores `due` from them."""
        now = self._engine.clock.now()
        later = now + UNREADABLE_WAIT
        cursor.execute(
            "UPDATE fsmgen_instances SET fault = ?,"
            " due = CASE WHEN due > ? AND due < ? THEN due ELSE ? END WHERE serial = ?",
            (problem, now, later, later, row.serial),
        )
        if isinstance(row, _JobRow):
            cursor.execute(
                "UPDATE fsmgen_jobs SET due = ? WHERE instance = ? AND due <= ?",
                (later, row.serial, now),
            )

    def _fire(self, until: float, cursor: Cursor) -> Found | None:
        due = (self._kind.name, self._kind.version, until)
        if self._id is not None:
            row = self._ledger.row(cursor, self._id)
        elif found := cursor.execute(_ANY_ROW, due).fetchone():
            row = Row._make(found)
        else:
            return None
        self._suspect = row
        change = self._ledger.open(row, retry=True)
        change.advance()
        change.save(cursor)
        return Found(row.id, change)

    def _next_job(self, cursor: Cursor) -> _JobRow | None:
        kind, clock = self._kind, self._engine.clock
        if self._id is None:
            due = (kind.name, kind.version, clock.now())
            found = cursor.execute(_ANY_JOB, due).fetchone()
            return _JobRow._make(found) if found else None
        own = cursor.execute(_LOCK_OWNER, (kind.name, self._id)).fetchone()
        if own is None:
            return None
        kind.check_version(self._id, own[1])
        found = cursor.execute(_OWN_JOB, (own[0], clock.now())).fetchone()
        return _JobRow(self._id, *found) if found else None

    def _claim(self, may_step: bool, cursor: Cursor) -> Found | None:
        engine = self._engine
        self._suspect = row = self._next_job(cursor)
        if row is None:
            return None
        # SQLite lets a column hold any type, and no update would find such a row again.
        msgspec.convert(row.token, int)
        lease_end = engine.clock.now() + engine.leases.seconds
        schedule = partial(
            jobs.schedule, cursor, row.serial, row.token, attempts=row.attempts
        )
        if row.lease in engine.leases:
            # The clock has jumped, and the job is still running here.
            schedule(due=lease_end, lease=row.lease)
            return Found(row.id)
        if row.lease is not None and row.attempts >= engine.retries.attempts:
            name = self._kind.name
            logger.error("%s %r: parked a job that ends its worker", name, row.id)
            schedule(due=None, error="its worker died on the last attempt")
            return Found(row.id)

        if row.effect is None:
            change, job = self._task_in(cursor, row, may_step)
        else:
            change, job = None, self._action_in(cursor, row)
        if job is None:
            return Found(row.id, change)
        lease, attempts = holders.new_lease(), row.attempts + 1
        schedule(due=lease_end, lease=lease, attempts=attempts)
        claim = Claim(self._ledger, row.id, row.serial, job, lease, attempts)
        return Found(row.id, change, claim)

    def _action_in(self, cursor: Cursor, row: _JobRow) -> Job | None:
        """One that does not load has failed, so an operator can skip it in the end."""
        try:
            machine = Storable(self._kind.machine, row.version)
            return Job(row.token, machine.load_effect(row.effect))
        except Discarded:
            jobs.remove(cursor, row.serial, row.token)
            jobs.unblock(cursor, row.serial, self._engine.clock.now())
        except Exception as error:
            problem = f"does not load: {summary(error)}"
            logger.error("%s %r: an action %s", self._kind.name, row.id, problem)
            attempts = row.attempts + 1
            due = self._engine.next_attempt(attempts)
            jobs.schedule(
                cursor, row.serial, row.token, due=due, attempts=attempts, error=problem
            )
        return None

    def _task_in(
        self, cursor: Cursor, row: _JobRow, may_step: bool
    ) -> tuple[Change[Any, Any], Job | None]:
        """Overdue timers go first, so a task whose state has timed out never begins."""
        stored = Row._make(cursor.execute(LOCK_ROW, (row.serial,)).fetchone())
        change = self._ledger.open(stored)
        change.advance()
        if change.steps:
            if not may_step:
                raise _HasSteps
            change.save(cursor)
        for job in change.instance.tasks:
            if job.token == row.token:
                return change, job
        jobs.remove(cursor, row.serial, row.token)
        return change, None
