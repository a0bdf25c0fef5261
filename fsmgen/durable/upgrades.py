"""Loading the agenda that an earlier version of a machine stored.

A timer is named after its state, so an upgrade that renames a state orphans its timers.
When the orphans and the timers that the upgraded state lacks correspond one to one, they
are the same timers, and keep their deadlines.
"""

import re
from collections import deque
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import structs

from fsmgen.durable.storable import Storable
from fsmgen.runtime import Machine
from fsmgen.runtime.agenda import Agenda, Entry
from fsmgen.runtime.snapshots import load_agenda

_TIMER = re.compile(r".*\.(timeout\d*)", re.DOTALL)


def load_older_agenda(
    machine: Machine[Any, Any], since: int, state: Any, data: bytes | str
) -> Agenda:
    """The caller still has to `resume` the instance."""
    lenient = _KeepingOrphans(machine, since)
    agenda = load_agenda(lenient, data)
    known = set(lenient.EventName)
    orphans = [n for n in agenda.visits if _TIMER.fullmatch(n) and n not in known]
    orphans.sort(key=agenda.visits.__getitem__)
    timers = [e.event for e in machine.resume(state) if e.KIND == "start_timer"]
    lacking = [event for event in timers if event.NAME not in agenda.visits]

    heirs = {}
    if _places(orphans) == _places(event.NAME for event in lacking):
        heirs = dict(zip(orphans, lacking, strict=True))
    for orphan, heir in heirs.items():
        agenda.visits[str(heir.NAME)] = agenda.visits.pop(orphan)

    def inherited(entries: Iterable[Entry]) -> list[Entry]:
        kept = []
        for entry in entries:
            if entry.owner is not None and (heir := heirs.get(entry.owner)):
                kept.append(structs.replace(entry, event=heir, owner=str(heir.NAME)))
            elif entry.event is not None:
                kept.append(entry)
        return kept

    agenda.alarms = inherited(agenda.alarms)
    agenda.stalled = inherited(agenda.stalled)
    agenda.ready = deque(inherited(agenda.ready))
    return agenda


class _KeepingOrphans(Storable):
    """Loads the event of a timer that no longer exists as None."""

    def load_event(self, data: bytes, /) -> Any:
        name = msgspec.json.decode(data)["event"]
        if _TIMER.fullmatch(name) and name not in set(self.EventName):
            return None
        return super().load_event(data)


def _places(timers: Iterable[str]) -> list[str]:
    """Each timer's place within its state: timeout, timeout2 and so on."""
    return [_TIMER.sub(r"\1", name) for name in timers]
