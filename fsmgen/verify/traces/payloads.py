"""Finds the payloads that take a run along a given path."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fsmgen.simulator.json_lines import json_value
from fsmgen.verify.budget import Budget
from fsmgen.verify.space.labels import Label, Offer
from fsmgen.verify.space.model import Model
from fsmgen.verify.symbolic.kinds import Kind
from fsmgen.verify.symbolic.terms import Evaluation, Term, Variable
from fsmgen.verify.traces.samples import Hints, Sampler, fields_of

# JSON values, by attribute.
Payload = dict[str, object]
# A step, and an attribute of its payload.
Input = tuple[int, str]

_MOST_TRIES = 1_500


class _Miss(NamedTuple):
    """The first constraint that is not met, and what it depends on."""

    position: int
    inputs: list[Input]
    near: list[object]


class Payloads:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._module = model.subject.module
        self._sampler = Sampler(self._module, model.literals)
        self._fields: dict[Offer | None, dict[str, tuple[str, Kind]]] = {None: {}}
        self._blanks: dict[Offer | None, Payload] = {}

    def fields(self, offer: Offer | None) -> dict[str, tuple[str, Kind]]:
        if offer and offer not in self._fields:
            name = offer.event.class_name if offer.event else "Context"
            declared = fields_of(getattr(self._module, name))
            given = self._model.kinds_of(offer.event)
            self._fields[offer] = {each: declared[each] for each in given}
        return self._fields[offer]

    def line(self, offer: Offer, payload: Payload) -> dict[str, object]:
        """An input of `fsmgen run --json`; for the start, its `--context`."""
        values = {self.fields(offer)[name][0]: each for name, each in payload.items()}
        return {"event": offer.name, **values} if offer.event else values

    def first(self, offer: Offer | None, hints: Hints | None = None) -> Payload:
        if not hints and offer in self._blanks:
            return self._blanks[offer]
        payload = {
            name: self._sampler.first(kind, hints or {}, (name,))
            for name, (_, kind) in self.fields(offer).items()
        }
        for name, value in offer.payload.items() if offer else ():
            if not isinstance(value, Term):
                payload[name] = json_value(self._module, value)
        return payload if hints else self._blanks.setdefault(offer, payload)

    def assorted(self, offer: Offer) -> Iterator[Payload]:
        """The first guess, then those that differ from it in one tracked place."""
        yield (first := self.first(offer))
        for name, value in offer.payload.items():
            if isinstance(value, Term):
                yield from self._varied(offer, first, name, ())

    def along(
        self, path: Sequence[Label], hints: Sequence[Hints], budget: Budget
    ) -> list[Payload] | None:
        """Changes one value at a time, as long as that gets further along the path."""
        hinted = zip(path, hints or [{}] * len(path), strict=True)
        guess = [self.first(label.offer, each) for label, each in hinted]
        stack = [(-1, iter([guess]))]
        for _ in range(_MOST_TRIES):
            position, options = stack[-1]
            if (attempt := next(options, None)) is None:
                stack.pop()
            elif (miss := self._miss(path, attempt)) is None:
                return attempt
            elif miss.position > position:
                stack.append((miss.position, self._mended(path, attempt, miss)))
            if not stack:
                break
            budget.require()
        return None

    def _varied(
        self, offer: Offer | None, payload: Payload, name: str, near: Collection[object]
    ) -> Iterator[Payload]:
        kind = self.fields(offer)[name][1]
        values = self._sampler.variations(kind, payload[name], near)
        return (payload | {name: each} for each in values)

    def _mended(
        self, path: Sequence[Label], old: list[Payload], miss: _Miss
    ) -> Iterator[list[Payload]]:
        for step, name in miss.inputs:
            for each in self._varied(path[step].offer, old[step], name, miss.near):
                yield [*old[:step], each, *old[step + 1 :]]

    def _miss(self, path: Sequence[Label], payloads: list[Payload]) -> _Miss | None:
        values: dict[Variable, object] = {}
        sources: dict[Variable, set[Input]] = {}
        position = 0

        def inputs(term: Term) -> set[Input]:
            return {each for v in term.variables for each in sources.get(v, ())}

        for step, (label, payload) in enumerate(zip(path, payloads, strict=True)):
            if not label.constraints and not label.slots:
                continue
            for name, (_, kind) in self.fields(label.offer).items():
                sources[Variable(name, True)] = {(step, name)}
                with suppress(ValueError):
                    value = self._sampler.decoded(kind, payload[name])
                    values[Variable(name, True)] = value
            evaluation = Evaluation(values)
            for constraint in label.constraints:
                position += 1
                if not evaluation.meets(constraint):
                    term, known = constraint.term, evaluation.values
                    near = [known[each] for each in term.parts() if each in known]
                    near += (e for e in term.arguments if not isinstance(e, Term))
                    return _Miss(position, sorted(inputs(term), reverse=True), near)
            slots = {
                Variable(place, False): each for place, each in label.slots.items()
            }
            sources = {slot: inputs(term) for slot, term in slots.items()}
            values = {}
            for slot, term in slots.items():
                # An attribute that nothing has read yet may well raise.
                with suppress(Exception):
                    values[slot] = evaluation.value(term)
        return None
