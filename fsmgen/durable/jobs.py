"""The queue of actions and tasks, in `fsmgen_jobs`.

An action's row holds its effect. A task's does not, because the agenda has it.

A job waits until every earlier action of its instance has succeeded. It does not wait for
a task, which may take hours. So a row is in one of these conditions:

    blocked   no `due`, no `error`
    ready     `due`, which after a failure is the time of the next attempt
    running   `lease`; `due` is when that runs out, and another worker may take over
    parked    no `due`, and an `error`

Whoever changes these rows holds their instance's lock, except to change their own lease.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fsmgen.durable.database import Cursor
from fsmgen.runtime import Current, Job

if TYPE_CHECKING:
    from fsmgen.durable.change import Kind
    from fsmgen.durable.ledger import Ledger


@dataclass(frozen=True)
class Retries:
    """How often an action is tried before it is parked, and the waits in seconds.

    Each wait is twice the last, up to `longest`.
    """

    attempts: int = 20
    first: float = 1.0
    longest: float = 600.0

    def __post_init__(self) -> None:
        if self.attempts < 1 or not 0 <= self.first <= self.longest < math.inf:
            raise ValueError("retries need attempts >= 1 and 0 <= first <= longest")

    def wait_after(self, attempts: int) -> float | None:
        if attempts >= self.attempts:
            return None
        return min(self.first * 2.0 ** min(attempts - 1, 64), self.longest)


@dataclass(eq=False)
class Claim:
    """A job that this process has leased."""

    ledger: "Ledger[Any, Any]"
    id: str
    serial: int
    job: Job
    lease: str
    attempts: int
    # Stops the job, where that can be done, once nobody waits for it.
    interrupt: Callable[[], object] | None = None

    def _current(self) -> Current:
        key = f"{self.ledger.kind.name}:{self.id}:{self.serial}:{self.job.token}"
        return Current(self.id, key)


def add(
    cursor: Cursor,
    kind: "Kind[Any, Any]",
    serial: int,
    job: Job,
    effect: str | None,
    now: float,
) -> None:
    cursor.execute(
        "INSERT INTO fsmgen_jobs (instance, token, machine, version, name, effect, due)"
        " VALUES (?, ?, ?, ?, ?, ?, CASE WHEN NOT EXISTS (SELECT 1 FROM fsmgen_jobs"
        " WHERE instance = ? AND effect IS NOT NULL) THEN ? END)",
        (serial, job.token, kind.name, kind.version, job.effect.NAME, effect)
        + (serial, now),
    )


def remove(cursor: Cursor, serial: int, token: int) -> None:
    cursor.execute(
        "DELETE FROM fsmgen_jobs WHERE instance = ? AND token = ?", (serial, token)
    )


def unblock(cursor: Cursor, serial: int, now: float) -> None:
    """Make ready the next action, and the tasks that come before it."""
    cursor.execute(
        "UPDATE fsmgen_jobs SET due = ?"
        " WHERE instance = ? AND due IS NULL AND error IS NULL AND token <= coalesce("
        "(SELECT token FROM fsmgen_jobs WHERE instance = ? AND effect IS NOT NULL"
        " ORDER BY token LIMIT 1), 9223372036854775807)",
        (now, serial, serial),
    )


def schedule(
    cursor: Cursor,
    serial: int,
    token: int,
    *,
    due: float | None,
    attempts: int,
    lease: str | None = None,
    error: str | None = None,
) -> None:
    cursor.execute(
        "UPDATE fsmgen_jobs SET due = ?, attempts = ?, lease = ?,"
        " error = coalesce(?, error) WHERE instance = ? AND token = ?",
        (due, attempts, lease, error, serial, token),
    )


_OURS = "WHERE instance = ? AND token = ? AND lease = ?"


def complete(cursor: Cursor, claim: Claim, now: float) -> None:
    """After a lost lease it is for the new holder to let the next action begin."""
    if cursor.execute(f"DELETE FROM fsmgen_jobs {_OURS}", _ours(claim)).rowcount:
        unblock(cursor, claim.serial, now)


def fail(cursor: Cursor, claim: Claim, due: float | None, error: str) -> None:
    cursor.execute(
        f"UPDATE fsmgen_jobs SET due = ?, error = ?, lease = NULL {_OURS}",
        (due, error, *_ours(claim)),
    )


def renew(cursor: Cursor, claim: Claim, until: float) -> bool:
    """False if the job has been cancelled, or taken over.

    A locked row is passed over: nobody can claim it, and other leases must not wait.
    """
    cursor.execute(
        "UPDATE fsmgen_jobs SET due = ? WHERE (instance, token) IN (SELECT instance, token"
        f" FROM fsmgen_jobs {_OURS} /*postgres FOR UPDATE SKIP LOCKED */)",
        (until, *_ours(claim)),
    )
    query = f"SELECT 1 FROM fsmgen_jobs {_OURS}"
    return bool(cursor.execute(query, _ours(claim)).fetchall())


def give_back(cursor: Cursor, claim: Claim, now: float) -> None:
    """Let another worker begin at once. The attempt does not count."""
    cursor.execute(
        f"UPDATE fsmgen_jobs SET due = ?, attempts = attempts - 1, lease = NULL {_OURS}",
        (now, *_ours(claim)),
    )


def expire(cursor: Cursor, serial: int, token: int, lease: str, now: float) -> None:
    """End a dead holder's lease early. The attempt counts."""
    cursor.execute(
        f"UPDATE fsmgen_jobs SET due = ? {_OURS}", (now, serial, token, lease)
    )


def _ours(claim: Claim) -> tuple[int, int, str]:
    return claim.serial, claim.job.token, claim.lease
