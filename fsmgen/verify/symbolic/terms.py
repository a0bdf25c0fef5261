"""Values that are not known: variables, and Python operations applied to them.

A value is either wholly concrete or a `Term`; no container holds a term. Given values for
its variables, a term can be worked out by running its operations.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import Struct, structs

from fsmgen.verify.symbolic import kinds
from fsmgen.verify.symbolic.kinds import Kind

Operation = Callable[..., Any]

_DEEPEST = 120
_SIMPLE = {type(None), bool, int, str}
_SCALARS: tuple[type, ...] = (
    str,
    bytes,
    float,
    Decimal,
    date,
    time,
    timedelta,
    range,
    slice,
)


class TooComplex(Exception):
    """A step cannot be followed to its end without knowing its data."""


class Variable(NamedTuple):
    """An input of a step, or a slot of the state that the step begins in."""

    name: str
    is_input: bool


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Term:
    """Equal terms are one object. With no operation, `arguments` is one `Variable`."""

    operation: Operation | None
    arguments: tuple[Any, ...]
    kind: Kind
    variables: frozenset[Variable]
    # The names of the imported functions that it depends on.
    opaque: frozenset[str]
    depth: int

    def parts(self) -> Iterator[Term]:
        """This term and those within it, each once."""
        found = [self]
        seen = {self}
        for term in found:
            yield term
            for each in term.arguments:
                if isinstance(each, Term) and each not in seen:
                    seen.add(each)
                    found.append(each)


class Constraint(NamedTuple):
    term: Term
    holds: bool
    # It follows from what was already known, so the step had no other way to go.
    forced: bool = False


class Terms:
    def __init__(self) -> None:
        self._made: dict[Hashable, Term] = {}

    def variable(self, variable: Variable, kind: Kind) -> Term:
        kind = kinds.bare(kind)
        term = Term(None, (variable,), kind, frozenset([variable]), frozenset(), 0)
        return self._made.setdefault((variable, kind), term)

    def make(
        self,
        operation: Operation,
        *arguments: object,
        kind: Kind = object,
        opaque: Iterable[str] = (),
    ) -> Term:
        kind = kinds.bare(kind)
        key = operation, kind, *map(fingerprint, arguments)
        if key not in self._made:
            inner = [each for each in arguments if isinstance(each, Term)]
            depth = 1 + max((each.depth for each in inner), default=0)
            if depth > _DEEPEST:
                raise TooComplex
            variables = frozenset(v for each in inner for v in each.variables)
            names = frozenset(opaque).union(*(each.opaque for each in inner))
            self._made[key] = Term(operation, arguments, kind, variables, names, depth)
        return self._made[key]


def fingerprint(value: object) -> tuple[object, ...]:
    """Equal only for values that nothing tells apart, unlike `1` and `1.0`."""
    if isinstance(value, Term) or is_simple(value):
        return type(value), value
    if isinstance(value, _SCALARS):
        return type(value), repr(value)
    if isinstance(value, list | tuple | set | frozenset):
        return type(value), *map(fingerprint, value)
    if isinstance(value, dict):
        return type(value), *map(fingerprint, value.items())
    if isinstance(value, Struct):
        return type(value), *map(fingerprint, structs.astuple(value))
    return (_Identity(value),)


def is_simple(value: object) -> bool:
    return type(value) in _SIMPLE or isinstance(value, enum.Enum)


@dataclass(frozen=True, eq=False)
class _Identity:
    value: object

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


class Evaluation:
    """Works terms out, given the values of their variables."""

    def __init__(self, variables: Mapping[Variable, object]) -> None:
        self._variables = variables
        self.values: dict[Term, object] = {}

    def value(self, term: object) -> Any:
        if not isinstance(term, Term):
            return term
        if term not in self.values:
            self.values[term] = self._compute(term)
        return self.values[term]

    def meets(self, constraint: Constraint) -> bool | None:
        """None if working it out raises."""
        try:
            return bool(self.value(constraint.term)) == constraint.holds
        except Exception:
            return None

    def _compute(self, term: Term) -> object:
        if term.operation is raises:
            return self.meets(Constraint(term.arguments[0], True)) is None
        if term.operation is None:
            return self._variables[term.arguments[0]]
        return term.operation(*map(self.value, term.arguments))


# Operations that Python's `operator` module lacks.


def raises(value: object) -> bool:
    """True where working out the argument raises, so that this is never called."""
    return False


def itself(value: object) -> object:
    """Marks a value as of a narrower type, or as one that is not to be remembered."""
    return value


def is_exactly(value: object, other: object) -> bool:
    return fingerprint(value) == fingerprint(other)


def call(
    callee: Operation,
    arguments: Iterable[object],
    keywords: Mapping[str, object],
    serial: int = 0,
) -> object:
    """`serial` keeps apart two calls that may give different results."""
    return callee(*arguments, **keywords)


def tuple_of(*items: object) -> tuple[object, ...]:
    return items


def list_of(*items: object) -> list[object]:
    return list(items)
