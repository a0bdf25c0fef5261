"""The charts of shapes/ in a form that every peer can be built from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Move:
    event: str
    target: str
    # Taken only while attempts < 3.
    guarded: bool = False
    # Sets attempts to 0.
    resets: bool = False


@dataclass(frozen=True)
class Node:
    name: str
    moves: tuple[Move, ...] = ()
    children: tuple["Node", ...] = ()
    parallel: bool = False
    history: str | None = None
    # The methods of `Work` that run on entry and on exit.
    entry: str | None = None
    exit: str | None = None

    def walk(self, *above: str) -> Iterator[tuple[tuple[str, ...], "Node"]]:
        """Every node below this one, with the names of its ancestors below this one."""
        for child in self.children:
            yield above, child
            yield from child.walk(*above, child.name)

    def leaves_among(self, names: Any) -> set[str]:
        return {n.name for _, n in self.walk() if not n.children and n.name in names}

    def path_to(self, name: str) -> tuple[str, ...]:
        for above, node in self.walk():
            if name == node.name:
                return (*above, name)
            if name == node.history:
                return (*above, node.name, name)
        raise KeyError(name)


@dataclass(frozen=True)
class Shape:
    chart: Node
    # Events that lead back to the initial state.
    cycle: tuple[str, ...]


class Work:
    """The application's side of a chart."""

    def __init__(self) -> None:
        self.actions = 0
        self.attempts = 0

    def act(self) -> None:
        self.actions += 1

    def attempt(self) -> None:
        self.attempts += 1
        self.actions += 1

    def can_retry(self) -> bool:
        return self.attempts < 3

    def clear(self) -> None:
        self.attempts = 0


class AsyncWork:
    def __init__(self) -> None:
        self.actions = 0
        self.attempts = 0

    async def act(self) -> None:
        self.actions += 1

    async def attempt(self) -> None:
        self.attempts += 1
        self.actions += 1

    async def can_retry(self) -> bool:
        return self.attempts < 3

    async def clear(self) -> None:
        self.attempts = 0


@dataclass
class Contender:
    """Code that is timed in line, so that no wrapper's cost is counted."""

    # The statement that sends an event, with `{}` for the event's name.
    statement: str | Callable[[str], str]
    names: dict[str, Any]
    # From `names`: the active states, and how many actions have run so far.
    observe: Callable[[dict[str, Any]], tuple[Any, int]]
    # Statements for before the first event, and for after each batch of events.
    begin: str = "pass"
    flush: str = "pass"


def _branch(name: str, other: str) -> Node:
    leaf = Node(f"{name}Leaf", entry="act", exit="act")
    middle = Node(f"{name}Middle", children=(leaf,), entry="act", exit="act")
    return Node(name, (Move("swap", other),), (middle,), entry="act", exit="act")


def _toggle(first: str, second: str) -> tuple[Node, ...]:
    return Node(first, (Move("flip", second),)), Node(second, (Move("flip", first),))


def _chart(*states: Node) -> Node:
    return Node("Chart", children=states)


_REGIONS = tuple(
    Node(name, children=_toggle(f"{name}Off", f"{name}On"))
    for name in ("Bold", "Italic", "Wide")
)

SHAPES = {
    "flat": Shape(
        _chart(
            Node("Red", (Move("go", "Green"),)),
            Node("Green", (Move("go", "Amber"),)),
            Node("Amber", (Move("go", "Red"),)),
        ),
        ("go",) * 3,
    ),
    "guarded": Shape(
        _chart(
            Node("Idle", (Move("fetch", "Loading"),)),
            Node("Loading", (Move("fail", "Failed"),), entry="attempt"),
            Node(
                "Failed",
                (Move("retry", "Loading", guarded=True), Move("retry", "GaveUp")),
            ),
            Node("GaveUp", (Move("reset", "Idle", resets=True),)),
        ),
        ("fetch", *("fail", "retry") * 3, "reset"),
    ),
    "nested": Shape(
        _chart(_branch("Left", "Right"), _branch("Right", "Left")), ("swap",) * 2
    ),
    "parallel": Shape(
        _chart(Node("Styles", children=_REGIONS, parallel=True)), ("flip",) * 2
    ),
    "history": Shape(
        _chart(
            Node(
                "Playing",
                (Move("leave", "Paused"),),
                _toggle("Walking", "Running"),
                history="Last",
            ),
            Node("Paused", (Move("back", "Last"),)),
        ),
        ("flip", "leave", "back") * 2,
    ),
}
