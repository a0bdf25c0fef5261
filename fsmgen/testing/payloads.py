"""Makes up the fields of an event, or the arguments of `start`, to get past guards."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.inspect import Type, type_info

from fsmgen.model.machine import Field
from fsmgen.testing.samples import Variations, plain
from fsmgen.testing.tracing import Trace, Tracer

# Field names, with values in the form that JSON gives them.
Payload = dict[str, object]

_REMEMBERED = 3


@dataclass(frozen=True)
class Slot:
    kind: Type
    decoder: msgspec.json.Decoder[Any]
    # The operands, by number, of the expressions that this field's value can reach.
    # None if it reaches nothing that decides where the machine goes.
    operands: list[int] | None


class Form:
    """Some fields of a generated class. `base` has plain values for the required ones."""

    def __init__(self, tracer: Tracer, cls: type, fields: Iterable[Field]) -> None:
        types = {each.name: each.type for each in msgspec.structs.fields(cls)}
        self.cls = cls
        self.slots: dict[str, Slot] = {}
        self.base: Payload = {}
        for field in fields:
            annotation = types[field.attribute]
            reached = tracer.influence.reached_by(field)
            operands = [n for each in reached for n in tracer.operands_of[each]]
            self.slots[field.attribute] = slot = Slot(
                type_info(annotation),
                tracer.machine._decoder(annotation),
                operands if reached else None,
            )
            if field.default is None:
                self.base[field.attribute] = plain(slot.kind)

    def decode(self, payload: Payload) -> dict[str, Any]:
        """The fields' real values. Raises if one does not fit its type."""
        return {
            name: self.slots[name].decoder.decode(msgspec.json.encode(value))
            for name, value in payload.items()
        }


class Guesser:
    """Changes a payload's fields, one at a time, to what they have been compared with."""

    def __init__(self, tracer: Tracer) -> None:
        self._names = tracer.influence.names
        # Values that each operand has had. A payload may be compared only many steps on.
        self._memory: dict[int, list[object]] = {}
        self.learned = 0

    def learn(self, trace: Trace) -> bool:
        """Returns whether the step got to an operand that none had got to before."""
        before = len(self._memory)
        for number, value in trace.operands.items():
            known = self._memory.setdefault(number, [])
            if len(known) < _REMEMBERED and value not in known:
                known.append(value)
                self.learned += 1
        return len(self._memory) > before

    def changes(
        self, form: Form, payload: Payload, trace: Trace, *, thorough: bool
    ) -> Iterator[Payload]:
        """Unless `thorough`, the parts of records that no guard names are left alone."""
        for name, slot in form.slots.items():
            if slot.operands is None:
                continue
            hints = [trace.operands[n] for n in slot.operands if n in trace.operands]
            hints += (each for n in slot.operands for each in self._memory.get(n, ()))
            variations = Variations(hints, None if thorough else self._names)
            value = payload[name] if name in payload else plain(slot.kind)
            yield from ({**payload, name: e} for e in variations.of(slot.kind, value))
