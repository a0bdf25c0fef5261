"""Finds the nodes from which a state can surely be reached, whatever their slots hold.

Whoever steers chooses the events, the task results and when to wait. They do not choose
the data that is already there, what an imported function returns, which timer is due
first, or whether an event that the machine sent to itself arrives.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from fsmgen.model.machine import State
from fsmgen.verify.budget import Budget
from fsmgen.verify.space.labels import Label, Offer
from fsmgen.verify.space.paths import Edge, Subgraph, ancestors, cycles
from fsmgen.verify.survey import Survey
from fsmgen.verify.symbolic.terms import Constraint

if TYPE_CHECKING:
    from fsmgen.verify.smt.regions import Option, Regions

_MOST_OUTCOMES = 200
# Stands for somewhere that nothing is known of.
_ASTRAY = -1


class Steering:
    """`won` are the nodes found so far. The survey must be complete."""

    def __init__(self, survey: Survey, goal: State, arrived: set[int], budget: Budget):
        self._survey = survey
        self._edges = survey.edges
        self._nodes = survey.graph.nodes
        self._goal = goal
        self._arrived = arrived
        self._budget = budget
        labels = survey.graph.labels()
        self._sent_later = {name for each in labels for name in each.effects.sent_later}
        self._needs = cache(self._unmet)
        self._outcomes = cache(self._after_sends)
        self.won = set(arrived)
        self.regions: Regions | None = None

    def win(self, wanted: set[int]) -> bool:
        """Whether all of these nodes can be won."""
        sources, entering = self._sure_edges()
        fresh = self.won | entering
        while True:
            self.won |= ancestors(sources, fresh)
            if not (rest := wanted - self.won):
                return True
            self._budget.require()
            fresh = set(filter(self._has_winning_offer, rest))
            fresh = fresh or self._won_by_waiting(rest) or self._won_by_numbers(rest)
            if not fresh:
                return False

    def _sure_edges(self) -> tuple[list[list[int]], set[int]]:
        """Each node's sources by steps that can always be taken; those into the goal."""
        labels = self._survey.graph.labels()
        sure = {e for e in labels if not self._needs(e) and not e.effects.sent_now}
        winning = {each for each in sure if self._goal in each.marks}
        sources: list[list[int]] = [[] for _ in self._edges]
        entering = set()
        for node, row in enumerate(self._edges):
            for label, target in self._chosen(node) if self._nodes[node][1] else row:
                if label in sure:
                    sources[target].append(node)
                    if label in winning:
                        entering.add(node)
        return sources, entering

    def _chosen(self, node: int) -> list[Edge]:
        """The edges that nothing can get in ahead of."""
        pending = self._nodes[node][1]
        if any(each.hasty for each in pending):
            return []
        due = [each for each in pending if each.is_timer and not each.after]
        can_wait = len(due) == 1 and not self._sent_later
        return [e for e in self._edges[node] if can_wait or e[0].origin != "timer"]

    def _unmet(self, label: Label) -> list[Constraint]:
        """Its constraints, less those on the payload alone if some payload meets them."""
        own = [e for e in label.choices if _is_on_payload(e)]
        if own:
            alone = Label(label.offer, label.outcome, constraints=tuple(own))
            if self._survey.payloads.along([alone], (), self._budget):
                return [each for each in label.choices if each not in own]
        return label.choices

    def _after_sends(self, label: Label, target: int) -> set[int]:
        """Where a run may be, short of the goal, as the events that a step sent arrive."""
        if self._goal in label.marks:
            return set()
        found = [(target, tuple(sorted(label.effects.sent_now)))]
        for node, queue in found:
            for each, to in () if node in self._arrived else self._edges[node]:
                if each.name in queue and self._goal not in each.marks:
                    rest = [*queue, *each.effects.sent_now]
                    rest.remove(each.name)
                    if (position := (to, tuple(sorted(rest)))) not in found:
                        found.append(position)
            if len(found) > _MOST_OUTCOMES:
                return {_ASTRAY}
        return {node for node, _ in found}

    def _wins(self, edge: Edge) -> bool:
        return self._outcomes(*edge) <= self.won

    def _has_winning_offer(self, node: int) -> bool:
        hasty = {each.name for each in self._nodes[node][1] if each.hasty}
        offers: defaultdict[Offer | None, list[Edge]] = defaultdict(list)
        for edge in self._edges[node]:
            label, target = edge
            if label.answers in hasty:
                if not (label.puts_off and target == node) and not self._wins(edge):
                    return False
            elif label.origin != "timer":
                offers[label.offer].append(edge)
        return any(
            all(map(self._wins, row))
            or any(self._wins(edge) and not self._needs(edge[0]) for edge in row)
            for row in offers.values()
        )

    def _won_by_waiting(self, rest: set[int]) -> set[int]:
        """The nodes from which any way that time can pass leads to one that is won."""
        waiting: dict[int, list[Edge]] = {}
        for node in rest:
            pending = self._nodes[node][1]
            if any(each.is_timer and not each.held for each in pending):
                unasked = {each.name for each in pending if each.is_timer or each.held}
                waiting[node] = [
                    (label, outcome)
                    for label, target in self._edges[node]
                    if label.answers in unasked or label.name in self._sent_later
                    for outcome in self._outcomes(label, target) - self.won
                ]
        sources: defaultdict[int, list[int]] = defaultdict(list)
        for node, row in waiting.items():
            for _, target in row:
                sources[target].append(node)
        lost = {each for each in sources if each not in waiting}
        lost |= {n for loop in cycles(waiting) if self._can_last(loop) for n in loop}
        return waiting.keys() - ancestors(sources, lost)

    def _can_last(self, loop: Subgraph) -> bool:
        """It cannot if time passes in it, while one timer just keeps running."""
        labels = [label for row in loop.values() for label, _ in row]
        waits = [self._nodes[node][1] for node in loop]
        if any(e.effects.sent_now for e in labels) or any(
            e.hasty for w in waits for e in w
        ):
            return True
        running = set.intersection(*({e.name for e in w if e.is_timer} for w in waits))
        return running <= {n for e in labels for n in (e.answers, *e.effects.timers)}

    def _won_by_numbers(self, rest: set[int]) -> set[int]:
        if not self._survey.invariants:
            return set()
        from fsmgen.verify.smt.regions import Regions

        self.regions = self.regions or Regions(self._survey.invariants)
        return self.regions.covered(self._options(rest), self._budget)

    def _options(self, rest: set[int]) -> Iterator[Option]:
        for node in sorted(rest):
            for edge in self._chosen(node):
                label, target = edge
                if not self._wins(edge) and label.effects.sent_now:
                    continue
                end = None if self._wins(edge) else target
                yield node, label, label.choices, end
                if self._needs(label) != label.choices:
                    yield node, label, self._needs(label), end


def _is_on_payload(constraint: Constraint) -> bool:
    term = constraint.term
    return not term.opaque and all(each.is_input for each in term.variables)
