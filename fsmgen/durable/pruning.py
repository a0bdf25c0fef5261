"""Deleting old history, a few instances at a time, so that senders never wait for long."""

import math
from datetime import datetime
from functools import partial

from fsmgen.durable.catalog import serial_of
from fsmgen.durable.database import Cursor, Database

_BATCH = 500


def prune(
    database: Database,
    machine: str,
    id: str | None,
    *,
    before: float | datetime | None,
    keep: int | None,
    keys: bool = False,
) -> int:
    """Delete steps older than `before`, but never the last `keep`. Returns their number."""
    if before is None and (keep is None or keys):
        raise ValueError("say what to prune: history takes before or keep, keys before")
    if keep is not None and keep < 0:
        raise ValueError(f"cannot keep {keep} steps")
    if isinstance(before, datetime):
        before = before.timestamp()

    def delete(serials: list[int], cursor: Cursor) -> int:
        old = f"WHERE instance IN ({', '.join('?' * len(serials))}) AND time < ?"
        values = (*serials, math.inf if before is None else before)
        if keys:
            cursor.execute(f"DELETE FROM fsmgen_keys {old}", values)
        return cursor.execute(
            f"DELETE FROM fsmgen_history {old} AND number <="
            " (SELECT steps FROM fsmgen_instances WHERE serial = instance) - ?",
            (*values, keep or 0),
        ).rowcount

    if id is not None:
        return database.write(lambda c: delete([serial_of(c, machine, id)], c))
    count, last = 0, ""
    while batch := database.read(partial(_batch_after, machine, last)):
        count += database.write(partial(delete, [serial for _, serial in batch]))
        if len(batch) < _BATCH:
            break
        last = batch[-1][0]
    return count


def _batch_after(machine: str, id: str, cursor: Cursor) -> list[tuple[str, int]]:
    return cursor.execute(
        "SELECT id, serial FROM fsmgen_instances WHERE machine = ? AND id > ?"
        " ORDER BY id LIMIT ?",
        (machine, id, _BATCH),
    ).fetchall()
