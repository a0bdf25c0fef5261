"""What may be written at a cursor."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from fsmgen.diagnostics import Span
from fsmgen.lsp import records
from fsmgen.lsp.cursor import Cursor, cursor_at
from fsmgen.lsp.describing import signature
from fsmgen.lsp.document import Document, Point
from fsmgen.lsp.index import Index, parts
from fsmgen.model import machine as model
from fsmgen.model import names
from fsmgen.model.code import EventRef, FieldRef, GlobalRef
from fsmgen.model.lookup import qualified
from fsmgen.model.machine import Symbol

# The text to insert, and the symbol that it names, or else what kind of word it is.
Offer = tuple[str, Symbol | Kind]

_KINDS: dict[type, Kind] = {
    model.State: Kind.Class,
    model.History: Kind.Reference,
    model.Event: Kind.Event,
    model.Field: Kind.Field,
    model.Action: Kind.Method,
    model.Task: Kind.Function,
    model.Guard: Kind.Variable,
    model.Constant: Kind.Constant,
    model.Enum: Kind.Enum,
    model.EnumMember: Kind.EnumMember,
    model.Record: Kind.Struct,
    model.Imported: Kind.Module,
}
_ANY_LEVEL = "state on initial final parallel always finished defer"
_FIRST_WORDS = {
    "items": f"{_ANY_LEVEL} event internal action task guard context const enum record"
    " from upgrade check",
    "members": f"{_ANY_LEVEL} after entry exit run history deep",
    "statements": "if raise send cancel",
}
_SECOND_WORDS = {
    "initial": "state final parallel",
    "final": "state",
    "deep": "history",
    "internal": "event",
    "upgrade": "from",
}
_TRIGGERS = ("on", "always", "finished", "after")
_EVENT_LIST = r"on (\w+(?: [.,] \w+)*)"
_WITH_FIELDS = "context event internal action task record state parallel initial final"


def complete(document: Document, point: Point) -> list[types.CompletionItem]:
    line, column = point
    typed = re.match(r"\w*", document.lines[line - 1][:column][::-1])
    word = Span(line, column - (typed.end() if typed else 0), line, column)
    replaced = document.range(word)
    if word.column == column:
        # With a word at the cursor, more of the text parses, and its blocks stay open.
        document = document.edited([(word, "x")])
    cursor = document.reading and cursor_at(document.reading.tokens, word[:2])
    if not cursor or not document.index:
        return []
    offers: dict[str, Symbol | Kind] = {}
    for label, meaning in _Offers(document.index, cursor).all():
        offers.setdefault(label, meaning)
    items = []
    for rank, (label, meaning) in enumerate(offers.items()):
        edit = types.TextEdit(replaced, label)
        item = types.CompletionItem(label, sort_text=f"{rank:05}", text_edit=edit)
        if isinstance(meaning, Symbol):
            item.kind, item.documentation = _KINDS[type(meaning)], meaning.doc
            item.detail = signature(document, document.index, meaning)
        else:
            item.kind = meaning
        items.append(item)
    return items


class _Offers:
    def __init__(self, index: Index, cursor: Cursor) -> None:
        self.machine = machine = index.machine
        self.cursor = cursor
        self.state = machine.root
        self.events: list[model.Event] = []
        for level, inner in zip(cursor.levels, [*cursor.levels[1:], None], strict=True):
            if inner and inner.block == "members":
                named = (
                    s for t in level.tokens for s in index.meanings.get(t.span, ())
                )
                states = (each for each in named if isinstance(each, model.State))
                self.state = next(states, self.state)
            if level.block in ("items", "members") and level.words[:1] == ["on"]:
                listed = re.match(_EVENT_LIST, " ".join(level.words))
                written = listed[1].replace(" ", "").split(",") if listed else []
                self.events = [
                    machine.events[n] for n in written if n in machine.events
                ]

    def all(self) -> Iterable[Offer]:
        item = self.cursor.item
        if item.block == "enum_members":
            return []
        if self.cursor.brackets:
            return self._in_brackets()
        if item.block == "statements":
            return self._in_statement(item.words)
        return self._in_item(item.words)

    def _in_item(self, words: list[str]) -> Iterable[Offer]:
        previous = self.cursor.previous
        match words:
            case []:
                return _keywords(_FIRST_WORDS[self.cursor.item.block or ""])
            case [first] if first in _SECOND_WORDS:
                return _keywords(_SECOND_WORDS[first])
            case ["task", *_] | ["const", _, ":", *_] if "=" not in words:
                return self._types() if {"->", ":"} & {*words} else []
            case ["const" | "guard", *_]:
                return self._values(fixed=words[0] == "const") if "=" in words else []
            case ["check", "always" | "never", *_]:
                return self._values()
            case ["check"]:
                return [
                    *_keywords(
                        "" if self.cursor.path else "always never reachable settles"
                    ),
                    *self._states(),
                ]
            case ["check", "reachable"] | ["check", *_, "before"] | ["finished"]:
                return self._states()
            case ["check", *_]:
                return _keywords("before")
            case ["upgrade", *_, "with"]:
                return self._globals(model.Imported)
            case ["run"]:
                return _named(self.machine.tasks.values())
            case _ if "->" in words:
                targets = previous in ("->", "local", ",")
                return self._states(histories=True) if targets else []
            case [first, *rest] if first in _TRIGGERS and "if" in rest:
                return self._values()
            case ["on" | "defer", *_] if len(words) == 1 or previous == ",":
                second = "internal" if words[0] == "on" else ""
                return self._events("outside", second, "task")
            case [first, *_] if first in _TRIGGERS:
                return _keywords("if")
        return []

    def _in_statement(self, words: list[str]) -> Iterable[Offer]:
        match words:
            case [] if not self.cursor.path:
                actions = _named(self.machine.actions.values())
                first = _keywords(_FIRST_WORDS["statements"])
                return [*actions, *_named(self._fields()), *first]
            case ["raise"]:
                return self._events("internal", "outside")
            case ["send" | "cancel"]:
                return self._events("outside")
            case ["send", *_]:
                return _keywords("after")
            case [*_, "{"] if words[0] == "if":
                return _keywords("elif else")
        return self._values()

    def _in_brackets(self) -> Iterable[Offer]:
        cursor = self.cursor
        words = cursor.item.words
        if words[0] == "from":
            return []
        declares = cursor.item.block != "statements" and "->" not in words
        if declares and words[0] in _WITH_FIELDS.split():
            field = " ".join(cursor.brackets[0].words).rpartition(",")[2].split()
            if "=" not in field:
                return self._types() if ":" in field else []
            fixed = True
        elif words[0] in ("task", "const") and "=" not in words:
            return self._types()
        else:
            fixed = words[0] == "const"
        before = cursor.levels[-2].words[:-1]
        if cursor.levels[-1].opener != "(" or not before:
            return self._values(fixed=fixed)
        if before[-1] == "active":
            return self._states()
        starts_argument = cursor.previous in ("", ",") and not cursor.path
        keywords = self._parameters(before) if starts_argument else []
        return [*keywords, *self._values(fixed=fixed)]

    def _parameters(self, before: list[str]) -> list[Offer]:
        """The keywords of the call that follows the words `before`."""
        machine, name = self.machine, before[-1]
        callees: list[Symbol | None] = [machine.globals.get(name)]
        if len(self.cursor.brackets) == 1:
            if "->" in before:
                callees = [each for each in self._nearest() if each.name == name]
            elif before[:-1] in (["raise"], ["send"]):
                callees = [machine.events.get(name)]
            elif before[:-1] in ([], ["run"]):
                callees = [machine.actions.get(name) or machine.tasks.get(name)]
        fields = parts(callees[0]) if callees and callees[0] else []
        return [(f"{f.name}=", f) for f in fields if isinstance(f, model.Field)]

    def _nearest(self) -> list[model.State | model.History]:
        """All states and histories, the children of the enclosing states first."""
        states = [*self.state.lineage(), *self.machine.states]
        nodes: list[model.State | model.History] = []
        for state in dict.fromkeys(states):
            nodes += [*state.children, *state.histories]
        return nodes

    def _states(self, *, histories: bool = False) -> Iterator[Offer]:
        nodes, path = self._nearest(), self.cursor.path
        counts, seen = Counter(each.name for each in nodes), set()
        around = set(self.state.lineage())
        for node in nodes:
            plain = counts[node.name] == 1 or (
                node.parent in around and node.name not in seen
            )
            seen.add(node.name)
            if not histories and isinstance(node, model.History):
                continue
            if not path:
                yield node.name if plain else qualified(node), node
            elif node.parent and node.parent.name == path[-1]:
                yield node.name, node

    def _events(self, *origins: str) -> Iterator[Offer]:
        prefix = "".join(f"{each}." for each in self.cursor.path)
        for event in self.machine.events.values():
            if event.origin in origins and event.name.startswith(prefix):
                yield event.name.removeprefix(prefix), event

    def _fields(self) -> list[model.Field]:
        own = [each for state in self.state.lineage() for each in state.fields]
        return own + self.machine.context

    def _values(self, *, fixed: bool = False) -> Iterator[Offer]:
        if self.cursor.path:
            yield from _named(self._attributes(*self.cursor.path))
            return
        if not fixed:
            yield from _named(self._fields())
            yield from _keywords("event" if self.events else "")
            yield from _named(self.machine.guards.values())
            yield "active", Kind.Function
        yield from _named(self.machine.globals.values())
        yield from _keywords("True False None not and or in is")
        yield from ((each, Kind.Function) for each in sorted(names.PURE_BUILTINS))

    def _attributes(self, first: str, *rest: str) -> Iterable[Symbol]:
        value: ast.expr
        fields = {each.name: each for each in self._fields()}
        symbol = self.machine.globals.get(first)
        if first == "event":
            shared = self._event_fields()
            if not rest or rest[0] not in shared:
                return [] if rest else shared.values()
            value, rest = EventRef(shared[rest[0]]), rest[1:]
        elif first in fields:
            value = FieldRef(fields[first])
        elif isinstance(symbol, model.Enum):
            return [] if rest else symbol.members
        elif symbol:
            value = GlobalRef(symbol)
        else:
            return []
        for step in rest:
            if step == "[":
                value = ast.Subscript(value, ast.Constant(0))
            else:
                value = ast.Attribute(value, names.identifier(step))
        return records.fields_of(value)

    def _event_fields(self) -> dict[str, model.Field]:
        """Those that all the listed events have. A named guard may be for any event."""
        anywhere = self.cursor.item.words[:1] == ["guard"]
        events = self.machine.events.values() if anywhere else self.events
        fields = [each for event in events for each in event.fields]
        counts = Counter(each.name for each in fields)
        return {f.name: f for f in fields if anywhere or counts[f.name] == len(events)}

    def _types(self) -> list[Offer]:
        declared = self._globals(model.Record, model.Enum, model.Imported)
        builtin = [(each, Kind.Class) for each in sorted(names.BUILTIN_TYPES)]
        return [] if self.cursor.path else [*declared, *builtin, *_keywords("None")]

    def _globals(self, *kinds: type) -> list[Offer]:
        return _named(g for g in self.machine.globals.values() if isinstance(g, kinds))


def _named(symbols: Iterable[Symbol]) -> list[Offer]:
    return [(each.name, each) for each in symbols]


def _keywords(words: str) -> list[Offer]:
    return [(each, Kind.Keyword) for each in words.split()]
