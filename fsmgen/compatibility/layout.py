"""Works out what a machine stores, and which declaration each part comes from."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Mapping
from typing import TypeVar

from fsmgen.compatibility.record import Fields, Shape, StateShape, Timer, Value
from fsmgen.diagnostics import Report
from fsmgen.emit.namespace import Namespace
from fsmgen.emit.values import Values
from fsmgen.model import names
from fsmgen.model.code import GlobalRef, StartTimer
from fsmgen.model.machine import (
    Constant,
    Enum,
    Event,
    Field,
    History,
    Imported,
    Machine,
    Record,
    State,
)
from fsmgen.plans.plan import holder
from fsmgen.plans.routes import plan_machine

T = TypeVar("T")


class Layout:
    """Tables are sorted by name, so that moving a declaration leaves the record alone."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._values = Values(plan_machine(machine, Report("")), Namespace(machine))
        self._declared: dict[int, dict[str, Field]] = {}
        self._unvisited: list[Record] = []
        self.states = _sorted({each.stored: each for each in machine.states})
        self.histories = _sorted({e.stored: e for e in self._values.plans.histories})
        self.events = _sorted(
            {e.stored: e for e in machine.events.values() if e.public}
        )
        self.shape = shape = Shape()

        shape.context = self._fields(_keyed(machine.context))
        shape.states = {name: self._state(each) for name, each in self.states.items()}
        shape.histories = {n: self._history(e) for n, e in self.histories.items()}
        for name, event in self.events.items():
            if event.origin != "timer":
                shape.events[name] = self._fields(_keyed(event.fields, "event"))
        for name, action in _sorted(machine.actions).items():
            shape.actions[name] = self._fields(_keyed(action.fields, "effect"))
        for name, job in _sorted(machine.jobs).items():
            shape.tasks[name] = self._fields(_keyed(job.task.fields, "effect"))
        while self._unvisited:
            record = self._unvisited.pop()
            if record.name not in shape.records:
                shape.records[record.name] = self._fields(_keyed(record.fields))
        shape.records, shape.enums = _sorted(shape.records), _sorted(shape.enums)

    def declarations(self, fields: Fields) -> dict[str, Field]:
        """For one of the tables of fields in `shape`."""
        return self._declared[id(fields)]

    def _state(self, state: State) -> StateShape:
        assert state.parent
        stored = StateShape(parent=state.parent.stored or None, compound=state.compound)
        for start in state.starts:
            if isinstance(start, StartTimer):
                stored.timers[start.event.stored] = _timer(state, start.event)
            else:
                stored.runs.append(start.job.name)
        if not state.compound:
            own = self._values.own_fields(state)
            stored.fields = self._fields(_keyed(own, "state"))
            stored.regions = sorted(each.stored for each in state.children)
            stored.region = holder(state).stored or None
        return stored

    def _history(self, history: History) -> dict[str, Value]:
        values, remembered = self._values, {}
        for key in values.plans.histories[history].resumptions:
            fields = {
                each.name if attribute == each.attribute else attribute: each
                for each, attribute in values.record_fields(history, key).items()
            }
            regions = sorted(e.stored for e in values.record_regions(history, key))
            remembered[key.stored] = Value(self._fields(fields), regions)
        return _sorted(remembered)

    def _fields(self, declared: dict[str, Field]) -> Fields:
        fields = {
            key: ast.unparse(self._spelled(each.annotation))
            for key, each in _sorted(declared).items()
        }
        self._declared[id(fields)] = declared
        return fields

    def _spelled(self, node: ast.AST) -> ast.AST:
        """A copy with plain names. It notes the records and enums that are stored."""
        if not isinstance(node, GlobalRef):
            node = copy.copy(node)
            for name, part in ast.iter_fields(node):
                if isinstance(part, ast.AST):
                    setattr(node, name, self._spelled(part))
                elif isinstance(part, list):
                    setattr(node, name, [e and self._spelled(e) for e in part])
            return node
        match symbol := node.symbol:
            case Imported():
                return ast.Name(f"{symbol.module}.{symbol.original}")
            case Constant():
                return self._spelled(symbol.value)
            case Enum():
                members = sorted(each.stored for each in symbol.members)
                self.shape.enums[symbol.name] = members
            case Record():
                self._unvisited.append(symbol)
        return ast.Name(symbol.name)


def _timer(state: State, event: Event) -> Timer:
    lines = [each for each in state.transitions if each.event is event]
    targets = {target.node.stored for each in lines for target in each.targets}
    return Timer(lines[0].label.removeprefix("after "), sorted(targets))


def _keyed(fields: Iterable[Field], tag_field: str = "") -> dict[str, Field]:
    return {names.json_key(each.name, tag_field): each for each in fields}


def _sorted(table: Mapping[str, T]) -> dict[str, T]:
    return {name: table[name] for name in sorted(table)}
