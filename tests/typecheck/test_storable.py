"""A type is accepted exactly when a snapshot can hold it."""

import sys
from types import ModuleType

import pytest

from fsmgen.build.loading import load_text
from tests.typecheck.batch import check_specs

KINDS = """\
import dataclasses, enum
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, TypedDict, TypeVar
from uuid import UUID
import attrs, msgspec, pydantic

T = TypeVar("T")
UserId = NewType("UserId", int)
Hook = Callable[[], int]
class Colour(enum.Enum): RED = "red"
class Level(enum.Enum): LOW = enum.auto()
class Ratio(enum.Enum): HALF = 0.5
class Socket: pass
class Point(NamedTuple): x: int
class Row(TypedDict): x: Decimal
class BadRow(TypedDict): x: Socket
class Model(pydantic.BaseModel): x: int | str | Decimal
class Plain(msgspec.Struct): x: int
class Tagged(msgspec.Struct, tag=True): pass
class Cat(Tagged): pass
class Dog(Tagged): pass
@attrs.frozen
class Attrs: x: int
@dataclasses.dataclass
class Tree: children: "list[Tree]"
@dataclasses.dataclass
class Box(Generic[T]): item: T
@dataclasses.dataclass
class Client: socket: Socket
__all__ = {names}
"""
NAMES = """
    Callable deque Mapping Sequence date datetime time timedelta Decimal Path Annotated Any Literal
    UUID UserId Hook Colour Level Ratio Socket Point Row BadRow Model Plain Cat Dog Attrs
    Tree Box Client
""".split()
MODULES = {"kinds": KINDS.format(names=NAMES)}

# A type, and a value of it.
STORABLE = {
    "int | str | None": "1",
    "tuple[bytes, float, frozenset[bool]]": '(b"x", 0.5, frozenset([True]))',
    "tuple[date, time, timedelta]": "(date(2020, 1, 1), time(1), timedelta(1))",
    "dict[UUID, Decimal | None]": "{UUID(int=1): Decimal(2)}",
    "dict[Colour, Level | datetime]": "{Colour.RED: Level.LOW}",
    "Mapping[UserId, list[Point]]": "{UserId(1): [Point(2)]}",
    'dict[Literal["a", "b"], Annotated[int, "x"]]': '{"a": 1}',
    "tuple[Row, Attrs, Plain]": '({"x": Decimal(1)}, Attrs(1), Plain(1))',
    "Box[Tree] | list[Line]": "Box(Tree([Tree([])]))",
    "Cat | Dog | None": "Dog()",
    "dict[Path, Model | None]": '{Path("a"): Model(x=1)}',
    "tuple[Any, object]": '(1, "x")',
}

# A type, and part of the reason.
UNSTORABLE = {
    "str | Decimal": "`str | Decimal` cannot be told apart when loading, since they are both saved as strings",
    "Colour | Carrier": "both saved as strings",
    "Level | UserId": "both saved as integers",
    "Line | Other": "both saved as objects",
    "Plain | Cat": "both saved as objects",
    "Row | dict[str, int]": "both saved as objects",
    "list[int] | Point": "both saved as arrays",
    "Path | int": "cannot be told apart",
    "list[dict[str, date | datetime]]": "`date | datetime`",
    "Callable[[int], str]": "is code, not data",
    "Hook": "is code, not data",
    "Box[Socket]": "`Socket` has no JSON form",
    "Client | None": "in the field `socket` of `Client`, `Socket` has no JSON form",
    "BadRow": "in the field `x` of `BadRow`",
    "deque[int]": "`deque[int]` has no JSON form",
    "Ratio": "neither all strings nor all integers",
    "Literal[Colour.RED]": "cannot be loaded",
    "dict[tuple[int, int], str]": "`tuple[int, int]` cannot be the key",
    "dict[bool, str]": "cannot be the key",
    "dict[Line, str]": "cannot be the key",
}  # fmt: skip

HEAD = f"""\
machine M
from kinds import {", ".join(NAMES)}
enum Carrier {{ UPS }}
record Line(sku: str)
record Other(sku: str)
"""

EVERYWHERE = HEAD + """\
record Wrapper(inner: Socket)
context(a: Socket, b: list[Wrapper])
event go(c: Socket)
action use(d: Socket)
task fetch(e: Socket) -> Socket
state A { on go -> B(event.c) { use(a) } }
state B(f: Socket) { run fetch(f); on fetch.done, fetch.failed -> A }
"""
SEQUENCES = HEAD + """\
event go(given: Sequence[int])
state A(held: dict[str, Sequence[int]] | None = None) { on go -> A({"a": event.given}) }
"""


def holding(kind, value=None):
    default = f" = {value}" if value else ""
    return HEAD + f"context(held: {kind}{default})\nfinal state A\n"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    specs = {kind: holding(kind, STORABLE.get(kind)) for kind in STORABLE | UNSTORABLE}
    specs |= {"everywhere": EVERYWHERE, "sequences": SEQUENCES}
    return check_specs(specs, MODULES, tmp_path_factory)


def test_a_sequence_in_a_state_warns_that_it_loads_as_a_list(found):
    [(text, finding)] = found["sequences"]
    assert (text, finding.severity) == ("dict[str, Sequence[int]] | None", "warning")


@pytest.mark.parametrize("kind", STORABLE)
def test_an_accepted_type_survives_a_snapshot(found, monkeypatch, kind):
    assert found[kind] == []
    monkeypatch.setitem(sys.modules, "kinds", ModuleType("kinds"))
    exec(MODULES["kinds"], vars(sys.modules["kinds"]))
    module = load_text(holding(kind, STORABLE[kind])).module
    assert module.from_json(module.to_json(module.start())) == module.start()


@pytest.mark.parametrize("kind", UNSTORABLE)
def test_a_refusal_has_a_place_a_reason_and_a_remedy(found, kind):
    [(text, finding)] = found[kind]
    assert (text, finding.code) == (kind, "unstorable-type")
    assert UNSTORABLE[kind] in finding.message and finding.hint


def test_each_kind_of_field_is_checked_once_where_it_is_declared(found):
    places = [(text, finding.span.line) for text, finding in found["everywhere"]]
    assert places == [("Socket", line) for line in (6, 7, 8, 9, 10, 10, 12)]
