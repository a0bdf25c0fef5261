"""Runs code on terms once for each way that its decisions can go."""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from fsmgen.verify.symbolic import kinds
from fsmgen.verify.symbolic.terms import (
    Constraint,
    Operation,
    Term,
    Terms,
    TooComplex,
    is_exactly,
    itself,
)

T = TypeVar("T")

_MOST_DECISIONS = 100
# Once one way has proved too long, the rest serve only to find short counterexamples.
_FEW_DECISIONS = 8
_MOST_BRANCHES = 20_000
_MOST_LISTED = 256

COMPARISONS = (operator.eq, operator.lt, operator.le, operator.gt, operator.ge)


class Fact(NamedTuple):
    """What a test of some value against a number or a string gave."""

    test: Operation
    other: Any
    holds: bool

    def fits(self, value: object) -> bool:
        return bool(self.test(value, self.other)) == self.holds


def is_true(value: object, _: None) -> bool:
    return bool(value)


class Branch:
    """One way through. `choices` replays earlier decisions; later ones take option 0."""

    def __init__(
        self, terms: Terms, choices: list[int], most: int = _MOST_DECISIONS
    ) -> None:
        self.terms = terms
        self.constraints: dict[Term, Constraint] = {}
        # Terms that have turned out to be concrete, or to be another term.
        self.known: dict[Term, object] = {}
        self.facts: defaultdict[Term, list[Fact]] = defaultdict(list)
        self.calls = 0
        self.options: list[int] = []
        self._choices = choices
        self._most = most

    def taken(self) -> tuple[Constraint, ...]:
        return tuple(self.constraints.values())

    def choose(self, count: int) -> int:
        if count == 1:
            return 0
        if len(self.options) >= self._most:
            raise TooComplex
        self.options.append(count)
        if len(self._choices) < len(self.options):
            self._choices.append(0)
        return self._choices[len(self.options) - 1]

    def decide(self, term: Term) -> bool:
        """Whether `term` is true."""
        if term not in self.constraints:
            subject, test, other = _as_test(term)
            earlier = self.facts[subject]
            facts = [Fact(test, other, True), Fact(test, other, False)]
            possible = [each for each in facts if _possible(subject, (*earlier, each))]
            fact = possible[self.choose(len(possible))]
            if len(possible) > 1:
                earlier.append(fact)
            self.constraints[term] = Constraint(term, fact.holds, len(possible) == 1)
            # A payload that has to be one of a few values is then no longer unknown.
            if fact.holds and test is operator.eq and subject.kind in (int, str):
                if type(other) is subject.kind and all(
                    v.is_input for v in subject.variables
                ):
                    self.known[subject] = other
        return self.constraints[term].holds

    def narrowed(self, value: Any) -> Any:
        """The value itself if its type has few, else a term that is of no union."""
        if not isinstance(value, Term):
            return value
        if value not in self.known:
            self.known[value] = self._narrow(value)
        known = self.known[value]
        return known if known is value else self.narrowed(known)

    def _narrow(self, term: Term) -> object:
        if term.kind is bool:
            return self.decide(term)
        values, others = kinds.members(term.kind)
        if not values and others == (term.kind,):
            return term
        make = self.terms.make
        index = self.choose(len(values) + len(others))
        if index < len(values):
            self._assume(make(is_exactly, term, values[index], kind=bool))
            return values[index]
        kind = others[index - len(values)]
        self._assume(make(isinstance, term, _classes(kind), kind=bool))
        return make(itself, term, kind=kind)

    def _assume(self, term: Term) -> None:
        self.constraints[term] = Constraint(term, True)


class ListingBranch(Branch):
    """Takes an integer of the payload one value at a time, once tests leave it few."""

    def decide(self, term: Term) -> bool:
        holds = super().decide(term)
        for number, values in few_valued(self.constraints.values()).items():
            if not isinstance(self.known.get(number), int):
                self.known[number] = value = values[self.choose(len(values))]
                self._assume(self.terms.make(operator.eq, number, value, kind=bool))
        return holds


def few_valued(constraints: Iterable[Constraint]) -> dict[Term, list[int]]:
    """The integers of a payload that are bounded on both sides, with their values."""
    facts: defaultdict[Term, list[Fact]] = defaultdict(list)
    for each in constraints:
        subject, test, other = _as_test(each.term)
        if subject.kind is int and type(other) is int:
            if subject.operation is operator.add:
                left, right = subject.arguments
                inner, offset = (right, left) if type(left) is int else (left, right)
                if type(offset) is int and inner.kind is int:
                    subject, other = inner, other - offset
            if subject.operation in (None, getattr, itself) and not subject.opaque:
                if all(variable.is_input for variable in subject.variables):
                    facts[subject].append(Fact(test, other, each.holds))
    found = {}
    for number, known in facts.items():
        near = (each.other + step for each in known for step in (-1, 0, 1))
        fitting = [value for value in near if all(e.fits(value) for e in known)]
        if fitting and (low := min(fitting)) + _MOST_LISTED > (high := max(fitting)):
            around = range(low - 1, high + 2)
            values = [value for value in around if all(e.fits(value) for e in known)]
            if (values[0], values[-1]) == (low, high):
                found[number] = values
    return found


def branches(
    terms: Terms, run: Callable[[Branch], T], kind: type[Branch] = Branch
) -> Iterator[T]:
    """Raises `TooComplex` at the end if some ways were left out."""
    choices: list[int] = []
    most = _MOST_DECISIONS
    for _ in range(_MOST_BRANCHES):
        branch = kind(terms, choices, most)
        try:
            yield run(branch)
        except TooComplex:
            most = _FEW_DECISIONS
            del choices[min(most, len(branch.options)) :]
        while choices and choices[-1] + 1 == branch.options[len(choices) - 1]:
            choices.pop()
        if not choices:
            if most == _MOST_DECISIONS:
                return
            break
        choices[-1] += 1
    raise TooComplex


def _classes(kind: kinds.Kind) -> tuple[type, ...]:
    return (float, int) if kind is float else (kinds.class_of(kind),)


def _as_test(term: Term) -> tuple[Term, Operation, object]:
    if term.operation and term.operation in COMPARISONS:
        subject, other = term.arguments
        if type(other) in (int, str) or (type(other) is float and math.isfinite(other)):
            return subject, term.operation, other
    return term, is_true, None


@lru_cache(maxsize=4_096)
def _possible(subject: Term, facts: tuple[Fact, ...]) -> bool:
    """Whether the last fact can join the others."""
    if facts[-1]._replace(holds=not facts[-1].holds) in facts:
        return False
    typical = _representatives(subject, facts)
    return not typical or any(all(f.fits(each) for f in facts) for each in typical)


def _representatives(subject: Term, facts: tuple[Fact, ...]) -> list[Any]:
    """A value from each class that `facts` can tell apart; none if that is not known."""
    others = [each.other for each in facts if each.test is not is_true]
    strings = [each for each in others if isinstance(each, str)]
    if subject.kind is str and strings == others:
        if all(each.test in (operator.eq, is_true) for each in facts):
            return ["", "".join(strings) + "?", *strings]
    elif subject.kind is int and not strings:
        near = [math.floor(each) + step for each in (0, *others) for step in (-1, 0, 1)]
        return [each for each in near if each >= 0 or subject.operation is not len]
    elif subject.kind is float and not strings:
        points = sorted(map(Fraction, (0, *others)))
        between = [(a + b) / 2 for a, b in zip(points, points[1:], strict=False)]
        return [math.nan, points[0] - 1, points[-1] + 1, *points, *between]
    return []
