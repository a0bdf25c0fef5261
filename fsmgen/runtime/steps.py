"""The record of one step, and the work that it leaves to do."""

from collections.abc import Callable
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from msgspec import Struct

from fsmgen.runtime.machine import Machine

S_co = TypeVar("S_co", covariant=True)
E_co = TypeVar("E_co", covariant=True)

Cause: TypeAlias = Literal[
    "start", "resume", "outside", "send", "deferred", "timer", "task"
]


class Job(Struct, frozen=True):
    """An action or a task to run. Its token is unique within its instance."""

    token: int
    effect: Any

    @property
    def is_task(self) -> bool:
        return bool(self.effect.KIND == "start_task")

    def done(self, result: object) -> Any:
        """The event that says that this task returned `result`."""
        return self.effect._done(result)

    def failed(self, error: BaseException) -> Any:
        """The event that says that this task raised `error`."""
        return self.effect._failed(type(error).__name__, str(error))


class Step(Struct, Generic[S_co, E_co], frozen=True):
    """One event offered to one instance, and what came of it."""

    machine: Machine[Any, Any]
    id: str
    time: float
    cause: Cause
    token: int
    source: S_co
    # None when the cause is "start" or "resume".
    event: E_co | None
    target: S_co
    effects: tuple[object, ...] = ()
    # The actions and tasks to run, in order, and the running tasks to stop.
    jobs: tuple[Job, ...] = ()
    cancelled: tuple[Job, ...] = ()
    # Why the event changed nothing.
    ignored: str | None = None
    # What an expression of the spec raised; the state is then unchanged.
    error: Exception | None = None

    @property
    def is_deferred(self) -> bool:
        kinds = (getattr(effect, "KIND", None) for effect in self.effects)
        return (
            self.event is not None and self.target is self.source and "defer" in kinds
        )


Listener: TypeAlias = Callable[[Step[S_co, E_co]], object]
