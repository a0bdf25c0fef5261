"""JSON values of a type: a first guess, and the values that differ from it in one place."""

from __future__ import annotations

import enum
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, get_args
from uuid import UUID

import msgspec
from msgspec import Struct, structs

from fsmgen.simulator.json_lines import json_value
from fsmgen.verify.symbolic import kinds
from fsmgen.verify.symbolic.freezing import LENGTH
from fsmgen.verify.symbolic.kinds import Kind

# Leads into a value, by attributes, indexes and `LENGTH`.
Place = tuple[str | int, ...]
Hints = Mapping[Place, object]

_DEEPEST = 5
_LONGEST = 10_000
_TYPICAL: dict[type, list[object]] = {
    bytes: ["", "YQ=="],
    datetime: ["2030-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "2030-01-02T00:00:00Z"],
    date: ["2030-01-01", "1970-01-01"],
    time: ["12:00:00", "00:00:00"],
    timedelta: ["PT1S", "P0D", "P1D"],
    UUID: [str(UUID(int=0)), str(UUID(int=1))],
    object: [None, 0, 1, "a"],
}


class Sampler:
    def __init__(self, module: Any, literals: Iterable[object]) -> None:
        self._module = module
        self._literals = sorted(literals, key=repr)

    def decoded(self, kind: Kind, value: object) -> object:
        """Raises ValueError if the machine would refuse the value."""
        try:
            return self._module._decoder(kind).decode(msgspec.json.encode(value))
        except (TypeError, ArithmeticError) as error:
            raise ValueError(error) from error

    def first(self, kind: Kind, hints: Hints, place: Place) -> object:
        guess = self._guess(kind, hints, place)
        if self._fits(kind, guess):
            return guess
        return next(self.variations(kind, guess, (), len(place)), guess)

    def variations(
        self, kind: Kind, value: object, near: Collection[object] = (), depth: int = 0
    ) -> Iterator[object]:
        """`near` has values worth trying, besides the spec's literals."""
        values, others = kinds.members(kind)
        options = [json_value(self._module, each) for each in values]
        for other in others if depth < _DEEPEST else ():
            current = value
            if not self._fits(other, value):
                options.append(current := self._guess(other, {}, ("",) * (depth + 1)))
            options += self._changes(other, current, near, depth + 1)
        unique = {repr(each): each for each in options if each != value}
        return (each for each in unique.values() if self._fits(kind, each))

    def _fits(self, kind: Kind, value: object) -> bool:
        try:
            self.decoded(kind, value)
        except ValueError:
            return False
        return True

    def _guess(self, kind: Kind, hints: Hints, place: Place) -> object:
        values, others = kinds.members(kind)
        hinted = any(each[: len(place)] == place for each in hints)
        if values and not (others and hinted):
            return json_value(self._module, values[0])
        kind, owner = others[0], kinds.class_of(others[0])
        length = hints.get((*place, LENGTH), 0)
        count = min(length, _LONGEST) if isinstance(length, int) else 0
        if owner is str and (*place, LENGTH) in hints:
            text = str(hints.get(place, ""))
            return text if len(text) == count else "a" * count
        if owner in (int, float, Decimal, str):
            return json_value(self._module, hints.get(place, owner()))
        if owner in _TYPICAL or len(place) > _DEEPEST:
            return _TYPICAL.get(owner, [None])[0]
        if fields := fields_of(owner):
            parts = {
                k: self.first(t, hints, (*place, n)) for n, (k, t) in fields.items()
            }
            return (
                list(parts.values())
                if issubclass(owner, tuple)
                else _tag(owner) | parts
            )
        if issubclass(owner, Mapping):
            return {
                str(i): self.first(_item(kind, -1), {}, place) for i in range(count)
            }
        if issubclass(owner, Collection):
            if owner is tuple and ... not in get_args(kind):
                count = len(get_args(kind))
            return [
                self.first(_item(kind, i), hints, (*place, i)) for i in range(count)
            ]
        return {} if issubclass(owner, Struct) else "a"

    def _changes(
        self, kind: Kind, value: Any, near: Collection[object], depth: int
    ) -> Iterator[object]:
        owner = kinds.class_of(kind)
        pool = [*near, *self._literals]
        same = [json_value(self._module, e) for e in near if isinstance(e, owner)]
        if owner in (int, float, Decimal):
            yield from (json_value(self._module, e) for e in _numbers(owner, pool))
        elif owner is str:
            yield from _strings(value, pool)
        elif owner in _TYPICAL:
            yield from (*same, *_TYPICAL[owner])
        elif isinstance(value, dict):
            yield from same
            declared = dict(fields_of(owner).values())
            for key, part in value.items():
                inner = declared.get(key, _item(kind, -1))
                for each in self.variations(inner, part, near, depth):
                    yield value | {key: each}
            if not declared:
                item = self.first(_item(kind, -1), {}, ("",) * depth)
                yield from (value | {key: item} for key in _strings("", pool))
        elif isinstance(value, list):
            yield from (*same, value[:-1])
            for index, part in list(enumerate(value))[:_DEEPEST]:
                for each in self.variations(_item(kind, index), part, near, depth):
                    yield [*value[:index], each, *value[index + 1 :]]
            item = self.first(_item(kind, -1), {}, ("",) * depth)
            for each in item, *self.variations(_item(kind, -1), item, near, depth):
                yield [*value, each]
            yield from ([item] * n for n in _numbers(int, pool) if 0 < n <= _LONGEST)


def fields_of(owner: Any) -> dict[str, tuple[str, Kind]]:
    """By attribute, each field's key in JSON and its type."""
    if issubclass(owner, Struct):
        return {e.name: (e.encode_name, e.type) for e in structs.fields(owner)}
    hints = kinds.attributes(owner).items()
    return {name: (name, kind) for name, kind in hints if not name.startswith("_")}


def _tag(owner: type) -> dict[str, object]:
    config = getattr(owner, "__struct_config__", None)
    return {config.tag_field: config.tag} if config and config.tag_field else {}


def _item(kind: Kind, index: int) -> Kind:
    inner = [each for each in get_args(kind) if each is not ...] or [object]
    return inner[min(index, len(inner) - 1)]


def _numbers(owner: Any, pool: list[object]) -> Iterator[Any]:
    given = [
        each
        for each in pool
        if isinstance(each, int | float | Decimal)
        and abs(float(min(each, 1e300))) < 1e300
    ]
    for each in 0, *given, 1_000:
        middle = math.floor(each) if owner is int else owner(str(each + 0))
        yield from (middle, middle + 1, middle - 1)
    if owner is not int:
        points = sorted({0.0, *map(float, given)})
        pairs = zip(points, points[1:], strict=False)
        yield from (owner(str((low + high) / 2)) for low, high in pairs)


def _strings(value: str, pool: list[object]) -> Iterator[str]:
    given = [
        each.value if isinstance(each, enum.Enum) else each
        for each in pool
        if isinstance(each, str)
    ]
    yield from (*given, "", "a", "A", "1", "b", value + "a")
    for each in given:
        yield from (value + each, each + value, each + value[len(each) :])
    yield from ("a" * each for each in _numbers(int, pool) if 0 < each <= 300)
