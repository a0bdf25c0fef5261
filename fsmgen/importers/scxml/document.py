"""Reads the XML into elements that know their place and their comment."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.sax import SAXParseException, handler, xmlreader

from defusedxml import DefusedXmlException
from defusedxml.expatreader import create_parser

from fsmgen.diagnostics import Report, Span

NAMESPACE = "http://www.w3.org/2005/07/scxml"
MAX_BYTES = 10_000_000
MAX_DEPTH = 200


@dataclass(eq=False)
class Element:
    """The tag of an element from another namespace is `{namespace}name`."""

    tag: str
    attributes: dict[str, str]
    span: Span
    parent: Element | None
    comment: list[str]
    children: list[Element] = field(default_factory=list)
    text: str = ""

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "").strip()

    def find(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def walk(self) -> Iterator[Element]:
        pending = [self]
        while pending:
            element = pending.pop()
            yield element
            pending += reversed(element.children)

    def is_inside(self, other: Element) -> bool:
        ancestor = self.parent
        while ancestor is not None and ancestor is not other:
            ancestor = ancestor.parent
        return ancestor is other


class _TooDeep(Exception):
    pass


class _Builder(handler.ContentHandler, handler.LexicalHandler):
    def __init__(self, locator: xmlreader.Locator) -> None:
        super().__init__()
        self.locator = locator
        self.root: Element | None = None
        self._open: list[tuple[Element, list[str]]] = []
        self._latest: Element | None = None
        self._comment: list[str] = []

    def here(self, width: int = 1) -> Span:
        line = self.locator.getLineNumber() or 1
        column = self.locator.getColumnNumber() or 0
        return Span(line, column, line, column + width)

    def startElementNS(
        self,
        name: tuple[str | None, str],
        qname: str | None,
        attrs: xmlreader.AttributesNSImpl,
    ) -> None:
        if len(self._open) == MAX_DEPTH:
            raise _TooDeep
        namespace, tag = name
        element = Element(
            tag if namespace in (None, NAMESPACE) else f"{{{namespace}}}{tag}",
            {key: value for (space, key), value in attrs.items() if space is None},
            self.here(len(tag) + 1),
            self._open[-1][0] if self._open else None,
            self._comment,
        )
        if element.parent:
            element.parent.children.append(element)
        self.root = self.root or element
        self._open.append((element, []))
        self._latest, self._comment = element, []

    def endElementNS(self, name: tuple[str | None, str], qname: str | None) -> None:
        element, texts = self._open.pop()
        element.text = "".join(texts)
        self._comment = []

    def characters(self, content: str) -> None:
        self._open[-1][1].append(content)

    def comment(self, content: str) -> None:
        first, *rest = content.splitlines() or [""]
        text = first.strip() + "\n" + textwrap.dedent("\n".join(rest))
        beside = self._latest and self._latest.span.line == self.here().line
        lines = self._latest.comment if self._latest and beside else self._comment
        lines += text.strip("\n").splitlines()


def read_document(source: str | bytes, report: Report) -> Element | None:
    """Bytes are decoded as the XML declaration says. Nothing else is ever opened."""
    if len(source) > MAX_BYTES:
        message = f"this file is larger than {MAX_BYTES // 10**6} MB"
        report.error(Span(1, 0, 1, 0), "limit", message)
        return None
    parser = create_parser(namespaceHandling=True)
    builder = _Builder(parser)
    parser.setContentHandler(builder)
    parser.setProperty(handler.property_lexical_handler, builder)
    try:
        parser.feed(source)
        parser.close()
    except SAXParseException as error:
        message = f"this is not well-formed XML: {error.getMessage()}"
        report.error(builder.here(), "xml", message)
    except DefusedXmlException:
        message = "entity declarations and external DTDs are not read"
        report.error(builder.here(), "xml", message, "remove the `<!DOCTYPE ...>`")
    except (LookupError, ValueError) as error:
        message = f"this file's encoding cannot be read: {error}"
        report.error(builder.here(), "xml", message, "save the file as UTF-8")
    except _TooDeep:
        message = f"elements are nested more than {MAX_DEPTH} deep"
        report.error(builder.here(), "limit", message)
    else:
        return builder.root
    return None
