"""Tells which of a state's timers is which, after its `after` lines have changed.

A timer is stored under its place among those lines. Left at that, a new first line
would take over the deadline of the old one.
"""

from __future__ import annotations

from collections.abc import Callable

from fsmgen.compatibility.heirs import only
from fsmgen.compatibility.record import Shape, Timer

# From the surest sign that two timers are the same one to the weakest.
_SIGNS: list[Callable[[str, Timer], object]] = [
    lambda name, timer: (name, timer),
    lambda name, timer: timer,
    lambda name, timer: timer.after,
    lambda name, timer: (name, timer.targets),
    lambda name, timer: timer.targets,
    lambda name, timer: name,
]


def moved_timers(old: dict[str, Timer], new: dict[str, Timer]) -> dict[str, str | None]:
    """The timers whose name is not what it was: each one's new name, or None."""
    heirs: dict[str, str | None] = dict.fromkeys(old)
    free = dict(new)
    for sign in _SIGNS:
        for name in [name for name, heir in heirs.items() if heir is None]:
            wanted = sign(name, old[name])
            heir = next(
                (n for n, each in free.items() if sign(n, each) == wanted), None
            )
            if heir is not None:
                heirs[name] = heir
                del free[heir]
    return {name: heir for name, heir in heirs.items() if heir != name}


def all_moved_timers(old: Shape, new: Shape) -> dict[str, str | None]:
    """A timer that has left its state lives on in the one new timer with its delay."""
    moved: dict[str, str | None] = {}
    for name, state in old.states.items():
        if name in new.states:
            moved |= moved_timers(state.timers, new.states[name].timers)
    before, after = _timers(old), _timers(new)
    taken = {*before, *moved.values()}
    fresh: dict[str, list[str]] = {}
    for name, timer in after.items():
        if name not in taken:
            fresh.setdefault(timer.after, []).append(name)
    for name, timer in before.items():
        has_left = moved[name] is None if name in moved else name not in after
        if has_left and (heir := only(fresh.get(timer.after, []))):
            moved[name] = heir
    return moved


def _timers(shape: Shape) -> dict[str, Timer]:
    return {n: t for state in shape.states.values() for n, t in state.timers.items()}
