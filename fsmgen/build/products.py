"""All that one spec gives, worked out in memory. Worker processes run this."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from fsmgen.build.discovery import record_file
from fsmgen.build.errors import file_error, has_errors
from fsmgen.build.naming import Unit
from fsmgen.build.outputs import marked, output_files
from fsmgen.build.settings import Settings
from fsmgen.compiler import compile_spec
from fsmgen.diagnostics import Diagnostic, Report
from fsmgen.model.machine import Machine
from fsmgen.typecheck.salvage import salvage
from fsmgen.typecheck.subject import FAULT_HINT, Subject


@dataclass
class Product:
    findings: list[Diagnostic]
    # None if the spec has errors that leave no code to check.
    subject: Subject | None = None
    # Whether the subject is only the part of the spec that has no errors.
    salvaged: bool = False
    texts: dict[Path, str] = field(default_factory=dict)
    # Whether the review of stored shapes found something, which the new record may settle.
    reviewed: bool = False


def produce(unit: Unit, text: str, record: str | None, settings: Settings) -> Product:
    """Everything but the formatted module. `record` is the last record of shapes."""
    try:
        compilation = compile_spec(text, unit.path)
        product = Product(list(compilation.diagnostics))
        if compilation.failed and settings.typecheck:
            compilation = salvage(compilation, unit.path)
        spec, machine, draft = compilation.spec, compilation.machine, compilation.draft
        if spec and machine and draft:
            product.salvaged = has_errors(product.findings)
            if not product.salvaged:
                _add_diagrams(product, machine, unit, settings)
                timers = _add_record(product, machine, unit, record)
                draft = replace(draft, text=draft.text + timers)
            module = ".".join(settings.package + unit.parts)
            product.subject = Subject.of(module, unit.path, spec, draft)
        return product
    except Exception as error:
        return Product([fault(unit, error)])


def formatted(draft: str) -> str:
    from fsmgen.emit.formatting import format_code

    return format_code(draft)


def fault(unit: Unit, error: Exception) -> Diagnostic:
    message = f"fsmgen failed on this spec: {type(error).__name__}: {error}"
    return file_error(unit.path, "fault", message, FAULT_HINT)


def _add_diagrams(
    product: Product, machine: Machine, unit: Unit, settings: Settings
) -> None:
    files = output_files(unit, settings)[1:]
    for notation, file in zip(settings.diagrams, files, strict=True):
        from fsmgen.diagrams import render

        product.texts[file] = marked(render(machine, notation), file, unit)


def _add_record(
    product: Product, machine: Machine, unit: Unit, previous: str | None
) -> str:
    """Gives the code that the module needs for the timers of older versions."""
    if machine.version is None and previous is None:
        return ""
    from fsmgen.compatibility import review, timer_table

    report = Report(unit.path)
    record = product.texts[record_file(unit)] = review(machine, previous, report)
    product.findings += report.diagnostics
    product.reviewed = bool(report.diagnostics)
    return "" if report.failed else timer_table(record)
