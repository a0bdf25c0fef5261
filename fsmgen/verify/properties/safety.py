"""`check always`, `check never` and `check A before B`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cache

from fsmgen.model.machine import Check
from fsmgen.verify.budget import Budget
from fsmgen.verify.properties.base import Fault, Property
from fsmgen.verify.space.conditions import Condition
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Edges
from fsmgen.verify.space.twins import Mark, Subject
from fsmgen.verify.survey import Survey
from fsmgen.verify.traces.runs import Run
from fsmgen.verify.verdicts import Verdict


class Invariant(Property):
    condition: Condition

    def __init__(self, check: Check, subject: Subject) -> None:
        super().__init__(check)
        assert check.condition
        self.condition = Condition(subject, check.condition, check.kind == "always")

    def decide(self, survey: Survey, budget: Budget) -> Verdict | None:
        hits = {
            node: admitted
            for node, labels in survey.looks[self.condition].items()
            if (admitted := [e for e in labels if survey.admits(node, e, budget)])
        }
        return self.avoid(survey, survey.target(hits), budget)

    def fault(self, survey: Survey, run: Run) -> Fault | None:
        active = survey.model.subject.module.active
        for step, inputs, _ in run.steps:
            if reason := self.condition.fault(step.target.context, active(step.target)):
                # The simulator prints only the state in which an input's steps end.
                shown = next(e for e in reversed(run.steps) if e.inputs == inputs)
                passing = shown.step.target != step.target
                return Fault(inputs, reason + " between two steps" * passing)
        return None


class Precedence(Property):
    """An entry of the first state is a permit, which an entry of the second uses up."""

    def decide(self, survey: Survey, budget: Budget) -> Verdict | None:
        @cache
        def after(label: Label) -> tuple[bool | None, bool | None]:
            return self._after(False, label.marks), self._after(True, label.marks)

        # A run that holds a permit at node `n` is at position `n + count`.
        count = len(survey.edges)
        reached, order = {0}, [0]
        hits: dict[int, list[Label]] = {}
        for position in order:
            permitted, node = divmod(position, count)
            for label, to in survey.edges[node]:
                if (permit := after(label)[permitted]) is None:
                    hits.setdefault(position, []).append(label)
                elif (to := to + count * permit) not in reached:
                    reached.add(to)
                    order.append(to)
        edges: Edges = [[]] * (2 * count)
        for position in order if hits else ():
            permitted, node = divmod(position, count)
            edges[position] = [
                (label, to + count * permit)
                for label, to in survey.edges[node]
                if (permit := after(label)[permitted]) is not None
            ]
        target = survey.target(hits, edges)
        target.copies = {each: each % count for each in order} if hits else {}
        return self.avoid(survey, target, budget)

    def fault(self, survey: Survey, run: Run) -> Fault | None:
        first, second = (each.name for each in self.check.states)
        permit: bool | None = False
        for index, taken in enumerate(run.steps):
            if (permit := self._after(bool(permit), run.marks(index))) is None:
                reason = f"{second} is entered with no fresh entry of {first}"
                return Fault(taken.inputs, reason)
        return None

    def memory(self, run: Run) -> Hashable:
        marks = (mark for index in range(len(run.steps)) for mark in run.marks(index))
        return self._after(False, marks)

    def _after(self, permit: bool, marks: Iterable[Mark]) -> bool | None:
        """None if the second state is entered without a permit."""
        first, second = self.check.states
        for mark in marks:
            if mark is second and not permit:
                return None
            permit = mark is first or (permit and mark is not second)
        return permit
