"""What the tests' specs import, and checks that several tests share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import pydantic

PROJECT_SPECS = sorted((Path(__file__).parents[2] / "specs").glob("*.fsm"))

Percent = Annotated[int, msgspec.Meta(ge=50, le=100)]

GATE = """\
machine Gate
context(coins: int = 0)
event coin(value: int)
event push
event kick
action thank(value: int)
initial state Locked {
  on coin if 100 // event.value > 0 -> Open { coins += 1; thank(event.value) }
  on push, kick { }
}
state Open {
  always if coins > 2 -> Full
  on push -> Locked
  after 5s -> Locked
}
final state Full
"""


class Customer(pydantic.BaseModel):
    name: str
    age: int


@dataclass(frozen=True)
class Box:
    weight: float


class Point(NamedTuple):
    x: int
    y: int


def is_secret(word: str) -> bool:
    return word[::-1] == "emases"


def assert_valid(machine, path):
    """The plain generated code accepts each event, and ends where the path says."""
    start = machine.start(**path.context)
    state = start[0] if isinstance(start, tuple) else start
    assert state == path.start
    for event in path.events:
        assert machine.refusal(state, event) is None
        state, _ = machine.transition(state, event)
    assert state == path.end
    times = [step.time for step in path.steps]
    assert times == sorted(times)
