"""A check's condition as Python code, for states whose data is all there."""

from __future__ import annotations

import ast
import reprlib
from collections.abc import Container
from enum import Enum
from typing import Any

from fsmgen.model.code import ActiveRef, FieldRef, GlobalRef
from fsmgen.model.machine import Field, State
from fsmgen.verify.space.probing import references
from fsmgen.verify.space.twins import Subject
from fsmgen.verify.symbolic.freezing import is_huge


class Condition:
    """`wanted` is the value that it should have in every state."""

    def __init__(self, subject: Subject, node: ast.expr, wanted: bool) -> None:
        self.node = node
        self.wanted = wanted
        symbols = references(node)
        self.fields = [each for each in symbols if isinstance(each, Field)]
        self.states = [each for each in symbols if isinstance(each, State)]
        self.leaves = frozenset(e.stored for top in self.states for e in top.subtree())
        self._subject = subject
        self._globals: dict[str, object] = {}
        function = ast.parse("lambda context, active: ...", mode="eval")
        assert isinstance(function.body, ast.Lambda)
        function.body.body = self._plain(node)
        compiled = compile(ast.fix_missing_locations(function), subject.path, "eval")
        self._function = eval(compiled, self._globals)

    def fault(self, context: object, active: Container[str]) -> str | None:
        """What is wrong in this state, if anything."""
        try:
            if bool(self._function(context, active)) == self.wanted:
                return None
        except Exception as error:
            return f"the condition raises {type(error).__name__}"
        facts = [
            f"{each.name} is {'active' if each.stored in active else 'not active'}"
            for each in self.states
        ]
        facts += (
            f"{e.name} is {_shown(getattr(context, e.attribute))}" for e in self.fields
        )
        return " and ".join(facts) or f"the condition is {not self.wanted}"

    def _plain(self, node: Any) -> Any:
        match node:
            case FieldRef():
                return _parsed(f"context.{node.field.attribute}")
            case ActiveRef():
                return _parsed(f"{node.state.stored!r} in active")
            case GlobalRef():
                name = f"global_{len(self._globals)}"
                self._globals[name] = self._subject.lookup(node.symbol)
                return _parsed(name)
            case ast.AST():
                parts = (getattr(node, each, None) for each in node._fields)
                return type(node)(*map(self._plain, parts))
            case list():
                return list(map(self._plain, node))
        return node


def _shown(value: object) -> str:
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    return "huge" if isinstance(value, int) and is_huge(value) else reprlib.repr(value)


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body
