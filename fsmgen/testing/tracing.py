"""Makes a generated module tell which transitions it takes, and what its guards compare.

The compiler builds the spec again with calls of two hooks added, so the steps are its own.
"""

import ast
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

from fsmgen.emit.module import emit_module
from fsmgen.model import code
from fsmgen.model.machine import Constant
from fsmgen.plans.methods import plan_methods
from fsmgen.runtime.machine import members
from fsmgen.syntax.tree import span_of
from fsmgen.testing.grafting import Graft
from fsmgen.testing.influence import Influence
from fsmgen.testing.source import Transition, plans_of

_TOOK, _SAW = "_fsmgen_took", "_fsmgen_saw"


@dataclass(slots=True)
class Trace:
    # A step that takes more transitions than this is stopped.
    limit: float = math.inf
    taken: list[Transition] = field(default_factory=list)
    # The latest value of each operand, by its number.
    operands: dict[int, object] = field(default_factory=dict)


class Tracer:
    def __init__(self, machine: Any) -> None:
        self.machine = machine
        self.plans, self.path = plans_of(machine)
        self.influence = Influence(self.plans)
        # Each of these sets is given the transitions of every step that is taken.
        self.records: dict[int, set[Transition]] = {}
        self._trace: ContextVar[Trace | None] = ContextVar("trace", default=None)
        self._lock = threading.Lock()
        self._users = 0
        self._marked = list(self._mark_moves())
        self.transitions = sorted(self._marked)
        self._operand_count = 0
        self.operands_of = {e: self._watch(e) for e in self.influence.expressions}
        for move in self.plans.all_moves():
            if guard := move.guard:
                self.operands_of[guard].append(self._operand_count)
                move.guard = self._watched(guard)
        vars(machine).update({_TOOK: self._took, _SAW: self._saw})
        draft = emit_module(self.plans, plan_methods(self.plans), self.path)
        self._graft = graft = Graft(machine, draft.text, ("start", "refusal"))
        states = set(members(machine.State))
        for (owner, name), method in graft.methods.items():
            if owner in states:
                graft.methods[owner, name] = self._recorded(method, self.records)
        graft.functions["start"] = self._recorded(
            graft.functions["start"], self.records
        )
        # Asking whether a step would be taken does not take it.
        graft.functions["refusal"] = self._recorded(graft.functions["refusal"], {})

    @contextmanager
    def installed(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._graft.apply()
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._graft.remove()

    @contextmanager
    def aside(self, limit: float = math.inf) -> Iterator[Trace]:
        """Steps inside the block are told to this trace, and to no record."""
        trace = Trace(limit)
        previous = self._trace.set(trace)
        try:
            yield trace
        finally:
            self._trace.reset(previous)

    def _recorded(
        self, step: Callable[..., Any], records: dict[int, set[Transition]]
    ) -> Callable[..., Any]:
        """A step counts only once it has returned: one that raises is not taken."""

        @wraps(step)
        def recorded(*args: object, **kwargs: object) -> object:
            if self._trace.get() is not None:
                return step(*args, **kwargs)
            with self.aside() as trace:
                result = step(*args, **kwargs)
            for record in list(records.values()):
                record.update(trace.taken)
            return result

        return recorded

    def _took(self, number: int) -> None:
        if trace := self._trace.get():
            trace.taken.append(self._marked[number])
            if len(trace.taken) > trace.limit:
                raise RuntimeError("the step does not come to rest")

    def _saw(self, number: int, value: object) -> object:
        if trace := self._trace.get():
            trace.operands[number] = value
        return value

    def _mark_moves(self) -> Iterator[Transition]:
        written = ((m, m.transition) for m in self.plans.all_moves() if m.transition)
        for number, (move, transition) in enumerate(written):
            mark = _hook(_TOOK, code.placed(ast.Constant(number), transition.span))
            move.body = [code.If(transition.span, mark, [], []), *move.body]
            yield Transition.of(transition, self.path)

    def _watch(self, expression: ast.expr) -> list[int]:
        first = self._operand_count
        for node in list(ast.walk(expression)):
            if isinstance(node, ast.Compare):
                node.left = self._watched(node.left)
                node.comparators = list(map(self._watched, node.comparators))
            elif isinstance(node, ast.BoolOp):
                node.values = list(map(self._watched, node.values))
            elif isinstance(node, ast.Call):
                node.args = list(map(self._watched, node.args))
        return list(range(first, self._operand_count))

    def _watched(self, operand: ast.expr) -> ast.expr:
        number = code.placed(ast.Constant(self._operand_count), span_of(operand))
        self._operand_count += 1
        # The compiler settles `active(...)` where it can, and the types depend on that.
        if isinstance(operand, ast.Starred) or code.states_tested([operand]):
            return operand
        return _hook(_SAW, number, operand)


tracer_of: Callable[[Any], Tracer] = cache(Tracer)


def _hook(name: str, *arguments: ast.expr) -> ast.expr:
    span = span_of(arguments[0])
    function = code.GlobalRef(Constant(name, span, None, None, arguments[0]))
    return code.placed(ast.Call(code.placed(function, span), [*arguments], []), span)
