"""Type-check drafts, and give each spec its verdict."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from importlib.util import decode_source
from pathlib import Path

from fsmgen.diagnostics import Report
from fsmgen.typecheck.awaitables import check_awaitables
from fsmgen.typecheck.running import Environment, Run, run_mypy
from fsmgen.typecheck.storable import Storability
from fsmgen.typecheck.subject import FAULT_HINT, Subject, Verdict
from fsmgen.typecheck.translation import report_complaints
from fsmgen.typecheck.typed_draft import TypedDraft


def check_drafts(
    subjects: Sequence[Subject],
    environment: Environment,
    tick: Callable[[], None] = lambda: None,
) -> list[Verdict]:
    """A verdict for each subject, from one run of mypy. No module is executed."""
    texts = {subject.module: subject.draft.text for subject in subjects}
    run = run_mypy(texts, environment, tick)

    def read_module(name: str) -> str:
        path = Path(run.result.graph[name].xpath)
        return texts.get(name) or decode_source(path.read_bytes())

    storability = Storability(read_module)
    verdicts = []
    for subject in subjects:
        report = Report(subject.path)
        if blocker := run.unreadable.get(subject.module):
            message = f"mypy cannot read the generated code: {blocker.message}"
            report.error(subject.header, "fault", message, FAULT_HINT)
        else:
            tree = run.result.files[subject.module]
            typed = TypedDraft(subject, tree, run.result.types)
            _report_unreadable_imports(subject, run, report)
            check_awaitables(typed, report)
            storability.check(subject.draft, tree, report)
            report_complaints(typed, run.complaints[subject.module], report)
        imports = _reached(run, [subject.module]) - {subject.module}
        verdicts.append(Verdict(report.diagnostics, sorted(imports)))
    return verdicts


def _report_unreadable_imports(subject: Subject, run: Run, report: Report) -> None:
    for module, span in subject.imports.items() if run.unreadable else ():
        for name in sorted(_reached(run, [module]) & run.unreadable.keys()):
            blocker = run.unreadable[name]
            where = f"{os.path.relpath(blocker.file)}:{blocker.span.line}"
            message = f"`{module}` cannot be imported: {where}: {blocker.message}"
            report.error(span, "import", message, f"mend `{name}` first")


def _reached(run: Run, modules: Iterable[str]) -> set[str]:
    """`modules` and all that they import, without looking into installed packages."""
    reached: set[str] = set()
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name in reached:
            continue
        reached.add(name)
        state = run.result.graph.get(name)
        if state and not _is_installed(state.xpath):
            pending += [
                *state.dependencies,
                *state.suppressed,
                *(state.ancestors or ()),
            ]
    return reached


def _is_installed(path: str) -> bool:
    return f"site-packages{os.sep}" in path or f"dist-packages{os.sep}" in path
