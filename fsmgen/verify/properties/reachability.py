"""`check reachable`: from every state that is not final, some run leads to the goal."""

from __future__ import annotations

from contextlib import suppress

from fsmgen.verify.budget import Budget, OutOfTime
from fsmgen.verify.properties.base import Fault, Property, is_out_of_reach
from fsmgen.verify.properties.steering import Steering
from fsmgen.verify.space.graph import Graph
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import ancestors, sources_of
from fsmgen.verify.survey import Survey
from fsmgen.verify.traces.runs import Run, Taken
from fsmgen.verify.verdicts import Verdict, shortest

_SEEN = [Label(None, "seen")]
# The exploration from a state that may be stuck can be a little larger than the first.
_EXTRA_NODES = 100


class Reachability(Property):
    _stuck: set[int]

    def decide(self, survey: Survey, budget: Budget) -> Verdict | None:
        """Where a graph is still open, the goal may be lost sooner than it shows."""
        earlier = self.best
        try:
            found = self._decide(survey, budget)
        finally:
            self.best = shortest(earlier, self.best)
        if found and not found.trace:
            return found
        self.best = shortest(found, self.best)
        is_at_start = found and found.trace and not found.trace.inputs
        return self.best if survey.graph.closed or is_at_start else None

    def _decide(self, survey: Survey, budget: Budget) -> Verdict | None:
        arrived, wanted = self._sorted(survey)
        steering = Steering(survey, self.check.states[0], arrived, budget.share(0.5))
        timed_out = False
        try:
            if survey.complete and steering.win(wanted):
                return self.verdict("proved")
        except OutOfTime:
            timed_out = True
        hopeful = arrived | survey.uncharted | self._entering(survey.graph).keys()
        edges = survey.graph.edges + survey.edges[survey.size :]
        self._stuck = wanted - ancestors(sources_of(edges), hopeful)
        if survey.complete:
            target = survey.target(dict.fromkeys(wanted - steering.won, _SEEN))
            if not steering.regions:
                if found := self.refute(survey, target, budget.share(0.5)):
                    return found
            else:
                unsure = {each: steering.regions.outside(each) for each in target.hits}
                with suppress(OutOfTime):
                    if found := self.hunt(survey, target, budget.share(0.5), unsure):
                        return found
        target = survey.target(dict.fromkeys(self._stuck, _SEEN))
        if found := self.refute(survey, target, budget):
            return found
        if timed_out:
            raise OutOfTime
        return None

    def fault(self, survey: Survey, run: Run) -> Fault | None:
        for taken in run.steps:
            _, node = survey.model.adopted(taken.step.target, taken.waits)
            if survey.graph.numbers.get(node) in self._stuck:
                return self._fault_at(taken)
        return None

    def confirm(
        self, survey: Survey, run: Run, path: list[Label], budget: Budget
    ) -> Fault | None:
        """Explores afresh from the state in which the run ends, with its own data."""
        if (found := self.fault(survey, run)) or not run.steps:
            return found
        last = run.steps[-1]
        graph = Graph(survey.model, survey.model.adopted(last.step.target, last.waits))
        graph.explore(budget, survey.size + _EXTRA_NODES)
        onward = Survey(graph, [])
        arrived, wanted = self._sorted(onward)
        if not onward.complete or 1 not in wanted:
            return None
        onward.prune(budget)
        hits = self._entering(graph) | dict.fromkeys(arrived, _SEEN)
        admitted = {
            node: [label for label in labels if onward.admits(node, label, budget)]
            for node, labels in hits.items()
        }
        is_stuck = is_out_of_reach(onward, onward.target(admitted), budget)
        return self._fault_at(last) if is_stuck else None

    def _fault_at(self, taken: Taken) -> Fault:
        goal = self.check.states[0].name
        return Fault(taken.inputs, f"{goal} can no longer be reached")

    def _sorted(self, survey: Survey) -> tuple[set[int], set[int]]:
        """The nodes at which the goal is active, and the others that are not final."""
        module, nodes = survey.model.twin.module, survey.graph.nodes
        inside = {each.stored for each in self.check.states[0].subtree()}
        arrived, others = set(), set()
        for number in survey.live_nodes():
            if (state := nodes[number][0]) is None:
                continue
            if not inside.isdisjoint(module.leaves(state)):
                arrived.add(number)
            elif not module.halted(state):
                others.add(number)
        return arrived, others

    def _entering(self, graph: Graph) -> dict[int, list[Label]]:
        """The steps that enter the goal, which they may leave again at once."""
        labels = {each for each in graph.labels() if self.check.states[0] in each.marks}
        rows = ([label for label, _ in row if label in labels] for row in graph.edges)
        return {node: row for node, row in enumerate(rows) if row and node}
