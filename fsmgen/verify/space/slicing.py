"""Finds the data that can affect where a machine goes, or whether a check holds."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from fsmgen.model import code
from fsmgen.model.machine import Field
from fsmgen.plans.plan import Default, Move, Plans
from fsmgen.verify.symbolic.purity import is_risky


class Slice:
    """The tracked fields, and the expressions that are evaluated for their sake.

    An expression that can raise is evaluated wherever its value goes, because raising
    undoes the step.
    """

    def __init__(self, plans: Plans, conditions: Iterable[ast.expr] = ()) -> None:
        self.fields: set[Field] = set()
        # Further conditions on these same fields, whose literals and attributes matter.
        self.watched: list[ast.expr] = []
        guards = [move.guard for move in plans.all_moves() if move.guard]
        given = [*conditions, *guards]
        owners: list[Move | Default] = [plans.start, *plans.all_moves()]
        owners += plans.defaults()
        stores = [pair for each in owners for pair in each.arguments.items()]
        statements = [each for block in plans.blocks() for each in block]
        while True:
            self.expressions = [
                *given,
                *self._stored(stores),
                *self._needed(statements),
            ]
            nodes = (node for each in self.expressions for node in ast.walk(each))
            read = {
                node.field
                for node in nodes
                if isinstance(node, code.FieldRef | code.EventRef)
            }
            if read == self.fields:
                break
            self.fields = read
        self._names = {each.attribute for each in self.fields}
        # A history's record may put a state's name before a field's.
        self._endings = tuple(f"__{each}" for each in self._names)

    def may_track(self, attribute: str) -> bool:
        """Whether a tracked field has this name in the generated classes."""
        return attribute in self._names or attribute.endswith(self._endings)

    def keeps(self, statement: code.Statement) -> bool:
        """Whether it does anything but run an action or change untracked data."""
        match statement:
            case code.If():
                inner = statement.then + statement.otherwise
                return is_risky(statement.condition) or any(map(self.keeps, inner))
            case code.Assign():
                return statement.field in self.fields or is_risky(statement.value)
            case code.Perform():
                return any(map(is_risky, statement.arguments))
        return True

    def _stored(self, pairs: Iterable[tuple[Field, ast.expr]]) -> Iterator[ast.expr]:
        return (
            value for each, value in pairs if each in self.fields or is_risky(value)
        )

    def _needed(self, block: list[code.Statement]) -> Iterator[ast.expr]:
        for each in filter(self.keeps, code.flatten(block)):
            match each:
                case code.If():
                    yield each.condition
                case code.Assign():
                    yield each.value
                case code.Raise():
                    pairs = zip(each.event.fields, each.arguments, strict=True)
                    yield from self._stored(pairs)
                case code.Perform() | code.StartTask() | code.Send():
                    yield from filter(is_risky, each.arguments)
            if isinstance(each, code.Send | code.StartTimer) and each.delay:
                yield each.delay
