"""Typed pieces of spec text. The file's own text gets in only through `literal`."""

from __future__ import annotations

import enum
import keyword
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from fsmgen.model import names


class Kind(enum.StrEnum):
    TEXT = "str"
    INTEGER = "int"
    NUMBER = "float"
    FLAG = "bool"
    MESSAGE = "Message"
    MESSAGES = "list[Message]"
    DATA = "Any"

    @property
    def has_messages(self) -> bool:
        return self in (Kind.MESSAGE, Kind.MESSAGES)


EMPTY = {
    Kind.TEXT: '""',
    Kind.INTEGER: "0",
    Kind.NUMBER: "0.0",
    Kind.FLAG: "False",
    Kind.MESSAGE: 'Message("assistant", "")',
    Kind.MESSAGES: "[]",
    Kind.DATA: "None",
}
OF_FIXED_SIZE = {Kind.INTEGER, Kind.NUMBER, Kind.FLAG}
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_KIND_OF = {str: Kind.TEXT, int: Kind.INTEGER, float: Kind.NUMBER, bool: Kind.FLAG}


@dataclass(frozen=True)
class Value:
    code: str
    kind: Kind
    # For a list of messages, how many it has at least.
    at_least: int = 0
    # The model's node whose answer this is, or whose answer this list ends with.
    speaker: str | None = None
    # Whether the list holds only an answer and the tool calls that led to it.
    is_answer: bool = False

    @property
    def text(self) -> str:
        if self.is_answer:
            return f"{self.code}[-1].content"
        if self.kind is Kind.MESSAGE:
            return f"{self.code}.content"
        return self.code if self.kind is Kind.TEXT else f"as_text({self.code})"

    @property
    def is_one_text(self) -> bool:
        return self.is_answer or self.kind in (Kind.TEXT, Kind.MESSAGE)

    @property
    def messages(self) -> Value:
        if self.kind is Kind.MESSAGES:
            return self
        if self.kind is Kind.MESSAGE:
            return Value(f"[{self.code}]", Kind.MESSAGES, 1, self.speaker)
        return Value(f"as_messages({self.code})", Kind.MESSAGES)

    @property
    def data(self) -> str:
        return f"plain({self.code})" if self.kind.has_messages else self.code


def literal(data: object) -> str:
    if isinstance(data, str):
        # The added quote makes `repr` choose single quotes, whatever the text holds.
        inside = repr('"' + data)[2:-1]
        return '"' + re.sub(r"\\.|\"", _requoted, inside) + '"'
    if isinstance(data, list):
        return f"[{', '.join(map(literal, data))}]"
    if isinstance(data, tuple):
        return f"({', '.join(map(literal, data))}{',' * (len(data) == 1)})"
    if isinstance(data, dict):
        return dictionary((key, literal(each)) for key, each in data.items())
    return repr(data)


def _requoted(match: re.Match[str]) -> str:
    return {'"': '\\"', "\\'": "'"}.get(match[0], match[0])


def dictionary(entries: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{literal(key)}: {code}" for key, code in entries) + "}"


def constant(data: object) -> Value:
    return Value(literal(data), _KIND_OF.get(type(data), Kind.DATA))


def words(code: str) -> list[str]:
    """The names and opening braces in spec text, without strings and attributes."""
    return re.findall(r"(?<![.\w])\w+|\{", _STRING.sub("", code))


class Namer:
    """Hands out plain ASCII names, no two of them alike in any case or spelling."""

    def __init__(self, taken: Iterable[str], within: Namer | None = None) -> None:
        self._taken = {_essence(each) for each in taken}
        self._within = within
        self._repeats: dict[str, int] = {}

    def variable(self, wish: str) -> str:
        return self._unique(names.snake_case(_word(wish, "value")), "_")

    def state(self, wish: str) -> str:
        name = names.pascal_case(_word(wish, "state"))
        # Events, effects and parents' unions get classes named in these ways.
        if re.search(r"^Any[A-Z0-9]|(Event|Effect)$", name):
            name = f"In{name}State"
        return self._unique(name, "")

    def _unique(self, wish: str, separator: str) -> str:
        name = wish
        while self._has(_essence(name)) or keyword.iskeyword(name):
            self._repeats[wish] = self._repeats.get(wish, 1) + 1
            name = f"{wish}{separator}{self._repeats[wish]}"
        self._taken.add(_essence(name))
        return name

    def _has(self, essence: str) -> bool:
        return essence in self._taken or bool(
            self._within and self._within._has(essence)
        )


def _word(text: str, fallback: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    word = "_".join(re.findall(r"[A-Za-z0-9]+", unaccented))[:60]
    return word if word[:1].isalpha() else f"{fallback}_{word}"


def _essence(name: str) -> str:
    return name.replace("_", "").lower()
