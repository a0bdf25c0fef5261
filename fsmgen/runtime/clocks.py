"""Where runners get the time, in seconds since the Unix epoch."""

import asyncio
import heapq
import math
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import count
from typing import Protocol

from fsmgen.runtime.agenda import later

# The event loop's clock stands still while the computer sleeps and ignores corrections
# to the date, so a long wait is checked against the date this often.
_LONGEST_WAIT = 60.0


class Alarm(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep_until(self, deadline: float, /) -> None:
        """Block until `deadline`. It may return early."""

    def call_at(self, deadline: float, callback: Callable[[], None], /) -> Alarm:
        """Call `callback` at `deadline`, on the event loop. It may be called early."""


class SystemClock:
    """The date and time, so that a deadline means the same in another process."""

    def now(self) -> float:
        return time.time()

    def sleep_until(self, deadline: float) -> None:
        time.sleep(self._wait(deadline))

    def call_at(self, deadline: float, callback: Callable[[], None]) -> Alarm:
        return asyncio.get_running_loop().call_later(self._wait(deadline), callback)

    def _wait(self, deadline: float) -> float:
        return min(max(deadline - time.time(), 0.0), _LONGEST_WAIT)


SYSTEM_CLOCK = SystemClock()


class _VirtualAlarm:
    __slots__ = ("callback",)

    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback: Callable[[], None] | None = callback

    def cancel(self) -> None:
        self.callback = None


class VirtualClock:
    """A clock that moves only when told to. Several runners may share one."""

    def __init__(self, start: float | datetime = 0.0) -> None:
        self._now = start.timestamp() if isinstance(start, datetime) else float(start)
        self._alarms: list[tuple[float, int, _VirtualAlarm]] = []
        self._order = count()

    def now(self) -> float:
        return self._now

    def advance(self, duration: float | timedelta) -> None:
        """Move forward, waking each `AsyncRunner` at each deadline on the way."""
        self.sleep_until(later(self._now, seconds(duration)))

    def sleep_until(self, deadline: float) -> None:
        while self._alarms and self._alarms[0][0] <= deadline:
            due, _, alarm = heapq.heappop(self._alarms)
            if alarm.callback is not None:
                self._now = max(self._now, due)
                alarm.callback()
        self._now = max(self._now, deadline)

    def call_at(self, deadline: float, callback: Callable[[], None]) -> Alarm:
        alarm = _VirtualAlarm(callback)
        heapq.heappush(self._alarms, (deadline, next(self._order), alarm))
        return alarm


def seconds(duration: float | timedelta) -> float:
    length = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not 0 <= length < math.inf:
        raise ValueError(f"a duration must be finite and not negative, not {length}")
    return length
