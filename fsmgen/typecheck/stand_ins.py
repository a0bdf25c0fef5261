"""Runtime types that msgspec treats as it would treat the types which mypy inferred.

The real ones are out of reach, since a build executes none of the project's modules.
"""

from __future__ import annotations

import ast
import collections.abc
import dataclasses
import datetime
import decimal
import enum
import uuid
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, TypedDict, Union, get_args, get_origin

import msgspec
from mypy import types
from mypy.nodes import TypeInfo, Var

_ABSTRACT = "Collection Sequence MutableSequence Mapping MutableMapping MutableSet"
_SUPPORTED: dict[str, Any] = {
    f"{each.__module__}.{each.__name__}": each
    for each in (
        *(bool, int, float, str, bytes, bytearray, memoryview),
        *(list, dict, set, frozenset, tuple),
        *(datetime.datetime, datetime.date, datetime.time, datetime.timedelta),
        *(decimal.Decimal, uuid.UUID, msgspec.Raw, msgspec.UnsetType),
    )
} | {f"typing.{name}": getattr(collections.abc, name) for name in _ABSTRACT.split()}
_SUPPORTED |= {"typing.AbstractSet": collections.abc.Set, "builtins.object": Any}

# A generated module gives msgspec hooks for these classes and their subclasses.
_HOOKED = ("pydantic.main.BaseModel", "pathlib.PurePath", "pathlib._local.PurePath")
_STRUCT = "msgspec.Struct"


class Hooked:
    """A class that msgspec knows nothing of, and hands to a hook."""


class _Row(NamedTuple):
    pass


class Unsupported(Exception):
    def __init__(self, culprit: types.Type) -> None:
        self.culprit = culprit


class StandIns:
    def __init__(self, read_module: Callable[[str], str]) -> None:
        self._read_module = read_module
        self._classes: dict[str, Any] = {}
        self._tagged: dict[str, set[str]] = {}

    def of(self, given: types.Type) -> Any:
        """The outermost layer of `given`: its items and fields are left open."""
        match found := types.get_proper_type(given):
            case types.AnyType() | types.TypeVarType():
                return Any
            case types.NoneType():
                return None
            case types.UnionType():
                members = tuple(map(self.of, types.flatten_nested_unions(found.items)))
                if all(get_origin(each) is Literal for each in members):
                    return Literal[tuple(get_args(each)[0] for each in members)]
                return Union[members]  # noqa: UP007
            case types.LiteralType(fallback=fallback):
                if fallback.type.is_enum or fallback.type.fullname == "builtins.bytes":
                    raise Unsupported(found)
                return Literal[found.value]
            case types.TupleType(partial_fallback=fallback):
                return _Row if fallback.type.is_named_tuple else tuple
            case types.TypedDictType():
                typed_dict: Any = TypedDict
                return typed_dict("Table", {})
            case types.Instance(type=info):
                if info.fullname not in self._classes:
                    self._classes[info.fullname] = self._of_class(found)
                return self._classes[info.fullname]
        raise Unsupported(found)

    def _of_class(self, instance: types.Instance) -> Any:
        info = instance.type
        if info.fullname in _SUPPORTED:
            return _SUPPORTED[info.fullname]
        if info.is_newtype:
            return self.of(info.bases[0])
        if info.is_enum:
            make_enum: Any = enum.Enum
            return make_enum(info.name, _sample_members(info))
        if is_hooked(info):
            return type(info.name, (Hooked,), {})
        if info.has_base(_STRUCT):
            tagged = any(map(self._declares_tag, info.mro))
            return msgspec.defstruct(
                info.name, [], tag=info.fullname if tagged else None
            )
        if is_record(info):
            return dataclasses.make_dataclass(info.name, [])
        raise Unsupported(instance)

    def _declares_tag(self, info: TypeInfo) -> bool:
        """mypy's cache does not keep a class's keywords, so this reads the source."""
        if info.fullname == _STRUCT or not info.has_base(_STRUCT):
            return False
        if info.module_name not in self._tagged:
            text = self._read_module(info.module_name)
            self._tagged[info.module_name] = {
                node.name
                for node in (ast.walk(ast.parse(text)) if "tag" in text else ())
                if isinstance(node, ast.ClassDef)
                and any(each.arg in ("tag", "tag_field") for each in node.keywords)
            }
        return info.name in self._tagged[info.module_name]


def is_hooked(info: TypeInfo) -> bool:
    return any(map(info.has_base, _HOOKED))


def is_record(info: TypeInfo) -> bool:
    return any({"dataclass", "attrs"} & each.metadata.keys() for each in info.mro)


def fields_of(info: TypeInfo) -> Iterator[tuple[str, types.Type]]:
    """The fields of a struct, a dataclass or an attrs class."""
    for owner in info.mro:
        for kind in ("dataclass", "attrs"):
            for attribute in owner.metadata.get(kind, {}).get("attributes", ()):
                declared = info.get(attribute["name"])
                if declared and declared.type and not attribute.get("is_init_var"):
                    yield attribute["name"], declared.type


def _sample_members(info: TypeInfo) -> dict[str, object]:
    """One member for each kind of value that the enum has."""
    if info.has_base("builtins.str"):
        return {"TEXT": "text"}
    members: dict[str, object] = {}
    for name in () if info.has_base("builtins.int") else info.enum_members:
        node = info.names[name].node
        match types.get_proper_type(node.type if isinstance(node, Var) else None):
            case types.Instance(type=kind) if kind.has_base("builtins.str"):
                members["TEXT"] = "text"
            case types.Instance(type=kind) if kind.fullname in (
                "builtins.int",
                "enum.auto",
            ):
                members["NUMBER"] = 1
            case types.Instance() | types.TupleType():
                members["OTHER"] = 0.5
    return members or {"NUMBER": 1}
