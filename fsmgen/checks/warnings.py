"""What is valid, but probably not meant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fsmgen.checks.handling import surely_handles
from fsmgen.diagnostics import Note, Report
from fsmgen.model.machine import Event, History, State, Symbol, Transition
from fsmgen.plans.plan import Enter, Move, Plans, Resume, Step


def check_warnings(plans: Plans, report: Report) -> None:
    shadowed = _shadowed(plans, report)
    _unused(plans, report)
    if not plans.machine.whole:
        return
    reachable = _reachable(plans, shadowed)
    leaving = {move.domain for move in plans.all_moves() if _crosses_regions(move)}
    for state in plans.machine.states:
        if state not in reachable and state.parent in reachable:
            report.warning(
                state.span,
                "unreachable-state",
                f"nothing leads to `{state.name}`",
                f"add a transition with `-> {state.name}`, or remove the state",
            )
        elif state in reachable and _is_dead_end(state, leaving):
            report.warning(
                state.span,
                "dead-end",
                f"`{state.name}` handles no event, but is not final",
                f"add a transition, or write `final state {state.name}`",
            )
    for state in plans.machine.root.subtree():
        if state.finished and (why := _why_unfinished(state)):
            report.warning(state.finished.span, "never-finishes", *why)


def _why_unfinished(state: State) -> tuple[str, str] | None:
    """A message and a hint, if `finished` can never be raised for `state`."""
    if state.parent is None:
        message = "a top-level final state halts the machine, so this is never taken"
        return message, "name the state to wait for: `finished Name`"
    if state.final:
        message = f"`{state.name}` is final; what finishes is the state around it"
        return message, "name that state, or leave the name out"
    if state.parallel:
        return next(filter(None, map(_why_unfinished, state.children)), None)
    if any(each.final for each in state.children):
        return None
    message = f"`{state.name}` has no final child, so it never finishes"
    return message, "add a `final state` to it"


def _crosses_regions(move: Move) -> bool:
    domain = move.domain
    return bool(domain and any(each.parallel for each in move.source.below(domain)))


def _is_dead_end(state: State, leaving: set[State | None]) -> bool:
    if state.children or state.final:
        return False
    lineage = list(state.lineage())
    transitions = (t for each in lineage for t in each.transitions)
    if any(each.parallel for each in lineage):
        return not any(transitions) and leaving.isdisjoint(lineage)
    # Only another region could finish something while the machine rests here.
    return all(each.event and each.event.origin == "finished" for each in transitions)


def _shadowed(plans: Plans, report: Report) -> set[Move]:
    shadowed = set()
    for state, by_event in plans.handlers.items():
        for event, moves in by_event.items():
            general = _forestaller(plans, state, event)
            by_guard: dict[str | None, Transition] = {}
            for move in moves:
                if (transition := move.transition) is None:
                    continue
                guard = transition.guard_text
                first = by_guard.get(None) or by_guard.setdefault(guard, transition)
                cause = general if first is transition else _earlier(first)
                if cause:
                    shadowed.add(move)
                    report.warning(
                        transition.span,
                        "shadowed-transition",
                        f"this transition is never taken: {cause.reason}",
                        cause.hint,
                        *cause.notes,
                    )
    return shadowed


class _Cause(NamedTuple):
    reason: str
    hint: str
    notes: Sequence[Note] = ()


def _earlier(first: Transition) -> _Cause:
    return _Cause(
        "an earlier one always wins",
        "put the guarded transitions first, each with its own guard",
        [Note(first.span, "this one comes first")],
    )


def _forestaller(plans: Plans, state: State, event: Event | None) -> _Cause | None:
    """What keeps `event` from ever reaching the transitions of `state`."""
    for move in plans.handlers[state].get(None, ()) if event else ():
        if move.transition and not move.guard:
            return _Cause(
                "an `always` with no guard comes first",
                "give the `always` a guard, or move this to its target",
                [Note(move.transition.span, "this is taken at once")],
            )
    if _children_take(plans, state, event):
        hint = "remove it, or give the inner transitions guards"
        return _Cause("each state inside handles this itself", hint)
    return None


def _children_take(plans: Plans, state: State, event: Event | None) -> bool:
    return bool(state.children) and all(
        each.halts
        or surely_handles(plans, each, event)
        or _children_take(plans, each, event)
        for each in state.children
    )


def _reachable(plans: Plans, shadowed: set[Move]) -> set[State]:
    seen: set[State | History] = set()
    pending: list[Step] = [Enter(plans.machine.root), *plans.start.steps]
    while pending:
        match pending.pop():
            case Enter(state=state) if state not in seen:
                seen.add(state)
                for moves in plans.handlers[state].values():
                    pending += (s for m in moves if m not in shadowed for s in m.steps)
            case Resume(history=history) if history not in seen:
                seen.add(history)
                plan = plans.histories[history]
                pending += plan.default
                # A shallow history enters a child by its default, however it was left.
                pending += (
                    step
                    for key, steps in plan.resumptions.items()
                    for step in steps[1:]
                    if not history.deep and key in seen
                )
    return {each for each in seen if isinstance(each, State)}


def _unused(plans: Plans, report: Report) -> None:
    machine = plans.machine
    used = {symbol for _, symbol in machine.uses}
    errors = [each for each in report.diagnostics if each.severity == "error"]
    misspelt = {each.replacement for each in errors}
    # What is declared twice, or clashes, has a finding already.
    faulty = {each.span for each in errors}
    faulty |= {note.span for each in errors for note in each.notes}
    kinds: dict[str, Sequence[Symbol]] = {
        "": [*machine.globals.values()],
        "the guard ": [*machine.guards.values()],
        "the action ": [*machine.actions.values()],
        "the task ": [*machine.tasks.values()],
        "the history ": machine.histories,
    }
    for kind, symbols in kinds.items():
        for symbol in symbols:
            if not (symbol in used or symbol.name in misspelt or symbol.span in faulty):
                message = f"{kind}`{symbol.name}` is never used"
                report.warning(symbol.span, "unused", message, "use it, or remove it")
    handled = {move.event for move in plans.all_moves() if not move.defers}
    raised = plans.raised()
    for event in machine.events.values():
        if event.origin not in ("outside", "internal") or event.name in misspelt:
            continue
        if event not in handled and (machine.whole or event not in used):
            message = f"no state handles the event `{event.name}`"
            hint = f"add `on {event.name}` to a state, or remove the event"
            report.warning(event.span, "unused", message, hint)
        elif event.origin == "internal" and event not in raised and machine.whole:
            message = f"the internal event `{event.name}` is never raised"
            hint = f"add `raise {event.name}`, or remove `internal`"
            report.warning(event.span, "unused", message, hint)
