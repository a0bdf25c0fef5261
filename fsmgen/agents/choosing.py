"""Letting a model pick an event, without letting it pick any event."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Set
from typing import Any, Protocol, TypeVar

import msgspec

from fsmgen.agents.client import Client, Options, Prompt, instructed
from fsmgen.agents.errors import InvalidOutput

StateT = TypeVar("StateT", contravariant=True)
EventT = TypeVar("EventT")


class Machine(Protocol[StateT, EventT]):
    """The part of a generated module that says what may happen next."""

    def available(self, state: StateT, /) -> Set[str]: ...

    def refusal(self, state: StateT, event: EventT, /) -> str | None: ...

    def event_from_json(self, data: bytes, /) -> EventT: ...


async def choose_event(
    client: Client,
    machine: Machine[StateT, EventT],
    state: StateT,
    allowed: Iterable[Any],
    prompt: Prompt,
    options: Options,
) -> EventT:
    handled = machine.available(state)
    offered = [
        each for each in allowed if each.ORIGIN == "outside" and each.NAME in handled
    ]
    if not offered:
        raise ValueError("the state handles none of the allowed outside events")
    names = ", ".join(each.NAME for each in offered)
    chosen = await client.extract(
        functools.reduce(operator.or_, offered),
        instructed(prompt, f"Choose exactly one of these events: {names}."),
        options,
    )
    try:
        event = machine.event_from_json(msgspec.json.encode(chosen))
    except ValueError as error:
        raise InvalidOutput(f"the model's event is invalid: {error}") from None
    if reason := machine.refusal(state, event):
        raise InvalidOutput(f"the model's event is refused: {reason}")
    return event
