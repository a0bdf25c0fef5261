"""Modules that the compiler emits from altered plans.

A twin takes the same steps as the generated module, by the same generated logic, and also
reports the transitions that it takes and the states that it enters. It shares the
original's enums, records and constants.
"""

from __future__ import annotations

import ast
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from types import ModuleType
from typing import Any

from msgspec import Struct

from fsmgen.build.loading import LoadedSpec
from fsmgen.diagnostics import Span
from fsmgen.emit.module import emit_module
from fsmgen.model import code, names
from fsmgen.model.machine import Constant, Field, Global, Imported, State, Transition
from fsmgen.plans.methods import plan_methods
from fsmgen.plans.plan import Default, Enter, HistoryPlan, Move, Plans, Step

Mark = Transition | State

# The words with which the driver gives a step up.
ENDLESS = "does not come to rest"

# After how many moves a step is watched for a repeat.
_WATCHED = range(64, 2_000)
_LOGS = ("effects", "recent", "_checkpoint")
_MARK = "_fsmgen_mark"
_serial_numbers = itertools.count()


def hook(name: str, span: Span, *arguments: ast.expr | int) -> ast.expr:
    """A call of a function that is put into the twin's namespace."""
    callee = code.GlobalRef(Constant(name, span, None, None, ast.Constant(None)))
    given = [
        code.placed(ast.Constant(each), span) if isinstance(each, int) else each
        for each in arguments
    ]
    return code.placed(ast.Call(code.placed(callee, span), given, []), span)


class Rewriting:
    """Copies plans, with marks. Subclasses also change what is computed."""

    def __init__(self, plans: Plans) -> None:
        self.original = plans
        self.marks: list[Mark] = []
        checks = plans.machine.checks
        # Entering any other state follows from the transition that is taken.
        self._watched = {state for check in checks for state in check.states}
        for plan in plans.histories.values():
            for steps in plan.default, *plan.resumptions.values():
                self._watched.update(entered(steps))

    def condition(self, node: ast.expr) -> ast.expr:
        return node

    def stored(self, field: Field, node: ast.expr) -> ast.expr:
        return node

    def block(self, block: list[code.Statement]) -> list[code.Statement]:
        return block

    def plans(self) -> Plans:
        old = self.original
        return replace(
            old,
            start=self._move(old.start),
            entry={
                state: self._marked(state if state in self._watched else None, block)
                for state, block in old.entry.items()
            },
            exit={state: self.block(block) for state, block in old.exit.items()},
            handlers={
                state: {e: list(map(self._move, moves)) for e, moves in own.items()}
                for state, own in old.handlers.items()
            },
            histories={key: self._history(each) for key, each in old.histories.items()},
        )

    def _marked(
        self, mark: Mark | None, block: list[code.Statement]
    ) -> list[code.Statement]:
        if mark is None:
            return self.block(block)
        self.marks.append(mark)
        report = hook(_MARK, mark.span, len(self.marks) - 1)
        return [code.If(mark.span, report, [], []), *self.block(block)]

    def _move(self, move: Move) -> Move:
        return replace(
            move,
            guard=move.guard and self.condition(move.guard),
            body=self._marked(move.transition, move.body),
            arguments=self._arguments(move.arguments),
            steps=self._steps(move.steps),
        )

    def _history(self, plan: HistoryPlan) -> HistoryPlan:
        resumptions = {key: self._steps(each) for key, each in plan.resumptions.items()}
        return replace(plan, default=self._steps(plan.default), resumptions=resumptions)

    def _steps(self, steps: list[Step]) -> list[Step]:
        return [
            (
                Default(self.block(step.body), self._arguments(step.arguments))
                if isinstance(step, Default)
                else step
            )
            for step in steps
        ]

    def _arguments(self, values: dict[Field, ast.expr]) -> dict[Field, ast.expr]:
        return {each: self.stored(each, value) for each, value in values.items()}


def entered(steps: Iterable[Step]) -> Iterator[State]:
    return (each.state for each in steps if isinstance(each, Enter))


