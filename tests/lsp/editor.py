"""An editor for tests: pygls's client, talking to `fsmgen lsp` over stdio.

In a spec given to `Editor.open`, `‸` marks the cursor.
"""

import asyncio
import itertools
import re
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

_CODECS = {
    "utf-8": ("utf-8", 1),
    "utf-16": ("utf-16-le", 2),
    "utf-32": ("utf-32-le", 4),
}
_LINE_END = re.compile(r"\r\n|\r|\n")


class Client(LanguageClient):
    async def server_exit(self, server):
        self.exit_status, self.stderr = server.returncode, await server.stderr.read()


class Editor:
    def __init__(self, encoding=None):
        self.messages = []
        self.client = client = Client("tests", "1")
        self._runner = asyncio.Runner()
        self._published = asyncio.Queue()
        self._numbers = itertools.count()

        @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self._published.put_nowait(params)

        @client.feature(types.WINDOW_SHOW_MESSAGE)
        def shown(params):
            self.messages.append(params.message)

        self.wait(client.start_io(sys.executable, "-m", "fsmgen", "lsp", "--stdio"))
        general = types.GeneralClientCapabilities(
            position_encodings=encoding and [encoding]
        )
        offer = types.InitializeParams(types.ClientCapabilities(general=general))
        self.capabilities = self.wait(client.initialize_async(offer)).capabilities
        client.initialized(types.InitializedParams())

    def wait(self, coroutine):
        return self._runner.run(asyncio.wait_for(coroutine, 120))

    def quit(self):
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop())
        self._runner.close()
        assert (self.client.exit_status, self.client.stderr) == (0, b"")

    def open(self, text, path=None):
        self.uri = path.as_uri() if path else f"untitled:{next(self._numbers)}"
        self.id = types.TextDocumentIdentifier(self.uri)
        self.text, self.version = text.replace("‸", ""), 1
        self.cursor = self.position(max(0, text.find("‸")))
        self.messages.clear()
        item = types.TextDocumentItem(self.uri, "fsm", self.version, self.text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return self.diagnostics()

    def type(self, text):
        self.text, self.version = text, self.version + 1
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self.version, self.uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def change(self, text):
        self.type(text)
        return self.diagnostics()

    def save(self):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self.id))

    def close(self):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.id))
        self.version = None
        return self.diagnostics()

    def diagnostics(self):
        """The next that are published for the current text."""
        while True:
            published = self.wait(self._published.get())
            if (published.uri, published.version) == (self.uri, self.version):
                return list(published.diagnostics)

    def ask(self, method, **more):
        method = f"textDocument/{method}"
        params = types.METHOD_TO_TYPES[method][2](text_document=self.id, **more)

        async def request():
            return await self.client.protocol.send_request_async(method, params)

        return self.wait(request())

    def ask_here(self, method, **more):
        return self.ask(method, position=self.cursor, **more)

    def position(self, offset):
        codec, size = _CODECS[self.capabilities.position_encoding]
        lines = _LINE_END.split(self.text[:offset])
        return types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // size)

    def offset(self, position):
        codec, size = _CODECS[self.capabilities.position_encoding]
        starts = [0, *(each.end() for each in _LINE_END.finditer(self.text))]
        start = starts[position.line]
        before = self.text[start:].encode(codec)[: position.character * size]
        return start + len(before.decode(codec))

    def covered(self, range):
        return self.text[self.offset(range.start) : self.offset(range.end)]

    def applied(self, edits):
        text = self.text
        for edit in sorted(edits, key=lambda each: each.range.start, reverse=True):
            start, end = self.offset(edit.range.start), self.offset(edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text
