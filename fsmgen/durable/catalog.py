"""Looking into a store, and mending it. None of this needs the machines' code."""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from fsmgen.durable import jobs
from fsmgen.durable.database import Cursor
from fsmgen.durable.errors import UnknownInstance
from fsmgen.durable.ledger import check_name
from fsmgen.runtime.steps import Cause

E_co = TypeVar("E_co", covariant=True)

_NO_LIMIT = 2**62
_PARKED = "due IS NULL AND error IS NOT NULL"


class Summary(Struct, frozen=True):
    """What an instance is doing. Times are seconds since the Unix epoch."""

    machine: str
    id: str
    version: int
    # The innermost active states, joined by commas.
    state: str
    steps: int
    created: float
    updated: float
    # When its next timer or delayed send is due.
    due: float | None
    # Why it needs an operator: a parked job, a step that raised, or damaged data.
    problem: str | None


class Record(Struct, Generic[E_co], frozen=True):
    """One step of an instance's history."""

    number: int
    time: float
    version: int
    cause: Cause
    source: str
    target: str
    # The names of the actions and tasks that the step asked for.
    jobs: tuple[str, ...]
    # Why the state stayed: "deferred", "ignored: ..." or "raised ...".
    note: str | None
    key: str | None
    # The event as JSON; for the start, the first state.
    data: str | None
    # None if there was no event, or if the spec no longer has one of that shape.
    event: E_co | None = None


class PendingJob(Struct, frozen=True):
    """An action or a task that has not yet succeeded."""

    name: str
    is_task: bool
    status: Literal["blocked", "ready", "running", "parked"]
    attempts: int
    due: float | None
    error: str | None


def machines(cursor: Cursor) -> list[str]:
    query = f"{_distinct('machine', 'TRUE')} SELECT name FROM names WHERE name > ''"
    return [name for name, in cursor.execute(query).fetchall() if isinstance(name, str)]


def find(
    cursor: Cursor,
    machine: str,
    state: str | None,
    *,
    stuck: bool = False,
    after: str = "",
    limit: int | None = None,
) -> list[Summary]:
    """The instances in which `state` is active, in the order of their ids."""
    if limit is not None and limit < 0:
        raise ValueError(f"a limit cannot be negative, as {limit} is")
    query = (
        f"SELECT * {_summaries(stuck)} AND id > ?"
        f"{'' if state is None else ' AND state = ?'} ORDER BY id LIMIT ?"
    )
    most = _NO_LIMIT if limit is None else limit
    choices: list[tuple[str, ...]] = [()]
    if state is not None:
        choices = [(label,) for label in _labels(cursor, machine, state)]
    pages = [
        cursor.execute(query, (machine, after, *choice, most)).fetchall()
        for choice in choices
    ]
    merged = heapq.merge(*pages, key=lambda row: str(row[1]))
    return [Summary(*row) for row in islice(merged, limit)]


def counts(
    cursor: Cursor, machine: str, state: str | None = None, *, stuck: bool = False
) -> dict[str, int]:
    query = f"SELECT state, count(*) {_summaries(stuck)} GROUP BY state ORDER BY state"
    found = dict(cursor.execute(query, (machine,)).fetchall())
    labels = found if state is None else _labels(cursor, machine, state)
    return {label: found[label] for label in labels if label in found}


def occupied(cursor: Cursor, machine: str) -> set[str]:
    """The states, parents included, in which there is some instance."""
    return {name for _, active in _configurations(cursor, machine) for name in active}


def has(cursor: Cursor, machine: str, id: str) -> bool:
    try:
        serial_of(cursor, machine, id)
    except UnknownInstance:
        return False
    return True


def history(
    cursor: Cursor, machine: str, id: str, last: int | None = None
) -> list[Record[Any]]:
    if last is not None and last < 0:
        raise ValueError(f"cannot give the last {last} steps")
    rows = cursor.execute(
        "SELECT number, time, version, cause, source, target, CAST(jobs AS TEXT),"
        " note, key, CAST(data AS TEXT)"
        " FROM fsmgen_history WHERE instance = ? ORDER BY number DESC LIMIT ?",
        (serial_of(cursor, machine, id), _NO_LIMIT if last is None else last),
    ).fetchall()
    for place, (*head, names, note, key, data) in enumerate(rows):
        rows[place] = *head, tuple(names.split(",") if names else ()), note, key, data
    return [Record(*row) for row in reversed(rows)]


