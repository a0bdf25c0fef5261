"""Every task's outcomes are handled, and no two running tasks share a name."""

from __future__ import annotations

from fsmgen.diagnostics import Note, Report
from fsmgen.model.behaviour import in_different_regions
from fsmgen.model.code import StartTask
from fsmgen.model.machine import Event, Job, State
from fsmgen.plans.plan import Plans


def check_tasks(plans: Plans, report: Report) -> None:
    runs: dict[Job, list[tuple[State, StartTask]]] = {}
    for state in plans.machine.states:
        for run in state.starts:
            if isinstance(run, StartTask):
                _check_unique(state, run, runs.setdefault(run.job, []), report)
                _check_handled(plans, state, run, report)


def _check_unique(
    state: State, run: StartTask, earlier: list[tuple[State, StartTask]], report: Report
) -> None:
    for other, first in earlier:
        if (
            other is state
            or other.contains(state)
            or in_different_regions(other, state)
        ):
            report.error(
                run.span,
                "task-name",
                f"two tasks called `{run.job.name}` could run at once",
                f"name this one: `run {run.job.task.name}(...) as other`",
                Note(first.span, "the other starts here"),
            )
            break
    earlier.append((state, run))


def _check_handled(plans: Plans, state: State, run: StartTask, report: Report) -> None:
    def handles(each: State, event: Event) -> bool:
        return any(not move.guard for move in plans.handlers[each].get(event, ()))

    def covered(each: State, event: Event) -> bool:
        inside = (covered(child, event) for child in each.children)
        some_child = any(inside) if each.parallel else each.compound and all(inside)
        return handles(each, event) or some_child

    for event in run.job.done, run.job.failed:
        inherited = any(handles(each, event) for each in state.lineage())
        if plans.machine.whole and not inherited and not covered(state, event):
            report.error(
                run.span,
                "unhandled-outcome",
                f"`{state.name}` could be left waiting: nothing is sure to handle "
                f"`{event.name}`",
                f"add `on {event.name} -> ...`, with no guard",
            )
