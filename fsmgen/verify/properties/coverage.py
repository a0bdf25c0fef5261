"""The states and transitions that no run gets to."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from fsmgen.diagnostics import Diagnostic, Report
from fsmgen.model.machine import Transition
from fsmgen.plans.plan import Plans
from fsmgen.verify.budget import Budget, OutOfTime
from fsmgen.verify.properties.base import is_out_of_reach
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import breadth_first
from fsmgen.verify.space.twins import Mark, entered
from fsmgen.verify.survey import Survey

_MOST_PATHS = 3


def unreachable(survey: Survey, budget: Budget) -> list[Diagnostic] | None:
    """None if more of the graph is needed to tell."""
    subject = survey.model.subject
    if not survey.starts:
        return None
    labels: Iterable[Label] = survey.graph.labels()
    if survey.invariants:
        labels = {label for row in survey.edges for label, _ in row}
    marks = {mark for label in labels for mark in label.marks + label.undone}
    if survey.invariants:
        with suppress(OutOfTime):
            for transition in _doubtful(survey, marks):
                hits = {
                    node: taking
                    for node, row in enumerate(survey.edges)
                    if (
                        taking := [
                            e for e, _ in row if transition in e.marks + e.undone
                        ]
                    )
                }
                target = survey.target(hits)
                # Payloads for a path are much quicker to find than z3 is to ask.
                paths = islice(target.paths(), _MOST_PATHS)
                if any(survey.payloads.along(each, (), budget) for each in paths):
                    continue
                if is_out_of_reach(survey, target, budget):
                    marks.remove(transition)
    report = Report(subject.path)
    _report(subject.plans, marks, report)
    is_known = survey.complete or not (report.diagnostics or survey.is_symbolic)
    return report.diagnostics if is_known else None


def _doubtful(survey: Survey, marks: set[Mark]) -> list[Transition]:
    """The transitions that no run takes without a test of the integers that it holds."""
    assert survey.invariants

    def is_tested(label: Label) -> bool:
        parts = (part for each in label.choices for part in each.term.parts())
        return any(
            e.kind is int and not all(v.is_input for v in e.variables) for e in parts
        )

    tested = set(filter(is_tested, survey.graph.labels()))
    edges = [[edge for edge in row if edge[0] not in tested] for row in survey.edges]
    easy = {label for node, _ in breadth_first(edges, 0) for label, _ in edges[node]}
    left = marks.difference(*(label.marks for label in easy))
    return [each for each in survey.model.subject.machine.transitions if each in left]


def _report(plans: Plans, marks: set[Mark], report: Report) -> None:
    moves = [plans.start, *(e for e in plans.all_moves() if e.transition in marks)]
    states = {plans.machine.root, *marks, *(s for e in moves for s in entered(e.steps))}
    for state in plans.machine.states:
        if state not in states and state.parent in states:
            message = f"`{state.name}` is unreachable: no run enters it"
            hint = "no data meets the guards on the way to it"
            report.warning(state.span, "unreachable-state", message, hint)
    for each in plans.machine.transitions:
        if each not in marks and each.source in states:
            guard = f" if {each.guard_text}" if each.guard_text else ""
            message = f"the transition `{each.label}{guard}` is unreachable"
            hint = "its trigger never comes, or another transition always wins"
            hint = f"its guard is never true, {hint}" if guard else hint
            report.warning(each.span, "unreachable-transition", message, hint)
