"""Scale's Agent Service state machines, from YAML to an ordinary spec."""

from __future__ import annotations

from pathlib import PurePath

from fsmgen.diagnostics import Report
from fsmgen.formatter import format_spec
from fsmgen.importers.agent_service.document import read_document, reporting
from fsmgen.importers.agent_service.states import read_agent
from fsmgen.importers.agent_service.writer import write_spec

__all__ = ["import_agent_service"]


def import_agent_service(text: str, report: Report) -> str | None:
    """The spec's text, or None after errors. The machine is named after the file."""
    with reporting(report):
        agent = read_agent(read_document(text), report)
        if not report.failed:
            return format_spec(write_spec(agent, PurePath(report.path).stem))
    return None
