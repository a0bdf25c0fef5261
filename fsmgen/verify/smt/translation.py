"""Labels as z3 formulas.

Integer arithmetic and comparisons of numbers are exact, and strings are numbered so that
they can be equal or not. Anything else becomes a constant that can take any value, so a
formula allows at least what its label does.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import z3

from fsmgen.verify.space.labels import Label
from fsmgen.verify.symbolic import kinds
from fsmgen.verify.symbolic.branching import COMPARISONS
from fsmgen.verify.symbolic.freezing import LENGTH
from fsmgen.verify.symbolic.terms import Constraint, Term, itself
from fsmgen.verify.traces.samples import Place

Formula = Any

_REALS = (float, Decimal)
_RING = (operator.add, operator.sub, operator.mul, operator.neg, operator.pos)
_HIGHEST_POWER = 8


class Value(NamedTuple):
    """`nan` is there for the types that have a NaN."""

    number: Formula
    nan: Formula | None = None

    @property
    def parts(self) -> list[Formula]:
        return [each for each in self if each is not None]


@dataclass
class Relation:
    """A step from the slots' constants to their `updates`."""

    guard: Formula = None
    updates: dict[str, tuple[Formula, Formula]] = field(default_factory=dict)
    # The constants that belong to this step alone, by what they stand for.
    own: dict[Term, list[Formula]] = field(default_factory=dict)
    # Not certain, but a model that meets these is more likely a real run.
    guesses: list[Formula] = field(default_factory=list)

    def constants(self) -> list[Formula]:
        return [each for row in self.own.values() for each in row]

    def after(self, formula: Formula) -> Formula:
        """What must hold before the step, for `formula` to hold after it."""
        return z3.substitute(formula, *self.updates.values())


