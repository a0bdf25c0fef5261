"""Names that would collide, or fail, once they are Python names."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from enum import StrEnum

from fsmgen.diagnostics import Note, Report
from fsmgen.model import names
from fsmgen.model.machine import (
    Enum,
    EnumMember,
    Event,
    Field,
    History,
    Imported,
    Machine,
    Record,
    State,
    Symbol,
)
from fsmgen.plans.plan import Plans, alternatives, holder, offered_events

_ENUM_ATTRIBUTES = frozenset({*dir(str), *dir(StrEnum), "name", "value", "mro"})


class _Namespace:
    def __init__(self, report: Report, what: str, reserved: Iterable[str] = ()) -> None:
        self.report = report
        self.what = what
        self.reserved = frozenset(reserved)
        self.owners: dict[str, Symbol] = {}

    def claim(self, name: str, symbol: Symbol) -> bool:
        name = unicodedata.normalize("NFKC", name)
        first = self.owners.setdefault(name, symbol)
        if name in self.reserved:
            message = f"the {self.what} `{name}` is reserved"
            if name != symbol.name:
                message += f", and {_describe(symbol)} would need it"
            self.report.error(symbol.span, "name-clash", message, _way_out(symbol))
        elif first is not symbol:
            _report_clash(first, symbol, f"{self.what} `{name}`", self.report)
        return first is symbol and name not in self.reserved


def _report_clash(one: Symbol, other: Symbol, what: str, report: Report) -> None:
    first, second = sorted([one, other], key=lambda each: each.span)
    twins = first.name == second.name and type(first) is type(second)
    if twins and getattr(first, "parent", 0) is getattr(second, "parent", 1):
        return  # Already reported, as declared twice.
    report.error(
        second.span,
        "name-clash",
        f"{_describe(second)} and {_describe(first)} both need the {what}",
        _way_out(second),
        Note(first.span, f"`{first.name}` is declared here"),
    )


def _describe(symbol: Symbol) -> str:
    kind = type(symbol).__name__.lower()
    kind = {"imported": "import", "job": "task", "enummember": "member"}.get(kind, kind)
    return f"the {kind} `{symbol.name}`"


def _way_out(symbol: Symbol) -> str:
    if isinstance(symbol, Imported):
        return f"import it under another name: `{symbol.original} as ...`"
    if isinstance(symbol, EnumMember) and not symbol.name.isupper():
        return f'write `{symbol.name.upper()} as "{symbol.stored}"`'
    if isinstance(symbol, State | Event) and "." not in symbol.name and symbol.stored:
        return f'rename it; `as "{symbol.stored}"` keeps the name that is stored'
    return "rename it"


def check_clashes(plans: Plans, report: Report) -> None:
    machine = plans.machine
    module = _check_module(machine, report)
    # Annotations inside a class would find a field or a method before these.
    types = {
        name: symbol
        for name, symbol in module.owners.items()
        if not isinstance(symbol, Imported) and not name.startswith("is_")
    }
    for owner, fields in _field_lists(machine):
        _check_fields(owner, fields, types, report)
    _check_methods(plans, types, report)
    _check_bare_names(machine, report)
    _check_stored(machine, report)
    for symbol in machine.globals.values():
        if isinstance(symbol, Enum):
            _check_members(symbol, report)


def _usable(symbol: Symbol, spelling: str, report: Report) -> bool:
    if spelling.isidentifier() and not spelling.startswith("_"):
        return True
    message = f"`{symbol.name}` cannot be a public name in Python"
    report.error(symbol.span, "bad-name", message, "start it with a letter")
    return False


def _check_module(machine: Machine, report: Report) -> _Namespace:
    reserved = names.API | names.CONTROL_EFFECTS | names.NEEDED_BUILTINS
    reserved |= names.CLASS_ATTRIBUTES | {"event", "self"}
    module = _Namespace(report, "Python name", reserved)
    state_members = _Namespace(report, "member of `StateName`")
    for symbol in machine.globals.values():
        if _usable(symbol, symbol.name, report):
            module.claim(names.identifier(symbol.name), symbol)
    for state in machine.states:
        name = state.class_name
        if not (_usable(state, name, report) and module.claim(name, state)):
            continue
        if not state_members.claim(state.member, state):
            continue
        if state.compound:
            module.claim(names.union_name(name), state)
        if holder(state).parent and holder(state) is not state:
            module.claim(names.narrower_name(name), state)
    event_methods = _Namespace(report, "method name", ["context"])
    event_members = _Namespace(report, "member of `EventName`")
    for event in machine.events.values():
        named = _usable(event, event.method, report)
        if named and module.claim(event.class_name, event) and event.public:
            if event_methods.claim(event.method, event):
                event_members.claim(event.member, event)
    for job in machine.jobs.values():
        module.claim(job.class_name, job)
    calls = _Namespace(report, "method name")
    for action in machine.actions.values():
        if _usable(action, action.method, report) and calls.claim(
            action.method, action
        ):
            module.claim(action.class_name, action)
    for task in machine.tasks.values():
        if _usable(task, task.method, report):
            calls.claim(task.method, task)
    return module


def _field_lists(machine: Machine) -> Iterator[tuple[Symbol, list[Field]]]:
    yield machine, machine.context
    records = (each for each in machine.globals.values() if isinstance(each, Record))
    for record in records:
        yield record, record.fields
    for state in machine.states:
        if state.fields:
            yield state, [each for up in state.lineage() for each in up.fields]
    for event in machine.events.values():
        yield event, event.fields
    for action in machine.actions.values():
        yield action, action.fields
    for task in machine.tasks.values():
        yield task, task.fields


def _check_fields(
    owner: Symbol, fields: list[Field], types: dict[str, Symbol], report: Report
) -> None:
    reserved = {
        "self",
        *names.CLASS_ATTRIBUTES,
        *names.API_TYPES,
        *names.CONTROL_EFFECTS,
    }
    if isinstance(owner, State | Machine):
        reserved.add("event")
    if isinstance(owner, State):
        reserved.add("context")
    attributes = _Namespace(report, "field name", reserved)
    keys = _Namespace(report, "JSON key")
    for each in {each.name: each for each in fields}.values():
        if _usable(each, each.name, report) and attributes.claim(each.attribute, each):
            keys.claim(names.json_key(each.name, _tag_field(owner)), each)
            _check_hiding(each, each.attribute, types, report)


def _tag_field(owner: Symbol) -> str:
    if isinstance(owner, Record | Machine):
        return ""
    return {State: "state", Event: "event"}.get(type(owner), "effect")


def _check_hiding(
    symbol: Symbol, name: str, types: dict[str, Symbol], report: Report
) -> None:
    if name in types:
        _report_clash(types[name], symbol, f"Python name `{name}`", report)


def _check_methods(plans: Plans, types: dict[str, Symbol], report: Report) -> None:
    machine = plans.machine
    for state in alternatives(machine.root):
        fields = {each.attribute: each for up in state.lineage() for each in up.fields}
        for event in offered_events(plans, state) if fields else ():
            if event.method in fields:
                what = f"attribute `{state.class_name}.{event.method}`"
                _report_clash(fields[event.method], event, what, report)
    for event in machine.events.values():
        if event.public and types.get(event.method) is not event:
            _check_hiding(event, event.method, types, report)
    for action in machine.actions.values():
        _check_hiding(action, action.method, types, report)
    for task in machine.tasks.values():
        _check_hiding(task, task.method, types, report)


def _check_bare_names(machine: Machine, report: Report) -> None:
    """An expression that uses one of these by name must have only one meaning."""
    fields = [*machine.context, *(f for state in machine.states for f in state.fields)]
    tables = machine.globals, machine.guards, machine.actions
    for symbol in *fields, *(each for table in tables for each in table.values()):
        if symbol.name in names.EXPRESSION_WORDS:
            message = f"`{symbol.name}` already has a meaning in expressions"
            report.error(symbol.span, "name-clash", message, _way_out(symbol))
    for each in fields:
        if guard := machine.guards.get(each.name):
            _report_clash(guard, each, f"name `{each.name}`", report)


def _check_stored(machine: Machine, report: Report) -> None:
    groups: list[Iterable[State | History | Event]] = [
        machine.states,
        machine.histories,
        machine.events.values(),
    ]
    spoilt = {each.span for each in report.diagnostics}
    for group in groups:
        stored = _Namespace(report, "stored name")
        for each in group:
            if not each.stored or not each.stored.isprintable():
                message = f"the stored name of `{each.name}` is empty or unprintable"
                report.error(
                    each.span, "bad-name", message, "use plain text after `as`"
                )
            elif each.span not in spoilt:
                stored.claim(each.stored, each)


def _check_members(enum: Enum, report: Report) -> None:
    members = _Namespace(report, "member name", _ENUM_ATTRIBUTES)
    stored = _Namespace(report, "stored name")
    for member in enum.members:
        if _usable(member, member.name, report):
            members.claim(names.identifier(member.name), member)
            stored.claim(member.stored, member)
