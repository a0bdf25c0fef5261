"""The timers and tasks that a machine is waiting for, without a clock.

A runner may be late by any amount, but it takes timers in the order of their deadlines.
So all that is certain is that a timer precedes one that was started no earlier, and with
no shorter a delay.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple


class Wait(NamedTuple):
    # A timer's event, or a task's run name.
    name: str
    is_timer: bool
    # Seconds. None for a task, and for a timer that may be due as soon as it starts.
    delay: float | None = None
    # The timers that fire before this one.
    after: frozenset[str] = frozenset()
    # Its event was deferred or raised, and will be offered again.
    held: bool = False

    @property
    def hasty(self) -> bool:
        """Whether its event can come with no time passing and no input."""
        return self.held or (self.is_timer and self.delay is None)


# In order of name.
Waits = tuple[Wait, ...]


def seconds(delay: object) -> float | None:
    """A runner rounds deadlines to the microsecond."""
    return delay if isinstance(delay, int | float) and delay >= 1e-6 else None


def following(
    waits: Waits, answered: str | None, effects: Iterable[Any], *, held: bool
) -> Waits:
    """The waits after a step on the event of `answered`, which may be `held` back."""
    pending = {each.name: each for each in waits}
    started: set[str] = set()

    def withdraw(name: str) -> None:
        if pending.pop(name, None):
            for each in [each for each in pending.values() if name in each.after]:
                pending[each.name] = each._replace(after=each.after - {name})

    if answered in pending:
        is_timer = pending[answered].is_timer
        withdraw(answered)
        if held:
            pending[answered] = Wait(answered, is_timer, held=True)
    for effect in effects:
        if effect.KIND in ("cancel_timer", "cancel_task"):
            withdraw(str(effect.name))
        elif effect.KIND == "start_task":
            pending[effect.NAME] = Wait(effect.NAME, False)
        elif effect.KIND == "start_timer":
            name = str(effect.event.NAME)
            withdraw(name)
            _start(pending, name, seconds(effect.delay), started)
    return tuple(pending[name] for name in sorted(pending))


def unordered(waits: Waits) -> Waits:
    """Any of these timers may fire first."""
    return tuple(e._replace(delay=e.delay and 1.0, after=frozenset()) for e in waits)


def _start(
    pending: dict[str, Wait], name: str, delay: float | None, started: set[str]
) -> None:
    """`started` are the timers that this step has started, so at the same moment."""
    earlier = set()
    for each in list(pending.values()):
        if delay is None or each.delay is None:
            continue
        if each.delay <= delay:
            earlier.add(each.name)
        elif each.name in started and each.delay - delay > 2e-6:
            pending[each.name] = each._replace(after=each.after | {name})
    pending[name] = Wait(name, True, delay, frozenset(earlier))
    started.add(name)
