"""Tells which of a state's timers is which, after its `after` lines have changed.

A timer is stored under its place among those lines. Left at that, a new first line
would take over the deadline of the old one.
"""

from __future__ import annotations

from collections.abc import Callable

from fsmgen.compatibility.record import Timer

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
