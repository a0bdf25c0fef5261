"""Values of a type, in the form that JSON gives them: a plain one, and its variations.

Not all are valid. The machine's own decoder has the last word.
"""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

from msgspec import inspect as kinds
from msgspec import to_builtins
from msgspec.inspect import Type, type_info

# Below this, lists are empty and options are None, so that a recursive type ends.
MAX_DEPTH = 4
_MAX_LENGTH = 1000

_DAY = timedelta(days=1)
_EPOCH = datetime.fromtimestamp(0, UTC)

# For each kind: its plain value, and the distances at which to try a hint's neighbours.
_SCALARS: dict[type, tuple[Any, tuple[Any, ...]]] = {
    kinds.IntType: (1, (1,)),
    kinds.FloatType: (1.0, (1.0, 0.001)),
    kinds.DecimalType: (Decimal(1), (Decimal(1), Decimal("0.01"))),
    kinds.DateTimeType: (_EPOCH + _DAY, (timedelta(seconds=1), _DAY)),
    kinds.DateType: (_EPOCH.date() + _DAY, (_DAY,)),
    kinds.TimeDeltaType: (timedelta(seconds=1), (timedelta(seconds=1),)),
    kinds.TimeType: (time(12), ()),
    kinds.UUIDType: (UUID(int=1), ()),
    kinds.BytesType: (b"a", ()),
}
_OTHERS = (0, 2, 10, b"", UUID(int=2), time(0), _EPOCH, date(2100, 1, 1), timedelta(0))


def bare(kind: Type) -> Type:
    return kind.type if isinstance(kind, kinds.Metadata) else kind


def choices(kind: Type) -> list[object] | None:
    """Every value of a type that has few."""
    match kind:
        case kinds.NoneType():
            return [None]
        case kinds.BoolType():
            return [False, True]
        case kinds.EnumType():
            return [each.value for each in kind.cls]
        case kinds.LiteralType():
            return list(kind.values)
    return None


def parts(kind: Type) -> dict[Any, Type] | None:
    """The parts of a record by their keys, or of a tuple by their positions."""
    match kind:
        case kinds.TupleType():
            return dict(enumerate(kind.item_types))
        case kinds.NamedTupleType() | kinds.StructType(array_like=True):
            return dict(enumerate(each.type for each in kind.fields))
        case kinds.StructType() | kinds.DataclassType() | kinds.TypedDictType():
            found = {each.encode_name: each.type for each in kind.fields}
            if isinstance(kind, kinds.StructType) and kind.tag_field:
                tag: Any = kind.tag
                found[kind.tag_field] = kinds.LiteralType((tag,))
            return found
        case kinds.CustomType() if hasattr(kind.cls, "model_fields"):
            return _model_parts(kind.cls)
    return None


def assemble(values: dict[Any, object]) -> object:
    """The value that has these `parts`."""
    return list(values.values()) if 0 in values else values


def plain(kind: Type, depth: int = 0) -> object:
    kind, deep = bare(kind), depth >= MAX_DEPTH
    if few := choices(kind):
        return few[0]
    if (inner := parts(kind)) is not None:
        return assemble({key: plain(each, depth + 1) for key, each in inner.items()})
    match kind:
        case kinds.UnionType():
            return None if deep and kind.includes_none else plain(kind.types[0], depth)
        case kinds.CollectionType():
            return [] if deep else [plain(kind.item_type, depth + 1)]
        case kinds.DictType():
            return {}
        case kinds.IntType() | kinds.FloatType():
            return next(iter(_limits(kind)), 1)
        case kinds.StrType():
            return "a" * (kind.min_length or 1)
    return _SCALARS.get(type(kind), ("a",))[0]


