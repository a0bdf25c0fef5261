"""Prints statements, for inlined methods and for the driver alike."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fsmgen.emit.expressions import OPERATORS, Printer
from fsmgen.emit.literals import call, string
from fsmgen.emit.marks import marked
from fsmgen.emit.namespace import Namespace
from fsmgen.model import code
from fsmgen.model.code import GlobalRef
from fsmgen.model.machine import Constant, Event, Field, Imported, Record
from fsmgen.syntax.tree import span_of

_IMMUTABLE_BUILTINS = {"bool", "bytes", "float", "frozenset", "int", "str", "tuple"}
_IMMUTABLE_MODULES = {"datetime", "decimal", "fractions", "pathlib", "uuid"}


def is_immutable(annotation: ast.expr) -> bool:
    """Whether values of this type are known never to change in place."""
    match annotation:
        case ast.Name():
            return annotation.id in _IMMUTABLE_BUILTINS
        case GlobalRef(symbol=Imported(module=module)):
            return module in _IMMUTABLE_MODULES
        case GlobalRef(symbol=Record(fields=fields)):
            return all(
                not _mentions_record(each) and is_immutable(each.annotation)
                for each in fields
            )
    return all(
        is_immutable(each)
        for each in ast.iter_child_nodes(annotation)
        if isinstance(each, ast.expr)
    )


def _mentions_record(field: Field) -> bool:
    symbols = (getattr(each, "symbol", None) for each in ast.walk(field.annotation))
    return any(isinstance(each, Record) for each in symbols)


def default_value(field: Field, printer: Printer) -> str:
    """The default, built so that no two values share anything that can change."""
    assert field.default is not None
    text = printer.expression(field.default)
    callees = {
        each.func for each in ast.walk(field.default) if isinstance(each, ast.Call)
    }
    borrows = any(
        isinstance(getattr(each, "symbol", None), Constant | Imported)
        for each in ast.walk(field.default)
        if each not in callees
    )
    if borrows and not is_immutable(field.annotation):
        return marked(call(printer.py["deepcopy"], text), span_of(field.default))
    return text


class BlockPrinter(Printer):
    def __init__(self, py: Namespace) -> None:
        super().__init__(py)
        self.lines: list[str] = []
        self._depth = 0

    def assign(self, field: Field, value: str) -> None:
        raise NotImplementedError

    def variable(self, field: Field) -> str | None:
        """The field's place, if that can be assigned as it stands."""
        raise NotImplementedError

    def add_effect(self, statement: code.Effect, value: str) -> None:
        raise NotImplementedError

    def add_raised(self, value: str) -> None:
        raise NotImplementedError

    def current_event(self, event: Event) -> str:
        raise NotImplementedError

    def line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    @contextmanager
    def suite(self, header: str, note: str | None = None) -> Iterator[None]:
        self.line(f"{header}:  # {note}" if note else f"{header}:")
        self._depth += 1
        before = len(self.lines)
        yield
        if len(self.lines) == before:
            self.line("pass")
        self._depth -= 1

    def argument(self, field: Field, value: ast.expr) -> str:
        if value is field.default:
            return default_value(field, self)
        return self.expression(value)

    def block(self, block: Sequence[code.Statement]) -> None:
        for statement in block:
            match statement:
                case code.Assign():
                    self._assignment(statement)
                case code.If():
                    self.branches(statement)
                case code.Raise(event=event):
                    self.add_raised(self._event(event, statement.arguments))
                case _:
                    self.add_effect(statement, self._effect(statement))

    def branches(self, statement: code.If) -> None:
        word, rest = "if", [statement]
        remaining: Sequence[code.Statement] = rest
        while len(remaining) == 1 and isinstance(branch := remaining[0], code.If):
            with self.suite(f"{word} {self.expression(branch.condition)}"):
                self.block(branch.then)
            word, remaining = "elif", branch.otherwise
        if remaining:
            with self.suite("else"):
                self.block(remaining)

    def _assignment(self, statement: code.Assign) -> None:
        field, value = statement.field, statement.value
        # On a list, Python's `+=` would change the old state's value too.
        if statement.augmented and is_immutable(field.annotation):
            if isinstance(value, ast.BinOp) and (variable := self.variable(field)):
                sign, _ = OPERATORS[type(value.op)]
                text = f"{variable} {sign}= {self.expression(value.right)}"
                self.line(marked(text, statement.span))
                return
        self.assign(field, self.expression(value))

    def _build(self, name: str, fields: list[Field], values: list[ast.expr]) -> str:
        return call(name, *map(self.argument, fields, values))

    def _event(self, event: Event, values: list[ast.expr]) -> str:
        return self._build(event.class_name, event.fields, values)

    def _delay(self, delay: ast.expr | None) -> str:
        if delay is None:
            return "0"
        if _is_number(delay):
            return self.expression(delay)
        return call("_delay", self.expression(delay))

    def _effect(self, effect: code.Effect) -> str:
        constant = self.py.constant
        match effect:
            case code.Perform(action=action):
                return self._request(action.class_name, action.fields, effect.arguments)
            case code.StartTask(job=job):
                return self._request(job.class_name, job.task.fields, effect.arguments)
            case code.CancelTask(job=job):
                value = call("CancelTask", string(job.name))
                return constant(f"cancel_{job.name}", value)
            case code.StartTimer(event=event):
                delay = self._delay(effect.delay)
                value = call("StartTimer", self._event(event, []), delay)
                fixed = _is_number(effect.delay)
                return constant(f"start_{event.name}", value) if fixed else value
            case code.CancelTimer(event=event):
                value = f"CancelTimer(EventName.{event.member})"
                return constant(f"cancel_{event.name}", value)
            case code.Send():
                sent = self._event(effect.event, effect.arguments)
                return call("QueueSend", sent, self._delay(effect.delay))
            case code.CancelSend(event=event):
                value = f"CancelSend(EventName.{event.member})"
                return constant(f"cancel_{event.name}", value)
            case code.Defer():
                return call("Defer", self.current_event(effect.event))

    def _request(self, name: str, fields: list[Field], values: list[ast.expr]) -> str:
        value = self._build(name, fields, values)
        return value if fields else self.py.constant(name, value)


def _is_number(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Constant) and isinstance(value.value, int | float)
