"""Gathers a module's parts, and prints them through the templates."""

from __future__ import annotations

import ast
from functools import cache

import jinja2

from fsmgen.emit.conditions import conditions
from fsmgen.emit.data import Data
from fsmgen.emit.draft import Draft, StoredField
from fsmgen.emit.driver import Driver
from fsmgen.emit.literals import docstring, escaped, string, tuple_of
from fsmgen.emit.marks import extract_origins
from fsmgen.emit.methods import Steps
from fsmgen.emit.namespace import Namespace
from fsmgen.emit.statements import default_value
from fsmgen.emit.states import States
from fsmgen.emit.structs import Class
from fsmgen.emit.values import Values, stored_fields
from fsmgen.model import names
from fsmgen.model.code import GlobalRef
from fsmgen.model.machine import Imported, Machine
from fsmgen.plans.methods import Methods
from fsmgen.plans.plan import Plans, alternatives
from fsmgen.syntax.tree import span_of

# msgspec stores what these modules define without help.
_NATIVE_MODULES = {"datetime", "decimal", "uuid"}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fsmgen.emit"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["string"] = string
    environment.tests["a_class"] = lambda value: isinstance(value, Class)
    return environment


def emit_module(plans: Plans, methods: Methods, path: str) -> Draft:
    machine = plans.machine
    py = Namespace(machine)
    values = Values(plans, py)
    driver = Driver(values, methods) if methods.need_driver else None
    steps = Steps(values, methods, driver)
    data, states = Data(values), States(steps)
    stored_types = _stored_imports(machine)
    controls = data.controls()
    parallels = [each for each in machine.states if each.parallel]
    body = (
        _templates()
        .get_template("module.py.jinja")
        .render(
            py=py,
            machine=machine,
            values=values,
            data=data,
            states=states,
            steps=steps,
            driver=driver,
            outer=alternatives(machine.root),
            parallels=parallels,
            events=[each for each in machine.events.values() if each.public],
            actions=data.actions(),
            controls=controls,
            has_delays=any(
                each.name in ("StartTimer", "QueueSend") for each in controls
            ),
            has_starts=any(each.starts for each in machine.states),
            nested=[each for each in machine.states if each.parent is not machine.root],
            halting=[each for each in machine.states if each.halts],
            guards=_guards(plans),
            conditions=conditions(py),
            upgrades={
                v: data.printer.expression(f) for v, f in machine.upgrades.items()
            },
            defaults=_defaults(values, data) if machine.version else {},
            fills_context=bool(machine.version and machine.context)
            and all(each.default for each in machine.context),
            needs_hooks=any(
                each.module not in _NATIVE_MODULES for each in stored_types
            ),
            may_hold_decimals=any(each.module != "datetime" for each in stored_types),
        )
    )
    header = (
        _templates()
        .get_template("header.py.jinja")
        .render(
            path=escaped(path, ""),
            doc=docstring(machine.doc or f"The {machine.name} state machine."),
            imports=py.import_lines(),
            forgets_narrowing=values.forgets_narrowing,
        )
    )
    text, origins = extract_origins(header + body)
    stored = (
        StoredField(owner, each.attribute, span_of(each.annotation))
        for owner, each in stored_fields(machine)
    )
    return Draft(text, origins, tuple(stored))


def _guards(plans: Plans) -> dict[str, dict[str, str]]:
    """For each state, the events that it handles, with their guards as written."""
    table: dict[str, dict[str, str]] = {}
    for state, by_event in plans.handlers.items():
        for event, moves in by_event.items():
            written = [each.transition.guard_text for each in moves if each.transition]
            if event and event.public and written:
                guards = tuple_of([string(each) for each in written if each])
                table.setdefault(string(state.stored), {})[event.member] = guards
    return table


def _defaults(values: Values, data: Data) -> dict[str, dict[str, str]]:
    """The defaults of state fields, which their classes do not have."""
    table = {
        string(state.stored): {
            string(names.json_key(each.name, "state")): default_value(
                each, data.printer
            )
            for each in values.own_fields(state)
            if each.default
        }
        for state in values.plans.machine.states
        if not state.compound
    }
    return {state: row for state, row in table.items() if row}


def _stored_imports(machine: Machine) -> set[Imported]:
    nodes = (n for _, each in stored_fields(machine) for n in ast.walk(each.annotation))
    symbols = (each.symbol for each in nodes if isinstance(each, GlobalRef))
    return {each for each in symbols if isinstance(each, Imported)}