class Variations:
    """Changes one part of a value at a time, towards `hints`: what guards have compared."""

    def __init__(self, hints: Sequence[object], names: Container[str] | None) -> None:
        """Of records, only the parts with these `names` are changed; None means all."""
        self._names = names
        self._hints = list(hints)
        for hint in hints:
            if isinstance(hint, list | tuple | dict | range):
                self._hints += [e for e, _ in zip(hint, range(16), strict=False)]
            elif isinstance(hint, set | frozenset):
                self._hints += sorted(hint, key=repr)[:16]
        numbers = [each for each in self._hints if type(each) is int]
        lengths = (n + step for n in numbers for step in (0, 1, -1))
        self._lengths = [n for n in dict.fromkeys(lengths) if 1 < n <= _MAX_LENGTH]

    def of(self, kind: Type, value: Any, depth: int = 0) -> Iterator[object]:
        kind = bare(kind)
        if few := choices(kind):
            yield from few
        elif (inner := parts(kind)) is not None:
            yield from self._whole(getattr(kind, "cls", tuple))
            known = dict(enumerate(value)) if isinstance(value, list) else value
            for key, part in inner.items():
                named = (
                    self._names is None or isinstance(key, int) or key in self._names
                )
                if named and key in known:
                    for other in self.of(part, known[key], depth + 1):
                        yield assemble({**known, key: other})
        elif isinstance(kind, kinds.UnionType):
            for member in kind.types if depth < MAX_DEPTH else ():
                yield (simple := plain(member, depth))
                held = value if type(value) is type(simple) else simple
                yield from self.of(member, held, depth)
        elif isinstance(kind, kinds.CollectionType | kinds.DictType):
            yield from (
                self._collections(kind, value, depth + 1) if depth < MAX_DEPTH else ()
            )
        elif type(kind) in _SCALARS:
            yield from self._scalars(*_SCALARS[type(kind)])
        else:
            yield from ("", "b", "A")
            yield from self._whole(str if isinstance(kind, kinds.StrType) else object)
            yield from ("a" * length for length in self._lengths)

    def _whole(self, cls: Any) -> Iterator[object]:
        for hint in self._hints:
            with suppress(TypeError, ValueError):
                if isinstance(hint, cls):
                    yield to_builtins(hint, str_keys=True)

    def _collections(
        self, kind: kinds.CollectionType | kinds.DictType, value: Any, depth: int
    ) -> Iterator[object]:
        if isinstance(kind, kinds.DictType):
            yield from self._whole(dict)
            key, item = plain(kind.key_type, depth), plain(kind.value_type, depth)
            items = [item, *self.of(kind.value_type, item, depth)]
            keys = [key, *self.of(kind.key_type, key, depth)]
            yield from ({**value, k: each} for each in items for k in keys)
            return
        yield []
        yield from self._whole(list | tuple)
        first = value[0] if value else plain(kind.item_type, depth)
        others = list(self.of(kind.item_type, first, depth))
        yield from ([other, *value[1:]] for other in others)
        for length in self._lengths:
            yield [first] * length
            yield [first, *others][:length]

    def _scalars(self, simple: Any, distances: tuple[Any, ...]) -> Iterator[object]:
        cls = type(simple)
        for hint in [*self._hints, *_OTHERS]:
            with suppress(ArithmeticError, ValueError):
                if {cls, type(hint)} <= {int, float, Decimal}:
                    hint = cls(str(hint) if cls is Decimal else hint)
                if type(hint) is cls:
                    centre: Any = hint
                    yield centre
                    for distance in distances:
                        yield from (centre + distance, centre - distance)


def _limits(kind: kinds.IntType | kinds.FloatType) -> Iterator[float]:
    """Numbers just inside the type's bounds, if it has any."""
    for bound, step in ((kind.ge, 0), (kind.le, 0), (kind.gt, 1), (kind.lt, -1)):
        if bound is not None:
            yield bound + step


@cache
def _model_parts(model: Any) -> dict[Any, Type]:
    fields = model.model_fields.items()
    return {each.alias or name: type_info(each.annotation) for name, each in fields}
