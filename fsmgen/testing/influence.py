"""Which data can affect where a machine goes, and through which expressions."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from fsmgen.model import code
from fsmgen.model.machine import Field
from fsmgen.plans.plan import Default, Move, Plans


class Influence:
    def __init__(self, plans: Plans) -> None:
        # Where each expression's value goes; None if it decides something itself.
        self._goes_to = dict(_uses(plans))
        self._readers: dict[Field, list[ast.expr]] = defaultdict(list)
        feeding: dict[Field | None, list[ast.expr]] = defaultdict(list)
        for expression, field in self._goes_to.items():
            feeding[field].append(expression)
        self.expressions = list(feeding[None])
        for expression in self.expressions:
            for field in _fields_in(expression):
                if field not in self._readers:
                    self.expressions += feeding[field]
                self._readers[field].append(expression)
        # Of fields that matter, and of the parts of records that are looked at.
        self.names = {field.attribute for field in self._readers} | {
            node.attr
            for expression in self.expressions
            for node in ast.walk(expression)
            if isinstance(node, ast.Attribute)
        }

    def reached_by(self, field: Field) -> list[ast.expr]:
        """The expressions that matter, and that the field's value can arrive in."""
        fields, reached = [field], []
        for each in fields:
            for expression in self._readers.get(each, ()):
                reached.append(expression)
                onward = self._goes_to[expression]
                if onward is not None and onward not in fields:
                    fields.append(onward)
        return list(dict.fromkeys(reached))


def _uses(plans: Plans) -> Iterator[tuple[ast.expr, Field | None]]:
    yield from ((move.guard, None) for move in plans.all_moves() if move.guard)
    storing: list[Move | Default] = [*plans.defaults(), plans.start, *plans.all_moves()]
    for each in storing:
        yield from ((value, field) for field, value in each.arguments.items())
    for block in plans.blocks():
        for statement in code.flatten(block):
            match statement:
                case code.Assign(value=value, field=field):
                    yield value, field
                case code.Raise(event=event) | code.Send(event=event):
                    yield from zip(statement.arguments, event.fields, strict=True)
            match statement:
                case (
                    code.If(condition=decisive)
                    | code.Send(delay=ast.expr() as decisive)
                    | code.StartTimer(delay=decisive)
                ):
                    yield decisive, None


def _fields_in(expression: ast.expr) -> Iterator[Field]:
    for node in ast.walk(expression):
        if isinstance(node, code.FieldRef | code.EventRef):
            yield node.field
