"""Finds every event of a chart, and which of them each transition matches.

A spec has no wildcards, so a descriptor becomes the list of the events that it matches.
"""

from __future__ import annotations

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from fsmgen.importers.scxml.chart import Chart, can_finish
from fsmgen.importers.scxml.document import Element
from fsmgen.importers.scxml.expressions import Constants
from fsmgen.importers.scxml.values import Slot, Value
from fsmgen.importers.scxml.vocabulary import BLOCKS, Untranslatable, translating

# The field for an event's data as a whole; no `<param>` can have this name.
CONTENT = ""

_PROCESSORS = ("", "scxml", "http://www.w3.org/TR/scxml/#SCXMLEventProcessor")
_DELAY = re.compile(r"([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30}) ?(ms|s|m|h|d)")


@dataclass(eq=False)
class Payload:
    """The data of the events of one name."""

    fields: dict[str, Slot] = field(default_factory=dict)
    # The fields that each of the file's own sends and raises gives.
    shapes: set[frozenset[str]] = field(default_factory=set)


@dataclass(eq=False)
class Event:
    name: str
    payload: Payload
    # For `done.state.<id>`, that state.
    state: Element | None = None
    # A spec's `cancel` goes by event, so the sends of a cancelled id may need their own.
    send_id: str = ""

    @property
    def is_finished(self) -> bool:
        """Whether a spec's `finished` stands for it; that carries no data."""
        return self.state is not None and not any(self.payload.shapes)


@dataclass
class Delivery:
    """A `<raise>` or a `<send>`, with its attributes evaluated."""

    name: str
    is_internal: bool = True
    delay: str = ""
    send_id: str = ""


def parameters(element: Element) -> dict[str, Element]:
    """By field, where a `<send>` or a `<donedata>` gives its value."""
    given = dict.fromkeys(element.get("namelist").split(), element)
    given |= {each.get("name"): each for each in element.find("param")}
    return given | dict.fromkeys([CONTENT] if element.find("content") else [], element)


def descriptors(transition: Element) -> list[str]:
    """Its prefixes; the empty one matches every event."""
    written = transition.get("event").split()
    return [re.sub(r"^\*$|\.\*?$", "", each) for each in written]


