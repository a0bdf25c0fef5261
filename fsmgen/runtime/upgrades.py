"""Loading the pending work that an earlier version of a machine stored.

The module's `from_json` upgrades the state. What the instance was waiting for is then
fitted to that state, so that a timer keeps its deadline and a task its key.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import msgspec
from msgspec import structs

from fsmgen.runtime.agenda import Agenda, Entry
from fsmgen.runtime.machine import Machine
from fsmgen.runtime.snapshots import load_agenda
from fsmgen.runtime.steps import Job

T = TypeVar("T")

_TIMER = re.compile(r".*\.(timeout\d*)", re.DOTALL)


class Discarded(ValueError):
    """An upgrade returned `{}` for an event or an effect."""


def load_stored(
    machine: Machine[Any, Any], load: Callable[[bytes], T], data: bytes, since: int
) -> T:
    """An event or an effect that version `since` stored; else ValueError.

    A function written for a change to the states need not expect anything else. So one that
    raises is passed by, and if the last form does not load, the latest that does is taken.
    """
    upgrades = getattr(machine, "_UPGRADES", {})
    forms, raised = [data], ""
    for version in sorted(each for each in upgrades if each >= since):
        stored = msgspec.json.decode(forms[-1])
        try:
            forms.append(msgspec.json.encode({**upgrades[version](stored)}))
        except Exception as error:
            raised += f"; the upgrade from version {version} raised {error!r}"
            continue
        if forms[-1] == b"{}":
            raise Discarded(f"the upgrade from version {version} discards it")
    problems = []
    for form in reversed(forms):
        try:
            return load(form)
        except ValueError as error:
            problems.append(error)
    raise ValueError(f"{problems[0]}{raised}") from problems[0]


def load_older_agenda(
    machine: Machine[Any, Any], since: int, state: Any, data: bytes | str
) -> Agenda:
    """The caller still has to `resume` the instance, which starts what is new."""
    agenda = load_agenda(cast(Any, _Undecoded), data)
    starts = machine.resume(state)
    timers = {str(e.event.NAME): e.event for e in starts if e.KIND == "start_timer"}
    tasks = {str(e.NAME): e for e in starts if e.KIND == "start_task"}
    names = _timer_names(machine, since, agenda.visits, timers)

    running, agenda.tasks = agenda.tasks, {}
    for name, job in running.items():
        try:
            effect = load_stored(machine, machine.load_effect, job.effect, since)
        except ValueError:
            effect = tasks.get(name)
        names[name] = effect and str(effect.NAME)
        if effect is not None:
            agenda.tasks[effect.NAME] = Job(job.token, effect)

    def load(entry: Entry) -> Entry | None:
        owner = entry.owner
        if owner is not None and _TIMER.fullmatch(owner):
            heir = names.get(owner)
            if heir is None or heir not in timers:
                return None
            return structs.replace(entry, event=timers[heir], owner=heir)
        try:
            event = load_stored(machine, machine.load_event, entry.event, since)
        except ValueError as error:
            if owner is None and isinstance(error, Discarded):
                return None
            if owner is not None and owner not in tasks:
                return None
            raise ValueError(f"a waiting event does not fit: {error}") from error
        if owner is not None and owner not in running:
            owner = names[owner] = event.NAME.rpartition(".")[0]
        return structs.replace(entry, event=event, owner=owner)

    def load_all(entries: Iterable[Entry]) -> list[Entry]:
        return [each for each in map(load, entries) if each is not None]

    agenda.alarms = load_all(agenda.alarms)
    agenda.stalled = load_all(agenda.stalled)
    agenda.deferred = load_all(agenda.deferred)
    agenda.ready = deque(load_all(agenda.ready))
    visits = ((names.get(name, name), token) for name, token in agenda.visits.items())
    agenda.visits = {name: token for name, token in visits if name is not None}
    return agenda


class _Undecoded:
    """Stands in for a machine, leaving each event and effect as its JSON."""

    load_event = load_effect = bytes


def _timer_names(
    machine: Any, since: int, visits: dict[str, int], wanted: Iterable[str]
) -> dict[str, str | None]:
    """What each stored timer is called now; None if it is gone.

    The build has worked out most of it. What it cannot know is where an upgrade takes
    the instances of a state that is gone: if their timers and those that they now lack
    correspond one to one, they are the same.
    """
    stored = sorted(filter(_TIMER.fullmatch, visits), key=visits.__getitem__)
    names: dict[str, str | None] = {name: name for name in stored}
    for version, moved in sorted(getattr(machine, "_MOVED_TIMERS", {}).items()):
        if version >= since:
            names = {old: moved.get(name, name) for old, name in names.items()}
    known = {None, *machine.EventName}
    orphans = [old for old, name in names.items() if name not in known]
    lacking = [name for name in wanted if name not in names.values()]
    if _places(orphans) == _places(lacking):
        names.update(zip(orphans, lacking, strict=True))
    return names


def _places(timers: Iterable[str]) -> list[str]:
    """Each timer's place within its state: timeout, timeout2 and so on."""
    return [_TIMER.sub(r"\1", name) for name in timers]
