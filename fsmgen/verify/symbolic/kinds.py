"""What a type annotation says of its values. `object` stands for no knowledge."""

from __future__ import annotations

import enum
import itertools
import math
import sys
import types
import typing
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple, cast, get_args, get_origin

from msgspec import Struct

Kind = Any

# A record with more values than this is split one field at a time, as it is read.
_MOST_VALUES = 256


_origin: Callable[[Kind], Any] = get_origin


class Members(NamedTuple):
    """A type as some single values, and some types with too many values to list."""

    values: tuple[object, ...]
    kinds: tuple[Kind, ...]


def bare(kind: Kind) -> Kind:
    """The type without `Annotated`, `NewType` or an alias around it."""
    if _origin(kind) is typing.Annotated:
        return bare(get_args(kind)[0])
    if isinstance(kind, typing.NewType):
        return bare(kind.__supertype__)
    if type(kind).__name__ == "TypeAliasType":
        return bare(kind.__value__)
    known = kind is None or isinstance(kind, type) or _origin(kind)
    return kind if known and kind is not Any else object


def class_of(kind: Kind) -> type:
    origin = _origin(kind) or kind
    return origin if isinstance(origin, type) else object


def excludes_none(kind: Kind) -> bool:
    """For a type that is no union. None is an `object`, and fits some protocols."""
    owner = class_of(kind)
    return owner not in (object, Hashable) and typing.Protocol not in owner.__bases__


def members(kind: Kind, within: tuple[Kind, ...] = ()) -> Members:
    return _members(bare(kind), within)


@cache
def _members(kind: Kind, within: tuple[Kind, ...]) -> Members:
    if kind is None or kind is types.NoneType:
        return Members((None,), ())
    if kind is bool:
        return Members((False, True), ())
    if _origin(kind) is typing.Literal:
        return Members(get_args(kind), ())
    if _origin(kind) in (types.UnionType, typing.Union):
        parts = [members(each, within) for each in get_args(kind)]
        values = tuple(value for part in parts for value in part.values)
        kinds = tuple(each for part in parts for each in part.kinds)
        return Members((), (object,)) if object in kinds else Members(values, kinds)
    if isinstance(kind, enum.EnumType) and not issubclass(kind, enum.Flag):
        listed: list[object] = list(cast(Any, kind))
        if listed:
            return Members(tuple(listed), ())
    if kind not in within and (values := _products(kind, (*within, kind))):
        return Members(values, ())
    return Members((), (kind,))


def _products(kind: Kind, within: tuple[Kind, ...]) -> tuple[object, ...]:
    """Every value of a small record or tuple; none for any other type."""
    record = is_record(kind)
    if not record and (_origin(kind) is not tuple or ... in get_args(kind)):
        return ()
    declared = attributes(kind).values() if record else get_args(kind)
    parts = [members(each, within) for each in declared]
    rows = product([() if each.kinds else each.values for each in parts])
    return tuple(kind(*row) if record else row for row in rows)


def product(columns: Sequence[Sequence[object]]) -> list[tuple[object, ...]]:
    """Every combination, or none if there are too many."""
    few = math.prod(map(len, columns)) <= _MOST_VALUES
    return list(itertools.product(*columns)) if few else []


def is_record(kind: Kind) -> bool:
    """Whether the spec declares this class, so that it is no more than its fields."""
    return (
        isinstance(kind, type)
        and kind.__bases__ == (Struct,)
        and hasattr(sys.modules.get(kind.__module__), "MACHINE_NAME")
    )


@cache
def attributes(owner: Any) -> dict[str, Kind]:
    """The annotations of a class's instances, or of a function."""
    try:
        hints = typing.get_type_hints(owner)
    except (NameError, TypeError, AttributeError):
        # They name something that is imported only for type checkers.
        return {}
    return {
        name: bare(hint)
        for name, hint in hints.items()
        if _origin(hint) is not typing.ClassVar
    }


def result_of(callee: object) -> Kind:
    if isinstance(callee, type):
        return callee
    is_function = isinstance(callee, types.FunctionType | types.MethodType)
    return attributes(callee).get("return", object) if is_function else object


def item_of(kind: Kind, index: object) -> Kind:
    """The type of `value[index]`."""
    inner, container = get_args(kind), class_of(kind)
    if container is str:
        return str
    if container is dict and inner:
        return inner[1]
    if inner and (container is list or (container is tuple and inner[-1] is ...)):
        return inner[0]
    if container is tuple and type(index) is int and 0 <= index < len(inner):
        return inner[index]
    return object
