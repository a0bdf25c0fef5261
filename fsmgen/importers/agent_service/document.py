"""YAML as a tree that remembers where everything stands, within stated limits."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from fsmgen.diagnostics import Report, Span, closest

MAX_CHARACTERS = 2_000_000
MAX_DEPTH = 48
# Both limits count what an alias stands for, each time that it is used.
MAX_VALUES = 200_000
MAX_FINDINGS = 100

_START = Span(1, 0, 1, 0)
_STANDARD = "tag:yaml.org,2002:"
_TAGS = {None, "!"} | {
    _STANDARD + each for each in "str int float bool null seq map".split()
}
_RESOLVER = yaml.resolver.Resolver()
_FALSE_SPACE = re.compile(r"^ *[\t\xa0]|[:-]\xa0")


class Unsupported(Exception):
    def __init__(self, span: Span, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.span = span
        self.hint = hint


class TooManyFindings(Exception):
    """Looking for a close spelling takes time, so reading stops somewhere."""


@contextlib.contextmanager
def reporting(report: Report) -> Iterator[None]:
    """Note a fault and go on after the block, so that one run finds them all."""
    try:
        yield
    except Unsupported as fault:
        report.error(fault.span, "import", str(fault), fault.hint)
        if len(report.diagnostics) >= MAX_FINDINGS:
            raise TooManyFindings from None


def unknown(span: Span, what: str, name: str, known: Collection[str]) -> Unsupported:
    match = closest(name, known)
    listed = ", ".join(f"`{each}`" for each in list(known)[:20])
    hint = f"did you mean `{match}`?" if match else f"there is {listed or 'none'}"
    return Unsupported(span, f"{what} `{name}`", hint)


@dataclass(slots=True)
class Item:
    """A scalar, a list or a map. `key` is where its key stands, inside a map."""

    span: Span
    content: str | list[Item] | dict[str, Item]
    tag: str = "str"
    key: Span = _START

    @property
    def is_null(self) -> bool:
        return self.tag == "null"

    def text(self) -> str:
        """A scalar as it was typed: a state called `no` or `1.10` keeps its name."""
        if not isinstance(self.content, str) or self.is_null:
            raise Unsupported(self.span, "expected text here")
        return self.content

    def items(self) -> list[Item]:
        if not isinstance(self.content, list):
            raise Unsupported(self.span, "expected a list here")
        return self.content

    def entries(self) -> dict[str, Item]:
        if not isinstance(self.content, dict):
            raise Unsupported(self.span, "expected a map of `key: value` here")
        return self.content

    def fields(self, required: str, optional: str = "") -> Fields:
        """The entries, which must have these keys. One that is null counts as absent."""
        known = (required + " " + optional).split()
        for name, item in self.entries().items():
            if name not in known and not item.is_null:
                raise unknown(item.key, "unsupported key", name, known)
        given = Fields({k: v for k, v in self.entries().items() if not v.is_null})
        for name in required.split():
            if name not in given:
                raise Unsupported(self.span, f"`{name}` is missing here")
        return given

    def number(self, low: float, high: float) -> float:
        value = self.unquoted().data()
        if type(value) not in (int, float) or not low <= value <= high:
            raise Unsupported(self.span, f"expected a number from {low:,} to {high:,}")
        return float(value)

    def integer(self, low: int, high: int) -> int:
        if not (value := self.number(low, high)).is_integer():
            raise Unsupported(self.span, "expected a whole number here")
        return int(value)

    def flag(self) -> bool:
        if (item := self.unquoted()).tag != "bool":
            raise Unsupported(self.span, "expected `true` or `false` here")
        return bool(item.data())

    def unquoted(self) -> Item:
        """Where only a number or a flag can stand, quotes around it change nothing."""
        if self.tag != "str" or not isinstance(self.content, str):
            return self
        return replace(self, tag=_implied_tag(self.content, (True, False)))

    def data(self) -> Any:
        """The value as JSON data. Dates stay text."""
        if isinstance(self.content, list):
            return [each.data() for each in self.content]
        if isinstance(self.content, dict):
            return {name: each.data() for name, each in self.content.items()}
        if self.tag not in ("int", "float", "bool", "null"):
            return self.content
        constructor: Any = yaml.constructor.SafeConstructor()
        with contextlib.suppress(ValueError, LookupError, OverflowError):
            node = yaml.ScalarNode(_STANDARD + self.tag, self.content)
            value = (
                constructor.construct_object(node)
                if len(self.content) < 50
                else math.nan
            )
            if value is None or math.isfinite(value):
                return value
        raise Unsupported(
            self.span, f"this is not a usable {self.tag}", "put it in quotes"
        )


class Fields(dict[str, Item]):
    def entries(self, name: str) -> dict[str, Item]:
        return self[name].entries() if name in self else {}

    def listed(self, name: str) -> list[Item]:
        return self[name].items() if name in self else []


@dataclass(slots=True)
class _Measured:
    """An item with what it would amount to if its aliases were written out."""

    item: Item
    values: int = 1
    characters: int = 0
    depth: int = 1
    anchor: str | None = None
    children: list[Item] = field(default_factory=list)


def read_document(text: str) -> Item:
    if len(text) > MAX_CHARACTERS:
        raise Unsupported(_START, f"the file is over {MAX_CHARACTERS:,} characters")
    text = text.removeprefix("\ufeff")
    try:
        documents = [each for each in _documents(text) if not each.is_null]
    except yaml.MarkedYAMLError as error:
        span = _span(error.problem_mark, error.problem_mark)
        hint = error.context
        for number, line in enumerate(text.split("\n")[: span.line], 1):
            if number > span.line - 10 and _FALSE_SPACE.search(line):
                hint = f"replace the tab or no-break space on line {number} with spaces"
        raise Unsupported(span, f"invalid YAML: {error.problem}", hint) from None
    except yaml.reader.ReaderError as error:
        lines = text.encode()[: error.position].decode(errors="ignore").split("\n")
        span = Span(len(lines), len(lines[-1]), len(lines), len(lines[-1]) + 1)
        raise Unsupported(span, f"invalid YAML: {error.reason}") from None
    if not documents:
        raise Unsupported(_START, "the file is empty")
    if len(documents) > 1:
        raise Unsupported(
            documents[1].span, "a file holds one document, but here is another"
        )
    return documents[0]


def _documents(text: str) -> list[Item]:
    """Built from the parser's events, so that nothing recurses and no tag is obeyed."""
    anchors: dict[str, _Measured] = {}
    open_items = [_Measured(Item(_START, []))]
    event: Any
    for event in yaml.parse(text, yaml.CSafeLoader):
        span = _span(event.start_mark, event.end_mark)
        if getattr(event, "tag", None) not in _TAGS:
            raise Unsupported(span, f"unsupported YAML tag `{event.tag}`")
        if isinstance(event, yaml.CollectionStartEvent):
            kind = "map" if isinstance(event, yaml.MappingStartEvent) else "seq"
            open_items.append(_Measured(Item(span, [], kind), anchor=event.anchor))
            _check_limits(span, open_items[-1], len(open_items))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            done = open_items.pop()
            is_map = done.item.tag == "map"
            done.item.content = _paired(done.children) if is_map else done.children
        elif isinstance(event, yaml.ScalarEvent):
            tag = event.tag or _implied_tag(event.value, event.implicit)
            item = Item(span, event.value, tag.removeprefix(_STANDARD))
            done = _Measured(item, characters=len(event.value), anchor=event.anchor)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise Unsupported(
                    span, f"`*{event.anchor}` names nothing that ends before it"
                )
            done = anchors[event.anchor]
        else:
            continue
        if done.anchor:
            anchors[done.anchor] = done
        parent = open_items[-1]
        parent.children.append(done.item)
        parent.values += done.values
        parent.characters += done.characters
        parent.depth = max(parent.depth, done.depth + 1)
        _check_limits(span, parent, len(open_items))
    return open_items[0].children


