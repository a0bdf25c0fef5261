"""The methods of the generated classes: their types, and how each is carried out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from fsmgen.model import code
from fsmgen.model.machine import Event, State
from fsmgen.plans.inline import Inliner, NeedsDriver, Node, Run, walk
from fsmgen.plans.plan import Plans, alternatives, offered_events
from fsmgen.plans.regions import inline_method
from fsmgen.plans.signatures import Typing, type_method, type_start


@dataclass(slots=True)
class Method:
    typing: Typing
    # None where the driver takes the step.
    body: list[Node] | None

    @property
    def effects(self) -> bool:
        runs = (each for each in walk(self.body or []) if isinstance(each, Run))
        return self.typing.effects or any(code.has_effects(each.block) for each in runs)


@dataclass(slots=True)
class Methods:
    start: Method
    of: dict[State, dict[Event, Method]]
    # The events that can produce an effect in some state.
    effectful: set[Event]

    def all(self) -> list[Method]:
        return [
            self.start,
            *(each for own in self.of.values() for each in own.values()),
        ]

    @property
    def need_driver(self) -> bool:
        return any(each.body is None for each in self.all())


def plan_methods(plans: Plans, *, inline: bool = True) -> Methods:
    def laid_out(
        lay_out: Callable[..., list[Node]], *where: object
    ) -> list[Node] | None:
        try:
            return lay_out(*where) if inline else None
        except NeedsDriver:
            return None

    start = Method(type_start(plans), laid_out(Inliner(plans).start))
    methods = Methods(start, {}, set())
    for state in alternatives(plans.machine.root):
        methods.of[state] = {}
        for event in offered_events(plans, state):
            body = laid_out(inline_method, plans, state, event)
            method = Method(type_method(plans, state, event), body)
            methods.of[state][event] = method
            if method.effects:
                methods.effectful.add(event)
    return methods
