"""Steps that are certain never to come to rest."""

from __future__ import annotations

from collections.abc import Collection

from fsmgen.diagnostics import Note, Report
from fsmgen.plans.outcomes import Exploration, TooManyOutcomes
from fsmgen.plans.plan import Move, Plans
from fsmgen.plans.reach import Reach


def check_eventless_loops(plans: Plans, report: Report) -> None:
    cleared: set[Move] = set()
    for move in plans.all_moves():
        if move.event is None and move.guard is None and move not in cleared:
            taken = _endless_moves(plans, move)
            report_loop(taken, report)
            cleared.update(taken)


def _endless_moves(plans: Plans, move: Move) -> Collection[Move]:
    """What is taken once the move's source is active, if nothing can ever rest."""
    source = move.source
    parallels = [each for each in source.lineage() if each.parallel]
    origin = parallels[-1] if parallels else source
    if origin.parent is None:
        origin = origin.children[0]
    cases = Reach(plans, origin, None).cases()
    exploration = Exploration(plans)
    try:
        for case in cases or ():
            if source in case.active:
                exploration.handle(case, None)
            if exploration.rests:
                return ()
    except TooManyOutcomes:
        return ()
    return exploration.taken


def report_loop(moves: Collection[Move], report: Report) -> None:
    transitions = [each.transition for each in moves if each.transition]
    if not transitions:
        return
    transitions.sort(key=lambda each: each.span)
    sources = ", ".join(dict.fromkeys(f"`{each.source.name}`" for each in transitions))
    report.error(
        transitions[0].span,
        "endless-loop",
        f"this never comes to rest: it goes round {sources} for ever",
        "give one of these transitions a guard, or a target outside the loop",
        *(Note(each.span, "this is taken too") for each in transitions[1:6]),
    )
