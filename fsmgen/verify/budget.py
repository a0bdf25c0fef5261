"""The time that is left, and word of how the work is going."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

# Hears how many states the current exploration has found.
Progress = Callable[[int], None]


@dataclass
class Budget:
    deadline: float
    progress: Progress | None = None

    @property
    def left(self) -> float:
        return max(0, self.deadline - time.monotonic())

    def share(self, fraction: float, at_most: float = float("inf")) -> Budget:
        seconds = min(self.left * fraction, at_most)
        return Budget(time.monotonic() + seconds, self.progress)

    def tick(self, states: int = 0) -> bool:
        """Whether there is time to go on."""
        if self.progress:
            self.progress(states)
        return self.left > 0

    def require(self) -> None:
        if not self.tick():
            raise OutOfTime


class OutOfTime(Exception):
    """More time might give an answer."""