class Events:
    def __init__(self, chart: Chart, outside: Iterable[str]) -> None:
        self.chart = chart
        self.deliveries: dict[Element, Delivery] = {}
        self.cancels: dict[Element, str] = {}
        for block in chart.all(*BLOCKS):
            self._scan(block, {})
        self._payloads: defaultdict[str, Payload] = defaultdict(Payload)
        self._events: dict[tuple[str, str | Element], Event] = {}
        self._by_prefix: defaultdict[str, list[Event]] = defaultdict(list)
        self._by_send_id: defaultdict[str, list[Event]] = defaultdict(list)
        self.sent: dict[Element, Event] = {}
        self.done = {
            state: self._done(state) for state in chart.states if can_finish(state)
        }
        self._declare_in_order()
        for name in outside:
            self._event(name)
        self.all = list(self._events.values())

    def matching(self, prefix: str) -> list[Event]:
        return self._by_prefix.get(prefix, [])

    def cancelled_by(self, cancel: Element) -> list[Event]:
        return list(dict.fromkeys(self._by_send_id.get(self.cancels[cancel], ())))

    def _event(self, name: str, variant: str | Element = "") -> Event:
        if (name, variant) not in self._events:
            event = self._events[name, variant] = Event(name, self._payloads[name])
            if isinstance(variant, str):
                event.send_id = variant
            else:
                event.state, event.payload = variant, Payload()
            parts = name.split(".")
            for count in range(len(parts) + 1):
                self._by_prefix[".".join(parts[:count])].append(event)
        return self._events[name, variant]

    def _done(self, state: Element) -> Event:
        name = state.get("id") or f"line{state.span.line}_{state.span.column}"
        event = self._event(f"done.state.{name}", state)
        for final in state.find("final") or [state]:
            donedata = final.find("donedata")
            _add_shape(event.payload, parameters(donedata[0]) if donedata else ())
        return event

    def _declare_in_order(self) -> None:
        cancelled = set(self.cancels.values())

        def cancelled_as(delivery: Delivery) -> str:
            is_pending = delivery.delay and delivery.send_id in cancelled
            return delivery.send_id if is_pending else ""

        groups = defaultdict(set)
        for delivery in self.deliveries.values():
            if not delivery.is_internal:
                groups[delivery.name].add(cancelled_as(delivery))
        for element in self.chart.elements:
            if sent := self.deliveries.get(element):
                send_id = cancelled_as(sent)
                self._event(sent.name)
                event = self._event(
                    sent.name, send_id if len(groups[sent.name]) > 1 else ""
                )
                self.sent[element] = event
                _add_shape(event.payload, parameters(element))
                if send_id:
                    self._by_send_id[send_id].append(event)
            elif element.tag == "transition":
                for prefix in filter(None, descriptors(element)):
                    is_done = prefix.startswith("done.state") and self.matching(prefix)
                    if not is_done:
                        self._event(prefix)

    def _scan(self, block: Element, inherited: dict[str, Value]) -> None:
        """Evaluate the attributes, knowing what the block has assigned so far."""
        assigned = dict(inherited)
        known = ChainMap(assigned, self.chart.fixed_values)
        constants = Constants(self.chart.is_python, known)
        for element in block.children:
            if element.tag == "assign":
                try:
                    assigned[element.get("location")] = constants.content(element)
                except Untranslatable:
                    assigned.pop(element.get("location"), None)
            elif element.tag == "if":
                self._scan(element, assigned)
                for each in element.walk():
                    assigned.pop(each.get("location"), None)
            elif element.tag in ("elseif", "else"):
                assigned.clear()
                assigned |= inherited
            with translating(element, self.chart.report):
                if element.tag == "raise":
                    self.deliveries[element] = Delivery(element.get("event"))
                elif element.tag == "send":
                    self.deliveries[element] = _delivery(element, constants)
                elif element.tag == "cancel":
                    self.cancels[element] = _fixed(element, "sendid", constants)


def _add_shape(payload: Payload, names: Iterable[str]) -> None:
    payload.shapes.add(frozenset(names))
    for name in names:
        payload.fields.setdefault(name, Slot())


def _fixed(element: Element, name: str, constants: Constants) -> str:
    """An attribute, which may instead be given by an expression."""
    if not element.get(f"{name}expr"):
        return element.get(name)
    value = constants.attribute(element, f"{name}expr")
    if not (value.is_constant and isinstance(value.constant, str)):
        raise Untranslatable(f"its `{name}expr` is not a string")
    return value.constant.strip()


def _delivery(send: Element, constants: Constants) -> Delivery:
    name, target, kind, delay = (
        _fixed(send, each, constants) for each in ("event", "target", "type", "delay")
    )
    if kind not in _PROCESSORS or target not in ("", "#_internal"):
        raise Untranslatable(
            f"it goes outside the machine, to `{target or kind}`",
            "remove it, then declare an `action` in the spec",
        )
    if not name:
        raise Untranslatable("it names no event")
    if len(send.find("content")) + bool(parameters(send).keys() - {CONTENT}) > 1:
        raise Untranslatable("`<content>` cannot stand beside other data")
    if delay in ("", "0"):
        return Delivery(name, bool(target), "", send.get("id"))
    if not (match := _DELAY.fullmatch(delay)):
        raise Untranslatable(f"`{delay}` is not a delay", "write `2s` or `500ms`")
    amount = Decimal(match[1])
    if amount and target:
        raise Untranslatable("an event for `#_internal` cannot be delayed")
    spelt = f"{amount:f}{match[2]}" if amount else ""
    return Delivery(name, bool(target), spelt, send.get("id"))
