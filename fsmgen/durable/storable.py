"""A generated module, made to refuse any step whose result could not be stored."""

from collections.abc import Callable
from typing import Any, TypeVar

from fsmgen.runtime import Job, Machine
from fsmgen.runtime.upgrades import load_stored

T = TypeVar("T")


class Storable:
    """Stands in for a machine during one transaction, encoding each value only once.

    Because its `transition` raises, the runtime treats data that JSON cannot hold like
    any other fault of the spec: the state stays, and a timer or an outcome is kept.
    """

    __slots__ = ("MACHINE_VERSION", "_last", "_machine", "_since", "_texts", "halted")

    def __init__(self, machine: Machine[Any, Any], since: int) -> None:
        """`since` is the version that stored the events and effects to be loaded."""
        self.MACHINE_VERSION = machine.MACHINE_VERSION
        self.halted = machine.halted
        self._machine = machine
        self._since = since
        self._last: tuple[object, bytes] = (None, b"")
        # The value is kept beside its text, so that its id is not used again.
        self._texts: dict[int, tuple[object, bytes]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._machine, name)

    def transition(self, state: Any, event: Any, /) -> tuple[Any, tuple[Any, ...]]:
        target, effects = result = self._machine.transition(state, event)
        if target is not state:
            self.to_json(target)
        if effects:
            self._check(effects)
        return result

    def resume(self, state: Any, /) -> tuple[Any, ...]:
        effects = self._machine.resume(state)
        self._check(effects)
        return effects

    def to_json(self, state: Any, /) -> bytes:
        if self._last[0] is not state:
            self._last = state, self._machine.to_json(state)
        return self._last[1]

    def dump(self, value: Any, /) -> bytes:
        known = self._texts.get(id(value))
        if known is None:
            known = self._texts[id(value)] = value, self._machine.dump(value)
        return known[1]

    def load_event(self, data: bytes, /) -> Any:
        return self._load(self._machine.load_event, data)

    def load_effect(self, data: bytes, /) -> Any:
        return self._load(self._machine.load_effect, data)

    def outcome(self, job: Job, result: object, error: BaseException | None) -> Any:
        """The event for how a task ended. A result that cannot be stored is a failure."""
        try:
            event = job.done(result) if error is None else job.failed(error)
            self.dump(event)
            return event
        except ValueError as refusal:
            return job.failed(refusal)

    def _check(self, effects: tuple[Any, ...]) -> None:
        for effect in effects:
            if effect.KIND in ("action", "start_task"):
                self.dump(effect)
            elif effect.KIND == "send":
                self.dump(effect.event)

    def _load(self, load: Callable[[bytes], T], data: bytes) -> T:
        if self._since < (self.MACHINE_VERSION or 1):
            return load_stored(self._machine, load, data, self._since)
        value = load(data)
        self._texts[id(value)] = value, data
        return value
