"""Says why a check is `unknown`."""

from __future__ import annotations

from collections.abc import Sequence

from fsmgen.verify.space.labels import Label
from fsmgen.verify.survey import Survey, has_z3


def reason_for(suspect: Sequence[Label], survey: Survey, out_of_time: bool) -> str:
    """`suspect` is a path that breaks the check in the graph, but not when it is run."""
    graph = survey.graph
    # A path with no guard of its own can still end where a guard decides the rest.
    labels = suspect if any(each.choices for each in suspect) else graph.labels()
    limit = "time" if out_of_time else "memory"
    if not graph.closed:
        return f"the {limit} limit was reached; states found: {len(graph.nodes) - 1:,}"
    if names := sorted({name for label in labels for name in label.opaque}):
        functions = ", ".join(f"`{each}`" for each in names)
        return (
            f"it depends on an opaque function, which may return anything: {functions}"
        )
    if survey.gaps:
        what = next(iter(survey.gaps.values()))
        return (
            f"{what} has too many cases to follow, as when a loop runs on unknown data"
        )
    if survey.is_symbolic and not has_z3():
        return "its data has no bounds, which needs z3: pip install 'fsmgen[verify]'"
    if out_of_time:
        return "the time limit was reached with no proof and no counterexample"
    if any(any(e.effects) for e in suspect) and not any(e.choices for e in suspect):
        return "it depends on the order in which timers, sent and deferred events come"
    return "it depends on arithmetic or data that z3 cannot settle, and no run that was tried breaks it"
