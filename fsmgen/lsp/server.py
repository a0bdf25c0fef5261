"""Open documents, and when their findings are published."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from fsmgen.build.errors import Failure
from fsmgen.diagnostics import Diagnostic
from fsmgen.lsp import saving
from fsmgen.lsp.document import Document

# Long enough to read the edits that arrived during an analysis, so that only the last
# of them is analysed.
_PAUSE_SECONDS = 0.003
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
}
_FADED = ("unused", "unreachable-state", "shadowed-transition")


@dataclass
class _Open:
    document: Document | None = None
    checked: saving.Checked | None = None
    publishing: asyncio.TimerHandle | None = None
    checking: asyncio.Task[None] | None = None


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls applies partial edits by `splitlines`, which miscounts after a U+2028.
        super().__init__("fsmgen", version("fsmgen"), types.TextDocumentSyncKind.Full)
        self._open: dict[str, _Open] = {}
        # "Save all" must not start a mypy for every file at once.
        self._one_check = asyncio.Lock()

    def document(self, uri: str) -> Document:
        source = self.workspace.get_text_document(uri).source
        entry = self._open.get(uri, _Open())
        if entry.document is None or entry.document.source != source:
            entry.document = Document(source, self.workspace.position_codec)
        return entry.document

    def findings(self, uri: str) -> list[Diagnostic]:
        document, checked = self.document(uri), self._open.get(uri, _Open()).checked
        return [
            *document.findings,
            *(checked.still_in(document.lines) if checked else ()),
        ]

    def diagnostic(
        self, uri: str, document: Document, finding: Diagnostic
    ) -> types.Diagnostic:
        notes = [
            types.DiagnosticRelatedInformation(
                types.Location(uri, document.range(note.span)), note.message
            )
            for note in finding.notes
        ]
        return types.Diagnostic(
            document.range(finding.span),
            finding.message + (f"\n{finding.hint}" if finding.hint else ""),
            severity=_SEVERITIES[finding.severity],
            code=finding.code,
            source="fsmgen",
            tags=[types.DiagnosticTag.Unnecessary] if finding.code in _FADED else None,
            related_information=notes or None,
        )

    def warn(self, message: str) -> None:
        kind = types.MessageType.Warning
        self.window_show_message(types.ShowMessageParams(kind, message))

    def changed(self, uri: str) -> None:
        entry = self._open.setdefault(uri, _Open())
        if entry.publishing:
            entry.publishing.cancel()
        loop = asyncio.get_running_loop()
        entry.publishing = loop.call_later(_PAUSE_SECONDS, self._publish, uri)

    def saved(self, uri: str) -> None:
        entry, path = self._open.get(uri), to_fs_path(uri)
        if entry and path:
            if entry.checking:
                entry.checking.cancel()
            check = self._check(uri, entry, Path(path), self.document(uri))
            entry.checking = asyncio.create_task(check)

    def closed(self, uri: str) -> None:
        entry = self._open.pop(uri, _Open())
        for pending in (entry.publishing, entry.checking):
            if pending:
                pending.cancel()
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    async def _check(self, uri: str, entry: _Open, path: Path, saved: Document) -> None:
        found: list[Diagnostic] = []
        if not saved.failed:
            try:
                async with self._one_check:
                    found = await saving.check(path)
            except (Failure, OSError) as failure:
                self.warn(f"The type check did not run. {failure}")
        known = {(each.span, each.code) for each in saved.findings}
        further = [each for each in found if (each.span, each.code) not in known]
        entry.checked = saving.Checked(saved.lines, further)
        self._publish(uri)

    def _publish(self, uri: str) -> None:
        document = self.document(uri)
        found = [self.diagnostic(uri, document, each) for each in self.findings(uri)]
        edition = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(uri, found, edition)
        )
