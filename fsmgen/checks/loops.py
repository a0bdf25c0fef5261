"""Steps that are certain never to come to rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from fsmgen.diagnostics import Note, Report
from fsmgen.model.machine import State
from fsmgen.plans.methods import Methods
from fsmgen.plans.outcomes import Exploration, TooManyOutcomes
from fsmgen.plans.plan import Enter, Move, Plans, alternatives
from fsmgen.plans.reach import Reach


def check_eventless_loops(plans: Plans, report: Report) -> None:
    cleared: set[Move] = set()
    suspects = [m for m in plans.all_moves() if m.event is None and m.guard is None]
    resting = _leaves_that_can_rest(plans) if suspects else set()
    for move in suspects:
        if move not in cleared and resting.isdisjoint(alternatives(move.source)):
            taken = _endless_moves(plans, move)
            _report_loop(taken, report, is_fatal=True)
            cleared.update(taken)


def _leaves_that_can_rest(plans: Plans) -> set[State]:
    """The plain cases, in one pass: exploring a chain from each link is quadratic."""
    raised, pending = plans.raised(), []
    sources: defaultdict[State, list[State]] = defaultdict(list)
    for leaf in alternatives(plans.machine.root):
        if leaf.parallel:
            continue
        lineage = [*leaf.lineage()]
        for move in plans.moves(lineage, None):
            if move.steps and isinstance(last := move.steps[-1], Enter):
                sources[last.state].append(leaf)
            if not move.guard:
                break
        else:
            events = (event for each in lineage for event in plans.handlers[each])
            if not any(e and (e in raised or not e.public) for e in events):
                pending.append(leaf)
    resting: set[State] = set()
    while pending:
        resting.add(leaf := pending.pop())
        pending += sources.pop(leaf, ())
    return resting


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


def check_step_loops(plans: Plans, methods: Methods, report: Report) -> None:
    """A loop that an event sets off, and raised events keep up, spoils only that event."""
    raised = plans.raised()
    for method in methods.all():
        moves = method.typing.endless
        events = (each.event for each in moves if each.event)
        is_raising = any(each in raised or not each.public for each in events)
        _report_loop(moves, report, is_fatal=method is methods.start or not is_raising)


def _report_loop(moves: Collection[Move], report: Report, *, is_fatal: bool) -> None:
    transitions = [each.transition for each in moves if each.transition]
    if not transitions:
        return
    transitions.sort(key=lambda each: each.span)
    sources = ", ".join(dict.fromkeys(f"`{each.source.name}`" for each in transitions))
    span = transitions[0].span
    message = f"this never comes to rest: it goes round {sources} for ever"
    hint = "give one of these transitions a guard, or a target outside the loop"
    notes = (Note(each.span, "this is taken too") for each in transitions[1:6])
    if is_fatal:
        report.error(span, "endless-loop", message, hint, *notes)
    else:
        report.warning(span, "endless-loop", message, hint, *notes)
