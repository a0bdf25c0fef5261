"""What verification finds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from fsmgen.diagnostics import Diagnostic, Span

Status = Literal["proved", "violated", "unknown"]


@dataclass(frozen=True)
class Trace:
    """A run of the generated code, as `fsmgen run --json --context` takes it."""

    context: Mapping[str, object]
    inputs: list[dict[str, object]]


@dataclass(frozen=True)
class Verdict:
    # The check, as the spec has it.
    check: str
    span: Span
    status: Status
    # What goes wrong at the end of the trace, or why the answer is not known.
    reason: str = ""
    trace: Trace | None = None


@dataclass(frozen=True)
class Verification:
    verdicts: list[Verdict]
    # The states and transitions that no run gets to, though the chart leads there.
    unreachable: list[Diagnostic]
    # False if a limit was reached before those could be found.
    unreachable_is_known: bool
    # The size of the largest graph of states that was explored.
    states: int

    @property
    def proved(self) -> bool:
        return all(each.status == "proved" for each in self.verdicts)


def shortest(*verdicts: Verdict | None) -> Verdict | None:
    """The first of the violations with the fewest inputs."""
    found = [(len(e.trace.inputs), e) for e in verdicts if e and e.trace]
    return min(found, key=lambda pair: pair[0])[1] if found else None
