"""The protocol's messages, each answered by the module whose job it is."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from fsmgen.diagnostics import Span
from fsmgen.formatter import FormatError, format_spec
from fsmgen.lsp import colouring, completion, describing, renaming
from fsmgen.lsp.document import Document
from fsmgen.lsp.index import Index
from fsmgen.lsp.server import Server

_AtName = (
    types.HoverParams
    | types.DefinitionParams
    | types.ReferenceParams
    | types.DocumentHighlightParams
)


def create_server() -> Server:
    server = Server()
    fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])
    features: list[tuple[str, Callable[..., Any], object]] = [
        (types.TEXT_DOCUMENT_DID_OPEN, _opened, None),
        (types.TEXT_DOCUMENT_DID_CHANGE, _changed, None),
        (types.TEXT_DOCUMENT_DID_SAVE, _saved, None),
        (types.TEXT_DOCUMENT_DID_CLOSE, _closed, None),
        (types.TEXT_DOCUMENT_COMPLETION, _complete, types.CompletionOptions(["."])),
        (types.TEXT_DOCUMENT_HOVER, _hover, None),
        (types.TEXT_DOCUMENT_DEFINITION, _definition, None),
        (types.TEXT_DOCUMENT_REFERENCES, _references, None),
        (types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, _highlights, None),
        (types.TEXT_DOCUMENT_PREPARE_RENAME, _prepare_rename, None),
        (types.TEXT_DOCUMENT_RENAME, _rename, None),
        (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, _outline, None),
        (types.TEXT_DOCUMENT_FORMATTING, _format, None),
        (types.TEXT_DOCUMENT_CODE_ACTION, _quick_fixes, fixes),
        (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _colours, colouring.LEGEND),
    ]
    for method, handler, options in features:
        server.feature(method, options)(handler)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
    return server


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for every error that it answers with."""
    error = record.exc_info[1] if record.exc_info else None
    return getattr(error, "code", None) != types.LSPErrorCodes.RequestFailed


# pygls passes the server to a handler whose first parameter is called `ls`.


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.changed(params.text_document.uri)


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    ls.changed(params.text_document.uri)


def _saved(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    ls.saved(params.text_document.uri)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.closed(params.text_document.uri)


def _complete(ls: Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    document = ls.document(params.text_document.uri)
    return completion.complete(document, document.point(params.position))


def _name_at(ls: Server, params: _AtName) -> tuple[Document, Index, Span] | None:
    document = ls.document(params.text_document.uri)
    index = document.index
    span = index and index.at(document.point(params.position))
    return (document, index, span) if index and span else None


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    if not (found := _name_at(ls, params)):
        return None
    document, _, span = found
    text = types.MarkupContent(types.MarkupKind.Markdown, describing.hover(*found))
    return types.Hover(text, document.range(span))


def _ranges(
    ls: Server, params: _AtName, *, declarations: bool, uses: bool
) -> list[types.Range]:
    if not (found := _name_at(ls, params)):
        return []
    document, index, span = found
    symbols = index.meanings[span]
    declared = {each.span for each in symbols}
    spans = set(index.places_of(symbols)) - declared if uses else set()
    return [
        document.range(s) for s in sorted(spans | declared if declarations else spans)
    ]


def _definition(ls: Server, params: types.DefinitionParams) -> list[types.Location]:
    ranges = _ranges(ls, params, declarations=True, uses=False)
    return [types.Location(params.text_document.uri, each) for each in ranges]


def _references(ls: Server, params: types.ReferenceParams) -> list[types.Location]:
    wanted = params.context.include_declaration
    ranges = _ranges(ls, params, declarations=wanted, uses=True)
    return [types.Location(params.text_document.uri, each) for each in ranges]


def _highlights(
    ls: Server, params: types.DocumentHighlightParams
) -> list[types.DocumentHighlight]:
    ranges = _ranges(ls, params, declarations=True, uses=True)
    return [types.DocumentHighlight(each) for each in ranges]


@contextmanager
def _refusal_as_error() -> Iterator[None]:
    try:
        yield
    except renaming.Refused as refusal:
        code = types.LSPErrorCodes.RequestFailed
        raise JsonRpcException(str(refusal), code) from None


def _prepare_rename(ls: Server, params: types.PrepareRenameParams) -> types.Range:
    document = ls.document(params.text_document.uri)
    with _refusal_as_error():
        _, span = renaming.renameable(document, document.point(params.position))
    return document.range(span)


def _rename(ls: Server, params: types.RenameParams) -> types.WorkspaceEdit:
    uri = params.text_document.uri
    document = ls.document(uri)
    point = document.point(params.position)
    with _refusal_as_error():
        edits, warning = renaming.rename(document, point, params.new_name)
    if warning:
        ls.warn(warning)
    return _workspace_edit(uri, document, edits)


def _workspace_edit(
    uri: str, document: Document, edits: list[tuple[Span, str]]
) -> types.WorkspaceEdit:
    changes = [types.TextEdit(document.range(span), text) for span, text in edits]
    return types.WorkspaceEdit({uri: changes})


def _outline(
    ls: Server, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol]:
    document = ls.document(params.text_document.uri)
    items = document.reading.spec.items if document.reading else []
    return list(describing.outline(document, items))


def _colours(ls: Server, params: types.SemanticTokensParams) -> types.SemanticTokens:
    return colouring.colours(ls.document(params.text_document.uri))


def _format(ls: Server, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    document = ls.document(params.text_document.uri)
    try:
        text = format_spec(document.source)
    except FormatError:
        # The syntax errors are on show already, and many editors format on every save.
        return []
    if text.split("\n") == document.lines:
        return []
    if "\r\n" in document.source:
        text = text.replace("\n", "\r\n")
    whole = Span(1, 0, len(document.lines), len(document.lines[-1]))
    return [types.TextEdit(document.range(whole), text)]


def _quick_fixes(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    uri = params.text_document.uri
    document = ls.document(uri)
    start, end = document.point(params.range.start), document.point(params.range.end)
    fixes = []
    for finding in ls.findings(uri):
        span, text = finding.span, finding.replacement
        if text is None or end < span[:2] or span[2:] < start:
            continue
        old, new = document.excerpt(span).strip(), text.strip()
        title = f"Change to `{new}`" if old else f"Insert `{new}`"
        fixes.append(
            types.CodeAction(
                title if new else f"Remove `{old}`",
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[ls.diagnostic(uri, document, finding)],
                is_preferred=True,
                edit=_workspace_edit(uri, document, [(span, text)]),
            )
        )
    return fixes