def pending(cursor: Cursor, machine: str, id: str) -> list[PendingJob]:
    rows = cursor.execute(
        f"SELECT name, effect IS NULL, CASE WHEN {_PARKED} THEN 'parked'"
        " WHEN due IS NULL THEN 'blocked' WHEN lease IS NULL THEN 'ready'"
        " ELSE 'running' END, attempts, due, error"
        " FROM fsmgen_jobs WHERE instance = ? ORDER BY token",
        (serial_of(cursor, machine, id),),
    ).fetchall()
    return [PendingJob(name, bool(is_task), *rest) for name, is_task, *rest in rows]


def retry(cursor: Cursor, machine: str, id: str, now: float) -> int:
    """Make the failed jobs and steps of an instance due. Returns how many there were."""
    serial = serial_of(cursor, machine, id, lock=True)
    count = cursor.execute(
        "UPDATE fsmgen_jobs SET due = ?, attempts = 0"
        " WHERE instance = ? AND error IS NOT NULL AND lease IS NULL",
        (now, serial),
    ).rowcount
    query = "UPDATE fsmgen_instances SET due = ? WHERE serial = ? AND fault IS NOT NULL"
    return count + cursor.execute(query, (now, serial)).rowcount


def skip(cursor: Cursor, machine: str, id: str, now: float) -> int:
    """Give up an instance's parked action, so that the work behind it goes ahead."""
    serial = serial_of(cursor, machine, id, lock=True)
    count = cursor.execute(
        f"DELETE FROM fsmgen_jobs WHERE instance = ? AND effect IS NOT NULL AND {_PARKED}",
        (serial,),
    ).rowcount
    jobs.unblock(cursor, serial, now)
    return count


def delete(cursor: Cursor, machine: str, id: str) -> None:
    serial = (serial_of(cursor, machine, id, lock=True),)
    for table in ("fsmgen_jobs", "fsmgen_keys", "fsmgen_history"):
        cursor.execute(f"DELETE FROM {table} WHERE instance = ?", serial)
    cursor.execute("DELETE FROM fsmgen_instances WHERE serial = ?", serial)


def _summaries(stuck: bool) -> str:
    return (
        "FROM (SELECT machine, id, version, state, steps, created, updated, due,"
        " coalesce(fault, (SELECT name || ' is parked: ' || error FROM fsmgen_jobs j"
        " WHERE instance = serial AND j.due IS NULL AND error IS NOT NULL LIMIT 1))"
        " AS problem FROM fsmgen_instances) AS summaries WHERE machine = ?"
        + (" AND problem IS NOT NULL" if stuck else "")
    )


def _labels(cursor: Cursor, machine: str, state: str) -> list[str]:
    """The values of the `state` column that have `state` active."""
    found = _configurations(cursor, machine)
    return [label for label, active in found if state == label or state in active]


def _configurations(cursor: Cursor, machine: str) -> Iterator[tuple[str, list[str]]]:
    """Each value of the `state` column, and its active states."""
    for label, active in cursor.execute(
        f"{_distinct('state', 'machine = ?')} SELECT CAST(name AS TEXT), (SELECT active"
        " FROM fsmgen_instances WHERE machine = ? AND state >= name"
        " AND substr(active, 1, 1) = '[' ORDER BY state LIMIT 1)"
        " FROM names WHERE name > ''",
        (machine,) * 3,
    ).fetchall():
        try:
            yield label, msgspec.json.decode(active, type=list[str])
        except (TypeError, ValueError):
            yield label, label.split(",")


def _distinct(column: str, condition: str) -> str:
    """A table `names` of a column's values, by one look into the index for each."""
    least = f"SELECT min({column}) FROM fsmgen_instances WHERE {condition}"
    return (
        f"WITH RECURSIVE names (name) AS ({least} UNION ALL"
        f" SELECT ({least} AND {column} > name) FROM names WHERE name IS NOT NULL)"
    )


def serial_of(cursor: Cursor, machine: str, id: str, *, lock: bool = False) -> int:
    check_name("an id", id)
    found = cursor.execute(
        "SELECT serial FROM fsmgen_instances WHERE machine = ? AND id = ?"
        + (" /*postgres FOR UPDATE */" if lock else ""),
        (machine, id),
    ).fetchone()
    if found is None:
        raise UnknownInstance(machine, id)
    return int(found[0])
