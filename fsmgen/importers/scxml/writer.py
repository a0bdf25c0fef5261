"""Writes the spec, a line at a time, for the formatter to lay out."""

from __future__ import annotations

import ast

from fsmgen.diagnostics import Report
from fsmgen.importers.scxml.document import Element
from fsmgen.importers.scxml.events import Event, descriptors
from fsmgen.importers.scxml.statements import Line, Statements, commented
from fsmgen.importers.scxml.values import Kind, annotation
from fsmgen.importers.scxml.vocabulary import STATES, Untranslatable, translating

MAX_PASSES = 100
MAX_LINES = 500_000


class Writer:
    def __init__(self, statements: Statements) -> None:
        self.statements = statements
        self.chart = statements.chart
        self.events = statements.events
        self.names = statements.names
        self._handlers = 0

    @property
    def report(self) -> Report:
        return self.statements.report

    def spec(self, name: str) -> list[Line]:
        root = self.chart.root
        states = self._states_with_settled_types()
        for finding in self.report.diagnostics:
            self.chart.report.add(finding)
        blank = Line("", root)
        # A comment before the root is as often a licence as a description.
        lines = [*commented(root, ""), Line(f"machine {name}", root)]
        lines += [Line(each, root) for each in sorted(self.names.imports.values())]
        for section in (self._context(), self._events(), self._actions(), states):
            lines += [blank, *section]
        return lines

    def _states_with_settled_types(self) -> list[Line]:
        """A translation depends on the data's types, which grow from the translation."""
        statements = self.statements
        for _ in range(MAX_PASSES):
            before = [slot.kind for slot in statements.slots()]
            statements.report = Report(self.report.path)
            self.names.imports.clear()
            self._handlers = 0
            lines = self._members(self.chart.root)
            if before != [slot.kind for slot in statements.slots()]:
                continue
            unknown = [s for s in statements.slots() if s.is_open and not s.kind]
            if not unknown:
                return lines
            for slot in unknown:
                slot.kind = slot.fallback
        message = f"the data's types depend on each other through more than {MAX_PASSES} steps"
        self.report.error(self.chart.root.span, "limit", message)
        return lines

    def _context(self) -> list[Line]:
        lines: list[Line] = []
        for name, data in self.chart.data.items():
            kind = annotation(self.statements.variables[name].kind)
            value = ast.unparse(self.chart.initial_values[name].code)
            lines += commented(data, f"{self.names.variables[name]}: {kind} = {value},")
        for state, name in self.names.bound.items():
            lines.append(Line(f"{name}: bool = False,", state))
        root = self.chart.root
        return lines and [Line("context(", root), *lines, Line(")", root)]

    def _events(self) -> list[Line]:
        lines = []
        for event, name in self.names.events.items():
            stored = event.name + (f"#{event.send_id}" if event.send_id else "")
            fields = []
            for key, field in self.names.event_fields(event).items():
                is_optional = any(key not in each for each in event.payload.shapes)
                kind = annotation(event.payload.fields[key].kind)
                fields.append(
                    (is_optional, f"{field}: {kind}" + " = None" * is_optional)
                )
            fields.sort(key=lambda field: field[0])
            text = "internal " * bool(event.state) + f"event {name}"
            text += f"({', '.join(field for _, field in fields)})" * bool(fields)
            lines.append(
                Line(text + f" as {stored!r}" * (stored != name), self.chart.root)
            )
        return lines

    def _actions(self) -> list[Line]:
        kind = self.statements.logged.kind
        text = f'action log(value: {annotation(kind)}, label: str = "")'
        return [Line(text, self.chart.root)] * (kind != Kind.NOTHING)

    def _members(self, state: Element) -> list[Line]:
        lines: list[Line] = []
        first = None
        with translating(state, self.report):
            first, lines = self._initial(state)
        lines += self._entries(state)
        handled: set[Event] = set()
        for transition in state.find("transition"):
            with translating(transition, self.report):
                lines += self._transition(transition, state, handled)
        for child in state.find(*STATES, "history"):
            with translating(child, self.report):
                lines += self._child(child, state, is_initial=child is first)
        return lines

    def _child(self, state: Element, parent: Element, is_initial: bool) -> list[Line]:
        name, stored = self.names.states[state], state.get("id")
        is_default = not stored or (stored == name and parent.tag == "scxml")
        name += f" as {stored!r}" * (not is_default)
        if state.tag == "history":
            return self._history(state, name)
        has_regions = state.tag == "parallel" and state.find(*STATES)
        word = (
            "final state"
            if state.tag == "final"
            else "parallel" if has_regions else "state"
        )
        return _braced(
            state, "initial " * is_initial + f"{word} {name}", self._members(state)
        )

    def _history(self, history: Element, name: str) -> list[Line]:
        word = "deep " * (history.get("type") == "deep") + "history"
        if not history.children:
            return commented(history, f"{word} {name}")
        lines = self._default(history, f"{word} {name}")
        if twin := self.names.twins.get(history):
            targets = self._list(self.chart.named(history.children[0], "target"))
            note = "# The same, for a transition from inside, which runs no statements."
            lines += [
                Line(each, history) for each in (note, f"{word} {twin} -> {targets}")
            ]
        return lines

    def _initial(self, state: Element) -> tuple[Element | None, list[Line]]:
        """The child to mark as initial, or else the lines that say where to start."""
        written = state.find("initial")
        targets = self.chart.named(state, "initial") if state.tag != "parallel" else []
        if len(written) + bool(targets) > 1:
            raise Untranslatable("it has more than one initial transition")
        if written:
            transition = _only_transition(written[0])
            targets = self.chart.named(transition, "target")
        if not targets:
            return None, []
        has_content = written and written[0].children[0].children
        is_child = targets[0].parent is state and targets[0].tag != "history"
        if len(targets) == 1 and is_child and not has_content:
            return targets[0], []
        if written:
            return None, self._default(written[0], "initial")
        return None, [Line(f"initial -> {self._list(targets)}", state)]

    def _default(self, holder: Element, head: str) -> list[Line]:
        transition = _only_transition(holder)
        targets = self._list(self.chart.named(transition, "target"))
        return _braced(
            holder, f"{head} -> {targets}", self.statements.block(transition)
        )

    def _entries(self, state: Element) -> list[Line]:
        entries = [
            (each, self.statements.block(each)) for each in state.find("onentry")
        ]
        exits = [(each, self.statements.block(each)) for each in state.find("onexit")]
        if state in self.names.bound:
            entries.insert(0, (state.find("datamodel")[0], self._late_binding(state)))
        done = self.events.done.get(state.parent) if state.parent else None
        if state.tag == "final" and done and not done.is_finished:
            donedata = next(iter(state.find("donedata")), None)
            with translating(donedata or state, self.report):
                raised = Line(
                    f"raise {self.statements.with_data(done, donedata)}", state
                )
                entries.append((donedata or state, [raised]))
        # A chart leaves its top-level final state as it halts, while a spec stays in it.
        if state.tag == "final" and state.parent is self.chart.root:
            entries, exits = entries + exits, []
        return [
            line
            for word, blocks in (("entry", entries), ("exit", exits))
            for element, body in blocks
            if body
            for line in _braced(element, word, body)
        ]

    def _late_binding(self, state: Element) -> list[Line]:
        flag = self.names.bound[state]
        lines = [Line(f"if not {flag} {{", state), Line(f"{flag} = True", state)]
        for model in state.find("datamodel"):
            for data in model.children:
                with translating(data, self.report):
                    lines.append(Line(self.statements.assignment(data, "id"), data))
        return [*lines, Line("}", state)]

    def _transition(
        self, transition: Element, source: Element, handled: set[Event]
    ) -> list[Line]:
        """`handled` holds the events that an earlier transition always takes."""
        targets = self.chart.named(transition, "target")
        local = "local " * _is_local(transition, source, targets)
        skipped = self.chart.skipped_defaults(transition)
        names = (
            (self.names.twins if each in skipped else self.names.states)[each]
            for each in targets
        )
        arrow = f" -> {local}{', '.join(names)}" * bool(targets)
        prefixes = descriptors(transition)
        if not prefixes:
            guard, body = self._behaviour(transition, None)
            return _braced(transition, f"always{guard}{arrow}", body)
        # Events whose translations are the same share a line.
        groups: dict[tuple[str, tuple[Line, ...]], list[Event]] = {}
        behaviour = None
        for event in self._matches(transition, prefixes, handled):
            if behaviour is None or self.statements.used_event:
                guard, body = self._behaviour(transition, event)
                behaviour = guard, tuple(body)
            if not (guard == " if False" and self.statements.used_event):
                groups.setdefault(behaviour, []).append(event)
            if not guard:
                handled.add(event)
        lines: list[Line] = []
        for (guard, statements), events in groups.items():
            for trigger in self._triggers(events, source):
                lines += _braced(transition, trigger + guard + arrow, list(statements))
                self._handlers += 1 + len(statements)
        return lines

    def _matches(
        self, transition: Element, prefixes: list[str], handled: set[Event]
    ) -> list[Event]:
        if "" in prefixes and not self.events.all:
            message = "the file names no event for this wildcard to match"
            hint = "declare each one with `--event NAME`"
            self.report.warning(transition.span, "wildcard", message, hint)
        found = {
            event: None for each in prefixes for event in self.events.matching(each)
        }
        self._handlers += len(found)
        if self._handlers > MAX_LINES:
            raise Untranslatable(f"the spec would have more than {MAX_LINES:,} parts")
        return [each for each in found if each not in handled or each.name in prefixes]

    def _behaviour(
        self, transition: Element, event: Event | None
    ) -> tuple[str, list[Line]]:
        statements = self.statements
        statements.event, statements.used_event = event, False
        test = statements.condition(transition) if transition.get("cond") else "True"
        is_ruled_out = test == "False" and statements.used_event
        body = [] if is_ruled_out else statements.block(transition)
        statements.event = None
        return "" if test == "True" else f" if {test}", body

    def _triggers(self, events: list[Event], source: Element) -> list[str]:
        named = [self.names.events[each] for each in events if not each.is_finished]
        finished = [each.state for each in events if each.is_finished and each.state]
        return [f"on {', '.join(named)}"] * bool(named) + [
            "finished" if state is source else f"finished {self.names.states[state]}"
            for state in finished
        ]

    def _list(self, states: list[Element]) -> str:
        return ", ".join(self.names.states[state] for state in states)


def _braced(element: Element, head: str, body: list[Line]) -> list[Line]:
    if not body:
        return commented(element, head)
    return [*commented(element, head + " {"), *body, Line("}", element)]


def _only_transition(holder: Element) -> Element:
    transition = holder.children[0] if len(holder.children) == 1 else None
    if not transition or not transition.get("target"):
        raise Untranslatable(f"`<{holder.tag}>` takes one transition, with a target")
    if transition.get("event") or transition.get("cond"):
        raise Untranslatable(
            f"the transition of `<{holder.tag}>` has an event or a condition"
        )
    return transition


def _is_local(transition: Element, source: Element, targets: list[Element]) -> bool:
    """`type="internal"` counts only from a compound state to what is inside it."""
    if transition.get("type") != "internal" or source.tag != "state":
        return False
    return bool(source.find(*STATES)) and all(
        target.is_inside(source)
        # An outer history may turn out to lead inside.
        or (
            target.tag == "history"
            and target.parent
            and source.is_inside(target.parent)
        )
        for target in targets
    )
