"""Builds the tree of states, and names their classes."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence

from fsmgen.diagnostics import Note
from fsmgen.model import names
from fsmgen.model.code import placed
from fsmgen.model.declarations import Declarations, report_duplicate
from fsmgen.model.expressions import Scope
from fsmgen.model.machine import (
    Event,
    Field,
    History,
    Job,
    Machine,
    State,
    Target,
    Transition,
)
from fsmgen.syntax import tree


class Hierarchy:
    """Everything about states that other states can refer to."""

    def __init__(self, declarations: Declarations) -> None:
        self.declarations = declarations
        self.machine = declarations.machine
        self.report = declarations.report
        self.lookup = declarations.expressions.lookup
        self.members: dict[State, Sequence[tree.Item]] = {}
        self.histories: dict[History, tree.History] = {}
        self.scopes: dict[State, dict[str, Field]] = {}

    def build(self, items: list[tree.Item]) -> None:
        machine = self.machine
        self.scopes[machine.root] = {each.name: each for each in machine.context}
        self._fill(machine.root, items)
        if not machine.states:
            message = f"the machine `{machine.name}` has no states"
            self.report.error(machine.span, "no-states", message, "add `state Idle`")
        _name_classes(machine)

    def _fill(self, state: State, members: Sequence[tree.Item]) -> None:
        self.members[state] = members
        marked = []
        for member in members:
            if isinstance(member, tree.State):
                child = self._add_state(state, member)
                if member.initial:
                    marked.append(child)
            elif isinstance(member, tree.History) and state.parent:
                self._add_history(state, member)
            elif isinstance(member, tree.Run):
                self._add_job(member)
        state.last = len(self.machine.states)
        self._choose_initial(state, marked)

    def _add_state(self, parent: State, node: tree.State) -> State:
        name = node.name
        state = State(name.text, name.span, node.doc, parent, _stored(parent, node))
        state.parallel, state.final = node.parallel, node.final
        state.fields = self.declarations.fields(node.fields, Scope())
        self.machine.states.append(state)
        state.order = len(self.machine.states)
        parent.children.append(state)
        self._register(parent, state)
        self._extend_scope(parent, state)
        self._fill(state, node.members)
        if state.parallel and not state.children:
            state.parallel = False
            message = f"the parallel state `{state.name}` has no regions"
            hint = "put a `state` in it for each region, or make it a plain `state`"
            self.report.error(state.span, "no-regions", message, hint)
        if state.final and parent.parallel:
            message = f"the region `{state.name}` cannot itself be final"
            hint = f"wrap it: `state Region {{ final state {state.name} }}`"
            self.report.error(state.span, "final-region", message, hint)
        return state

    def _extend_scope(self, parent: State, state: State) -> None:
        outer = self.scopes[parent]
        for each in state.fields:
            if each.name in outer:
                self.report.error(
                    each.span,
                    "shadowed-field",
                    f"`{each.name}` is already a field here",
                    "a state sees the context's and its ancestors' fields; rename one",
                    Note(outer[each.name].span, "it is first declared here"),
                )
        own = {each.name: each for each in state.fields}
        self.scopes[state] = outer | own if own else outer

    def _add_history(self, parent: State, node: tree.History) -> None:
        name, stored = node.name, _stored(parent, node)
        history = History(name.text, name.span, node.doc, parent, node.deep, stored)
        parent.histories.append(history)
        self.histories[history] = node
        self._register(parent, history)

    def _register(self, parent: State, node: State | History) -> None:
        first = self.lookup.add(parent, node)
        if first is not node:
            self.machine.whole = False
            report_duplicate(node, first, self.report)

    def _add_job(self, run: tree.Run) -> None:
        machine, called = self.machine, run.task.name
        task = machine.tasks.get(called.text)
        if task is None:
            self.report.unknown(
                called.span,
                f"there is no task called `{called.text}`",
                called.text,
                machine.tasks,
                f"declare it with `task {called.text}(...) -> type`",
            )
            return
        self.lookup.use(called.span, task)
        name = run.alias or called
        if job := machine.jobs.get(name.text):
            if job.task is not task:
                self.report.error(
                    name.span,
                    "duplicate-name",
                    f"`{name.text}` already stands for the task `{job.task.name}`",
                    "choose another name after `as`",
                    Note(job.span, "it is first used here"),
                )
            return
        done, failed = (
            Event(each, name.span, None, each, "task")
            for each in (f"{name.text}.done", f"{name.text}.failed")
        )
        text = placed(ast.Name("str", ast.Load()), name.span)
        done.doc = f"The task `{task.name}` returned."
        done.fields = [Field("result", name.span, None, task.result)]
        failed.doc = f"The task `{task.name}` raised; `error` is the exception's type."
        failed.fields = [Field(f, name.span, None, text) for f in ("error", "message")]
        machine.jobs[name.text] = Job(
            name.text, name.span, task.doc, task, done, failed
        )
        machine.events |= {done.name: done, failed.name: failed}

    def _choose_initial(self, state: State, marked: list[State]) -> None:
        if state.compound:
            first = (marked or state.children)[0]
            state.initial = Transition(
                state, first.span, targets=[Target(first, first.span)]
            )
        if marked and state.parallel:
            self.report.error(
                marked[0].span,
                "initial-region",
                f"every region of `{state.name}` is active at once, so none is initial",
                "remove `initial`",
            )
        written = [m.span for m in self.members[state] if isinstance(m, tree.Initial)]
        spans = sorted([*(each.span for each in marked), *written])
        for span in spans[1:]:
            self.report.error(
                span,
                "two-initials",
                f"`{state.name}` already has an initial state",
                "remove one `initial`",
                Note(spans[0], "it is chosen here"),
            )


def _stored(parent: State, node: tree.State | tree.History) -> str:
    if node.stored:
        return node.stored.value
    return f"{parent.stored}.{node.name.text}" if parent.parent else node.name.text


def _name_classes(machine: Machine) -> None:
    """Prefix a name with its parents' only for as long as it collides."""
    taken = {*machine.globals, *names.API, *names.CONTROL_EFFECTS}
    outermost = {state: state for state in machine.states}
    spelling = {state: names.pascal_case(state.name) for state in machine.states}
    changed = True
    while changed:
        changed = False
        groups = defaultdict(list)
        for state, name in spelling.items():
            groups[names.snake_case(name)].append(state)
        for group in groups.values():
            for state in group:
                parent = outermost[state].parent
                collides = len(group) > 1 or spelling[state] in taken
                if collides and parent and parent.parent:
                    outermost[state], changed = parent, True
                    spelling[state] = names.pascal_case(parent.name) + spelling[state]
    for state, name in spelling.items():
        state.class_name = names.identifier(name)
