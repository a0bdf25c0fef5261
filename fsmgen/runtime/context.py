"""Which instance, and which piece of its work, the running code belongs to."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import CodeType
from typing import Any, Protocol, TypeVar

from msgspec import Struct

F = TypeVar("F", bound=Callable[..., Any])

_ON_STACK: list[CodeType] = []


class Current(Struct, frozen=True):
    """`key` names one action or task of the instance `id`, the same on every retry."""

    id: str
    key: str

    @classmethod
    def of(cls, id: str, token: int) -> "Current":
        return cls(id, f"{id}:{token}")

    def _current(self) -> "Current":
        return self


class Work(Protocol):
    """Asked only on demand, so that an action that needs no key pays for none."""

    def _current(self) -> Current: ...


running_work: ContextVar[Work | None] = ContextVar("fsmgen.work", default=None)


def current() -> Current:
    """The instance and the idempotency key of the action or task that is running."""
    found = find_current()
    if found is None:
        raise LookupError("current() works only inside an action or a task")
    return found


def find_current() -> Current | None:
    work = running_work.get()
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code in _ON_STACK and "outer_work" in (names := frame.f_locals):
            # If the variable has been set since, that work is further in.
            if names["outer_work"] is not work:
                break
            found: Current = names["self"]._current_on_stack()
            return found
        frame = frame.f_back
    return None if work is None else work._current()


def found_on_stack(method: F) -> F:
    """Mark a method that runs actions without setting `running_work`.

    Setting and resetting the variable costs as much as the rest of a small step. Such a
    method keeps the variable's value in a local `outer_work` while it runs actions, and
    its object answers `_current_on_stack()`.
    """
    _ON_STACK.append(method.__code__)
    return method


@contextmanager
def working_on(work: Work) -> Iterator[None]:
    """Make `current()` describe `work` inside the block."""
    previous = running_work.set(work)
    try:
        yield
    finally:
        running_work.reset(previous)
