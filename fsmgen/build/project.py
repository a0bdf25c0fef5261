"""Build a project: all of the specs that were asked for, or none of them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from fsmgen.build.outputs import Change
from fsmgen.build.settings import Settings
from fsmgen.build.survey import Survey
from fsmgen.diagnostics import Diagnostic

# "compare" finds the changes that "write" makes. "check" stops at the findings.
Mode = Literal["write", "compare", "check"]


class Outcome(NamedTuple):
    specs: int
    # How many specs were compiled; the rest were known to be unchanged.
    compiled: int
    findings: list[Diagnostic]
    sources: dict[str, str]
    changes: list[Change]

    def count_of(self, severity: str) -> int:
        return sum(finding.severity == severity for finding in self.findings)


def build(
    settings: Settings, paths: Sequence[Path] = (), mode: Mode = "write"
) -> Outcome:
    """With no `paths`, every spec of the project. An error leaves all files as they were."""
    survey = Survey(settings, paths)
    changes: list[Change] = []
    if survey.has_work:
        # These load the compiler, which takes longer than a build with nothing to do.
        from fsmgen.build.rebuild import Rebuild
        from fsmgen.build.workspace import workspace

        with workspace(survey.cache.folder, writing=mode == "write") as space:
            if mode == "write":
                # Another build may have done the work while this one waited its turn.
                survey = Survey(settings, paths)
            changes = Rebuild(survey, space).run(
                format_modules=mode != "check", write=mode == "write"
            )
    findings = sorted(survey.findings, key=lambda each: (each.path, each.span))
    return Outcome(
        len(survey.units), len(survey.stale), findings, survey.sources, changes
    )
