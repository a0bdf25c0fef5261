"""One instance, from the reading of its locked row to the writing of its steps."""

from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple

import msgspec

from fsmgen.durable import jobs
from fsmgen.durable.database import Cursor
from fsmgen.durable.errors import (
    DuplicateInstance,
    NewerVersion,
    UnreadableInstance,
    summary,
)
from fsmgen.durable.storable import Storable
from fsmgen.runtime import Instance, Machine, Step
from fsmgen.runtime.machine import E, S, Start, name_of
from fsmgen.runtime.snapshots import dump_agenda, load_agenda
from fsmgen.runtime.upgrades import load_older_agenda

# A longer chain of sends is left to a worker, so that no transaction is endless.
MOST_STEPS = 200

# As bytes, so that text with a damaged encoding fails in the decoder, like other damage.
SELECT_ROW = (
    "SELECT serial, id, version, state, steps, due, fault,"
    " CAST(agenda AS BLOB), CAST(data AS BLOB) FROM fsmgen_instances"
)
LOCK_ROW = f"{SELECT_ROW} WHERE serial = ? /*postgres FOR UPDATE */"


class Row(NamedTuple):
    serial: int
    id: str
    version: int
    state: str
    steps: int
    due: float | None
    fault: str | None
    agenda: bytes | str
    data: bytes | str


class Kind(Generic[S, E]):
    """A machine, as its instances are stored."""

    def __init__(self, machine: Machine[S, E]) -> None:
        self.machine = machine
        self.name = machine.MACHINE_NAME
        self.version = machine.MACHINE_VERSION or 1

    def label(self, state: S) -> str:
        """The `state` column."""
        return ",".join(self.machine.leaves(state))

    def active(self, state: S) -> str:
        return _as_column(self.machine.active(state))

    def check_version(self, id: str, version: int) -> None:
        # Any other type is damage, which loading or saving the row will find.
        if isinstance(version, int) and version > self.version:
            raise NewerVersion(self.name, id, version, self.version)

    def state_in(self, row: Row) -> S:
        self.check_version(row.id, row.version)
        try:
            return self.machine.from_json(row.data)
        except Exception as error:
            raise UnreadableInstance(self.name, row.id, error) from error


class Change(Generic[S, E]):
    __slots__ = ("instance", "keys", "kind", "machine", "now", "row", "steps")

    instance: Instance[S, E]
    row: Row

    def __init__(self, kind: Kind[S, E], now: float, since: int) -> None:
        self.kind = kind
        self.now = now
        self.machine = Storable(kind.machine, since)
        self.steps: list[Step[S, E]] = []
        # The senders' keys, by the tokens of their events.
        self.keys: dict[int, str] = {}

    def load(self, row: Row, *, retry: bool = False) -> None:
        """With `retry`, events on which the spec raised are offered again."""
        kind, machine = self.kind, self.machine
        self.row = row
        state = kind.state_in(row)
        try:
            # SQLite lets a column hold any type.
            msgspec.convert(row.steps, int)
            if is_older := row.version < kind.version:
                agenda = load_older_agenda(kind.machine, row.version, state, row.agenda)
                machine.to_json(state)
            else:
                agenda = load_agenda(machine, row.agenda)
            self.instance = Instance(machine, row.id, state, agenda)
            if is_older or (retry and agenda.stalled):
                self.steps.append(self.instance.resume(self.now))
        except Exception as error:
            raise UnreadableInstance(kind.name, row.id, error) from error

    def create(self, cursor: Cursor, id: str, start: Start[S]) -> None:
        kind, machine, now = self.kind, self.machine, self.now
        self.instance, first = Instance.start(kind.machine, id, start, now)
        self.instance.machine = machine
        self.steps.append(first)
        self.advance()
        state, due = self.instance.state, self._due()
        label = kind.label(state)
        created = cursor.execute(
            "INSERT INTO fsmgen_instances (machine, id, version, created, state, active,"
            " due, steps, updated, fault, agenda, data)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO NOTHING RETURNING serial",
            (kind.name, id, kind.version, now, label, kind.active(state), due)
            + self._columns(0),
        ).fetchall()
        if not created:
            raise DuplicateInstance(kind.name, id)
        self.row = Row(created[0][0], id, kind.version, "", 0, None, None, b"", b"")
        self._record(cursor)

    def advance(self) -> None:
        advance, now, steps = self.instance.advance, self.now, self.steps
        while len(steps) < MOST_STEPS and (step := advance(now)):
            steps.append(step)

    def save(self, cursor: Cursor) -> None:
        """An index is rewritten whenever its column is set, even to the same value."""
        kind, row, state = self.kind, self.row, self.instance.state
        values = (*self._columns(row.steps), kind.version)
        label, due = kind.label(state), self._due()
        if has_moved := label != row.state or row.version != kind.version:
            values += (label, kind.active(state))
        if due != row.due:
            values += (due,)
        cursor.execute(_update(has_moved, due != row.due), (*values, row.serial))
        self._record(cursor)

    def _due(self) -> float | None:
        """Never in the past: an instance that is always overdue must not starve others."""
        deadline = self.instance.agenda.next_deadline
        return None if deadline is None else max(deadline, self.now)

    def _columns(self, earlier_steps: int) -> tuple[Any, ...]:
        agenda = self.instance.agenda
        fault = None
        if agenda.stalled:
            names = ", ".join(name_of(entry.event) for entry in agenda.stalled)
            fault = f"the spec raised on {names}"
        return (
            earlier_steps + len(self.steps),
            self.now,
            fault,
            dump_agenda(self.machine, agenda).decode(),
            self.machine.to_json(self.instance.state).decode(),
        )

    def _record(self, cursor: Cursor) -> None:
        """History holds events, not states, so it grows with what was said."""
        kind, machine, serial = self.kind, self.machine, self.row.serial
        number, source = self.row.steps, self.row.state
        for step in self.steps:
            number += 1
            target = kind.label(step.target)
            names = note = data = None
            if step.event is not None:
                data = machine.dump(step.event).decode()
            elif step.cause == "start":
                data = machine.to_json(step.target).decode()
            if step.target is step.source:
                note = _note(step)
            if step.jobs:
                names = ",".join([job.effect.NAME for job in step.jobs])
            key = self.keys.get(step.token)
            cursor.execute(
                "INSERT INTO fsmgen_history (instance, number, time, version, cause,"
                " source, target, jobs, note, key, data)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (serial, number, self.now, kind.version, step.cause)
                + (source, target, names, note, key, data),
            )
            source = target
            for job in step.cancelled:
                jobs.remove(cursor, serial, job.token)
            for job in step.jobs:
                effect = None if job.is_task else machine.dump(job.effect).decode()
                jobs.add(cursor, kind, serial, job, effect, self.now)


def _note(step: Step[Any, Any]) -> str | None:
    if step.error is not None:
        return f"raised {summary(step.error)}"
    if step.ignored is not None:
        return f"ignored: {step.ignored}"
    return "deferred" if step.is_deferred else None


@lru_cache(maxsize=1024)
def _as_column(names: frozenset[str]) -> str:
    return msgspec.json.encode(sorted(names)).decode()


@cache
def _update(state: bool, due: bool) -> str:
    return (
        "UPDATE fsmgen_instances"
        " SET steps = ?, updated = ?, fault = ?, agenda = ?, data = ?, version = ?"
        f"{', state = ?, active = ?' if state else ''}{', due = ?' if due else ''}"
        " WHERE serial = ?"
    )
