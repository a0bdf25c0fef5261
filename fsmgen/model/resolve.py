"""Turns a syntax tree into a machine."""

from __future__ import annotations

from fsmgen.diagnostics import Report
from fsmgen.model.behaviour import Behaviour
from fsmgen.model.declarations import Declarations
from fsmgen.model.expressions import Expressions
from fsmgen.model.hierarchy import Hierarchy
from fsmgen.model.lookup import Lookup
from fsmgen.model.machine import Machine, State
from fsmgen.syntax import tree


def resolve(spec: tree.Spec, report: Report) -> Machine:
    """Resolve as much as can be, so that one run reports every fault."""
    header = spec.header
    name, span = header.name.text, header.name.span
    root = State(name, span, None, parent=None, stored="")
    machine = Machine(name, span, header.doc, header.version, root, spec.text)
    declarations = Declarations(Expressions(Lookup(machine, report)))
    declarations.resolve(spec.items)
    hierarchy = Hierarchy(declarations)
    hierarchy.build(spec.items)
    Behaviour(hierarchy).resolve()
    return machine
