"""Explores a model breadth first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from fsmgen.verify.budget import Budget, OutOfTime
from fsmgen.verify.space.labels import ROOT, Label, Node, Offer
from fsmgen.verify.space.model import Forgotten, Model
from fsmgen.verify.space.paths import Edge, Edges
from fsmgen.verify.space.waits import unordered
from fsmgen.verify.symbolic.freezing import is_huge
from fsmgen.verify.symbolic.terms import TooComplex

# These bound the memory that a graph takes.
_MOST_NODES = 2_000_000
_MOST_EDGES = 8_000_000
# Nodes between two looks at the clock, while every step is a quick one.
_BATCH = 200
_FEWEST_GROWING_VALUES = 5
_SAMPLE = 2_000


class Graph:
    """Node 0 is the moment before the start. Nodes past `len(edges)` are unexplored."""

    def __init__(self, model: Model, start: tuple[Label, Node] | None = None) -> None:
        self.model = model
        self.nodes: list[Node] = [ROOT]
        self.numbers: dict[Node, int] = {ROOT: 0}
        self.edges: Edges = []
        # The nodes with a step that could not be followed to its end, and its event.
        self.gaps: dict[int, str] = {}
        # Set when going on would take too much memory.
        self.full = False
        self._edge_count = 0
        self._took_long = False
        if start:
            self.edges.append([(start[0], self._number(start[1]))])

    @property
    def closed(self) -> bool:
        return len(self.edges) == len(self.nodes)

    def labels(self) -> list[Label]:
        offers = (each for row in self.model.offers.values() for each in row)
        return [label for offer in offers for label in offer.labels.values()]

    def explore(self, budget: Budget, limit: int) -> None:
        """Go on until `limit` nodes have been expanded."""
        edges = self.edges
        while not (self.closed or self.full) and len(edges) < limit:
            self._took_long = False
            for node in self.nodes[len(edges) : len(edges) + _BATCH]:
                try:
                    edges.append(row := self._expand(node, budget))
                except OutOfTime:
                    return
                self._edge_count += len(row)
                if self._took_long:
                    break
            self.full = not self.closed and (
                len(self.nodes) > _MOST_NODES
                or self._edge_count > _MOST_EDGES
                or (len(edges) % _BATCH == 0 and self._has_huge_data())
            )
            if not budget.tick(len(self.nodes) - 1):
                break

    def worth_forgetting(self) -> Forgotten:
        """What the model forgets already, and what else keeps the graph from closing."""
        forgotten, first = self.model.forgotten, self.nodes[:_SAMPLE]
        orderless = {(state, unordered(pending)) for state, pending in first}
        if len(orderless) < 0.8 * len(first):
            return forgotten._replace(timer_order=True)
        return forgotten._replace(fields=forgotten.fields | self._growing())

    def _growing(self) -> frozenset[str]:
        """The fields that take many values, and new ones in the latest nodes."""
        seen: defaultdict[str, set[Hashable]] = defaultdict(set)
        fresh: set[str] = set()

        def note(name: str, place: str, value: Hashable) -> None:
            if value not in seen[name]:
                seen[name].add(value)
                fresh.add(name)

        sample = self.nodes[1 :: 1 + len(self.nodes) // _SAMPLE]
        for index, (state, _) in enumerate(sample if self.model.slice.fields else ()):
            if index == len(sample) // 2:
                fresh.clear()
            self.model.twin.mapped(state, note)
        many = (name for name in fresh if len(seen[name]) >= _FEWEST_GROWING_VALUES)
        return frozenset(many)

    def _has_huge_data(self) -> bool:
        values: list[object] = []
        self.model.twin.mapped(
            self.nodes[-1][0], lambda *datum: values.append(datum[2])
        )
        return any(map(is_huge, values))

    def _number(self, node: Node) -> int:
        number = self.numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def _expand(self, node: Node, budget: Budget) -> list[Edge]:
        model, nodes, numbers = self.model, self.nodes, self.numbers
        state, pending = node
        edges: list[Edge] = []
        marks = model.twin.marks
        quick = model.plain and state is not None
        for offer in model.offered(node):
            if quick and not offer.answers:
                # The common case, written out: a step that only changes the state.
                marks.clear()
                try:
                    result: Any = state._handle(offer.value)
                except Exception:
                    result = None, True
                if result is None:
                    continue
                if not result[1] and not (
                    pending and model.twin.module.halted(result[0])
                ):
                    if marks:
                        key = tuple(marks)
                        label = offer.labels.get(key) or self._label(offer, key)
                        target = result[0], pending
                        number = numbers.setdefault(target, count := len(nodes))
                        if number == count:
                            nodes.append(target)
                        edges.append((label, number))
                    continue
            edges += self._general(node, offer, budget)
        return edges

    def _label(self, offer: Offer, marks: tuple[int, ...]) -> Label:
        offer.labels[marks] = self.model.label(offer, "moved", marks)
        return offer.labels[marks]

    def _general(self, node: Node, offer: Offer, budget: Budget) -> list[Edge]:
        found: list[Edge] = []
        try:
            for label, target in self.model.steps(node, offer):
                found.append((label, self._number(target)))
                self._took_long |= label.outcome == "endless" or not self.model.plain
                if self._took_long:
                    budget.require()
        except TooComplex:
            self.gaps[len(self.edges)] = f"`{offer.name}`"
            self._took_long = True
        here = len(self.edges)
        idle = all(label.outcome == "ignored" and to == here for label, to in found)
        return [] if idle else found
