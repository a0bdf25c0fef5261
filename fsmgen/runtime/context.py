"""Which instance, and which piece of its work, the running code belongs to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct


class Current(Struct, frozen=True):
    """`key` names one action or task of the instance `id`, the same on every retry."""

    id: str
    key: str

    @classmethod
    def of(cls, id: str, token: int) -> "Current":
        return cls(id, f"{id}:{token}")


# Holds a function, so that an action that never asks pays for no key.
find_current: ContextVar[Callable[[], Current]] = ContextVar("fsmgen.current")


def current() -> Current:
    """The instance and the idempotency key of the action or task that is running."""
    find = find_current.get(None)
    if find is None:
        raise LookupError("current() works only inside an action or a task")
    return find()


@contextmanager
def working_on(work: Current) -> Iterator[None]:
    """Make `current()` return `work` inside the block."""
    previous = find_current.set(lambda: work)
    try:
        yield
    finally:
        find_current.reset(previous)
