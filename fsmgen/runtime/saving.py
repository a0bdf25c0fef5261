"""A runner's snapshot: a whole instance, as JSON."""

from typing import Any

import msgspec
from msgspec import Raw

from fsmgen.runtime.instance import Instance
from fsmgen.runtime.machine import E, Machine, S
from fsmgen.runtime.snapshots import (
    FORMAT,
    Stored,
    decode,
    dump_agenda,
    load_agenda,
    version_of,
)
from fsmgen.runtime.upgrades import load_older_agenda


class _StoredInstance(Stored):
    id: str
    state: Raw
    agenda: Raw


def dump_instance(instance: Instance[Any, Any]) -> bytes:
    state = instance.machine.to_json(instance.state)
    agenda = dump_agenda(instance.machine, instance.agenda)
    stored = _StoredInstance(FORMAT, instance.id, Raw(state), Raw(agenda))
    return msgspec.json.encode(stored)


def load_instance(machine: Machine[S, E], data: bytes | str) -> Instance[S, E]:
    stored = decode(data, _StoredInstance)
    state, pending = machine.from_json(bytes(stored.state)), bytes(stored.agenda)
    version = machine.MACHINE_VERSION or 1
    if version > 1 and (since := version_of(pending)) < version:
        agenda = load_older_agenda(machine, since, state, pending)
    else:
        agenda = load_agenda(machine, pending)
    return Instance(machine, stored.id, state, agenda)
