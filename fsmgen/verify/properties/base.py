"""What all forms of check share: the hunt for a run that breaks one.

A graph has a path for every run, and may have more. So a check is proved when the graph
has no bad path, but violated only once the generated code has been seen to break it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from fsmgen.model.machine import Check
from fsmgen.verify.budget import Budget, OutOfTime
from fsmgen.verify.space.conditions import Condition
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Target
from fsmgen.verify.survey import Survey
from fsmgen.verify.traces.following import follow
from fsmgen.verify.traces.runs import Run
from fsmgen.verify.traces.samples import Hints
from fsmgen.verify.traces.trying import short_runs
from fsmgen.verify.verdicts import Status, Trace, Verdict

if TYPE_CHECKING:
    from collections.abc import Mapping

    from fsmgen.verify.smt.translation import Formula

_MOST_PATHS = 12


class Fault(NamedTuple):
    """The check is broken after so many of a run's inputs."""

    inputs: int
    reason: str


class Property(ABC):
    condition: Condition | None = None

    def __init__(self, check: Check) -> None:
        self.check = check
        # The first path that broke the check in a graph, but not when it was run.
        self.suspect: Sequence[Label] = ()
        # A violation that more time might shorten.
        self.best: Verdict | None = None

    @abstractmethod
    def decide(self, survey: Survey, budget: Budget) -> Verdict | None:
        """None if this graph cannot settle it. Raises `OutOfTime`."""

    @abstractmethod
    def fault(self, survey: Survey, run: Run) -> Fault | None:
        """The first place at which a real run breaks the check."""

    def memory(self, run: Run) -> Hashable:
        """What `fault` has to know of a run's past."""
        return None

    def verdict(
        self, status: Status, reason: str = "", trace: Trace | None = None
    ) -> Verdict:
        return Verdict(self.check.text, self.check.span, status, reason, trace)

    def violation(self, run: Run, fault: Fault | None) -> Verdict | None:
        if fault is None:
            return None
        trace = Trace(run.context, run.inputs[: fault.inputs])
        return self.verdict("violated", fault.reason, trace)

    def avoid(self, survey: Survey, target: Target, budget: Budget) -> Verdict | None:
        """The verdict, for a check that holds if no run hits `target`."""
        nearest = next(target.paths(), None)
        if nearest and (found := self.replay(survey, nearest, (), budget)):
            return found
        with suppress(OutOfTime):
            if is_out_of_reach(survey, target, budget.share(0.4)):
                return self.verdict("proved")
        return self.hunt(survey, target, budget) if nearest else None

    def refute(self, survey: Survey, target: Target, budget: Budget) -> Verdict | None:
        """A violation, for a target whose being out of reach would prove nothing."""
        found = self.avoid(survey, target, budget)
        return found if found and found.status == "violated" else None

    def hunt(
        self,
        survey: Survey,
        target: Target,
        budget: Budget,
        conditions: Mapping[int, Formula] | None = None,
    ) -> Verdict | None:
        """The shortest violation that can be found."""
        paths: Iterable[tuple[list[Label], Sequence[Hints]]]
        paths = ((each, ()) for each in target.paths())
        if survey.translator:
            from fsmgen.verify.smt.unrolling import Unrolling

            unrolling = Unrolling(survey.translator, target, conditions)
            paths = unrolling.paths(budget.share(0.8))
        found, failed = None, False
        try:
            for path, hints in islice(paths, _MOST_PATHS):
                if found := self.replay(survey, path, hints, budget):
                    break
                failed = True
        except OutOfTime:
            self.best = self.best or self.try_inputs(survey, budget)
            raise
        self.best = found or self.best
        if not failed:
            return found
        self._drop_inputs(survey, budget)
        return self.try_inputs(survey, budget)

    def _drop_inputs(self, survey: Survey, budget: Budget) -> None:
        """Leaves out of `best` each input that the violation does not need."""
        index = 0
        while self.best and (trace := self.best.trace) and index < len(trace.inputs):
            budget.require()
            run = Run(survey.model, trace.context)
            for line in trace.inputs[:index] + trace.inputs[index + 1 :]:
                run.give(line, spans_timers="advance" in line)
            if found := self.violation(run, self.fault(survey, run)):
                self.best = found
            else:
                index += 1

    def try_inputs(self, survey: Survey, budget: Budget) -> Verdict | None:
        """A violation that is shorter than `best`; else `best`."""
        trace = self.best.trace if self.best else None
        for run in short_runs(survey.model, survey.payloads, self.memory, budget):
            if trace and len(run.inputs) >= len(trace.inputs):
                break
            if found := self.violation(run, self.fault(survey, run)):
                return found
        return self.best

    def replay(
        self, survey: Survey, path: list[Label], hints: Sequence[Hints], budget: Budget
    ) -> Verdict | None:
        self.suspect = self.suspect or path
        payloads = survey.payloads.along(path, hints, budget)
        if payloads is None:
            return None
        pairs = zip(path, payloads, strict=True)
        lines = [survey.payloads.line(e.offer, given) for e, given in pairs if e.offer]
        run = follow(survey.model, path, lines)
        return self.violation(run, self.confirm(survey, run, path, budget))

    def confirm(
        self, survey: Survey, run: Run, path: list[Label], budget: Budget
    ) -> Fault | None:
        """Like `fault`, for a run that was meant to follow `path`."""
        return self.fault(survey, run)


def is_out_of_reach(survey: Survey, target: Target, budget: Budget) -> bool:
    """Whether no run hits `target`, for want of a path or because of the numbers."""
    if next(target.paths(), None) is None:
        return survey.complete
    if not survey.invariants or not survey.invariants.translator.slots:
        return False
    from fsmgen.verify.smt import induction

    return induction.is_out_of_reach(survey.invariants, target, budget)
