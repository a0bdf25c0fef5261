"""The conditions of `check` lines, as code that only a type checker reads."""

from __future__ import annotations

from fsmgen.emit.expressions import Printer
from fsmgen.emit.namespace import Namespace
from fsmgen.emit.structs import Function
from fsmgen.model.machine import Field, State


class _ConditionPrinter(Printer):
    def __init__(self, py: Namespace, active: str) -> None:
        super().__init__(py)
        self._active = active

    def field(self, field: Field) -> str:
        return f"context.{field.attribute}"

    def is_active(self, state: State, *, negated: bool) -> str:
        operator = "not in" if negated else "in"
        return f"StateName.{state.member} {operator} {self._active}"


def conditions(py: Namespace) -> Function | None:
    written = [each.condition for each in py.machine.checks if each.condition]
    if not written:
        return None
    active = py.new("states")
    printer = _ConditionPrinter(py, active)
    tests = (f"    {printer.expression(each)}," for each in written)
    return Function(
        py.new("_checks"),
        ["context: Context", f"{active}: {py['frozenset']}[StateName]"],
        py["object"],
        ["return (", *tests, ")"],
        "The conditions that `fsmgen verify` proves, here to have their types checked.",
    )
