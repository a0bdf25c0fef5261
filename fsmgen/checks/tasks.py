"""Every task's outcomes are handled, and no two running tasks share a name."""

from __future__ import annotations

from fsmgen.checks.handling import surely_handles
from fsmgen.diagnostics import Note, Report
from fsmgen.model.behaviour import in_different_regions
from fsmgen.model.code import StartTask
from fsmgen.model.machine import Event, Job, State
from fsmgen.plans.plan import Plans


def check_tasks(plans: Plans, report: Report) -> None:
    # If any two runs of a job overlap, then two that are neighbours in the file do.
    latest: dict[Job, tuple[State, StartTask]] = {}
    for state in plans.machine.states:
        for run in state.starts:
            if isinstance(run, StartTask):
                if run.job in latest:
                    _check_apart(*latest[run.job], state, run, report)
                latest[run.job] = state, run
                _check_handled(plans, state, run, report)


def _check_apart(
    other: State, first: StartTask, state: State, run: StartTask, report: Report
) -> None:
    if other is state or other.contains(state) or in_different_regions(other, state):
        report.error(
            run.span,
            "task-name",
            f"two tasks called `{run.job.name}` could run at once",
            f"name this one: `run {run.job.task.name}(...) as other`",
            Note(first.span, "the other starts here"),
        )


def _check_handled(plans: Plans, state: State, run: StartTask, report: Report) -> None:
    def covered(each: State, event: Event) -> bool:
        inside = (covered(child, event) for child in each.children)
        some_child = any(inside) if each.parallel else each.compound and all(inside)
        return surely_handles(plans, each, event) or some_child

    for event in run.job.done, run.job.failed:
        inherited = any(surely_handles(plans, each, event) for each in state.lineage())
        if plans.machine.whole and not inherited and not covered(state, event):
            report.error(
                run.span,
                "unhandled-outcome",
                f"`{state.name}` could be left waiting: nothing is sure to handle "
                f"`{event.name}`",
                f"add `on {event.name} -> ...`, with no guard",
            )
