"""Which instance, and which piece of its work, the running code belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from msgspec import Struct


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
    work = running_work.get()
    if work is None:
        raise LookupError("current() works only inside an action or a task")
    return work._current()


@contextmanager
def working_on(work: Work) -> Iterator[None]:
    """Make `current()` describe `work` inside the block."""
    previous = running_work.set(work)
    try:
        yield
    finally:
        running_work.reset(previous)
