"""Translates executable content, and learns from it what each variable can hold."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from fsmgen.diagnostics import Report, closest
from fsmgen.importers.scxml.chart import Chart
from fsmgen.importers.scxml.document import Element
from fsmgen.importers.scxml.events import CONTENT, Event, Events, parameters
from fsmgen.importers.scxml.expressions import Constants
from fsmgen.importers.scxml.naming import Names
from fsmgen.importers.scxml.unset import Unset
from fsmgen.importers.scxml.values import (
    Kind,
    Scalar,
    Slot,
    Value,
    call,
    junction,
    literal,
    tested,
)
from fsmgen.importers.scxml.vocabulary import Untranslatable, translating
from fsmgen.syntax.spelling import spell

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
# For each type, the one value that is false.
_FALSE: dict[Kind, Scalar] = {Kind.ANY_NUMBER: 0, Kind.TEXT: "", Kind.BOOL: False}


class Line(NamedTuple):
    """A line of the spec, and the element that it comes from."""

    text: str
    origin: Element


def commented(element: Element, text: str) -> list[Line]:
    comments = [Line(f"# {each}", element) for each in element.comment]
    return [*comments, Line(text, element)]


class Statements(Constants):
    def __init__(self, chart: Chart, events: Events, names: Names) -> None:
        super().__init__(chart.is_python, chart.initial_values)
        self.chart, self.events, self.names = chart, events, names
        self.variables = {name: Slot(self.known[name].kind) for name in chart.data}
        # The same, without their initial values.
        self._assigned = {name: Slot() for name in chart.data}
        self._unset = Unset(chart)
        self.logged = Slot()
        self.report = Report(chart.report.path)
        # The event whose transition is being translated, and whether that used it.
        self.event: Event | None = None
        self.used_event = False
        self._element = chart.root

    def slots(self) -> Iterator[Slot]:
        yield self.logged
        yield from self.variables.values()
        yield from self._assigned.values()
        for event in self.events.all:
            yield from event.payload.fields.values()

    def function(self, name: str) -> str:
        return self.names.function(name)

    def attribute(self, element: Element, name: str) -> Value:
        self._element = element
        return super().attribute(element, name)

    def content(self, element: Element) -> Value:
        self._element = element
        return super().content(element)

    def variable(self, name: str) -> Value:
        declared = self._declared(name)
        if not self._unset.is_assigned(name, self._element):
            return declared
        kind = self._assigned[name].kind
        if kind & Kind.MISSING:
            return Value(declared.code, kind)
        # Python tells 0.0 from 0.
        if not (self.is_python and kind & Kind.FRACTION):
            for whole, false in _FALSE.items():
                if kind in whole:
                    # This changes no value. It shows mypy that there is one.
                    code = junction(ast.Or(), [declared.code, ast.Constant(false)])
                    return Value(code, kind)
        return declared

    def _declared(self, name: str) -> Value:
        if name not in self.variables:
            match = closest(name, self.variables)
            hint = f"did you mean `{match}`?" if match else None
            raise Untranslatable(f"no `<data>` declares `{name}`", hint)
        return Value(ast.Name(self.names.variables[name]), self.variables[name].kind)

    def active(self, state: str) -> Value:
        found = self.chart.by_id.get(state)
        if found is None or found.tag == "history":
            return literal(False)
        return Value(call("active", ast.Name(self.names.states[found])), Kind.BOOL)

    def system_variable(self, path: tuple[str, ...]) -> Value:
        name = ".".join(path)
        if name in self.known:
            return self.known[name]
        if self.is_logging and (len(path) == 1 or self.event is None):
            message = (
                f"a spec has no `{name}` here, so this log shows that name instead"
            )
            self.report.warning(self._element.span, "approximate", message)
            return literal(f"<{name}>")
        if path[:2] not in (("_event", "name"), ("_event", "data")) or path[3:]:
            raise Untranslatable(f"a spec has nothing like `{name}`")
        if self.event is None:
            raise Untranslatable(
                "`_event` is read outside a transition that has an event",
                "assign what is needed to data in the transition, and read that here",
            )
        self.used_event = True
        if path[1:] == ("name",):
            return literal(self.event.name)
        if path[1] == "name":
            raise Untranslatable("a string's properties do not translate")
        return self._event_data(self.event, path[2] if path[2:] else CONTENT)

    def _event_data(self, event: Event, key: str) -> Value:
        payload = event.payload
        if key == CONTENT and payload.fields.keys() - {CONTENT}:
            raise Untranslatable(f"the data of `{event.name}` is used as an object")
        if key != CONTENT and (
            frozenset() in payload.shapes or CONTENT in payload.fields
        ):
            raise Untranslatable(f"`{event.name}` may come with no `<param>` to read")
        if self.is_python and key and not all(key in each for each in payload.shapes):
            raise Untranslatable(f"`{event.name}` may come without `{key}`")
        if not payload.shapes:
            payload.fields.setdefault(key, Slot(is_open=True))
        if key not in payload.fields:
            return self.nothing
        slot = payload.fields[key]
        code = ast.Attribute(ast.Name("event"), self.names.event_fields(event)[key])
        return Value(code, slot.kind, slot=slot)

    def condition(self, element: Element) -> str:
        with translating(element, self.report):
            value = tested(self.attribute(element, "cond"))
            return str(bool(value.constant)) if value.is_constant else spell(value.code)
        return "False"

    def block(self, parent: Element) -> list[Line]:
        lines: list[Line] = []
        for element in parent.children:
            self._element = element
            with translating(element, self.report):
                lines += self._statement(element)
        return lines

    def _statement(self, element: Element) -> list[Line]:
        match element.tag:
            case "if":
                head = commented(element, f"if {self.condition(element)} {{")
                return [*head, *self.block(element), Line("}", element)]
            case "elseif":
                return [Line(f"}} elif {self.condition(element)} {{", element)]
            case "else":
                return [Line("} else {", element)]
            case "assign":
                return commented(element, self.assignment(element, "location"))
            case "log":
                return commented(element, self._log(element))
            case "cancel" if element in self.events.cancels:
                events = self.events.cancelled_by(element)
                return [
                    Line(f"cancel {self.names.events[each]}", element)
                    for each in events
                ]
        if delivery := self.events.deliveries.get(element):
            verb = "raise" if delivery.is_internal else "send"
            event = self.with_data(self.events.sent[element], element)
            delay = delivery.delay and f" after {delivery.delay}"
            return commented(element, f"{verb} {event}{delay}")
        return []

    def assignment(self, element: Element, attribute: str) -> str:
        location = element.get(attribute)
        if location not in self.variables and not location.isidentifier():
            raise Untranslatable(f"`{location}` is a part of an object or an array")
        name = spell(self._declared(location).code)
        slot, value = self.variables[location], self.content(element)
        if value.slot and not value.kind:
            value.slot.fallback = _widened(slot.kind & ~Kind.MISSING) or Kind.JSON
        slot.kind |= value.kind
        self._assigned[location].kind |= value.kind
        match value.code:
            case ast.BinOp(ast.Name(left), sign, right) if (
                left == name and type(sign) in _SIGNS
            ):
                return f"{name} {_SIGNS[type(sign)]}= {spell(right)}"
        return f"{name} = {spell(value.code)}"

    def _log(self, element: Element) -> str:
        self.is_logging = True
        try:
            value = (
                self.attribute(element, "expr") if element.get("expr") else literal("")
            )
        finally:
            self.is_logging = False
        self.logged.kind |= value.kind
        label = element.attributes.get("label")
        return f"log({spell(value.code)}{f', label={label!r}' if label else ''})"

    def with_data(self, event: Event, sender: Element | None) -> str:
        """The event's name, with the arguments that the sender gives it."""
        given = parameters(sender) if sender else {}
        fields = self.names.event_fields(event)
        arguments = []
        for key, slot in event.payload.fields.items():
            value = self._parameter(key, given[key]) if key in given else self.nothing
            # The outside may send the same event, with a number of any sign.
            slot.kind |= value.kind | (
                Kind.INTEGER if value.kind & Kind.NUMBER else Kind.NOTHING
            )
            if key in given:
                arguments.append(f"{fields[key]}={spell(value.code)}")
        return self.names.events[event] + (
            f"({', '.join(arguments)})" * bool(arguments)
        )

    def _parameter(self, key: str, source: Element) -> Value:
        if key == CONTENT:
            return self.content(source.find("content")[0])
        if source.tag != "param":
            return self.expression(key, "namelist")
        return self.attribute(source, "expr" if source.get("expr") else "location")


def _widened(kind: Kind) -> Kind:
    return kind | Kind.NUMBER if kind & Kind.NUMBER else kind
