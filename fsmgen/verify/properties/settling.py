"""`check settles`: with no input and no time passing, the machine comes to wait."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import islice
from operator import eq, gt, lt

from fsmgen.runtime.runner import MAX_STEPS
from fsmgen.verify.budget import Budget
from fsmgen.verify.properties.base import Fault, Property, is_out_of_reach
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Subgraph, Target, breadth_first, cycles
from fsmgen.verify.survey import Survey
from fsmgen.verify.symbolic.terms import Constraint, Operation
from fsmgen.verify.traces.runs import Run
from fsmgen.verify.verdicts import Verdict

_MOST_CYCLES = 40
_ROUNDS = 2


class Settling(Property):
    # The cycles that runs are being led round, with their first nodes, by their last
    # label. That one is a look, which tells one cycle from another.
    _cycles: dict[Label, tuple[int, list[Label]]]

    def decide(self, survey: Survey, budget: Budget) -> Verdict | None:
        self._cycles = {}
        labels = survey.graph.labels()
        hits: dict[int, list[Label]] = {}
        if any(each.outcome == "endless" for each in labels):
            for node, row in enumerate(survey.edges):
                if endless := [label for label, _ in row if label.outcome == "endless"]:
                    hits[node] = endless
        loops = list(_endless(survey, _automatic(survey, labels), budget))
        if not loops:
            return self.avoid(survey, survey.target(hits), budget)
        target = self._round_the_loops(survey, loops, hits)
        if found := self.refute(survey, target, budget.share(0.6)):
            return found
        for node, row in (each for loop in loops for each in loop.items()):
            hits[node] = [*hits.get(node, ()), *(label for label, _ in row)]
        if is_out_of_reach(survey, survey.target(hits), budget):
            return self.verdict("proved")
        return self.try_inputs(survey, budget)

    def fault(self, survey: Survey, run: Run) -> Fault | None:
        if run.restless is not None:
            reason = f"the machine does not come to rest within {MAX_STEPS:,} steps"
            return Fault(run.restless, reason)
        seen: dict[Hashable, int] = {}
        for count, key in enumerate(run.keys):
            if count and not _is_task_result(run, count - 1):
                seen.clear()
            if seen.setdefault(key, count) < count:
                return _repetition(count, count - seen[key])
        return None

    def memory(self, run: Run) -> Hashable:
        """Runs must go on past a state that another run has been in, to close a loop."""
        count = len(run.inputs)
        while count and _is_task_result(run, count - 1):
            count -= 1
        return run.keys[count]

    def confirm(
        self, survey: Survey, run: Run, path: list[Label], budget: Budget
    ) -> Fault | None:
        if (found := self.fault(survey, run)) or path[-1] not in self._cycles:
            return found
        # The data never repeats, but it may never get to end the loop either.
        node, cycle = self._cycles[path[-1]]
        is_only_tasks = all(
            e.origin == "task" and not e.effects.sent_now for e in cycle
        )
        if is_only_tasks and run.events(1) == [each.name for each in path[1:-1]]:
            if survey.invariants:
                from fsmgen.verify.smt.loops import repeats_for_ever

                repeats = repeats_for_ever(survey.invariants, node, cycle, budget)
            else:
                repeats = not any(each.choices for each in cycle)
            if repeats:
                return _repetition(len(run.inputs) - len(cycle), len(cycle))
        return None

    def _round_the_loops(
        self, survey: Survey, loops: list[Subgraph], hits: dict[int, list[Label]]
    ) -> Target:
        """Each cycle becomes a spur of the graph, with a hit at its end."""
        edges, hits = list(survey.edges), dict(hits)
        copies = {}
        starts = sorted(((n, e) for e in loops for n in e), key=lambda pair: pair[0])
        for node, loop in starts[:_MOST_CYCLES]:
            shortest = islice(_cycles_through(loop, node), 3)
            for cycle in (c for each in shortest for c in _one_sided(survey, each)):
                at = node
                for label in cycle * _ROUNDS:
                    edges[at] = [*edges[at], (label, len(edges))]
                    at = len(edges)
                    edges.append([])
                    # Nothing is known at the start, so this claims no invariant.
                    copies[at] = 0
                hits[at] = [end := Label(None, "seen")]
                self._cycles[end] = node, cycle
        return Target(edges, hits, copies=copies)


def _repetition(inputs: int, length: int) -> Fault:
    last = "task result" if length == 1 else f"{length} task results"
    return Fault(inputs, f"the last {last} can repeat for ever")


def _is_task_result(run: Run, index: int) -> bool:
    event = run.simulation.events.get(str(run.inputs[index].get("event")))
    return event is not None and event.ORIGIN == "task"


def _automatic(survey: Survey, labels: list[Label]) -> Subgraph:
    """The edges that need no input and no time, if the machine sends their events."""
    sent = {name for label in labels for name in label.effects.sent_now}
    found = {}
    for node, (_, pending) in enumerate(survey.graph.nodes):
        if pending or sent:
            hasty = {each.name for each in pending if each.hasty or not each.is_timer}
            found[node] = [
                (label, target)
                for label, target in survey.edges[node]
                if (label.answers in hasty or label.name in sent)
                and not (label.puts_off and target == node)
            ]
    return found


def _endless(survey: Survey, edges: Subgraph, budget: Budget) -> Iterator[Subgraph]:
    """The parts of the graph that a run might never leave."""
    pending = list(cycles(edges))
    while pending:
        loop = pending.pop()
        # An event that comes for ever has to be sent for ever.
        sent = {
            n
            for row in loop.values()
            for label, _ in row
            for n in label.effects.sent_now
        }
        fed = {
            node: [edge for edge in row if edge[0].answers or edge[0].name in sent]
            for node, row in loop.items()
        }
        parts: tuple[Subgraph, ...] | None = (fed,) if fed != loop else None
        if not parts and survey.invariants:
            from fsmgen.verify.smt.loops import split_by_measure

            parts = split_by_measure(survey.invariants, loop, budget)
        if parts:
            pending += (each for part in parts for each in cycles(part))
        else:
            yield loop


def _one_sided(survey: Survey, cycle: list[Label]) -> list[list[Label]]:
    """With `!=` as `<`, and as `>`: a count that has passed its limit never meets it."""

    def is_unequal(each: Constraint) -> bool:
        term = each.term
        return term.operation is eq and term.arguments[0].kind is int and not each.holds

    def sided(label: Label, side: Operation) -> Label:
        terms = (each.term for each in label.choices if is_unequal(each))
        more = (survey.model.terms.make(side, *e.arguments, kind=bool) for e in terms)
        added = tuple(Constraint(each, True) for each in more)
        return replace(label, constraints=label.constraints + added)

    if not any(is_unequal(each) for label in cycle for each in label.choices):
        return [cycle]
    return [*([sided(label, side) for label in cycle] for side in (gt, lt)), cycle]


def _cycles_through(loop: Subgraph, first: int) -> Iterator[list[Label]]:
    for node, way in breadth_first(loop, first):
        yield from ([*way(), label] for label, target in loop[node] if target == first)
