"""Where an inlined step keeps its data.

A field stays where it is, in `self` or in a parameter, until the step changes it. From
then on a local variable holds it, and the new state is built from those at the end.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fsmgen.emit.literals import call, tuple_of
from fsmgen.emit.namespace import fresh
from fsmgen.emit.narrowing import narrows_on_assignment
from fsmgen.emit.statements import BlockPrinter
from fsmgen.emit.values import Values
from fsmgen.model import code
from fsmgen.model.machine import Event, Field, History, State

Variable = Field | State | History | str

# A longer tuple of constants is itself worth building only once.
_MAX_REBUILT = 3


class Unlisted(NamedTuple):
    value: str
    reads: set[Field]
    # The fields that it reads from local variables.
    variables: set[Field]


@dataclass(slots=True)
class Places:
    """Where everything is, on one way through the function."""

    fields: dict[Field, str] = field(default_factory=dict)
    # The fields that are in their own local variables.
    local: set[Field] = field(default_factory=set)
    # The fields whose type a checker may by now take to be narrower than declared.
    narrowed: set[Field] = field(default_factory=set)
    regions: dict[State, str] = field(default_factory=dict)
    recorded: dict[History, str] = field(default_factory=dict)
    # Effects are written straight into the result, unless something comes between.
    unlisted: list[Unlisted] = field(default_factory=list)
    has_list: bool = False

    def copy(self) -> Places:
        return Places(
            dict(self.fields),
            set(self.local),
            set(self.narrowed),
            dict(self.regions),
            dict(self.recorded),
            list(self.unlisted),
            self.has_list,
        )

    def put(self, field: Field, place: str, *, local: bool = False) -> None:
        self.fields[field] = place
        (self.local.add if local else self.local.discard)(field)


class LocalPrinter(BlockPrinter):
    """`unread` are the fields that an earlier pass assigned but never read."""

    def __init__(self, values: Values, event: Event | None, unread: set[Field]) -> None:
        super().__init__(values.py)
        self.values = values
        self.places = Places()
        self.in_branch = False
        self._unread = unread
        self._read: set[Field] = set()
        self._variables: dict[Variable, str] = {}
        self._declared: set[str] = set()
        self._names = {"self"}
        self._names.update(each.attribute for each in (event.fields if event else ()))

    def unread(self) -> set[Field]:
        return {
            each for each in self._variables if isinstance(each, Field)
        } - self._read

    def take_parameter(self, field: Field) -> None:
        self._variables[field] = field.attribute
        self._declared.add(field.attribute)
        self._names.add(field.attribute)
        self.places.put(field, field.attribute, local=True)

    def field(self, field: Field) -> str:
        if field in self.places.local:
            self._read.add(field)
        return self.places.fields.get(field) or f"self.context.{field.attribute}"

    def event_field(self, field: Field) -> str:
        return field.attribute

    def current_event(self, event: Event) -> str:
        return call(event.class_name, *map(self.event_field, event.fields))

    def variable(self, field: Field) -> str | None:
        if field not in self.places.local:
            return None
        self._list_effects_reading(field)
        return self.field(field)

    def assign(self, field: Field, value: str) -> None:
        self.assign_together({field: value})

    def assign_together(self, values: dict[Field, str]) -> None:
        targets = []
        for each in values:
            self._list_effects_reading(each)
            target = self.declare(each, self.expression(each.annotation))
            # mypy does not narrow a variable by the assignment that declares it.
            apart = len(values) > 1 or narrows_on_assignment(each)
            if apart and target != self.name(each):
                self.line(target)
            targets.append(self.name(each) if apart else target)
        self.line(f"{', '.join(targets)} = {', '.join(values.values())}")
        for each in values:
            self.places.put(each, self.name(each), local=True)

    def add_effect(self, statement: code.Effect, value: str) -> None:
        reads = code.fields_read(code.expressions([statement]))
        self.places.unlisted.append(Unlisted(value, reads, reads & self.places.local))
        if self.in_branch:
            self._list_effects()

    def branches(self, statement: code.If) -> None:
        self.prepare_to_join([statement])
        outer, self.in_branch = self.in_branch, True
        super().branches(statement)
        self.in_branch = outer

    def effects(self, step: str) -> str:
        """`step` names the function, in case its effects deserve a constant."""
        last = [each.value for each in self.places.unlisted]
        if not self.places.has_list:
            if len(last) > _MAX_REBUILT and self.py.constants.keys() >= set(last):
                return self.py.constant(f"{step}_effects", tuple_of(last))
            return tuple_of(last)
        listed = self.name("effects")
        return (
            tuple_of([f"*{listed}", *last]) if last else call(self.py["tuple"], listed)
        )

    def name(self, key: Variable) -> str:
        if key not in self._variables:
            match key:
                case Field():
                    wanted = (
                        f"_unused_{key.name}" if key in self._unread else key.attribute
                    )
                case State():
                    wanted = self.py.region(key)
                case History():
                    wanted = self.values.histories[key]
                case _:
                    wanted = key
            if wanted in self._names or wanted in self.py.taken:
                wanted = f"new_{wanted}"
            self._variables[key] = fresh(wanted, self._names, self.py.taken)
            self._names.add(self._variables[key])
        return self._variables[key]

    def declare(self, key: Variable, annotation: str) -> str:
        """The variable's name, with its annotation if this is its first assignment."""
        name = self.name(key)
        if name in self._declared:
            return name
        self._declared.add(name)
        return f"{name}: {annotation}"

    def prepare_to_join(self, block: Sequence[code.Statement]) -> None:
        """Before ways part that meet again, give what they change a common place."""
        written = [s.field for s in code.flatten(block) if isinstance(s, code.Assign)]
        if code.has_effects(block):
            self._list_effects()
        for each in dict.fromkeys(written):
            self._list_effects_reading(each)
            visible = each in self.places.fields or each in self.values.context
            if visible and each not in self.places.local:
                self.assign(each, self.field(each))

    def prepare_to_test(self, fields: set[Field]) -> None:
        """A later test must not change the types that an effect's arguments have."""
        if any(each.reads & fields for each in self.places.unlisted):
            self._list_effects()

    def _list_effects_reading(self, field: Field) -> None:
        if any(field in each.variables for each in self.places.unlisted):
            self._list_effects()

    def _list_effects(self) -> None:
        places = self.places
        values = [each.value for each in places.unlisted]
        if places.has_list:
            for value in values:
                self.line(f"{self.name('effects')}.append({value})")
        else:
            target = self.declare("effects", f"{self.py['list']}[Effect]")
            self.line(f"{target} = [{', '.join(values)}]")
        places.unlisted, places.has_list = [], True