class Subject:
    """A generated module, with the plans that it was made from."""

    def __init__(self, loaded: LoadedSpec, path: str) -> None:
        assert loaded.compilation.plans
        self.module: Any = loaded.module
        self.plans = loaded.compilation.plans
        self.machine = self.plans.machine
        self.path = path

    def lookup(self, symbol: Global) -> Any:
        if not isinstance(symbol, Imported):
            return getattr(self.module, names.identifier(symbol.name))
        module = __import__(symbol.module, fromlist=[symbol.original])
        return getattr(module, symbol.original)

    @cached_property
    def tracer(self) -> Twin:
        return Twin(self, Rewriting(self.plans))


class Twin:
    def __init__(
        self,
        subject: Subject,
        rewriting: Rewriting,
        hooks: Mapping[str, Callable[..., object]] | None = None,
    ) -> None:
        plans = rewriting.plans()
        self.meanings = rewriting.marks
        # Indexes into `meanings`, which each step adds to.
        self.marks: list[int] = []
        self.module: Any = ModuleType(f"_fsmgen_twin_{next(_serial_numbers)}")
        shared = {
            names.identifier(each.name): subject.lookup(each)
            for each in subject.machine.globals.values()
            if not isinstance(each, Imported)
        }
        space = vars(self.module)
        space.update(shared, **(hooks or {}), **{_MARK: self.marks.append})
        tree = ast.parse(emit_module(plans, plan_methods(plans), subject.path).text)
        tree.body = [each for each in tree.body if _defined(each) not in shared]
        # msgspec looks the module up while it defines a class.
        sys.modules[self.module.__name__] = self.module
        try:
            exec(compile(tree, f"<{subject.path}>", "exec", dont_inherit=True), space)
        finally:
            del sys.modules[self.module.__name__]
        own = (
            e for e in space.values() if isinstance(e, type) and issubclass(e, Struct)
        )
        # A state, an event, a context or a history of either module: its class here.
        self._frames: dict[type, Any] = {
            each: frame
            for frame in own
            if frame.__module__ == self.module.__name__
            for each in (frame, getattr(subject.module, frame.__name__, frame))
        }
        if "_Step" in space:
            _stop_loops_early(space["_Step"])

    def mapped(
        self, frame: Any, change: Callable[[str, str, Any], object], place: str = ""
    ) -> Any:
        """The twin's own frame, with `change(field name, place, value)` for each datum."""
        frames, values = self._frames, {}
        for name in frame.__struct_fields__:
            value = getattr(frame, name)
            if (own := frames.get(type(value))) is None:
                values[name] = change(name, place + name, value)
            elif own.__struct_fields__:
                values[name] = self.mapped(value, change, f"{place}{name}.")
            else:
                values[name] = value if own is type(value) else own()
        return frames[type(frame)](**values)

    def trace(self, state: object, event: object) -> list[Mark]:
        """What the original's step does. It must be one that does not raise."""
        own_state, own_event = (self.mapped(e, _unchanged) for e in (state, event))
        return self._marks_of(lambda: own_state._handle(own_event))

    def trace_start(self, context: Mapping[str, object]) -> list[Mark]:
        return self._marks_of(lambda: self.module.start(**context))

    def _marks_of(self, step: Callable[[], object]) -> list[Mark]:
        self.marks.clear()
        step()
        return [self.meanings[each] for each in self.marks]


def _stop_loops_early(driver: Any) -> None:
    """A step that is back where it was would only run on to the driver's limit."""
    take = driver.take

    def watchful(step: Any, event: object) -> object:
        if event is None and (count := len(step.recent)) in _WATCHED:
            now = {k: copy(v) for k, v in vars(step).items() if k not in _LOGS}
            since, then = getattr(step, "_checkpoint", (0, None))
            if now == then and count > since:
                raise RuntimeError(ENDLESS)
            if count > 2 * since:
                step._checkpoint = count, now
        return take(step, event)

    driver.take = watchful


def _unchanged(name: str, place: str, value: object) -> object:
    return value


def _defined(statement: ast.stmt) -> str | None:
    match statement:
        case ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None
