"""The transactions that store how a job ended."""

from typing import Any

from fsmgen.durable import jobs
from fsmgen.durable.change import LOCK_ROW, Change, Row
from fsmgen.durable.database import Cursor
from fsmgen.durable.errors import summary
from fsmgen.durable.jobs import Claim
from fsmgen.durable.leases import logger


def store_outcome(
    claim: Claim, result: object, error: BaseException | None, cursor: Cursor
) -> Change[Any, Any] | None:
    """Offer the machine a task's outcome. The runtime drops one that is outdated."""
    found = cursor.execute(LOCK_ROW, (claim.serial,)).fetchone()
    if found is None:
        return None
    if error is not None:
        logger.debug("task %s raised", claim.job.effect.NAME, exc_info=error)
    change = claim.ledger.open(Row._make(found))
    outcome = change.machine.outcome(claim.job, result, error)
    change.instance.finish(claim.job, outcome, change.now)
    change.advance()
    jobs.remove(cursor, claim.serial, claim.job.token)
    change.save(cursor)
    return change


def store_attempt(
    claim: Claim, result: object, error: BaseException | None, cursor: Cursor
) -> Change[Any, Any] | None:
    """Let the work behind an action go ahead, or plan its next attempt."""
    engine = claim.ledger.engine
    cursor.execute(
        "SELECT 1 FROM fsmgen_instances WHERE serial = ? /*postgres FOR UPDATE */",
        (claim.serial,),
    ).fetchall()
    if error is None:
        jobs.complete(cursor, claim, engine.clock.now())
        return None
    due = engine.next_attempt(claim.attempts)
    jobs.fail(cursor, claim, due, summary(error))
    (logger.error if due is None else logger.warning)(
        "%s %r: action %s raised on attempt %d, and %s",
        *(claim.ledger.kind.name, claim.id, claim.job.effect.NAME, claim.attempts),
        "is parked" if due is None else "will be tried again",
        exc_info=error,
    )
    return None
