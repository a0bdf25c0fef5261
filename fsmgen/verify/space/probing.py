"""Rewrites plans to compute only a slice of the data, perhaps through the interpreter."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from math import inf

from fsmgen.model import code
from fsmgen.model.machine import Field, State
from fsmgen.plans.plan import Plans
from fsmgen.syntax.tree import span_of
from fsmgen.verify.space.slicing import Slice
from fsmgen.verify.space.twins import Rewriting, hook
from fsmgen.verify.symbolic.interpreter import Interpreter, Raised
from fsmgen.verify.symbolic.purity import is_risky
from fsmgen.verify.symbolic.terms import Term

# Stands for a delay that is not known, and so may be over at once.
_UNKNOWN_DELAY = -1.0


class Probing(Rewriting):
    """Untracked fields hold None. With no interpreter, expressions stay as written."""

    def __init__(
        self, plans: Plans, kept: Slice, interpreter: Interpreter | None
    ) -> None:
        super().__init__(plans)
        self._slice = kept
        self._interpreter = interpreter
        self._probes: list[tuple[ast.expr, list[Field | State]]] = []

    def hooks(self) -> dict[str, Callable[..., object]]:
        return {
            "_fsmgen_value": self._value,
            "_fsmgen_test": self._test,
            "_fsmgen_delay": self._seconds,
        }

    def condition(self, node: ast.expr) -> ast.expr:
        # The compiler settles `active(...)` through these operators, so they stay.
        match node:
            case code.ActiveRef():
                return node
            case ast.BoolOp():
                parts = list(map(self.condition, node.values))
                return ast.copy_location(ast.BoolOp(node.op, parts), node)
            case ast.UnaryOp(op=ast.Not()):
                operand = self.condition(node.operand)
                return ast.copy_location(ast.UnaryOp(node.op, operand), node)
        return self._probe("_fsmgen_test", node)

    def stored(self, field: Field, node: ast.expr) -> ast.expr:
        if field in self._slice.fields:
            return self._probe("_fsmgen_value", node)
        return self._discarded(node)

    def block(self, block: list[code.Statement]) -> list[code.Statement]:
        return [self._statement(each) for each in block if self._slice.keeps(each)]

    def _statement(self, old: code.Statement) -> code.Statement:
        match old:
            case code.Assign():
                return code.Assign(
                    old.span, old.field, self.stored(old.field, old.value)
                )
            case code.If():
                branches = self.block(old.then), self.block(old.otherwise)
                return code.If(old.span, self.condition(old.condition), *branches)
            case code.Raise():
                values = map(self.stored, old.event.fields, old.arguments)
                return replace(old, arguments=list(values))
            case code.Perform() | code.StartTask():
                return replace(old, arguments=list(map(self._discarded, old.arguments)))
            case code.Send():
                arguments = list(map(self._discarded, old.arguments))
                delay = old.delay and self._probe("_fsmgen_delay", old.delay)
                return replace(old, arguments=arguments, delay=delay)
            case code.StartTimer():
                return replace(old, delay=self._probe("_fsmgen_delay", old.delay))
        return old

    def _discarded(self, node: ast.expr) -> ast.expr:
        """None, once `node` has had its chance to raise."""
        span = span_of(node)
        nothing = code.placed(ast.Constant(None), span)
        if not is_risky(node):
            return nothing
        pair = ast.Tuple([self._probe("_fsmgen_value", node), nothing], ast.Load())
        last = code.placed(ast.Constant(1), span)
        return code.placed(
            ast.Subscript(code.placed(pair, span), last, ast.Load()), span
        )

    def _probe(self, name: str, node: ast.expr) -> ast.expr:
        is_constant = isinstance(node, ast.Constant) and name != "_fsmgen_delay"
        if self._interpreter is None or is_constant:
            return node
        found = references(node)
        self._probes.append((node, list(found)))
        return hook(name, span_of(node), len(self._probes) - 1, *found.values())

    def _value(self, index: int, *values: object) -> object:
        assert self._interpreter
        node, symbols = self._probes[index]
        return self._interpreter.evaluate(node, dict(zip(symbols, values, strict=True)))

    def _test(self, index: int, *values: object) -> bool:
        assert self._interpreter
        return self._interpreter.truth(self._value(index, *values))

    def _seconds(self, index: int, *values: object) -> object:
        assert self._interpreter
        delay = self._interpreter.branch.narrowed(self._value(index, *values))
        if isinstance(delay, datetime):
            valid = delay.utcoffset() is not None
        else:
            finite = isinstance(delay, int | float) and abs(delay) < inf
            valid = finite or isinstance(delay, Term | timedelta)
        if not valid:
            raise Raised
        return _UNKNOWN_DELAY if isinstance(delay, Term) else delay


def references(node: ast.expr) -> dict[Field | State, ast.expr]:
    """The fields and the states that `node` reads."""
    found: dict[Field | State, ast.expr] = {}
    for each in ast.walk(node):
        if isinstance(each, code.FieldRef | code.EventRef):
            found[each.field] = each
        elif isinstance(each, code.ActiveRef):
            found[each.state] = each
    return found
