"""The stored form of an agenda, which is JSON."""

from collections import deque
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from fsmgen.runtime.agenda import NO_VISIT, Agenda, Entry
from fsmgen.runtime.machine import Machine
from fsmgen.runtime.steps import Cause, Job

FORMAT = 1


class Stored(Struct):
    format: int


class _StoredEntry(Struct, omit_defaults=True):
    time: float
    token: int
    cause: Cause
    event: Raw
    owner: str | None = None
    visit: int = NO_VISIT


class _StoredTask(Struct):
    token: int
    effect: Raw


class _StoredAgenda(Stored, omit_defaults=True):
    token: int
    # The machine's version when this was written.
    version: int | None = None
    ready: list[_StoredEntry] = []
    alarms: list[_StoredEntry] = []
    deferred: list[_StoredEntry] = []
    stalled: list[_StoredEntry] = []
    tasks: dict[str, _StoredTask] = {}
    visits: dict[str, int] = {}


_T = TypeVar("_T", bound=Stored)


def dump_agenda(machine: Machine[Any, Any], agenda: Agenda) -> bytes:
    """Raises ValueError, naming the field, for an event that would not load back."""

    def store(entries: Iterable[Entry]) -> list[_StoredEntry]:
        return [
            _StoredEntry(
                e.time, e.token, e.cause, Raw(machine.dump(e.event)), e.owner, e.visit
            )
            for e in entries
        ]

    stored = _StoredAgenda(FORMAT, agenda.token, machine.MACHINE_VERSION)
    stored.visits = agenda.visits
    if agenda.alarms:
        stored.alarms = store(agenda.alarms)
    if agenda.ready or agenda.deferred or agenda.stalled:
        stored.ready = store(agenda.ready)
        stored.deferred = store(agenda.deferred)
        stored.stalled = store(agenda.stalled)
    for name, job in agenda.tasks.items():
        stored.tasks[name] = _StoredTask(job.token, Raw(machine.dump(job.effect)))
    return msgspec.json.encode(stored)


def load_agenda(machine: Machine[Any, Any], data: bytes | str) -> Agenda:
    """Raises ValueError for data that is damaged, or in a newer format."""
    stored = decode(data, _StoredAgenda)
    agenda = Agenda()
    agenda.token = stored.token
    agenda.visits = stored.visits

    def load(entries: list[_StoredEntry]) -> list[Entry]:
        events = (machine.load_event(bytes(e.event)) for e in entries)
        return [
            Entry(e.time, e.token, e.cause, event, e.owner, e.visit)
            for e, event in zip(entries, events, strict=True)
        ]

    try:
        if stored.alarms:
            agenda.alarms = load(stored.alarms)
        if stored.ready or stored.deferred or stored.stalled:
            agenda.ready = deque(load(stored.ready))
            agenda.deferred = load(stored.deferred)
            agenda.stalled = load(stored.stalled)
        for name, task in stored.tasks.items():
            effect = machine.load_effect(bytes(task.effect))
            agenda.tasks[name] = Job(task.token, effect)
    except ValueError as error:
        raise ValueError(f"cannot load pending work: {error}") from error
    return agenda


def version_of(agenda: bytes) -> int:
    """The version of the machine that stored an agenda. One with none counts as 1."""
    return decode(agenda, _StoredAgenda).version or 1


def decode(data: bytes | str, shape: type[_T]) -> _T:
    try:
        found = msgspec.json.decode(data, type=Stored).format
        if found != FORMAT:
            raise ValueError(
                f"the snapshot has format {found}, and this fsmgen reads format {FORMAT}"
            )
        return msgspec.json.decode(data, type=shape)
    except msgspec.DecodeError as error:
        raise ValueError(f"not a runner's snapshot: {error}") from error
