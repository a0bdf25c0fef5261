"""What a state is sure to do, whatever its data."""

from __future__ import annotations

from fsmgen.model.machine import Event, State
from fsmgen.plans.plan import Plans


def surely_handles(plans: Plans, state: State, event: Event | None) -> bool:
    """Whether `state` itself has a move with no guard; for None, an `always`."""
    return any(not move.guard for move in plans.handlers[state].get(event, ()))
