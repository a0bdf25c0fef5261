"""The pure pipeline, from a spec's text to findings and a draft of its module."""

from __future__ import annotations

from dataclasses import dataclass

from fsmgen.checks.clashes import check_clashes
from fsmgen.checks.loops import check_eventless_loops, check_step_loops
from fsmgen.checks.tasks import check_tasks
from fsmgen.checks.warnings import check_warnings
from fsmgen.diagnostics import Diagnostic, Report
from fsmgen.emit.draft import Draft
from fsmgen.model.machine import Machine
from fsmgen.model.resolve import resolve
from fsmgen.plans.methods import plan_methods
from fsmgen.plans.plan import Plans
from fsmgen.plans.routes import plan_machine
from fsmgen.syntax import parse
from fsmgen.syntax.tree import Spec


@dataclass(frozen=True)
class Analysis:
    """`machine` is there, as far as it resolves, whenever the text parses."""

    diagnostics: list[Diagnostic]
    spec: Spec | None = None
    machine: Machine | None = None
    plans: Plans | None = None

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self.diagnostics)


@dataclass(frozen=True)
class Compilation(Analysis):
    draft: Draft | None = None


def analyse(text: str, path: str) -> Analysis:
    report = Report(path)
    spec = parse(text, report)
    return analyse_tree(spec, report) if spec else Analysis(report.diagnostics)


def analyse_tree(spec: Spec, report: Report) -> Analysis:
    machine = resolve(spec, report)
    plans = plan_machine(machine, report)
    check_clashes(plans, report)
    check_tasks(plans, report)
    if machine.whole and machine.states:
        check_eventless_loops(plans, report)
    check_warnings(plans, report)
    return Analysis(report.diagnostics, spec, machine, None if report.failed else plans)


def compile_spec(text: str, path: str, *, inline: bool = True) -> Compilation:
    """With `inline` off, the driver takes every step; the behaviour is the same."""
    # Only this stage needs jinja2, which is slow to import.
    from fsmgen.emit.module import emit_module

    analysis = analyse(text, path)
    diagnostics, plans, draft = analysis.diagnostics, analysis.plans, None
    if plans:
        methods = plan_methods(plans, inline=inline)
        loops = Report(path)
        check_step_loops(plans, methods, loops)
        diagnostics = [*loops.diagnostics, *diagnostics]
        if loops.failed:
            plans = None
        else:
            draft = emit_module(plans, methods, path)
    return Compilation(diagnostics, analysis.spec, analysis.machine, plans, draft)
