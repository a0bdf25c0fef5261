"""The committed file that says what each version of a machine has stored.

Every later release must read it, so a change of meaning needs a new `FORMAT`.
"""

from __future__ import annotations

import ast
from typing import TypeAlias

import msgspec
from msgspec import Struct

FORMAT = 1

# Ends the key of a field that came later, so that some stored values lack it.
LATE = "?"

# Each field's JSON key, with its type.
Fields: TypeAlias = dict[str, str]


class _Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Timer(_Part):
    after: str
    targets: list[str] = []


class Value(_Part):
    """A state's data, its ancestors' included, or what a history remembers of it."""

    fields: Fields = {}
    regions: list[str] = []


class StateShape(Value):
    """A compound state is stored only as one of its descendants, so it has no data."""

    parent: str | None = None
    # The region that holds the value, which for a region itself is its own name.
    region: str | None = None
    compound: bool = False
    # In the order of the spec, which decides their names.
    timers: dict[str, Timer] = {}
    runs: list[str] = []


class Shape(_Part):
    """All that one version stores, by stored name."""

    context: Fields = {}
    states: dict[str, StateShape] = {}
    histories: dict[str, dict[str, Value]] = {}
    events: dict[str, Fields] = {}
    actions: dict[str, Fields] = {}
    tasks: dict[str, Fields] = {}
    records: dict[str, Fields] = {}
    enums: dict[str, list[str]] = {}
    # What the next version does with this one's data. A timer moved to None is gone.
    upgraded: bool = False
    moved_timers: dict[str, str | None] = {}

    def all_fields(self) -> list[Fields]:
        remembered = [v for each in self.histories.values() for v in each.values()]
        tables = self.events, self.actions, self.tasks, self.records
        return [
            self.context,
            *(each.fields for each in (*self.states.values(), *remembered)),
            *(fields for table in tables for fields in table.values()),
        ]


class _Header(Struct):
    format: int


class Record(_Header, forbid_unknown_fields=True):
    machine: str
    versions: dict[int, Shape]


def read(text: str) -> Record:
    """Raises ValueError, saying what is wrong."""
    try:
        found = msgspec.json.decode(text, type=_Header).format
        if found != FORMAT:
            raise ValueError(f"it has format {found}, and this fsmgen reads {FORMAT}")
        record = msgspec.json.decode(text, type=Record)
        for shape in record.versions.values():
            for fields in shape.all_fields():
                for annotation in fields.values():
                    ast.parse(annotation, mode="eval")
        return record
    except SyntaxError as error:
        raise ValueError(f"`{error.text}` is not a type") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def write(record: Record) -> str:
    return msgspec.json.format(msgspec.json.encode(record), indent=2).decode() + "\n"
