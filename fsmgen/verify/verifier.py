"""Gives each question larger graphs and more time, in rounds, until it is settled."""

from __future__ import annotations

import ast
import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from fsmgen.build.loading import LoadedSpec
from fsmgen.diagnostics import Diagnostic
from fsmgen.model.machine import Check, Field
from fsmgen.verify.budget import Budget, OutOfTime, Progress
from fsmgen.verify.properties.base import Property
from fsmgen.verify.properties.coverage import unreachable
from fsmgen.verify.properties.reachability import Reachability
from fsmgen.verify.properties.safety import Invariant, Precedence
from fsmgen.verify.properties.settling import Settling
from fsmgen.verify.reasons import reason_for
from fsmgen.verify.space.conditions import Condition
from fsmgen.verify.space.graph import Graph
from fsmgen.verify.space.model import Forgotten, Model, is_foreign
from fsmgen.verify.space.slicing import Slice
from fsmgen.verify.space.twins import Subject
from fsmgen.verify.survey import Survey
from fsmgen.verify.symbolic.branching import ListingBranch, few_valued
from fsmgen.verify.verdicts import Verdict, Verification

TIME_LIMIT = 30.0

# The first round's effort: nodes of each graph, and seconds for each question.
_FIRST_NODES = {True: 2_000, False: 150}
_FIRST_SECONDS = 2.0
_MORE_NODES = 12
_MORE_SECONDS = 4


def verify(
    loaded: LoadedSpec,
    *,
    path: str = "spec.fsm",
    time_limit: float = TIME_LIMIT,
    progress: Progress | None = None,
) -> Verification:
    """Decide each check of a spec. `path` names the spec in the findings."""
    budget = Budget(time.monotonic() + time_limit, progress)
    with _no_collection():
        verifier = _Verifier(Subject(loaded, path), budget)
        verifier.work()
    warned = {each.span for each in loaded.compilation.diagnostics}
    return Verification(
        [verifier.verdicts[each] for each in verifier.properties],
        [each for each in verifier.unreachable or () if each.span not in warned],
        verifier.unreachable is not None,
        max(len(g.nodes) - 1 for e in verifier.families.values() for g in e.graphs),
    )


class _Family:
    """The graphs over one slice of the data. Each forgets more than the one before."""

    def __init__(self, subject: Subject, kept: Slice) -> None:
        self._subject = subject
        self._slice = kept
        self.conditions: list[Condition] = []
        self._surveys: dict[Graph, tuple[int, Survey]] = {}
        self._listed: Graph | None = None
        self._listed_survey: Survey | None = None

    @cached_property
    def graphs(self) -> list[Graph]:
        self._slice.watched = [each.node for each in self.conditions]
        return [Graph(Model(self._subject, self._slice, Forgotten()))]

    def surveys(self, effort: int, budget: Budget) -> Iterator[Survey]:
        if self._listed_survey:
            yield self._listed_survey
        yield from self._symbolic_surveys(effort, budget)
        if not self._listed_survey:
            self._list_payloads(effort, budget)
            if self._listed_survey:
                yield self._listed_survey

    def _list_payloads(self, effort: int, budget: Budget) -> None:
        """A machine may be finite only because its guards bound its payloads."""
        bounded = (few_valued(each.constraints) for each in self.graphs[0].labels())
        if not self._listed and any(bounded):
            model = Model(self._subject, self._slice, Forgotten(), ListingBranch)
            self._listed = Graph(model)
        if self._listed:
            limit = _FIRST_NODES[True] * _MORE_NODES**effort
            self._listed.explore(budget.share(0.3), limit)
            if self._listed.closed:
                self._listed_survey = Survey(self._listed, self.conditions)

    def _symbolic_surveys(self, effort: int, budget: Budget) -> Iterator[Survey]:
        for graph in self.graphs:
            explored, survey = self._surveys.get(graph, (-1, None))
            if explored < effort:
                limit = _FIRST_NODES[graph.model.plain] * _MORE_NODES**effort
                is_alone = len(self.graphs) == 1
                graph.explore(budget.share(0.6 if is_alone else 0.4), limit)
            if survey is None or survey.size < len(graph.edges):
                survey = Survey(graph, self.conditions)
            self._surveys[graph] = effort, survey
            yield survey
            if graph.closed:
                return
            model = graph.model
            if graph is self.graphs[-1] and budget.left:
                if (more := graph.worth_forgetting()) != model.forgotten:
                    self.graphs.append(Graph(Model(model.subject, model.slice, more)))


