"""Finds, among simple candidates, the facts that hold at each node in every run.

This is the Houdini algorithm: assume them all, and drop those that some edge breaks.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterable, Iterator
from functools import cache

import z3

from fsmgen.verify.budget import Budget
from fsmgen.verify.smt.asking import Oracle, is_true
from fsmgen.verify.smt.translation import Formula, Translator
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Edges

# Indexes of candidates.
Facts = frozenset[int]

_MOST_BOUNDS = 6
_MOST_PAIRED = 4


class Invariants:
    """They hold once `allowed_edges` has returned. Every node must be explored."""

    def __init__(
        self,
        translator: Translator,
        edges: Edges,
        looks: Iterable[Label],
        literals: Iterable[object],
    ) -> None:
        self.translator = translator
        self.oracle = Oracle()
        labels = dict.fromkeys(label for row in edges for label, _ in row)
        unique = {e.get_id(): e for e in self._propose([*labels, *looks], literals)}
        self._candidates = list(unique.values())
        self._needs = list(map(constants_of, self._candidates))
        self._facts: dict[int, Facts] = {0: frozenset()}
        self._formulas: dict[Facts, Formula] = {}
        self._admitted: dict[tuple[Facts, Label], bool] = {}
        self._kept: dict[tuple[Facts, Label, Facts | None], Facts] = {}
        self._edges = edges
        self._after = cache(self._candidate_after)

    def allowed_edges(self, budget: Budget) -> Edges:
        """Infers the invariants. After `OutOfTime`, a new call carries on."""
        self._infer(self._edges, budget)
        return [
            [edge for edge in row if self.admit(node, edge[0], budget)]
            for node, row in enumerate(self._edges)
        ]

    def at(self, node: int) -> Formula:
        facts = self._facts[node]
        if facts not in self._formulas:
            self._formulas[facts] = z3.And([self._candidates[e] for e in sorted(facts)])
        return self._formulas[facts]

    def before(self, node: int, label: Label) -> Formula:
        """What holds whenever a run takes `label` from `node`."""
        return z3.And(self.at(node), self.translator.relation(label).guard)

    def admit(self, node: int, label: Label, budget: Budget) -> bool:
        """False if no run takes `label` from `node`."""
        if node not in self._facts or not label.choices:
            return node in self._facts
        key = self._facts[node], label
        if key not in self._admitted:
            self._admitted[key] = self.oracle.can_hold(budget, self.before(node, label))
        return self._admitted[key]

    def _candidate_after(self, label: Label, index: int) -> Formula:
        return self.translator.relation(label).after(self._candidates[index])

    def _propose(
        self, labels: list[Label], literals: Iterable[object]
    ) -> Iterator[Formula]:
        translator = self.translator
        for label in labels:
            translator.relation(label)
        tests = dict.fromkeys(each.term for one in labels for each in one.constraints)
        for test in tests:
            if constants_of(truth := translator.truth(test)) <= translator.slots.keys():
                yield from (truth, z3.Not(truth))
        numbers = [
            e for n, e in translator.slots.items() if z3.is_arith(e) and ":str" not in n
        ]
        integers = sorted({e for e in literals if type(e) is int}, key=abs)
        for slot in numbers:
            for bound in integers[:_MOST_BOUNDS]:
                yield from (slot >= bound, slot <= bound)
            yield slot > 0
        for first, second in itertools.permutations(numbers[:_MOST_PAIRED], 2):
            yield first <= second

    def _infer(self, edges: Edges, budget: Budget) -> None:
        pending, queued = sorted(self._facts), set(self._facts)
        while pending:
            queued.remove(node := heapq.heappop(pending))
            for label, target in edges[node]:
                if not self.admit(node, label, budget):
                    continue
                old = self._facts.get(target)
                key = self._facts[node], label, old
                if key not in self._kept:
                    self._kept[key] = self._survivors(node, label, old, budget)
                if self._kept[key] != old:
                    self._facts[target] = self._kept[key]
                    if target not in queued:
                        queued.add(target)
                        heapq.heappush(pending, target)

    def _survivors(
        self, node: int, label: Label, old: Facts | None, budget: Budget
    ) -> Facts:
        relation = self.translator.relation(label)
        goals = {
            index: self._after(label, index)
            for index in (range(len(self._candidates)) if old is None else sorted(old))
            if self._needs[index] <= relation.updates.keys()
        }
        premise = self.before(node, label)
        while goals and not self.oracle.implies(
            budget, premise, z3.And(*goals.values())
        ):
            model = self.oracle.model
            kept = {
                i: e
                for i, e in goals.items()
                if model is not None and is_true(model, e)
            }
            goals = kept if len(kept) < len(goals) else {}
        return frozenset(goals)


def constants_of(formula: Formula) -> frozenset[str]:
    names: set[str] = set()
    seen, pending = set(), [formula]
    while pending:
        each = pending.pop()
        if each.get_id() not in seen:
            seen.add(each.get_id())
            pending += each.children()
            if z3.is_const(each) and each.decl().kind() == z3.Z3_OP_UNINTERPRETED:
                names.add(each.decl().name())
    return frozenset(names)
