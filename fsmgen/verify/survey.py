"""An explored graph, with what z3 can add to it."""

from __future__ import annotations

from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from fsmgen.verify.budget import Budget
from fsmgen.verify.space.conditions import Condition
from fsmgen.verify.space.graph import Graph
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Edges, Target, breadth_first
from fsmgen.verify.symbolic.terms import TooComplex
from fsmgen.verify.traces.payloads import Payloads

if TYPE_CHECKING:
    from fsmgen.verify.smt.invariants import Invariants
    from fsmgen.verify.smt.translation import Translator


def has_z3() -> bool:
    try:
        import_module("z3")
    except ImportError:
        return False
    return True


class Survey:
    """The graph must not grow while this is in use."""

    def __init__(self, graph: Graph, conditions: list[Condition]) -> None:
        self.graph = graph
        self.model = graph.model
        self.payloads = Payloads(graph.model)
        self.size = len(graph.edges)
        self.edges: Edges = graph.edges + [[]] * (len(graph.nodes) - self.size)
        self.invariants: Invariants | None = None
        # What could not be followed to its end, by node.
        self.gaps = dict(graph.gaps)
        self.looks = {each: self._looks(each) for each in conditions}

    @property
    def complete(self) -> bool:
        """Whether every run of the machine is a path of `edges`."""
        return self.size == len(self.edges) and not self.gaps

    @property
    def starts(self) -> bool:
        return any(target for _, target in self.edges[0])

    @property
    def uncharted(self) -> set[int]:
        """The nodes that may have more edges."""
        return {*self.gaps, *range(self.size, len(self.edges))}

    @cached_property
    def is_symbolic(self) -> bool:
        return any(each.choices for each in (*self.graph.labels(), *self._seen()))

    @cached_property
    def translator(self) -> Translator | None:
        """None if z3 is not installed, or would have nothing to do."""
        if not self.is_symbolic or not has_z3():
            return None
        from fsmgen.verify.smt.translation import Translator

        return Translator()

    def prune(self, budget: Budget) -> None:
        """Drop the edges that the numbers rule out."""
        if self.complete and not self.invariants and self.translator:
            self.edges = self._inference.allowed_edges(budget)
            self.invariants = self._inference

    @cached_property
    def _inference(self) -> Invariants:
        from fsmgen.verify.smt.invariants import Invariants

        assert self.translator
        return Invariants(
            self.translator, self.edges, self._seen(), self.model.literals
        )

    def admits(self, node: int, label: Label, budget: Budget) -> bool:
        return not self.invariants or self.invariants.admit(node, label, budget)

    def live_nodes(self) -> list[int] | range:
        """The nodes that pruning has left in reach, the nearest first."""
        if self.invariants:
            return [node for node, _ in breadth_first(self.edges, 0)]
        return range(len(self.edges))

    def target(
        self, hits: dict[int, list[Label]], edges: Edges | None = None
    ) -> Target:
        target = Target(self.edges if edges is None else edges, hits)
        if hits and self.size < len(self.edges):
            ways = breadth_first(self.edges, 0)
            target.horizon = 1 + next(len(way()) for n, way in ways if n >= self.size)
        return target

    def _seen(self) -> list[Label]:
        rows = (row for found in self.looks.values() for row in found.values())
        return list(dict.fromkeys(label for row in rows for label in row))

    def _looks(self, condition: Condition) -> dict[int, list[Label]]:
        found = {}
        for number, node in enumerate(self.graph.nodes):
            try:
                if number and (labels := self.model.looks(node, condition)):
                    found[number] = labels
            except TooComplex:
                self.gaps[number] = "the condition"
        return found
