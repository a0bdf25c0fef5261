"""What is known, at build time, of which states are active."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

from fsmgen.model.code import ActiveRef, If, Statement
from fsmgen.model.machine import State


class Configuration(NamedTuple):
    """An `opaque` region is active, but nothing is known of what is inside it."""

    active: frozenset[State]
    opaque: frozenset[State] = frozenset()

    @classmethod
    def at(cls, state: State) -> Configuration:
        return cls(frozenset(state.lineage())).opened(state)

    def opened(self, state: State) -> Configuration:
        """With the regions of `state`, if it is parallel, active and opaque."""
        if not state.parallel:
            return self
        opaque = self.opaque.union(each for each in state.children if each.children)
        return Configuration(self.active.union(state.children), opaque)

    def narrowed(self, region: State, state: State) -> Configuration:
        """Knowing that the opaque `region` holds `state`."""
        active = self.active.union(state.below(region))
        return Configuration(active, self.opaque - {region}).opened(state)

    def emptied(self, region: State) -> Configuration:
        """Once all that is inside the opaque `region` has exited."""
        return Configuration(self.active, self.opaque - {region})

    def entered(self, state: State) -> Configuration:
        return Configuration(self.active | {state}, self.opaque)

    def exited(self, state: State) -> Configuration:
        return Configuration(self.active - {state}, self.opaque - {state})

    def inside(self, state: State) -> list[State]:
        """The descendants known to be active, in file order."""
        return in_order(each for each in self.active if state.contains(each))

    def alternative(self, state: State) -> State:
        """The first atomic or parallel state at or below `state` that is active."""
        return next(each for each in (state, *self.inside(state)) if not each.compound)

    def holds(self, state: State) -> bool | None:
        if state in self.active:
            return True
        return None if any(each.contains(state) for each in self.opaque) else False

    def finished(self, state: State) -> bool:
        if state.parallel:
            return all(self.finished(each) for each in state.children)
        return any(each.final and each.parent is state for each in self.active)

    def decide(self, condition: ast.expr | None) -> ast.expr | bool:
        """The condition, without the `active(...)` tests whose answer is known."""
        match condition:
            case None:
                return True
            case ActiveRef():
                answer = self.holds(condition.state)
                return condition if answer is None else answer
            case ast.UnaryOp(op=ast.Not()):
                operand = self.decide(condition.operand)
                if isinstance(operand, bool):
                    return not operand
                return ast.copy_location(ast.UnaryOp(condition.op, operand), condition)
            case ast.BoolOp():
                deciding = isinstance(condition.op, ast.Or)
                parts = [self.decide(each) for each in condition.values]
                if any(each is deciding for each in parts):
                    return deciding
                left = [each for each in parts if isinstance(each, ast.expr)]
                if len(left) < 2:
                    return left[0] if left else not deciding
                return ast.copy_location(ast.BoolOp(condition.op, left), condition)
        return condition

    def simplify(self, block: Iterable[Statement]) -> list[Statement]:
        """The block, with each `if` that `decide` settles replaced by its branch."""
        result: list[Statement] = []
        for each in block:
            if not isinstance(each, If):
                result.append(each)
            elif isinstance(verdict := self.decide(each.condition), bool):
                result += self.simplify(each.then if verdict else each.otherwise)
            else:
                branches = self.simplify(each.then), self.simplify(each.otherwise)
                result.append(If(each.span, verdict, *branches))
        return result


def in_order(states: Iterable[State]) -> list[State]:
    return sorted(states, key=lambda each: each.order)
