"""Turns the data of a state into something finite that can be hashed, and back.

What is not known becomes a `Blank`, which keeps only the results of tests against the
spec's own literals. Each blank is a slot, named by its place in the state.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from fsmgen.verify.symbolic import kinds
from fsmgen.verify.symbolic.branching import Fact
from fsmgen.verify.symbolic.interpreter import Interpreter, is_sized
from fsmgen.verify.symbolic.terms import Term, Variable, fingerprint, itself

LENGTH = "len()"

_DEEPEST_PART = 3
# A value that doubles at each step would fill the memory before anything else noticed.
_LARGEST_SIZE = 1_000


@dataclass(frozen=True, slots=True)
class Fixed:
    key: Hashable
    value: object = field(compare=False)


@dataclass(frozen=True, slots=True)
class Blank:
    kind: kinds.Kind
    facts: frozenset[Fact]
    # Attributes, and the length, frozen in their turn.
    parts: tuple[tuple[str, object], ...]


class Freezer:
    """`parts` names the attributes that matter; `widened` the fields to forget."""

    def __init__(
        self,
        interpreter: Interpreter,
        parts: set[str],
        literals: set[object],
        widened: frozenset[str],
    ) -> None:
        self._interpreter = interpreter
        self._parts = parts
        self._literals = literals
        self._widened = widened
        # The term that each slot is given, since this was last replaced.
        self.slots: dict[str, Term] = {}

    def freeze(self, name: str, place: str, value: Any, depth: int = 0) -> object:
        branch = self._interpreter.branch
        value = branch.narrowed(value)
        if not isinstance(value, Term):
            if not self._is_forgotten(name, value):
                plain = type(value) in _UNAMBIGUOUS
                return value if plain else Fixed(fingerprint(value), value)
            whole, value = value, branch.terms.make(itself, value, kind=type(value))
        else:
            whole = value
        self.slots[place] = value
        facts = (e for e in branch.facts.get(value, ()) if e.other in self._literals)
        parts = tuple(
            (part, self.freeze(name, f"{place}.{part}", inner, depth + 1))
            for part in (self._parts_of(value.kind) if depth < _DEEPEST_PART else ())
            for inner in [self._part(whole, part)]
        )
        return Blank(value.kind, frozenset(facts), parts)

    def thaw(self, name: str, place: str, frozen: object) -> object:
        if isinstance(frozen, Fixed):
            return frozen.value
        if not isinstance(frozen, Blank):
            return frozen
        branch = self._interpreter.branch
        term = branch.terms.variable(Variable(place, False), frozen.kind)
        branch.facts[term] = sorted(frozen.facts, key=repr)
        if place.endswith(LENGTH):
            branch.facts[term].append(Fact(operator.ge, 0, True))
        for part, inner in frozen.parts:
            access = self._part(term, part)
            branch.known[access] = self.thaw(name, f"{place}.{part}", inner)
        return term

    def _is_forgotten(self, name: str, value: Any) -> bool:
        if name in self._widened:
            return bool(kinds.members(type(value)).kinds)
        return is_huge(value)

    def _parts_of(self, kind: kinds.Kind) -> list[str]:
        if is_sized(kind) and kind is not str:
            return [LENGTH]
        names = [LENGTH] if kind is str else kinds.attributes(kinds.class_of(kind))
        return [each for each in names if each in self._parts]

    def _part(self, value: object, part: str) -> Any:
        if part == LENGTH:
            return self._interpreter.length(value)
        return self._interpreter.attribute(value, part)


def is_huge(value: Any) -> bool:
    if isinstance(value, int):
        return value.bit_length() > _LARGEST_SIZE
    return is_sized(type(value)) and len(value) > _LARGEST_SIZE


# No value of one of these equals a value of another.
_UNAMBIGUOUS = {type(None), int, str}
