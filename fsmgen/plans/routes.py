"""Works out each transition's domain, what it enters, and each entered field's value."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from fsmgen.diagnostics import Report, Span
from fsmgen.model import code
from fsmgen.model.arguments import bind, report_missing
from fsmgen.model.machine import (
    Event,
    Field,
    History,
    Machine,
    State,
    Target,
    Transition,
)
from fsmgen.plans.plan import (
    Default,
    Enter,
    HistoryPlan,
    Move,
    Plans,
    Resume,
    Step,
    alternatives,
)

# Steps before their arguments are bound: a `Transition` is a default that is taken.
Outline = list[Enter | Resume | Transition]


def plan_machine(machine: Machine, report: Report) -> Plans:
    router = _Router(machine, report)
    states = list(machine.root.subtree())
    handlers = {state: router.handlers(state) for state in states}
    start = router.start()
    exits = {state: state.exit + _cancellations(state) for state in states}
    entries = {
        state: [*state.entry, *state.starts, *(state.exit if state.halts else ())]
        for state in states
    }
    return Plans(machine, start, entries, exits, handlers, router.histories())


def _cancellations(state: State) -> list[code.Statement]:
    return [
        (
            code.CancelTimer(each.span, each.event)
            if isinstance(each, code.StartTimer)
            else code.CancelTask(each.span, each.job)
        )
        for each in state.starts
    ]


def _domain(source: State, targets: Sequence[State], local: bool) -> State:
    return next(
        state
        for state in source.lineage()
        if state.parent is None
        or (
            state.compound
            and (local or state is not source)
            and all(state.contains(each) for each in targets)
        )
    )


def _outline(parent: State, targets: Sequence[Target]) -> Outline:
    """What is entered inside `parent`, in file order, on the way to `targets`."""
    for target in targets:
        if isinstance(target.node, History) and target.state is parent:
            return [Resume(target.node)]
    inside = [each for each in targets if parent.contains(each.state)]
    if parent.parallel:
        entered = parent.children
    elif inside:
        entered = inside[0].state.below(parent)[:1]
    elif parent.initial:
        return [parent.initial, *_outline(parent, parent.initial.targets)]
    else:
        return []
    return [step for each in entered for step in (Enter(each), *_outline(each, inside))]


def _entered(outline: Outline) -> list[State]:
    return [step.state for step in outline if isinstance(step, Enter)]


class _Router:
    def __init__(self, machine: Machine, report: Report) -> None:
        self.machine = machine
        self.report = report
        self._resumed: list[History] = []

    def start(self) -> Move:
        root = self.machine.root
        move = Move(root, None, None, [], domain=root)
        move.arguments, move.steps = self._bind(_outline(root, []), {}, None)
        return move

    def handlers(self, state: State) -> dict[Event | None, list[Move]]:
        handlers: dict[Event | None, list[Move]] = {}
        for transition in state.transitions:
            handlers.setdefault(transition.event, []).append(self._move(transition))
        for event, span in state.deferred.items():
            move = Move(state, event, None, [code.Defer(span, event)], defers=True)
            handlers.setdefault(event, []).append(move)
        return handlers

    def histories(self) -> dict[History, HistoryPlan]:
        # Planning one history can target another, which then joins the list.
        plans = {each: self._history(each) for each in self._resumed}
        return {each: plans[each] for each in self.machine.histories if each in plans}

    def _move(self, transition: Transition) -> Move:
        source, targets = transition.source, transition.targets
        move = Move(
            source, transition.event, transition.guard, transition.body, transition
        )
        if not targets:
            return move
        # Whatever a history resumes lies inside its parent, as any child does.
        ends = [
            (
                each.state.children[0]
                if isinstance(each.node, History) and each.state.children
                else each.state
            )
            for each in targets
        ]
        move.domain = _domain(source, ends, transition.local)
        outline = _outline(move.domain, targets)
        given = self._given(transition, outline)
        move.arguments, move.steps = self._bind(outline, given, targets[0].span)
        history = targets[0].node
        if isinstance(history, History) and move.domain is history.parent:
            move.recalled_domains = dict(_recalled_domains(transition, history))
        return move

    def _history(self, history: History) -> HistoryPlan:
        parent, default = history.parent, history.default
        outline = _outline(parent, default.targets if default else [])
        plan = HistoryPlan(
            history, self._steps([default] if default else [], outline, history), {}
        )
        if history.deep:
            for key in alternatives(parent):
                plan.resumptions[key] = [Enter(each) for each in key.below(parent)]
        else:
            for key in [parent] if parent.parallel else parent.children:
                states = plan.remembered_states(key)
                outline = [
                    s for each in states for s in (Enter(each), *_outline(each, []))
                ]
                plan.resumptions[key] = self._steps([], outline, history, states)
        return plan

    def _steps(
        self,
        first: Outline,
        outline: Outline,
        history: History,
        remembered: Sequence[State] = (),
    ) -> list[Step]:
        known = {each for state in remembered for each in state.fields}
        arguments, steps = self._bind(first + outline, {}, history.span, known)
        return [Default([], arguments), *steps] if arguments else steps

    def _given(self, transition: Transition, outline: Outline) -> dict[Field, ast.expr]:
        """The values that a transition passes to the states that it enters."""
        given: dict[Field, ast.expr] = {}
        for target in transition.targets:
            if not target.arguments and not target.keywords:
                continue
            entered, state = _entered(outline), target.state
            nameable = _nearest_fields(state, entered)
            own = state.fields if state in entered else []
            given |= bind(
                target.node,
                own,
                nameable,
                target.arguments,
                target.keywords,
                self.report,
            )
            for keyword in target.keywords:
                named = [each for each in nameable if each.name == keyword.name]
                self.machine.uses += [(keyword.span, each) for each in named]
                if not named:
                    # A misspelt keyword is one fault, not also a missing argument.
                    given = dict.fromkeys(nameable, keyword.value) | given
        return given

    def _bind(
        self,
        outline: Outline,
        given: dict[Field, ast.expr],
        span: Span | None,
        known: set[Field] | None = None,
    ) -> tuple[dict[Field, ast.expr], list[Step]]:
        bound = {*given, *(known or ())}
        steps: list[Step] = []
        for step in outline:
            if isinstance(step, Transition):
                inner = _outline(step.source, step.targets)
                passed = self._given(step, inner).items()
                values = {each: value for each, value in passed if each not in bound}
                bound.update(values)
                if values or step.body:
                    steps.append(Default(step.body, values))
                continue
            steps.append(step)
            if isinstance(step, Resume) and step.history not in self._resumed:
                self._resumed.append(step.history)
        arguments = dict(given)
        for state in _entered(outline):
            unbound = [each for each in state.fields if each not in bound]
            arguments |= {each: each.default for each in unbound if each.default}
            if missing := [each for each in unbound if not each.default]:
                self._report_missing(state, missing, span)
        return arguments, steps

    def _report_missing(
        self, state: State, missing: list[Field], span: Span | None
    ) -> None:
        if span:
            report_missing(state, missing, span, self.report)
            return
        self.report.error(
            missing[0].span,
            "missing-argument",
            f"the machine starts in `{state.name}`, with no value for `{missing[0].name}`",
            "give the field a default, or move it to `context`, which `start` fills",
        )


def _nearest_fields(target: State, entered: list[State]) -> list[Field]:
    """The fields that a keyword can name. The target's own line hides other regions."""
    related = [
        each
        for state in entered
        if state is target or state.contains(target) or target.contains(state)
        for each in state.fields
    ]
    hidden = {each.name for each in related}
    others = (each for state in entered for each in state.fields)
    return related + [each for each in others if each.name not in hidden]


def _recalled_domains(
    transition: Transition, history: History
) -> Iterator[tuple[State | None, State]]:
    parent = history.parent
    ends: dict[State | None, list[State]] = {}
    if history.default:
        ends[None] = [each.state for each in history.default.targets]
    if history.deep:
        ends |= {each: [each] for each in alternatives(parent)}
    for remembered, targets in ends.items():
        domain = _domain(transition.source, targets, transition.local)
        # The standard would enter a parallel state's other regions a second time.
        between = domain.below(parent)
        if between and not any(each.parallel for each in between):
            yield remembered, domain
