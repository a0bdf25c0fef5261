"""The classes that carry data: enums, records, the context, events and effects."""

from __future__ import annotations

from collections.abc import Iterator

from fsmgen.emit.expressions import Printer
from fsmgen.emit.literals import call, docstring, string
from fsmgen.emit.structs import (
    Class,
    Function,
    class_variable,
    field_lines,
    literal_variable,
    parameters,
    struct,
)
from fsmgen.emit.values import Values
from fsmgen.model import code, names
from fsmgen.model.machine import Action, Constant, Enum, Event, Job, Record, Task

# The class, kind, docstring and fields of each effect that only a runner carries out.
_CONTROLS: dict[type, tuple[str, str, str, list[str]]] = {
    code.StartTimer: (
        "StartTimer",
        "start_timer",
        "Deliver `event` after `delay` seconds, or at that time.",
        ["event", "delay"],
    ),
    code.CancelTimer: ("CancelTimer", "cancel_timer", "Stop a timer.", ["name"]),
    code.CancelTask: ("CancelTask", "cancel_task", "Stop a task.", ["task"]),
    code.Send: (
        "QueueSend",
        "send",
        "Send `event` to this machine after `delay` seconds, or at that time.",
        ["event", "delay"],
    ),
    code.CancelSend: (
        "CancelSend",
        "cancel_send",
        "Withdraw each pending send of an event.",
        ["name"],
    ),
    code.Defer: (
        "Defer",
        "defer",
        "Keep `event`, and offer it again once the state has changed.",
        ["event"],
    ),
}


class Data:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.py = values.py
        self.machine = values.plans.machine
        self.printer = Printer(self.py)

    def definitions(self) -> Iterator[Class | list[str]]:
        """Enums, then constants and records in file order."""
        symbols = self.machine.globals.values()
        yield from (self._enum(each) for each in symbols if isinstance(each, Enum))
        constants: list[str] = []
        for symbol in symbols:
            if isinstance(symbol, Constant):
                constants += self._constant(symbol)
            elif isinstance(symbol, Record):
                yield constants
                constants = []
                record = self._strict(self.py.of(symbol), symbol.doc)
                record.groups = [field_lines(self.printer, symbol.fields)]
                yield record
        yield constants

    def context(self) -> Class:
        doc = self.machine.context_doc or "The data that every state holds."
        context = self._strict("Context", doc)
        context.bases += ["gc=False"] * self.values.acyclic
        context.groups = [field_lines(self.printer, self.values.context)]
        return context

    def events(self) -> list[Class]:
        return [self._event(each) for each in self.machine.events.values()]

    def actions(self) -> list[Class]:
        return [self._action(each) for each in self.machine.actions.values()]

    def controls(self) -> list[Class]:
        blocks = self.values.plans.blocks()
        used = {type(each) for block in blocks for each in code.flatten(block)}
        jobs = [self._job(each) for each in self.machine.jobs.values()]
        return jobs + [self._control(*_CONTROLS[e]) for e in _CONTROLS if e in used]

    def protocol(self, name: str, doc: str, *, awaitable: bool) -> Class:
        protocol = Class(name, [self.py["Protocol"]], doc)
        machine = self.machine
        callables: list[Action | Task] = [
            *machine.actions.values(),
            *machine.tasks.values(),
        ]
        for each in callables:
            result = (
                self.printer.expression(each.result)
                if isinstance(each, Task)
                else "None"
            )
            if awaitable:
                result = f"{self.py['Awaitable']}[{result}] | {result}"
            listed = ["self", *parameters(self.printer, each.fields, defaults=False)]
            protocol.methods.append(
                Function(each.method, listed, result, ["..."], each.doc)
            )
        return protocol

    def _strict(self, name: str, doc: str | None) -> Class:
        return struct(name, self.py["Struct"], doc, "forbid_unknown_fields=True")

    def _enum(self, enum: Enum) -> Class:
        lines = []
        for member in enum.members:
            lines.append(f"{names.identifier(member.name)} = {string(member.stored)}")
            lines += docstring(member.doc)
        return Class(self.py.of(enum), [self.py["StrEnum"]], enum.doc, [lines])

    def _constant(self, constant: Constant) -> list[str]:
        show, annotation = self.printer.expression, self.py["Final"]
        if constant.annotation:
            annotation += f"[{show(constant.annotation)}]"
        line = f"{self.py.of(constant)}: {annotation} = {show(constant.value)}"
        return [line, *docstring(constant.doc)]

    def _event(self, event: Event) -> Class:
        printer = self.printer
        made = struct(
            event.class_name, "_Event", event.doc, f"tag={string(event.stored)}"
        )
        if event.public:
            made.decorator = self.py["final"]
            name = literal_variable(printer, "NAME", f"EventName.{event.member}")
            origin = class_variable(
                printer, "ORIGIN", self.py["str"], string(event.origin)
            )
            made.groups.append([name] if event.origin == "outside" else [name, origin])
        made.groups.append(field_lines(printer, event.fields, "event"))
        return made

    def _caller(self, made: Class, callee: Action | Task, name: str) -> Class:
        made.groups += [
            [class_variable(self.printer, "NAME", self.py["str"], string(name))],
            field_lines(self.printer, callee.fields, "effect"),
        ]
        given = (f"self.{each.attribute}" for each in callee.fields)
        body = [f"return {call(f'actions.{callee.method}', *given)}"]
        listed = ["self", "actions: AsyncActions"]
        made.methods.append(Function("_call", listed, self.py["object"], body))
        return made

    def _action(self, action: Action) -> Class:
        made = struct(
            action.class_name, "_Action", action.doc, f"tag={string(action.name)}"
        )
        return self._caller(made, action, action.name)

    def _job(self, job: Job) -> Class:
        made = struct(
            job.class_name, "_Effect", job.doc, f"tag={string(f'run {job.name}')}"
        )
        self._caller(made, job.task, job.name)
        made.groups[0] += [
            literal_variable(self.printer, "KIND", '"start_task"'),
            class_variable(
                self.printer, "TASK", self.py["str"], string(job.task.method)
            ),
        ]
        for name, event in ("_done", job.done), ("_failed", job.failed):
            listed = ["self", *parameters(self.printer, event.fields)]
            value = call(event.class_name, *(each.attribute for each in event.fields))
            made.methods.append(Function(name, listed, "Event", [f"return {value}"]))
        return made

    def _control(self, name: str, kind: str, doc: str, fields: list[str]) -> Class:
        made = struct(name, "_Effect", doc, f"tag={string(f'<{kind}>')}")
        lines = {
            "event": "event: Event",
            "name": "name: EventName",
            "task": "name: str",
        }
        if "delay" in fields:
            lines["delay"] = f"delay: float | {self.py['datetime']}"
        made.groups = [
            [literal_variable(self.printer, "KIND", string(kind))],
            [lines[each] for each in fields],
        ]
        return made