def _check_limits(span: Span, measured: _Measured, level: int) -> None:
    if level + measured.depth > MAX_DEPTH + 3:
        raise Unsupported(span, f"this is nested more than {MAX_DEPTH} deep")
    if measured.values > MAX_VALUES or measured.characters > MAX_CHARACTERS:
        raise Unsupported(
            span,
            f"with its aliases written out, the file is over {MAX_VALUES:,} values "
            f"or {MAX_CHARACTERS:,} characters",
        )


def _implied_tag(text: str, implicit: tuple[bool, bool]) -> str:
    resolver: Any = _RESOLVER
    return str(resolver.resolve(yaml.ScalarNode, text, implicit)).removeprefix(
        _STANDARD
    )


def _paired(children: list[Item]) -> dict[str, Item]:
    own: dict[str, Item] = {}
    merged: dict[str, Item] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if key.tag == "merge":
            for source in value.content if isinstance(value.content, list) else [value]:
                merged = source.entries() | merged
        elif (name := key.text()) in own:
            first = f"the first is on line {own[name].key.line}"
            raise Unsupported(key.span, f"`{name}` is given twice", first)
        else:
            own[name] = replace(value, key=key.span)
    return merged | own


def _span(start: Any, end: Any) -> Span:
    return Span(start.line + 1, start.column, end.line + 1, end.column)
