"""Refuse the types that a snapshot could not load back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect
from mypy import types
from mypy.messages import format_type_bare
from mypy.nodes import MypyFile, TypeInfo
from mypy.options import Options

from fsmgen.diagnostics import Report
from fsmgen.emit.draft import Draft
from fsmgen.typecheck.stand_ins import (
    Hooked,
    StandIns,
    Unsupported,
    fields_of,
    is_hooked,
    is_record,
)

_KEY_KINDS = (
    *(inspect.AnyType, inspect.StrType, inspect.IntType, inspect.FloatType),
    *(inspect.EnumType, inspect.LiteralType, inspect.BytesType, inspect.UUIDType),
    *(inspect.DateTimeType, inspect.DateType, inspect.TimeType, inspect.TimeDeltaType),
    *(inspect.DecimalType, inspect.CustomType),
)
_MAPPINGS = ("builtins.dict", "typing.Mapping", "typing.MutableMapping")
_SEQUENCES = ("typing.Sequence", "typing.Collection")
_ONE_FIELD_EACH = "keep one of them, or give each a field of its own that may be None"
# What msgspec says that a union has too many of, and their form in JSON.
_AMBIGUITIES = {
    "one str": "strings",
    "one int": "integers",
    "one array": "arrays",
    "one dict": "objects",
    "tagged": "objects",
}


class Fault(NamedTuple):
    reason: str
    remedy: str


class Storability:
    def __init__(self, read_module: Callable[[str], str]) -> None:
        self._stand_ins = StandIns(read_module)
        self._options = Options()

    def check(self, draft: Draft, module: MypyFile, report: Report) -> None:
        owners = {
            field.owner: node
            for field in draft.stored_fields
            if isinstance(node := module.names[field.owner].node, TypeInfo)
        }
        # The fields of the spec's own records are reported where they are declared.
        records = {types.Instance(info, []) for info in owners.values()}
        known: dict[types.Type, Fault | None] = {}
        for field in draft.stored_fields:
            declared = owners[field.owner].get(field.name)
            if not declared or not declared.type:
                continue
            if declared.type not in known:
                known[declared.type] = self._fault(declared.type, set(records))
            if fault := known[declared.type]:
                message = f"a snapshot cannot hold this type: {fault.reason}"
                report.error(field.spec, "unstorable-type", message, fault.remedy)
            elif not _is_message(owners[field.owner]) and _loads_as_list(declared.type):
                report.warning(
                    field.spec,
                    "loads-as-list",
                    "this loads back as a list, so `to_json` refuses a tuple in it",
                    "say which it holds, as in `list[int]` or `tuple[int, ...]`",
                )

    def _fault(self, given: types.Type, seen: set[types.Type]) -> Fault | None:
        if given in seen:
            return None
        seen.add(given)
        found = types.get_proper_type(given)
        for field, part in _parts(found):
            fault = self._fault(part, seen)
            if fault and field:
                where = f"in the field `{field}` of {self._name(found)}"
                return fault._replace(reason=f"{where}, {fault.reason}")
            if fault:
                return fault
        try:
            refusal = _refusal(self._stand_ins.of(found))
        except Unsupported as error:
            return self._unsupported(types.get_proper_type(error.culprit))
        return self._refused(found, refusal) if refusal else self._bad_key(found)

    def _unsupported(self, culprit: types.ProperType) -> Fault:
        name = self._name(culprit)
        if isinstance(culprit, types.FunctionLike | types.TypeType):
            return Fault(
                f"{name} is code, not data",
                "store a name or an enum member, and declare what it does as an action",
            )
        if isinstance(culprit, types.LiteralType):
            kind = self._name(culprit.fallback)
            return Fault(f"{name} cannot be loaded from JSON", f"use {kind} itself")
        if isinstance(culprit, types.Instance) and culprit.type.has_base(
            "typing.Iterable"
        ):
            remedy = "use a plain `list`, `tuple`, `set`, `dict` or `str`"
        else:
            remedy = (
                "use a record, a dataclass, an attrs class, a msgspec struct or a"
                " pydantic model; for a live object, store its id"
            )
        return Fault(f"{name} has no JSON form", remedy)

    def _refused(self, found: types.ProperType, refusal: str) -> Fault:
        name = self._name(found)
        if not isinstance(found, types.UnionType):
            return Fault(
                f"the values of {name} are neither all strings nor all integers",
                "give its members values of one of those kinds",
            )
        reason = f"the members of {name} cannot be told apart when loading"
        form = next(
            (form for key, form in _AMBIGUITIES.items() if key in refusal), None
        )
        if form:
            which = "they are both" if len(found.items) == 2 else "several are"
            reason += f", since {which} saved as {form}"
        return Fault(reason, _ONE_FIELD_EACH)

    def _bad_key(self, found: types.ProperType) -> Fault | None:
        """msgspec looks at the type of a dict's keys only when it meets a key."""
        if (
            not isinstance(found, types.Instance)
            or found.type.fullname not in _MAPPINGS
        ):
            return None
        key = self._stand_ins.of(found.args[0])
        if isinstance(key, type) and issubclass(key, Hooked):
            return None
        if isinstance(inspect.type_info(key), _KEY_KINDS):
            return None
        return Fault(
            f"{self._name(found.args[0])} cannot be the key of a JSON object",
            "use strings, numbers, an enum, dates or UUIDs as keys, or a list of records",
        )

    def _name(self, found: types.Type) -> str:
        return f"`{format_type_bare(found, self._options)}`"


def _is_message(owner: TypeInfo) -> bool:
    """Events and effects are no part of a state, and may well take any sequence."""
    return any(base.name in ("_Event", "_Effect") for base in owner.mro)


def _loads_as_list(given: types.Type) -> bool:
    """Looks only at the type as it is written, not into aliases and classes."""
    if isinstance(given, types.TypeAliasType):
        return False
    match found := types.get_proper_type(given):
        case types.Instance(type=info):
            return info.fullname in _SEQUENCES or any(map(_loads_as_list, found.args))
        case types.UnionType(items=items) | types.TupleType(items=items):
            return any(map(_loads_as_list, items))
    return False


@cache
def _refusal(stand_in: Any) -> str | None:
    try:
        msgspec.json.Decoder(stand_in)
    except TypeError as error:
        return str(error)
    return None


def _parts(found: types.ProperType) -> Iterator[tuple[str | None, types.Type]]:
    """The types directly inside `found`, each with its field's name if it has one."""
    match found:
        case types.UnionType(items=items) | types.TupleType(items=items):
            yield from ((None, item) for item in items)
        case types.TypedDictType():
            yield from found.items.items()
        case types.Instance(type=info) if not is_hooked(info):
            inner = info.bases if info.is_newtype else found.args
            yield from ((None, each) for each in inner)
            if is_record(info):
                yield from fields_of(info)
