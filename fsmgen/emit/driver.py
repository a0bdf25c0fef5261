"""The spec's part of the driver: a function for each entry, exit, handler and history."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fsmgen.emit import narrowing
from fsmgen.emit.literals import call, string, tuple_of
from fsmgen.emit.namespace import fresh
from fsmgen.emit.statements import BlockPrinter
from fsmgen.emit.structs import Function
from fsmgen.emit.values import Values, is_outer
from fsmgen.model import code, names
from fsmgen.model.machine import Event, Field, History, State
from fsmgen.plans.methods import Methods
from fsmgen.plans.plan import (
    Default,
    Enter,
    HistoryPlan,
    Move,
    Resume,
    Step,
    alternatives,
    completions,
)

# What the template defines on `_Step`.
_FIXED = """
    active admit child children context effects enter held history inside is_finished
    leave leaves locate queue recent select settle take
    """.split()


@dataclass(slots=True)
class Table:
    name: str
    annotation: str
    rows: dict[str, str] = field(default_factory=dict)


class Driver:
    def __init__(self, values: Values, methods: Methods) -> None:
        self.values = values
        self.py = values.py
        self.plans = plans = values.plans
        self._names = set(_FIXED)
        machine = plans.machine
        blocks = [each for block in plans.blocks() for each in block]
        written = code.fields_written(blocks)
        self.changing = [each for each in values.context if each in written]
        self.attributes = {each: self._name(each.name) for each in self.changing} | {
            each: self._name(f"{names.snake_case(state.class_name)}_{each.name}")
            for state in machine.states
            for each in state.fields
        }
        self.recorded = {each: self._name(n) for each, n in values.histories.items()}
        self.resumers = {
            each: self._name(f"resume_{name}")
            for each, name in values.histories.items()
        }
        guards = [move.guard for move in plans.all_moves() if move.guard]
        tested = code.states_tested(
            [*guards, *code.expressions(blocks), *plans.arguments()]
        )
        self.joins = any(each.parallel and each.finished for each in machine.states)
        self.tracks_active = bool(tested) or self.joins
        self.regions = {
            string(state.stored): tuple_of(
                [string(each.stored) for each in state.children]
            )
            for state in machine.states
            if state.parallel
        }
        self.halting = [string(each.stored) for each in machine.states if each.halts]
        self.defers = any(move.defers for move in plans.all_moves())
        self.lists_inside = self.tracks_active or any(
            each.deep for each in plans.histories
        )
        self.starter: str | None = None
        self.functions: list[Function] = []
        self.tables: list[Table] = []
        self.entries: dict[str, str] = {}
        self.exits: dict[str, str] = {}
        self.handlers: dict[str, dict[str, str]] = {}
        self._builders: dict[State, str] = {}
        self._write(methods)

    @property
    def declarations(self) -> list[str]:
        show = _Code(self).expression
        fields = self.attributes.items()
        return [f"{name}: {show(each.annotation)}" for each, name in fields]

    def load(
        self, state: State, fields: dict[Field, str], regions: list[State]
    ) -> Function:
        """The method that copies a value or a history record into a step."""
        lines = [call("step.locate", string(state.stored))]
        lines += (
            f"step.{self.attributes[each]} = self.{fields[each]}" for each in fields
        )
        lines += (f"self.{self.py.region(each)}._load(step)" for each in regions)
        return Function("_load", ["self", "step: _Step"], "None", lines)

    def build(self, top: State, step: str) -> str:
        """The value that the root or a region now holds."""
        options = alternatives(top)
        if len(options) == 1 and top.parent:
            return self._value(options[0], step)
        if top not in self._builders:
            name = self.py.new(f"_BUILD_{top.member}" if top.parent else "_BUILD")
            rows = {each: self._value(each, "step") for each in options}
            self._builders[top] = self._table(name, self.values.loosely(top), rows)
        return f"{self._builders[top]}[{step}.held({string(top.stored)})]({step})"

    def _table(self, name: str, result: str, rows: dict[State, str]) -> str:
        annotation = f"dict[str, {self.py['Callable']}[[_Step], {result}]]"
        lambdas = {string(each.stored): f"lambda step: {rows[each]}" for each in rows}
        self.tables.append(Table(name, annotation, lambdas))
        return name

    def _name(self, wanted: str) -> str:
        name = fresh(wanted, self._names, self.py.taken)
        self._names.add(name)
        self.py.reserve(name)
        return name

    def _value(self, state: State, step: str) -> str:
        values = self.values
        outer = [f"{step}.context"] * bool(values.context)
        outer += [f"{step}.history"] * bool(values.histories)
        return values.build_state(
            state,
            lambda each: f"{step}.{self.attributes[each]}",
            lambda each: self.build(each, step),
            outer if is_outer(state) else (),
        )

    def _write(self, methods: Methods) -> None:
        plans, values = self.plans, self.values
        self.result = self.build(plans.machine.root, "self")
        self.new_context = values.build_changed(
            "Context",
            "self.context",
            [each.attribute for each in values.context],
            {each.attribute: f"self.{self.attributes[each]}" for each in self.changing},
        )
        if methods.start.body is None:
            start = _Code(self)
            start.store(plans.start.arguments)
            start.steps(plans.start.steps)
            self.starter = self.add("start", [], "None", start)
        driven = {
            (state, event)
            for origin, own in methods.of.items()
            for event, method in own.items()
            if method.body is None
            for state in (*origin.lineage(), *origin.subtree())
        }
        raised = plans.raised()
        for state, by_event in plans.handlers.items():
            self._entry_and_exit(state)
            for event, moves in by_event.items():
                inner = event is None or not event.public or event in raised
                if inner or (state, event) in driven:
                    self._handler(state, event, moves)
        for plan in plans.histories.values():
            self._resumer(plan)

    def add(self, wanted: str, parameters: list[str], returns: str, body: _Code) -> str:
        name = self._name(wanted)
        self.functions.append(
            Function(name, ["self", *parameters], returns, body.lines)
        )
        return name

    def _entry_and_exit(self, state: State) -> None:
        label, key = names.snake_case(state.class_name), string(state.stored)
        entry = _Code(self)
        entry.block(self.plans.entry[state])
        for finishing in completions(state):
            assert finishing.finished is not None
            event = call(finishing.finished.class_name)
            if finishing is state.parent:
                entry.add_raised(event)
            else:
                with entry.suite(f"if self.is_finished({string(finishing.stored)})"):
                    entry.add_raised(event)
        if entry.lines:
            self.entries[key] = self.add(f"enter_{label}", [], "None", entry)
        leaving = _Code(self)
        for history in self.plans.recorded(state):
            leaving.line(f"self.{self.recorded[history]} = {self._record(history)}")
        leaving.block(self.plans.exit[state])
        if leaving.lines:
            self.exits[key] = self.add(f"exit_{label}", [], "None", leaving)

    def _record(self, history: History) -> str:
        values, parent = self.values, history.parent

        def record(key: State, step: str) -> str:
            return values.build_record(
                history,
                key,
                lambda each: f"{step}.{self.attributes[each]}",
                lambda each: self.build(each, step),
            )

        if parent.parallel:
            return record(parent, "self")
        keys = self.plans.histories[history].resumptions
        name = self.py.new(f"_RECORD_{values.histories[history].upper()}")
        rows = {each: record(each, "step") for each in keys}
        self._table(name, values.record_union(history), rows)
        stored = string(parent.stored)
        key = f"self.held({stored})" if history.deep else f"self.child[{stored}]"
        return f"{name}[{key}](self)"

    def _handler(self, state: State, event: Event | None, moves: list[Move]) -> None:
        body = _Code(self)
        word = "if"
        for move in moves:
            if move.guard:
                with body.suite(f"{word} {body.expression(move.guard)}"):
                    body.move(move)
                word = "elif"
                continue
            if word == "if":
                body.move(move)
            else:
                with body.suite("else"):
                    body.move(move)
            break
        label = names.snake_case(state.class_name)
        trigger = f"on_{names.snake_case(event.name)}" if event else "always"
        kind = event.class_name if event else "None"
        wanted = f"{label}_{trigger}" if label else trigger
        name = self.add(wanted, [f"event: {kind}"], "_Handling", body)
        key = kind if event else "type(None)"
        self.handlers.setdefault(key, {})[string(state.stored)] = name

    def _resumer(self, plan: HistoryPlan) -> None:
        history, body = plan.history, _Code(self)
        record, parent = f"self.{self.recorded[history]}", string(history.parent.stored)
        with body.suite(f"if {record} is None"):
            body.steps(plan.default)
            body.line("return")
        body.line(f"{record}._load(self)")
        if history.deep:
            body.line(f"self.enter(*self.inside({parent}))")
        elif history.parent.parallel:
            body.steps(plan.resumptions[history.parent])
        else:
            for child, steps in plan.resumptions.items():
                if child.children:
                    with body.suite(
                        f"if self.child[{parent}] == {string(child.stored)}"
                    ):
                        body.steps(steps)
                        body.line("return")
            if any(not child.children for child in plan.resumptions):
                body.line(f"self.enter(self.child[{parent}])")
        name = self.resumers[history]
        self.functions.append(Function(name, ["self"], "None", body.lines))


class _Code(BlockPrinter):
    def __init__(self, driver: Driver) -> None:
        super().__init__(driver.py)
        self.driver = driver
        self._locals = {"self", "event"}

    def field(self, field: Field) -> str:
        name = self.driver.attributes.get(field)
        return f"self.{name}" if name else f"self.context.{field.attribute}"

    def variable(self, field: Field) -> str:
        return self.field(field)

    def event_field(self, field: Field) -> str:
        return f"event.{field.attribute}"

    def current_event(self, event: Event) -> str:
        return "event"

    def is_active(self, state: State, *, negated: bool) -> str:
        operator = "not in" if negated else "in"
        return f"{string(state.stored, self._quote)} {operator} self.active"

    def assign(self, field: Field, value: str) -> None:
        self.line(f"{self.field(field)} = {value}")

    def add_effect(self, statement: code.Effect, value: str) -> None:
        self.line(f"self.effects.append({value})")

    def add_raised(self, value: str) -> None:
        self.line(f"self.queue.append({value})")

    def move(self, move: Move) -> None:
        parts = [string(move.source.stored), self._domain(move)]
        self.line(f"yield {call('_Move', *parts, *['defers=True'] * move.defers)}")
        self.block(move.body)
        if move.domain is None:
            return
        # Another region's move may yet read the old values of these fields.
        entered = (step.state for step in move.steps if isinstance(step, Enter))
        if any(each.parallel for each in entered):
            held = {
                each: self._hold(each, value) for each, value in move.arguments.items()
            }
            self.line("yield None")
            for each, name in held.items():
                self.assign(each, name)
        else:
            self.store(move.arguments)
            self.line("yield None")
        self.steps(move.steps)

    def store(self, arguments: dict[Field, ast.expr]) -> None:
        stored: set[Field] = set()
        for each, value in arguments.items():
            if code.fields_read([value]) & stored:
                targets = ", ".join(map(self.field, arguments))
                values = map(self.argument, arguments, arguments.values())
                self.line(f"{targets} = {', '.join(values)}")
                return
            stored.add(each)
        for each, value in arguments.items():
            self.assign(each, self.argument(each, value))

    def steps(self, steps: Sequence[Step]) -> None:
        entering: list[State] = []
        for step in steps:
            if isinstance(step, Enter):
                entering.append(step.state)
                continue
            self._enter(entering)
            entering = []
            if isinstance(step, Default):
                self._default(step)
            elif isinstance(step, Resume):
                self.line(f"self.{self.driver.resumers[step.history]}()")
        self._enter(entering)

    def _default(self, step: Default) -> None:
        """Comparisons get a function of their own, where no guard has narrowed them."""
        values = [*code.expressions(step.body), *step.arguments.values()]
        printer = _Code(self.driver) if narrowing.compared(values) else self
        printer.block(step.body)
        printer.store(step.arguments)
        if printer is not self:
            self.line(f"self.{self.driver.add('default', [], 'None', printer)}()")

    def _enter(self, states: Iterable[State]) -> None:
        if stored := [string(each.stored) for each in states]:
            self.line(call("self.enter", *stored))

    def _hold(self, field: Field, value: ast.expr) -> str:
        name = fresh(field.attribute, self._locals, self.py.taken)
        self._locals.add(name)
        annotation = self.expression(field.annotation)
        self.line(f"{name}: {annotation} = {self.argument(field, value)}")
        return name

    def _domain(self, move: Move) -> str:
        if move.domain is None:
            return "None"
        domain = string(move.domain.stored)
        if not move.recalled_domains:
            return domain
        history, records = move.recalled_history, self.driver.values.records
        rows = {
            records[history, key] if key else "type(None)": string(each.stored)
            for key, each in move.recalled_domains.items()
        }
        name = self.py.new(f"_DOMAINS_{move.source.member}")
        self.driver.tables.append(Table(name, "dict[type, str]", rows))
        return f"{name}.get(type(self.{self.driver.recorded[history]}), {domain})"