class Translator:
    def __init__(self) -> None:
        # Every slot's constant so far, by its name.
        self.slots: dict[str, Formula] = {}
        self.strings = {"": 0}
        self._names = (f"t{each}" for each in itertools.count())
        self._relations: dict[Label, Relation] = {}
        self._values: dict[Term, Value | None] = {}
        self._truths: dict[Term, Formula] = {}
        self._constants: dict[Term, list[Formula]] = {}
        self._axioms: dict[Term, Formula] = {}
        self._guesses: dict[Term, Formula] = {}

    def relation(self, label: Label) -> Relation:
        if label not in self._relations:
            self._relations[label] = self._relation(label)
        return self._relations[label]

    def all_of(self, constraints: Iterable[Constraint]) -> Formula:
        truths = ((self.truth(each.term), each.holds) for each in constraints)
        return z3.And([each if holds else z3.Not(each) for each, holds in truths])

    def truth(self, term: Term) -> Formula:
        if term not in self._truths:
            self._truths[term] = self._truth(term)
        return self._truths[term]

    def value(self, operand: Any) -> Value | None:
        if isinstance(operand, Term):
            if operand not in self._values:
                self._values[operand] = self._value(operand)
            return self._values[operand]
        if isinstance(operand, str):
            code = self.strings.setdefault(str.__str__(operand), len(self.strings))
            return Value(z3.IntVal(code))
        if isinstance(operand, int):
            return Value(z3.IntVal(int(operand)))
        if isinstance(operand, _REALS) and math.isfinite(operand):
            return Value(z3.RealVal(str(Fraction(operand))))
        return None

    def _relation(self, label: Label) -> Relation:
        relation = Relation()
        stated = self.all_of(label.constraints)
        roots = [each.term for each in label.constraints]
        for place, term in label.slots.items():
            if value := self.value(term):
                roots.append(term)
                slot = self._slot(place, term.kind)
                for constant, new in zip(
                    slot.parts, self._like(slot, value), strict=True
                ):
                    relation.updates[constant.decl().name()] = constant, new
        parts = dict.fromkeys(part for root in roots for part in root.parts())
        relation.own = {e: self._constants[e] for e in parts if e in self._constants}
        relation.guesses = [self._guesses[e] for e in parts if e in self._guesses]
        axioms = [self._axioms[each] for each in parts if each in self._axioms]
        relation.guard = z3.And(stated, *axioms)
        return relation

    def _like(self, slot: Value, value: Value) -> list[Formula]:
        number = slot.number.sort().cast(value.number)
        if slot.nan is None:
            return [number]
        return [number, z3.BoolVal(False) if value.nan is None else value.nan]

    def _slot(self, place: str, kind: kinds.Kind) -> Value:
        value = _declared(f"{place}:{kind.__name__}", kind)
        self.slots |= {each.decl().name(): each for each in value.parts}
        return value

    def _value(self, term: Term) -> Value | None:
        if term.kind not in (int, str, *_REALS):
            return None
        first = term.arguments[0]
        if term.operation is None and not first.is_input:
            slot = self._slot(first.name, term.kind)
            if first.name.endswith(LENGTH):
                self._axioms[term] = slot.number >= 0
            return slot
        if term.operation is itself and not isinstance(first, Term):
            if known := self.value(first):
                return known
        formula = self._arithmetic(term)
        if formula is not None and term.kind is int:
            return Value(formula)
        value = _declared(next(self._names), term.kind)
        self._constants.setdefault(term, []).extend(value.parts)
        if term.operation is len:
            self._axioms[term] = value.number >= 0
        elif value.nan is not None:
            rounded = [] if formula is None else [value.number == formula]
            self._guesses[term] = z3.And(z3.Not(value.nan), *rounded)
            if rounded and term.operation in (operator.add, operator.sub):
                self._axioms[term] = self._rounding(term, value, formula)
        return value

    def _rounding(self, term: Term, result: Value, exact: Formula) -> Formula:
        """A rounded sum keeps its sign. Only opposite infinities make a new NaN."""
        left, right = (e for e in map(self.value, term.arguments) if e)
        added = right.number if term.operation is operator.add else -right.number
        # For a `Decimal`, they raise instead.
        opposed = (
            []
            if term.kind is Decimal
            else [
                z3.And(left.number != 0, added != 0, (left.number > 0) == (added < 0))
            ]
        )
        return z3.If(
            result.nan,
            z3.Or(*left.parts[1:], *right.parts[1:], *opposed),
            z3.And(
                z3.Implies(exact >= 0, result.number >= 0),
                z3.Implies(exact <= 0, result.number <= 0),
            ),
        )

    def _arithmetic(self, term: Term) -> Formula | None:
        """The result, were there no rounding."""
        operation = term.operation
        others = operator.floordiv, operator.mod, operator.truediv, operator.pow
        if term.kind is str or not operation or operation not in (*_RING, *others):
            return None
        values = list(map(self.value, term.arguments))
        if None in values:
            return None
        numbers = [each.number for each in values if each]
        if operation in _RING:
            return operation(*numbers)
        left, right = numbers
        if term.kind is not int:
            return z3.RealSort().cast(left) / right if operation is others[2] else None
        if operation is operator.pow:
            power = term.arguments[1]
            few = power <= _HIGHEST_POWER
            return reduce(operator.mul, [left] * power, z3.IntVal(1)) if few else None
        # z3's remainder is never negative; Python's has the sign of the divisor.
        if operation is operator.mod:
            return z3.simplify(z3.If(right > 0, left % right, -(-left % -right)))
        return z3.simplify(z3.If(right > 0, left / right, -left / -right))

    def _truth(self, term: Term) -> Formula:
        if term.operation and term.operation in COMPARISONS:
            left, right = map(self.value, term.arguments)
            texts = [_is_text(each) for each in term.arguments]
            comparable = not any(texts) or (
                all(texts) and term.operation is operator.eq
            )
            if left and right and comparable:
                valid = [z3.Not(e.nan) for e in (left, right) if e.nan is not None]
                return z3.And(term.operation(left.number, right.number), *valid)
        elif value := self.value(term):
            return z3.Or(value.number != 0, *value.parts[1:])
        constant = z3.Bool(next(self._names))
        self._constants.setdefault(term, []).append(constant)
        return constant


def place_of(term: Term) -> Place | None:
    """Where in a payload the term's value is, if it is simply read from one."""
    first = term.arguments[0] if term.arguments else None
    if term.operation is None:
        return (first.name,) if first and first.is_input else None
    outer = place_of(first) if isinstance(first, Term) else None
    if outer is None or term.operation is itself:
        return outer
    if term.operation is len:
        return (*outer, LENGTH)
    if term.operation in (getattr, operator.getitem):
        key = term.arguments[1]
        return (*outer, key) if isinstance(key, str | int) else None
    return None


def is_free(term: Term) -> bool:
    """Whether it is an integer or a string that the sender of an event can choose."""
    if term.kind not in (int, str):
        return False
    while term.operation is getattr and kinds.is_record(term.arguments[0].kind):
        term = term.arguments[0]
    return term.operation is None and term.arguments[0].is_input


def _is_text(operand: object) -> bool:
    return (
        operand.kind is str if isinstance(operand, Term) else isinstance(operand, str)
    )


def _declared(name: str, kind: kinds.Kind) -> Value:
    if kind in _REALS:
        return Value(z3.Real(name), z3.Bool(f"{name}?"))
    return Value(z3.Int(name))
