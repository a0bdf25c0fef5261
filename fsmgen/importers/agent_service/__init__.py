"""Scale's Agent Service state machines, from YAML to an ordinary spec."""

from __future__ import annotations

import contextlib
from pathlib import PurePath

from fsmgen.diagnostics import Report
from fsmgen.formatter import FormatError, format_spec
from fsmgen.importers.agent_service.document import (
    TooManyFindings,
    Unsupported,
    read_document,
    reporting,
)
from fsmgen.importers.agent_service.states import read_agent
from fsmgen.importers.agent_service.writer import write_spec

__all__ = ["import_agent_service"]


def import_agent_service(text: str, report: Report) -> str | None:
    """The spec's text, or None after errors. The machine is named after the file."""
    with contextlib.suppress(TooManyFindings), reporting(report):
        document = read_document(text)
        agent = read_agent(document, report)
        if not report.failed:
            try:
                return format_spec(write_spec(agent, PurePath(report.path).stem))
            except FormatError as error:
                reason = error.diagnostics[0].message
                raise Unsupported(
                    document.span, f"the spec would be over a limit: {reason}"
                ) from None
    return None
