"""The classes and functions that templates print, with every choice already made."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from fsmgen.emit.expressions import Printer
from fsmgen.emit.literals import call, docstring, string
from fsmgen.emit.marks import marked
from fsmgen.emit.statements import default_value, is_immutable
from fsmgen.model import names
from fsmgen.model.machine import Field
from fsmgen.syntax.tree import span_of


@dataclass(slots=True)
class Function:
    name: str
    parameters: list[str]
    returns: str
    body: list[str]
    doc: str | None = None
    decorator: str | None = None

    @property
    def lines(self) -> list[str]:
        return [*docstring(self.doc), *self.body] or ["..."]


@dataclass(slots=True)
class Class:
    name: str
    bases: list[str]
    doc: str | None = None
    # Groups of lines, with a blank line between them.
    groups: list[list[str]] = field(default_factory=list)
    methods: list[Function] = field(default_factory=list)
    decorator: str | None = None

    @property
    def paragraphs(self) -> list[list[str]]:
        found = [each for each in (docstring(self.doc), *self.groups) if each]
        return found if found or self.methods else [["pass"]]


def struct(name: str, base: str, doc: str | None, *options: str) -> Class:
    # Type checkers do not see `frozen` inherited, so each class repeats it.
    return Class(name, [base, "frozen=True", *options], doc)


def class_variable(printer: Printer, name: str, annotation: str, value: str) -> str:
    return f"{name}: {printer.py['ClassVar']}[{annotation}] = {value}"


def literal_variable(printer: Printer, name: str, value: str) -> str:
    return class_variable(printer, name, f"{printer.py['Literal']}[{value}]", value)


def _shareable(field: Field) -> bool:
    """Whether one default value can serve every call and every instance."""
    simple = ast.Constant, ast.UnaryOp
    return is_immutable(field.annotation) or isinstance(field.default, simple)


def _factory(printer: Printer, field: Field) -> str:
    """A function that builds the default. A lambda would lose the field's type."""
    py = printer.py
    match field.default:
        case ast.List(elts=[]):
            return py["list"]
        case ast.Dict(keys=[]):
            return py["dict"]
    if field not in py.factories:
        py.factories[field] = (
            py.new(f"_default_{field.name}"),
            printer.expression(field.annotation),
            default_value(field, printer),
        )
    return py.factories[field][0]


def field_lines(
    printer: Printer,
    fields: list[Field] | dict[Field, str],
    tag_field: str = "",
    *,
    defaults: bool = True,
) -> list[str]:
    """Declares each field, under the attribute given for it or else its own."""
    lines: list[str] = []
    for each in fields:
        attribute = fields[each] if isinstance(fields, dict) else each.attribute
        options = {}
        if defaults and each.default:
            if _shareable(each):
                options["default"] = default_value(each, printer)
            else:
                options["default_factory"] = _factory(printer, each)
        key = names.json_key(each.name, tag_field)
        if attribute == each.attribute and key != attribute:
            options["name"] = string(key)
        line = f"{attribute}: {printer.expression(each.annotation)}"
        if list(options) == ["default"]:
            line += f" = {options['default']}"
        elif options:
            value = call(printer.py["field"], *map("=".join, options.items()))
            line += f" = {marked(value, span_of(each.default or each.annotation))}"
        lines += [line, *docstring(each.doc)]
    return lines


def parameters(
    printer: Printer, fields: list[Field], *, defaults: bool = True
) -> list[str]:
    py, result = printer.py, []
    for each in fields:
        text = f"{each.attribute}: {printer.expression(each.annotation)}"
        if defaults and each.default and _in_signature(each):
            text += f" = {default_value(each, printer)}"
        elif defaults and each.default:
            text += f" | {py['UnsetType']} = {py['UNSET']}"
        result.append(text)
    return result


def _in_signature(field: Field) -> bool:
    """Linters object to a call in a signature, however harmless its result."""
    assert field.default is not None
    calls = any(isinstance(each, ast.Call) for each in ast.walk(field.default))
    made_by_stdlib = isinstance(field.default, ast.Call) and getattr(
        getattr(field.default.func, "symbol", None), "module", None
    ) in ("datetime", "decimal")
    return _shareable(field) and (not calls or made_by_stdlib)


def fresh_defaults(printer: Printer, fields: list[Field]) -> list[str]:
    """The lines that build the defaults that `parameters` left unset."""
    lines = []
    for each in fields:
        if each.default and not _in_signature(each):
            lines.append(f"if {each.attribute} is {printer.py['UNSET']}:")
            factory = printer.py.factories.get(each)
            value = call(factory[0]) if factory else default_value(each, printer)
            lines.append(f"    {each.attribute} = {value}")
    return lines
