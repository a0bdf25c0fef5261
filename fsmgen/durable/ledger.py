"""The transactions that an application asks for, on the instances of one machine."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Generic, TypeAlias

from msgspec import structs

from fsmgen.durable.change import SELECT_ROW, Change, Kind, Row
from fsmgen.durable.database import Cursor
from fsmgen.durable.engine import Engine
from fsmgen.durable.errors import UnknownInstance
from fsmgen.durable.leases import logger
from fsmgen.runtime import Listener, Refused, Step, StepFailed
from fsmgen.runtime.machine import E, S, Start, require

LONGEST_NAME = 255

_BY_ID = f"{SELECT_ROW} WHERE machine = ? AND id = ?"
_LOCK_BY_ID = f"{_BY_ID} /*postgres FOR UPDATE */"


class Ledger(Generic[S, E]):
    def __init__(
        self,
        engine: Engine,
        kind: Kind[S, E],
        actions: object,
        strict: bool,
        listeners: Iterable[Listener[S, E]],
    ) -> None:
        self.engine = engine
        self.kind = kind
        self.actions = actions
        self._strict = strict
        self._listeners = tuple(listeners)

    def start(self, id: str, start: Start[S], connection: object) -> S:
        check_name("an id", id)

        def work(cursor: Cursor) -> Change[S, E]:
            change = Change(self.kind, self.engine.clock.now(), self.kind.version)
            change.create(cursor, id, start)
            return change

        change = self.engine.database.write(work, connection)
        if connection is None:
            self.announce(change)
        return change.instance.state

    def send(self, id: str, event: E, key: str | None, connection: object) -> S:
        require(self.kind.machine, event, "an event", "ORIGIN")
        if key is not None:
            check_name("a key", key)
        work = partial(self._send, id, event, key)
        change, complaint = self.engine.database.write(work, connection)
        if connection is None:
            self.announce(change)
        if complaint is not None:
            raise complaint
        return change.instance.state

    def get(self, id: str) -> S:
        row = self.engine.database.read(partial(self.row, id=id, query=_BY_ID))
        return self.kind.state_in(row)

    def row(self, cursor: Cursor, id: str, query: str = _LOCK_BY_ID) -> Row:
        check_name("an id", id)
        found = cursor.execute(query, (self.kind.name, id)).fetchone()
        if found is None:
            raise UnknownInstance(self.kind.name, id)
        return Row._make(found)

    def open(self, row: Row, *, retry: bool = False) -> Change[S, E]:
        """The time is read under the lock, so that an instance's steps are in order."""
        change = Change(self.kind, self.engine.clock.now(), row.version)
        change.load(row, retry=retry)
        return change

    def announce(self, change: Change[S, E]) -> None:
        """Act on a change that has been committed."""
        for step in change.steps:
            for job in step.cancelled:
                self.engine.leases.interrupt(change.row.serial, job.token)
            if step.error is not None:
                logger.error("%r: %s", step.id, StepFailed(step), exc_info=step.error)
            if self._listeners:
                self._tell(structs.replace(step, machine=self.kind.machine))
        if self.engine.wakers and any(step.effects for step in change.steps):
            self.engine.wake()

    def _tell(self, step: Step[S, E]) -> None:
        for listener in self._listeners:
            try:
                listener(step)
            except Exception:
                logger.exception("a listener of %s raised", self.kind.name)

    def _send(
        self, id: str, event: E, key: str | None, cursor: Cursor
    ) -> tuple[Change[S, E], Exception | None]:
        """A complaint is returned, because the timers that fired first must commit."""
        row = self.row(cursor, id)
        change = self.open(row)
        change.machine.dump(event)
        if key is not None and not _use_key(cursor, row.serial, key, change.now):
            change.steps.clear()
            return change, None
        token = change.instance.agenda.post(event, change.now, "outside")
        change.advance()
        complaint: Exception | None = None
        for step in change.steps:
            if step.token == token:
                if step.error is not None:
                    complaint = step.error
                    change.steps = [s for s in change.steps if s is not step]
                elif self._strict and step.ignored is not None:
                    complaint = Refused(step.source, event, step.ignored)
                break
        if key is not None:
            change.keys[token] = key
            if complaint is not None:
                # The sender hears that it failed, so its next attempt is no repeat.
                cursor.execute(
                    "DELETE FROM fsmgen_keys WHERE instance = ? AND key = ?",
                    (row.serial, key),
                )
        if change.steps:
            change.save(cursor)
        return change, complaint


AnyLedger: TypeAlias = Ledger[Any, Any]


def check_name(what: str, name: Any) -> None:
    """Both databases take the same ids and keys."""
    if not isinstance(name, str):
        raise TypeError(f"{what} is a str, not {type(name).__name__}")
    if not 0 < len(name) <= LONGEST_NAME or "\0" in name:
        raise ValueError(f"{what} has 1 to {LONGEST_NAME} characters, and no NUL")


def _use_key(cursor: Cursor, serial: int, key: str, now: float) -> bool:
    query = "INSERT INTO fsmgen_keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    return cursor.execute(query, (serial, key, now)).rowcount == 1
