"""Resolves what states do: transitions, entry and exit, timers and tasks."""

from __future__ import annotations

import ast
import itertools

from fsmgen.diagnostics import Note, Span
from fsmgen.model import code
from fsmgen.model.expressions import Scope
from fsmgen.model.hierarchy import Hierarchy
from fsmgen.model.machine import Check, Event, History, State, Target, Transition
from fsmgen.model.statements import Statements
from fsmgen.syntax import tree
from fsmgen.syntax.spelling import spell

_MEMBER_KINDS: dict[type, str] = {
    tree.State: "child states",
    tree.Transition: "transitions",
    tree.Initial: "an initial state",
    tree.History: "a history",
    tree.Run: "tasks",
    tree.Defer: "deferred events",
}


class Behaviour:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self.hierarchy = hierarchy
        self.machine = hierarchy.machine
        self.report = hierarchy.report
        self.lookup = hierarchy.lookup
        self.expressions = hierarchy.declarations.expressions
        self.statements = Statements(self.expressions)

    def resolve(self) -> None:
        for state, members in self.hierarchy.members.items():
            scope = Scope(state, None, self.hierarchy.scopes[state])
            for member in members:
                if self._belongs(member, state):
                    self._member(member, state, scope)
        for history, node in self.hierarchy.histories.items():
            self._history(history, node)

    def _belongs(self, member: tree.Item, state: State) -> bool:
        timed = isinstance(member, tree.Transition) and isinstance(
            member.trigger, tree.After
        )
        if state.parent is None and (
            timed or isinstance(member, tree.History | tree.Run | tree.Block)
        ):
            hint = "move it into a state; a parent state can wrap all the others"
            message = "this belongs inside a state"
            self.report.error(_head(member.span), "misplaced", message, hint)
            return False
        if state.final and (kind := _MEMBER_KINDS.get(type(member))):
            self.machine.whole = False
            self.report.error(
                _head(member.span),
                "misplaced",
                f"`{state.name}` is final, so it cannot have {kind}",
                "remove `final`, or move this to another state",
            )
            return False
        return True

    def _member(self, member: tree.Item, state: State, scope: Scope) -> None:
        match member:
            case tree.Transition():
                self._transition(member, state, scope)
            case tree.Block():
                block = state.entry if member.kind == "entry" else state.exit
                block += self.statements.block(member.body, scope)
            case tree.Initial() if not state.compound:
                message = f"`{state.name}` has no child states to choose from"
                hint = "remove this; only a `state` with children has an initial one"
                self.report.error(_head(member.span), "misplaced", message, hint)
            case tree.Initial():
                state.initial = self._default(member, state) or state.initial
            case tree.Run():
                self._run(member, state, scope)
            case tree.Defer():
                self._defer(member, state)
            case tree.Check():
                self._check(member, state, scope)

    def _transition(self, node: tree.Transition, state: State, scope: Scope) -> None:
        nodes = self._nodes(node.targets, state)
        if node.local and nodes:
            self._check_local(node, state, nodes)
        for event, label, span in self._triggers(node, state, scope):
            seen = event if isinstance(node.trigger, tree.On) else None
            inside = Scope(state, seen, scope.fields)
            transition = Transition(state, span, event, label, doc=node.doc)
            if node.guard:
                transition.guard = self.expressions.value(node.guard, inside)
                transition.guard_text = spell(node.guard)
            transition.local = node.local
            transition.body = self.statements.block(node.body, inside)
            transition.targets = self._targets(node.targets, nodes, inside)
            if nodes is not None:
                state.transitions.append(transition)

    def _triggers(
        self, node: tree.Transition, state: State, scope: Scope
    ) -> list[tuple[Event | None, str, Span]]:
        trigger = node.trigger
        match trigger:
            case tree.On():
                found = [(self.lookup.event(each), each) for each in trigger.events]
                self.machine.whole &= all(event for event, _ in found)
                return [(event, name.text, name.span) for event, name in found if event]
            case tree.Always():
                return [(None, "always", trigger.span)]
            case tree.After():
                label = f"after {trigger.delay.text}"
                return [(self._timer(trigger, state, scope), label, trigger.span)]
            case tree.Finished():
                name = trigger.state
                watched = self.lookup.state(name, state) if name else state
                if watched is None:
                    self.machine.whole = False
                    return []
                label = f"finished {name.text}" if name else "finished"
                return [(self._finished(watched, trigger.span), label, trigger.span)]

    def _timer(self, trigger: tree.After, state: State, scope: Scope) -> Event:
        """Guarded lines with one delay share a timer, as `on` lines share an event."""
        label = f"after {trigger.delay.text}"
        same = [each for each in state.transitions if each.label == label]
        if same and same[-1].guard and same[-1].event:
            return same[-1].event
        count = sum(isinstance(each, code.StartTimer) for each in state.starts)
        suffix = f"timeout{count + 1 if count else ''}"
        doc = f"The timer `{label}` of `{state.name}` ran out."
        name, stored = f"{state.class_name}.{suffix}", f"{state.stored}.{suffix}"
        event = Event(name, trigger.span, doc, stored, "timer")
        self.machine.events[name] = event
        delay = self.expressions.value(trigger.delay.value, scope)
        state.starts.append(code.StartTimer(trigger.span, event, delay))
        return event

    def _finished(self, state: State, span: Span) -> Event:
        if state.finished is None:
            name = f"{state.class_name}.finished"
            stored = f"{state.stored}.finished"
            state.finished = Event(name, span, None, stored, "finished")
            self.machine.events[name] = state.finished
        return state.finished

    def _nodes(
        self, calls: list[tree.Call], scope: State
    ) -> list[State | History] | None:
        """What the targets name, or None if they cannot all be entered."""
        found = [self.lookup.node(each.name, scope) for each in calls]
        targets = [
            Target(node, call.name.span)
            for node, call in zip(found, calls, strict=True)
            if node
        ]
        for first, second in itertools.combinations(targets, 2):
            if not in_different_regions(first.state, second.state):
                self.report.error(
                    second.span,
                    "conflicting-targets",
                    f"`{first.node.name}` and `{second.node.name}` are not in different "
                    "regions of a parallel state",
                    "name at most one target in each region",
                )
                targets = []
                break
        if len(targets) < len(calls):
            self.machine.whole = False
            return None
        return [each.node for each in targets]

    def _targets(
        self, calls: list[tree.Call], nodes: list[State | History] | None, scope: Scope
    ) -> list[Target]:
        data = [
            (
                [self.expressions.value(each, scope) for each in call.arguments],
                self.expressions.keywords(call.keywords, scope),
            )
            for call in calls
        ]
        return [
            Target(node, call.span, *given)
            for node, call, given in zip(nodes or (), calls, data, strict=False)
        ]

    def _check_local(
        self, node: tree.Transition, source: State, nodes: list[State | History]
    ) -> None:
        for target, call in zip(nodes, node.targets, strict=True):
            state = target.parent if isinstance(target, History) else target
            # A history of the source, or of a state around it, may lead inside it.
            may_return = isinstance(target, History) and state in source.lineage()
            if not may_return and not source.contains(state):
                self.report.error(
                    call.name.span,
                    "not-local",
                    f"`{target.name}` is not inside `{source.name}`",
                    "`local` is for a target inside the source; remove it",
                )
            elif source.parallel:
                self.report.warning(
                    call.name.span,
                    "not-local",
                    f"`{source.name}` is parallel, so it exits despite `local`",
                    "to move one region alone, put the transition in that region",
                )

    def _default(
        self, node: tree.Initial | tree.History, parent: State
    ) -> Transition | None:
        scope = Scope(parent, None, self.hierarchy.scopes[parent])
        nodes = self._nodes(node.targets, parent)
        default = Transition(parent, _head(node.span))
        default.targets = self._targets(node.targets, nodes, scope)
        default.body = self.statements.block(node.body, scope)
        for target in default.targets:
            own_history = isinstance(target.node, History) and target.state is parent
            if not parent.contains(target.state) and not (
                own_history and isinstance(node, tree.Initial)
            ):
                self.machine.whole = False
                self.report.error(
                    target.span,
                    "bad-default",
                    f"`{target.node.name}` is not a state inside `{parent.name}`",
                    "name one of its descendants",
                )
                return None
        return default if default.targets else None

    def _history(self, history: History, node: tree.History) -> None:
        parent = history.parent
        if not parent.children:
            message = f"`{parent.name}` has no child states to remember"
            hint = "move the history to the state whose children it should resume"
            self.report.error(history.span, "misplaced", message, hint)
        history.default = self._default(node, parent)
        initial = parent.initial.targets if parent.initial else []
        if history.default is None and any(
            each.node in parent.histories for each in initial
        ):
            first = parent.children[0]
            target = Target(first, history.span)
            history.default = Transition(parent, history.span, targets=[target])

    def _run(self, node: tree.Run, state: State, scope: Scope) -> None:
        job = self.machine.jobs.get((node.alias or node.task.name).text)
        if job and job.task.name == node.task.name.text:
            task = job.task
            given = self.expressions.arguments(task, task.fields, node.task, scope)
            state.starts.append(code.StartTask(node.span, job, given))

    def _defer(self, node: tree.Defer, state: State) -> None:
        for name in node.events:
            event = self.lookup.event(name)
            if event and not event.public:
                self.report.error(
                    name.span,
                    "internal-event",
                    f"`{name.text}` is internal, so no runner can keep it",
                    "remove `internal` from its declaration",
                    Note(event.span, "it is declared here"),
                )
            elif event:
                state.deferred[event] = name.span

    def _check(self, node: tree.Check, root: State, scope: Scope) -> None:
        condition: ast.expr | None = None
        if node.condition:
            condition = self.expressions.value(node.condition, scope)
        found = (self.lookup.state(each, root) for each in node.states)
        states = [each for each in found if each]
        words = [node.kind, *(each.text for each in node.states)]
        words += [spell(node.condition)] if node.condition else []
        if node.kind == "before":
            words[:2] = words[1], words[0]
        text = " ".join(["check", *words])
        self.machine.checks.append(Check(node.kind, node.span, text, condition, states))


def in_different_regions(first: State, second: State) -> bool:
    shared = next(
        each for each in first.lineage() if each is second or each.contains(second)
    )
    return shared.parallel and shared is not first and shared is not second


def _head(span: Span) -> Span:
    """Where something that may run over many lines begins."""
    if span.line == span.end_line:
        return span
    return Span(span.line, span.column, span.line, span.column + 1)
