"""The nodes of a model, and what its edges say."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from fsmgen.model.machine import Event
from fsmgen.verify.space.twins import ENDLESS, Mark
from fsmgen.verify.space.waits import Waits, seconds
from fsmgen.verify.symbolic.terms import Constraint, Term

# A frozen state of the twin, and what it waits for. Before the start there is no state.
Node = tuple[Any, Waits]
ROOT: Node = None, ()

Outcome = Literal["moved", "ignored", "deferred", "raised", "endless", "seen"]


@dataclass(eq=False, slots=True)
class Offer:
    """An event, or the start. Its tracked fields hold concrete values or variables."""

    event: Event | None
    payload: dict[str, object]
    # The timer or the task whose event it is.
    answers: str | None = None
    value: Any = None
    labels: dict[Hashable, Label] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.event.stored if self.event else "start"

    @property
    def origin(self) -> str:
        return self.event.origin if self.event else "start"


class Effects(NamedTuple):
    """Events by their stored names. One whose delay is not known is sent both ways."""

    sent_now: tuple[str, ...] = ()
    sent_later: frozenset[str] = frozenset()
    timers: frozenset[str] = frozenset()

    @classmethod
    def of(cls, effects: tuple[Any, ...]) -> Effects:
        """For a step that was taken: what it defers, it raised, and that comes back."""
        sends = [
            (str(each.event.NAME), getattr(each, "delay", 0))
            for each in effects
            if each.KIND in ("send", "defer")
        ]
        return cls(
            tuple(name for name, delay in sends if seconds(delay) is None),
            frozenset(name for name, delay in sends if delay != 0),
            frozenset(str(e.event.NAME) for e in effects if e.KIND == "start_timer"),
        )


@dataclass(eq=False)
class Label:
    """One way that a step can go. With no offer, it is a look at a state: "seen"."""

    offer: Offer | None
    outcome: Outcome
    marks: tuple[Mark, ...] = ()
    effects: Effects = Effects()
    constraints: tuple[Constraint, ...] = ()
    # The value of each slot of the target.
    slots: Mapping[str, Term] = field(default_factory=dict)
    # What the step came to before it raised, and was undone.
    undone: tuple[Mark, ...] = ()

    @property
    def name(self) -> str:
        return self.offer.name if self.offer else ""

    @property
    def origin(self) -> str:
        return self.offer.origin if self.offer else ""

    @property
    def answers(self) -> str | None:
        return self.offer.answers if self.offer else None

    @property
    def puts_off(self) -> bool:
        """Whether the event is not taken, at least until the state has changed."""
        return self.outcome in ("deferred", "raised", "endless")

    @cached_property
    def choices(self) -> list[Constraint]:
        return [each for each in self.constraints if not each.forced]

    @cached_property
    def opaque(self) -> frozenset[str]:
        """The imported functions that it depends on."""
        terms = [*(each.term for each in self.constraints), *self.slots.values()]
        return frozenset(name for each in terms for name in each.opaque)


def is_endless(error: BaseException | None) -> bool:
    return isinstance(error, RuntimeError) and ENDLESS in str(error)
