"""How state values and history records are laid out, and how their types are written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from fsmgen.emit.literals import call
from fsmgen.emit.namespace import Namespace, fresh
from fsmgen.emit.statements import is_immutable
from fsmgen.model import names
from fsmgen.model.machine import Field, History, Machine, Record, State
from fsmgen.plans import shapes
from fsmgen.plans.plan import Plans, held_path, holder
from fsmgen.plans.shapes import Shape, Slot

# A longer chain of `|` nests too deeply for Python's compiler and for black.
_MAX_CHAIN = 64
# mypy takes quadratic time over each use of a union, so private code avoids larger ones.
_MAX_CHECKED = 40
# The alternatives of a `case` are tried in turn; past this many, their base is quicker.
_MAX_CASES = 16
# With more unchanged fields than this, copying a struct beats spelling it out.
_MAX_REPEATED = 3


class Values:
    def __init__(self, plans: Plans, py: Namespace) -> None:
        self.plans = plans
        self.py = py
        machine = plans.machine
        # A struct's fields with defaults have to come last.
        self.context = sorted(
            machine.context, key=lambda each: each.default is not None
        )
        self.variables = {
            region: py.new(f"{region.class_name}T")
            for state in machine.states
            if state.parallel
            for region in state.children
        }
        self.histories: dict[History, str] = {}
        self.records: dict[tuple[History, State], str] = {}
        # These name the unions of records that are too large for type checkers.
        self.record_aliases: dict[History, str] = {}
        for history, plan in plans.histories.items():
            parent = history.parent.class_name
            name = names.snake_case(f"{parent}_{history.name}")
            self.histories[history] = fresh(name, self.histories.values(), py.taken)
            for key in plan.resumptions:
                self.records[history, key] = py.new(f"_{parent}Was{key.class_name}")
            if len(plan.resumptions) > _MAX_CHECKED:
                self.record_aliases[history] = py.new(f"_{names.pascal_case(name)}")
        self.type_var = py.new("TypeVar") if "TypeVar" in py.declared else "TypeVar"
        # Set once some step has a cast that mypy may or may not find redundant.
        self.forgets_narrowing = False
        # Values that cannot be part of a cycle are cheaper without garbage collection.
        self.acyclic = all(
            is_immutable(f.annotation) for _, f in stored_fields(machine)
        )
        self.annotation = cache(self._annotation)

    def own_fields(self, state: State) -> list[Field]:
        """The fields in the value of an atomic or parallel state, in order."""
        return [each for holding in held_path(state) for each in holding.fields]

    def record_fields(self, history: History, key: State) -> dict[Field, str]:
        """The fields that a record holds, with their attributes."""
        states = self.plans.histories[history].remembered_states(key)
        counts = Counter(each.name for state in states for each in state.fields)
        return {
            each: (
                each.attribute
                if counts[each.name] == 1
                else f"{names.snake_case(state.class_name)}__{each.name}"
            )
            for state in states
            for each in state.fields
        }

    def record_regions(self, history: History, key: State) -> list[State]:
        return key.children if history.deep and key.parallel else []

    def build_state(
        self,
        state: State,
        field: Callable[[Field], str],
        region: Callable[[State], str],
        outer: Iterable[str],
    ) -> str:
        """`outer` gives the context and the history, which only outer values hold."""
        parts = [*map(field, self.own_fields(state)), *map(region, state.children)]
        return call(state.class_name, *parts, *(outer if is_outer(state) else ()))

    def build_record(
        self,
        history: History,
        key: State,
        field: Callable[[Field], str],
        region: Callable[[State], str],
    ) -> str:
        fields = self.record_fields(history, key).items()
        regions = self.record_regions(history, key)
        return call(
            self.records[history, key],
            *(f"{name}={field(each)}" for each, name in fields),
            *(f"{self.py.region(each)}={region(each)}" for each in regions),
        )

    def build_changed(
        self, class_name: str, old: str, attributes: list[str], changes: dict[str, str]
    ) -> str:
        """The struct at `old`, with some of its attributes changed."""
        if not changes:
            return old
        if len(attributes) - len(changes) > _MAX_REPEATED:
            named = (
                f"{each}={changes[each]}" for each in attributes if each in changes
            )
            return call(self.py["replace"], old, *named)
        return call(class_name, *(changes.get(e, f"{old}.{e}") for e in attributes))

    def any_of(self, state: State) -> str:
        """The type of everything that can stand for `state`."""
        if state.parent is None:
            return "State"
        return (
            names.union_name(state.class_name) if state.compound else state.class_name
        )

    def is_vast(self, state: State) -> bool:
        """Whether too many classes can stand for `state` to check each use of them."""
        return len(shapes.anything(state)) > _MAX_CHECKED

    def loosely(self, state: State) -> str:
        """`any_of`, for code that users never call."""
        return self.py["Any"] if self.is_vast(state) else self.any_of(state)

    def patterns(self, classes: list[str], base: str) -> str:
        """A `case` pattern that matches each of these classes."""
        return " | ".join(map(call, classes if len(classes) <= _MAX_CASES else [base]))

    def union(self, members: list[str]) -> str:
        if len(members) > _MAX_CHAIN:
            return f"{self.py['Union']}[{', '.join(members)}]"
        return " | ".join(members) or self.py["Never"]

    def alias(self, name: str, members: list[str]) -> str:
        line = f"{name}: {self.py['TypeAlias']} = {self.union(members)}"
        return line + "  # noqa: UP007" * (len(members) > _MAX_CHAIN)

    def record_classes(self, history: History) -> list[str]:
        keys = self.plans.histories[history].resumptions
        return [self.records[history, each] for each in keys]

    def record_union(self, history: History) -> str:
        return self.record_aliases.get(history) or self.union(
            self.record_classes(history)
        )

    def _annotation(self, slot: Slot) -> str:
        if isinstance(slot, State):
            return self.variables[slot]
        if not slot:
            return self.union([])
        members, left = [], set(slot)
        for shape in sorted(slot, key=shapes.sort_key):
            if shape not in left:
                continue
            group = self._widest_group(shape.state, left) if len(left) > 1 else None
            left -= shapes.anything(group) if group else {shape}
            members.append(self.any_of(group) if group else self._shape(shape))
        return self.union(members)

    def _widest_group(self, state: State, shapes_left: set[Shape]) -> State | None:
        """The outermost parent all of whose values are there, if it saves naming some."""
        group = None
        for parent in [*held_path(state)[-2::-1], *([holder(state)] * is_outer(state))]:
            members = shapes.anything(parent)
            if not members <= shapes_left:
                break
            if len(members) > (1 if parent.parent else 4):
                group = parent
        return group

    def _shape(self, shape: Shape) -> str:
        state = shape.state
        if all(
            slot == shapes.anything(r)
            for r, slot in zip(state.children, shape.regions, strict=True)
        ):
            return state.class_name
        return f"{state.class_name}[{', '.join(map(self.annotation, shape.regions))}]"


def stored_fields(machine: Machine) -> Iterator[tuple[str, Field]]:
    """Each field that a snapshot or a runner's queue can hold, with its class."""
    yield from (("Context", each) for each in machine.context)
    for symbol in machine.globals.values():
        if isinstance(symbol, Record):
            yield from ((names.identifier(symbol.name), each) for each in symbol.fields)
    events = [each for each in machine.events.values() if each.public]
    for owners in machine.states, events, machine.actions.values():
        yield from (
            (owner.class_name, each) for owner in owners for each in owner.fields
        )
    for job in machine.jobs.values():
        yield from ((job.class_name, each) for each in job.task.fields)


def is_outer(state: State) -> bool:
    return holder(state).parent is None
