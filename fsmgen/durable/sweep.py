"""Brings every stored instance of a machine in line with its spec, or only tries to."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from fsmgen.durable.change import SELECT_ROW, Change, Row
from fsmgen.durable.database import Cursor
from fsmgen.durable.errors import InstanceError, UnknownInstance, UnreadableInstance
from fsmgen.durable.ledger import Ledger
from fsmgen.runtime.upgrades import Discarded, load_stored

_PAGE = f"{SELECT_ROW} WHERE machine = ? AND id > ? ORDER BY id LIMIT 100"
_ACTIONS = (
    "SELECT name, version, CAST(effect AS BLOB) FROM fsmgen_jobs"
    " WHERE instance = ? AND effect IS NOT NULL"
)
_REGROUP = (
    "UPDATE fsmgen_instances SET active = ?"
    " WHERE machine = ? AND state = ? AND version = ? AND active <> ?"
)


class Upgraded(NamedTuple):
    """How many instances were upgraded, or would be, and those that cannot be."""

    upgraded: int
    current: int
    failures: list[InstanceError]


def upgrade(ledger: Ledger[Any, Any], dry_run: bool) -> Upgraded:
    """One transaction an instance, so that the application can go on meanwhile."""
    database, kind = ledger.engine.database, ledger.kind
    upgraded, current, failures, last = 0, 0, [], ""
    examples: dict[str, object] = {}
    while rows := database.read(partial(_rows_after, kind.name, last)):
        if rows[-1].id == last:
            # An id with a damaged encoding is read back as one that sorts before it.
            break
        last = rows[-1].id
        for row in rows:
            try:
                change = _aligned(ledger, row)
                database.read(partial(_try_actions, ledger, row))
                examples[kind.label(change.instance.state)] = change.instance.state
                if not change.steps:
                    current += 1
                    continue
                if not dry_run:
                    ledger.announce(database.write(partial(_save, ledger, row.id)))
                upgraded += 1
            except UnknownInstance:
                continue
            except InstanceError as error:
                # Its frames hold the instance's data, and there may be a million.
                error.__traceback__ = error.__cause__ = error.__context__ = None
                failures.append(error)
    for label, state in {} if dry_run else examples.items():
        # A state that has kept its stored name may have another parent to be found by.
        active = kind.active(state)
        values = (active, kind.name, label, kind.version, active)
        database.write(partial(_regroup, values))
    return Upgraded(upgraded, current, failures)


def _rows_after(machine: str, id: str, cursor: Cursor) -> list[Row]:
    return list(map(Row._make, cursor.execute(_PAGE, (machine, id)).fetchall()))


def _aligned(ledger: Ledger[Any, Any], row: Row) -> Change[Any, Any]:
    """It has a step if the row is older, or if its state has gained a timer or a task."""
    change = ledger.open(row)
    if not change.steps:
        visits = dict(change.instance.agenda.visits)
        try:
            step = change.instance.resume(change.now)
        except Exception as error:
            raise UnreadableInstance(ledger.kind.name, row.id, error) from error
        if change.instance.agenda.visits != visits:
            change.steps.append(step)
    return change


def _try_actions(ledger: Ledger[Any, Any], row: Row, cursor: Cursor) -> None:
    machine = ledger.kind.machine
    for name, version, effect in cursor.execute(_ACTIONS, (row.serial,)).fetchall():
        try:
            with suppress(Discarded):
                load_stored(machine, machine.load_effect, effect, version)
        except ValueError as error:
            error = ValueError(f"the pending action `{name}` does not fit: {error}")
            raise UnreadableInstance(ledger.kind.name, row.id, error) from None


def _save(ledger: Ledger[Any, Any], id: str, cursor: Cursor) -> Change[Any, Any]:
    change = _aligned(ledger, ledger.row(cursor, id))
    if change.steps:
        change.save(cursor)
    return change


def _regroup(values: tuple[object, ...], cursor: Cursor) -> None:
    cursor.execute(_REGROUP, values)
