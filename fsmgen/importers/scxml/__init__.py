"""SCXML to a spec that behaves the same, or to errors that name what does not translate."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath

from fsmgen.compiler import analyse
from fsmgen.diagnostics import Report
from fsmgen.formatter import format_spec
from fsmgen.importers.scxml.chart import Chart
from fsmgen.importers.scxml.document import read_document
from fsmgen.importers.scxml.events import Events
from fsmgen.importers.scxml.naming import Names, class_name
from fsmgen.importers.scxml.statements import Statements
from fsmgen.importers.scxml.vocabulary import prune
from fsmgen.importers.scxml.writer import Writer

__all__ = ["import_scxml"]


def import_scxml(
    source: str | bytes, report: Report, events: Sequence[str] = ()
) -> str | None:
    """`events` are outside events that the file matches only by prefix, or not at all."""
    root = read_document(source, report)
    if root is None or not prune(root, report):
        return None
    chart = Chart(root, report)
    found = Events(chart, events)
    writer = Writer(Statements(chart, found, Names(chart, found)))
    name = class_name(root.get("name") or PurePath(report.path).stem) or "Imported"
    lines = writer.spec(name)
    if report.failed:
        return None
    text = "\n".join(line.text for line in lines)
    for finding in analyse(text, report.path).diagnostics:
        if finding.severity == "error":
            origin = lines[finding.span.line - 1].origin
            message = f"this `<{origin.tag}>` gives an invalid spec: {finding.message}"
            report.error(origin.span, finding.code, message)
    return None if report.failed else format_spec(text)
