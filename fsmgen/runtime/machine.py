"""What the runtime needs of a generated module, and how to name its values."""

from collections.abc import Awaitable
from typing import Any, Protocol, TypeAlias, TypeVar, get_args

S = TypeVar("S")
E = TypeVar("E")
A_contra = TypeVar("A_contra", contravariant=True)

# What a generated `start` or event method returns.
Start: TypeAlias = S | tuple[S, tuple[object, ...]]


class Machine(Protocol[S, E]):
    """A generated module, with its `State` and `Event` types.

    Effects are `Any` here: they are told apart by `KIND`, which no protocol can narrow.
    """

    @property
    def MACHINE_NAME(self) -> str: ...

    @property
    def MACHINE_VERSION(self) -> int | None: ...

    def transition(self, state: S, event: E, /) -> tuple[S, tuple[Any, ...]]: ...

    def resume(self, state: S, /) -> tuple[Any, ...]: ...

    def halted(self, state: S, /) -> bool: ...

    def active(self, state: S, /) -> frozenset[str]: ...

    def leaves(self, state: S, /) -> tuple[str, ...]: ...

    def available(self, state: S, /) -> frozenset[str]: ...

    def refusal(self, state: S, event: E, /) -> str | None: ...

    def to_json(self, state: S, /) -> bytes: ...

    def from_json(self, data: bytes | str, /) -> S: ...

    def event_from_json(self, data: bytes | str, /) -> E: ...

    def dump(self, value: Any, /) -> bytes: ...

    def load_event(self, data: bytes, /) -> E: ...

    def load_effect(self, data: bytes, /) -> Any: ...

    def jsonable(self, value: object, /) -> object: ...


class SyncMachine(Machine[S, E], Protocol[S, E, A_contra]):
    """A generated module, with its `Actions` type as well."""

    # Repeated because pyright infers nothing from a member that a protocol inherits.
    def transition(self, state: S, event: E, /) -> tuple[S, tuple[Any, ...]]: ...

    def perform(self, effect: Any, actions: A_contra, /) -> object: ...


class AsyncMachine(Machine[S, E], Protocol[S, E, A_contra]):
    """A generated module, with its `AsyncActions` type as well."""

    def transition(self, state: S, event: E, /) -> tuple[S, tuple[Any, ...]]: ...

    def perform_async(self, effect: Any, actions: A_contra, /) -> Awaitable[object]: ...


def members(union: Any) -> list[Any]:
    """The classes of a generated union, which may also be one class, or `Never`."""
    return [each for each in get_args(union) or [union] if isinstance(each, type)]


def require(machine: Machine[Any, Any], value: object, kind: str, mark: str) -> None:
    """Refuse what mypy would have: a value without the attribute `mark`, or not this machine's."""
    found = type(value)
    if found.__module__ != machine.transition.__module__ or not hasattr(found, mark):
        raise TypeError(
            f"expected {kind} of {machine.MACHINE_NAME}, "
            f"not a {found.__qualname__} from {found.__module__}"
        )


def name_of(value: Any) -> str:
    """The stored name of a state, an event, an action or a task, without its data."""
    return str(getattr(value, "NAME", type(value).__name__))
