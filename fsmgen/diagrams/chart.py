"""The shapes and arrows of a diagram, whatever the notation.

Mermaid and Graphviz both lose an arrow between a box and something inside it, and
Mermaid keeps only one of a state's loops. So such an arrow gets a stand-in for the
outer box, and the transitions between two shapes share one arrow.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fsmgen.diagrams.captions import Captions
from fsmgen.model.machine import History, Machine, State, Transition

Kind = Literal["state", "parallel", "final", "start", "history", "fork", "stand-in"]

# Mermaid's keywords, and what it takes for a direction after the word "direction".
_NO_ID = re.compile(
    r"(as|class|classdef|click|default|end|hide|href|note|scale|statediagram"
    r"|style|acctitle|accdescr)$|tb|bt|lr|rl",
    re.IGNORECASE,
)


@dataclass(slots=True, eq=False)
class Shape:
    # Made of names, so that an edit to the spec makes a small change to the diagram.
    id: str
    kind: Kind
    parent: Shape | None
    title: str = ""
    lines: list[str] = field(default_factory=list)
    children: list[Shape] = field(default_factory=list)
    # The arrows whose ends both lie inside this shape, and inside no smaller one.
    arrows: list[Arrow] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.title.partition("(")[0].rstrip()

    def child_around(self, inner: Shape) -> Shape:
        """The child that is `inner`, or holds it."""
        while inner.parent and inner.parent is not self:
            inner = inner.parent
        return inner

    def ancestors(self) -> list[Shape]:
        """Innermost first."""
        return [self.parent, *self.parent.ancestors()] if self.parent else []


@dataclass(slots=True, eq=False)
class Arrow:
    source: Shape
    target: Shape
    lines: list[str]


def chart_of(machine: Machine) -> Shape:
    """The shape that holds all others."""
    return _Chart(machine).shapes[machine.root]


class _Chart:
    def __init__(self, machine: Machine) -> None:
        self.shapes: dict[State | History, Shape] = {}
        self._captions = Captions(machine.text)
        self._by_id: dict[str, Shape] = {}
        self._arrows: dict[tuple[Shape, Shape], Arrow] = {}
        for state in machine.root.subtree():
            self._add_state(state)
        self._crossed = {self.shapes[each] for each in _crossed_states(machine)}
        for state in machine.root.subtree():
            self._add_transitions(state)

    def _add_state(self, state: State) -> None:
        parent = self.shapes[state.parent] if state.parent else None
        kind: Kind = "parallel" if state.parallel else "state"
        shape = self.shapes[state] = Shape(
            _id(state),
            "final" if state.final else kind,
            parent,
            self._captions.title(state),
            list(self._captions.activities(state)),
        )
        if parent:
            parent.children.append(shape)
        if state.initial:
            self._extra(shape, "initial", "start")
        for history in state.histories:
            title = f"{'H*' if history.deep else 'H'} {history.name}"
            self.shapes[history] = self._extra(
                shape, f"history_{_ascii(history.name)}", "history", title
            )

    def _add_transitions(self, state: State) -> None:
        shape = self.shapes[state]
        if state.initial:
            self._add_default(shape.children[0], state.initial)
        for history in state.histories:
            if history.default:
                self._add_default(self.shapes[history], history.default)
        for reaction, lines in self._captions.transitions(state):
            if reaction.targets:
                self._connect(shape, reaction.targets, lines)
            else:
                (shape if state.parent else self._anywhere_in(shape)).lines += lines

    def _add_default(self, source: Shape, default: Transition) -> None:
        targets = [each.node for each in default.targets]
        self._connect(source, targets, self._captions.default(default))

    def _connect(
        self, source: Shape, nodes: Sequence[State | History], lines: list[str]
    ) -> None:
        targets = [self.shapes[each] for each in nodes]
        inward = any(source in (each, *each.ancestors()) for each in targets)
        # Mermaid can set two such boxes side by side, with no room for an arrow.
        squeezed = self._crossed.issuperset([source, *targets])
        if source.children and (inward or squeezed):
            source = self._anywhere_in(source)
        around = source.ancestors()
        targets = [
            (
                self._extra(each, "again", "stand-in", f"re-enter {each.name}")
                if each in around
                else each
            )
            for each in targets
        ]
        # In Mermaid, the arrow from a start can only end at a shape beside it.
        deep = source.kind == "start" and targets[0].parent is not source.parent
        if len(targets) > 1 or deep:
            name = "_".join(["fork", *(each.id for each in targets)])
            fork = self._extra(_holder(source, *targets), name, "fork")
            for target in targets:
                self._arrow(fork, target, [])
            targets = [fork]
        self._arrow(source, targets[0], lines)

    def _anywhere_in(self, box: Shape) -> Shape:
        title = f"anywhere in {box.name}" if box.parent else "any state"
        return self._extra(box, "any", "stand-in", title)

    def _extra(self, parent: Shape, name: str, kind: Kind, title: str = "") -> Shape:
        """A shape that is no state. Asking again gives the same one."""
        key = f"{parent.id}_{name}"
        if key not in self._by_id:
            self._by_id[key] = Shape(key, kind, parent, title)
            parent.children.append(self._by_id[key])
        return self._by_id[key]

    def _arrow(self, source: Shape, target: Shape, lines: list[str]) -> None:
        if (source, target) not in self._arrows:
            self._arrows[source, target] = Arrow(source, target, [])
            _holder(source, target).arrows.append(self._arrows[source, target])
        arrow = self._arrows[source, target]
        arrow.lines += [f"or {lines[0]}", *lines[1:]] if arrow.lines else lines


def _crossed_states(machine: Machine) -> Iterator[State]:
    """The states whose border a transition passes through."""
    for transition in machine.transitions:
        around = set(transition.source.lineage())
        for target in transition.targets:
            ends = {transition.source, target.node}
            yield from (around ^ set(target.state.lineage())) - ends


def _id(state: State) -> str:
    """A class's name never starts in lower case, so the other forms cannot equal one."""
    name = _ascii(state.class_name) if state.parent else "top"
    return f"the_{name}" if _NO_ID.match(name) else name


def _ascii(name: str) -> str:
    return name.encode("ascii", "backslashreplace").decode().replace("\\", "__")


def _holder(first: Shape, *others: Shape) -> Shape:
    return next(
        shape
        for shape in first.ancestors()
        if all(shape in each.ancestors() for each in others)
    )