class _Verifier:
    def __init__(self, subject: Subject, budget: Budget) -> None:
        self._subject = subject
        self._budget = budget
        self.families: dict[tuple[frozenset[Field], bool], _Family] = {}
        self._control = self._family(None)
        self.properties = {
            each: self._family(each.condition)
            for each in (_property(check, subject) for check in subject.machine.checks)
        }
        self.verdicts: dict[Property, Verdict] = {}
        self.unreachable: list[Diagnostic] | None = None
        # The graphs that more time would get nothing more out of, for each question.
        self._spent: set[tuple[Property | None, Survey]] = set()

    def work(self) -> None:
        pending: list[Property | None] = [*self.properties, None]
        effort = 0
        while pending:
            pending = [each for each in pending if self._attempt(each, effort)]
            effort += 1

    def _family(self, condition: Condition | None) -> _Family:
        kept = Slice(self._subject.plans, [condition.node] if condition else [])
        # A plain model would call an imported function, and trust its one result.
        nodes = ast.walk(condition.node) if condition else ()
        key = frozenset(kept.fields), any(is_foreign(self._subject, e) for e in nodes)
        if key not in self.families:
            self.families[key] = _Family(self._subject, kept)
        self.families[key].conditions += [condition] if condition else []
        return self.families[key]

    def _attempt(self, question: Property | None, effort: int) -> bool:
        """Whether another round might help. No question means: what is unreachable?"""
        if effort and not self._budget.left:
            return False
        family = self.properties[question] if question else self._control
        hopeful = False
        for survey in family.surveys(effort, self._budget):
            graph = survey.graph
            hopeful |= not (graph.closed or graph.full)
            if (question, survey) in self._spent:
                continue
            seconds = _FIRST_SECONDS * _MORE_SECONDS**effort
            try:
                if self._answer(question, survey, self._budget.share(1, seconds)):
                    return False
                self._spent.add((question, survey))
            except OutOfTime:
                hopeful = True
        if question:
            reason = reason_for(question.suspect, survey, hopeful)
            self.verdicts[question] = question.best or question.verdict(
                "unknown", reason
            )
        return hopeful

    def _answer(
        self, question: Property | None, survey: Survey, budget: Budget
    ) -> bool:
        try:
            survey.prune(budget.share(0.7))
        except OutOfTime:
            # Many a check is settled by the graph as it is.
            if question and self._decide(question, survey, budget):
                return True
            raise
        if question is None:
            self.unreachable = unreachable(survey, budget)
            return self.unreachable is not None or survey.graph.closed
        return self._decide(question, survey, budget)

    def _decide(self, question: Property, survey: Survey, budget: Budget) -> bool:
        verdict = question.decide(survey, budget)
        if verdict and verdict.status == "proved" and not survey.starts:
            verdict = question.verdict(
                "unknown", "the start raises, so there is no run"
            )
        if verdict:
            self.verdicts[question] = verdict
        return verdict is not None


def _property(check: Check, subject: Subject) -> Property:
    if check.condition:
        return Invariant(check, subject)
    if check.kind == "before":
        return Precedence(check)
    return Reachability(check) if check.kind == "reachable" else Settling(check)


@contextmanager
def _no_collection() -> Iterator[None]:
    """The collector would go over the whole graph again and again, and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
