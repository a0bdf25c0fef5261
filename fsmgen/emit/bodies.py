"""Prints an inlined step as the body of a function.

A field stays where it is, in `self` or in a parameter, until the step changes it. From
then on a local variable holds it, and the new state is built from those at the end.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fsmgen.emit.literals import call, tuple_of
from fsmgen.emit.namespace import fresh
from fsmgen.emit.statements import BlockPrinter
from fsmgen.emit.values import Values
from fsmgen.model import code
from fsmgen.model.machine import Event, Field, History, State
from fsmgen.plans import inline
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.inline import Node
from fsmgen.plans.plan import holder


@dataclass(slots=True)
class _Places:
    """Where everything is, on one way through the function."""

    fields: dict[Field, str] = field(default_factory=dict)
    # The fields that are in their own local variables.
    local: set[Field] = field(default_factory=set)
    regions: dict[State, str] = field(default_factory=dict)
    recorded: dict[History, str] = field(default_factory=dict)
    # Effects are written straight into the result, unless something comes between.
    unlisted: list[tuple[str, set[Field]]] = field(default_factory=list)
    has_list: bool = False

    def copy(self) -> _Places:
        return _Places(
            dict(self.fields),
            set(self.local),
            dict(self.regions),
            dict(self.recorded),
            list(self.unlisted),
            self.has_list,
        )


def print_body(
    values: Values,
    nodes: list[Node],
    state: State | None,
    event: Event | None,
    *,
    paired: bool,
) -> list[str]:
    """With no state, this is `start`. If `paired`, effects are returned too."""
    body = _Body(values, state, event, paired, unread=set())
    body.write(nodes)
    if unread := body.unread():
        body = _Body(values, state, event, paired, unread)
        body.write(nodes)
    return body.lines


def print_effects(values: Values, nodes: list[Node], state: State) -> list[str]:
    """The body of a function that returns only the effects of `nodes`."""
    body = _Body(values, state, None, paired=True, unread=set())
    body.known = Configuration.at(state)
    body.write(nodes)
    body.line(f"return {body.effects()}")
    return body.lines


class _Body(BlockPrinter):
    def __init__(
        self,
        values: Values,
        state: State | None,
        event: Event | None,
        paired: bool,
        unread: set[Field],
    ) -> None:
        super().__init__(values.py)
        self.values = values
        self.state = state
        self.paired = paired
        self.places = _Places()
        self.known = Configuration(frozenset())
        self._unread = unread
        self._read: set[Field] = set()
        self._variables: dict[Field | State | History | str, str] = {}
        self._declared: set[str] = set()
        self._names = {
            "self",
            *(each.attribute for each in (event.fields if event else ())),
        }
        self._in_branch = False
        self._tracks_moves = False
        if state:
            self._bind(state, values.own_fields(state), "self")
            return
        for each in values.context:
            self.places.fields[each] = self._variables[each] = each.attribute
            self.places.local.add(each)
            self._declared.add(each.attribute)
            self._names.add(each.attribute)

    def unread(self) -> set[Field]:
        return {
            each for each in self._variables if isinstance(each, Field)
        } - self._read

    def write(self, nodes: list[Node]) -> None:
        self._tracks_moves = any(
            isinstance(n, inline.Rest) and n.if_moved for n in nodes
        )
        if self._tracks_moves:
            self.line(f"{self._name('moved')} = False")
        self._nodes(nodes)

    def field(self, field: Field) -> str:
        if field in self.places.local:
            self._read.add(field)
        return self.places.fields.get(field) or f"self.context.{field.attribute}"

    def event_field(self, field: Field) -> str:
        return field.attribute

    def current_event(self, event: Event) -> str:
        return call(event.class_name, *map(self.event_field, event.fields))

    def is_active(self, state: State) -> str:
        answer = self.known.holds(state)
        return (
            region_test(self.values, state, "self") if answer is None else str(answer)
        )

    def variable(self, field: Field) -> str | None:
        if field not in self.places.local:
            return None
        self._list_effects_reading(field)
        return self.field(field)

    def assign(self, field: Field, value: str) -> None:
        self._list_effects_reading(field)
        self.line(f"{self._declare_field(field)} = {value}")
        self.places.fields[field] = self._name(field)
        self.places.local.add(field)

    def add_effect(self, statement: code.Effect, value: str) -> None:
        reads = code.fields_read(code.expressions([statement])) & self.places.local
        self.places.unlisted.append((value, reads))
        if self._in_branch:
            self._list_effects()

    def branches(self, statement: code.If) -> None:
        self._prepare_to_join([statement])
        outer, self._in_branch = self._in_branch, True
        super().branches(statement)
        self._in_branch = outer

    def effects(self) -> str:
        last = [value for value, _ in self.places.unlisted]
        if not self.places.has_list:
            return tuple_of(last)
        listed = self._name("effects")
        return (
            tuple_of([f"*{listed}", *last]) if last else call(self.py["tuple"], listed)
        )

    def _name(self, key: Field | State | History | str) -> str:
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

    def _declare(self, name: str, annotation: str) -> str:
        """The name, with its annotation if this is its first assignment."""
        if name in self._declared:
            return name
        self._declared.add(name)
        return f"{name}: {annotation}"

    def _declare_field(self, field: Field) -> str:
        return self._declare(self._name(field), self.expression(field.annotation))

    def _bind(self, state: State, fields: list[Field], place: str) -> None:
        """Find `fields`, and the regions of `state`, in the value at `place`."""
        for each in fields:
            self._place(each, f"{place}.{each.attribute}")
        for region in state.children if state.parallel else ():
            self.places.regions[region] = inner = f"{place}.{self.py.region(region)}"
            self._bind(region, region.fields, inner)

    def _place(self, field: Field, place: str) -> None:
        self.places.fields[field] = place
        self.places.local.discard(field)

    def _list_effects_reading(self, field: Field) -> None:
        if any(field in reads for _, reads in self.places.unlisted):
            self._list_effects()

    def _list_effects(self) -> None:
        places, name = self.places, self._name("effects")
        values = [value for value, _ in places.unlisted]
        if not places.has_list:
            target = self._declare(name, f"{self.py['list']}[Effect]")
            self.line(f"{target} = [{', '.join(values)}]")
        else:
            for value in values:
                self.line(f"{name}.append({value})")
        places.unlisted, places.has_list = [], True

    def _prepare_to_join(self, block: Sequence[code.Statement]) -> None:
        """Before ways part that meet again, give what they change a common place."""
        written = [s.field for s in code.flatten(block) if isinstance(s, code.Assign)]
        if code.has_effects(block):
            self._list_effects()
        for each in dict.fromkeys(written):
            self._list_effects_reading(each)
            visible = each in self.places.fields or each in self.values.context
            if visible and each not in self.places.local:
                self.assign(each, self.field(each))

    def _nodes(self, nodes: list[Node]) -> None:
        for index, node in enumerate(nodes):
            match node:
                case inline.Run():
                    self.known = node.known
                    self.block(node.block)
                case inline.Store():
                    self.known = node.known
                    self._store(node.values, nodes[index + 1 :])
                case inline.Remember():
                    self._remember(node)
                case inline.Branch():
                    self._branch(node)
                case inline.Moved():
                    self._moved(node)
                case inline.Stay():
                    self._return("self")
                case inline.Rest():
                    if node.if_moved:
                        with self.suite(f"if not {self._name('moved')}"):
                            self.line(
                                "return self, ()" if self.paired else "return self"
                            )
                    self._return(
                        self._value(self.values.plans.machine.root, node.known)
                    )

    def _moved(self, node: inline.Moved) -> None:
        if node.region.children:
            value = self._value(node.region, node.known)
            self.line(f"{self._declare_region(node.region)} = {value}")
        if self._tracks_moves:
            self.line(f"{self._name('moved')} = True")

    def _declare_region(self, region: State) -> str:
        return self._declare(self._name(region), self.values.any_of(region))

    def _return(self, state: str) -> None:
        self.line(
            f"return {state}, {self.effects()}" if self.paired else f"return {state}"
        )

    def _store(self, values: dict[Field, ast.expr], later: list[Node]) -> None:
        texts = {each: self.argument(each, value) for each, value in values.items()}
        kept = [each for each in values if not self._can_wait(each, values, later)]
        tangled = any(
            code.fields_read([values[each]]) & self.places.local & set(kept[:index])
            for index, each in enumerate(kept)
        )
        if tangled:
            for each in kept:
                self._list_effects_reading(each)
                if ":" in (declaration := self._declare_field(each)):
                    self.line(declaration)
            targets = ", ".join(map(self._name, kept))
            self.line(f"{targets} = {', '.join(texts[each] for each in kept)}")
        for each in values:
            if each not in kept:
                self._place(each, texts[each])
            elif tangled:
                self.places.fields[each] = self._name(each)
                self.places.local.add(each)
            else:
                self.assign(each, texts[each])

    def _can_wait(
        self, field: Field, values: dict[Field, ast.expr], later: list[Node]
    ) -> bool:
        """Whether the value can be written where it is used, with no variable."""
        value = values[field]
        sources = code.fields_read([value])
        if (
            isinstance(value, code.EventRef | code.FieldRef)
            and not sources & self.places.local
        ):
            return True
        if sources & self.places.local & (values.keys() - {field}):
            return False
        for node in later:
            match node:
                case inline.Run(block=block):
                    read = code.fields_read(code.expressions(block))
                    if field in read or code.fields_written(block) & {field, *sources}:
                        return False
                case inline.Rest() | inline.Moved():
                    return any(field in each.fields for each in node.known.active)
                case _:
                    break
        return False

    def _remember(self, node: inline.Remember) -> None:
        history = node.history
        record = self.values.build_record(
            history, node.key, self.field, lambda each: self._value(each, node.known)
        )
        if self.places.local - set(self.values.context):
            name = self._name(history)
            annotation = self.values.record_union(history)
            self.line(f"{self._declare(name, annotation)} = {record}")
            record = name
        self.places.recorded[history] = record

    def _branch(self, branch: inline.Branch) -> None:
        moving = []
        if branch.joins:
            inner = list(inline.walk([branch]))
            runs = (each for each in inner if isinstance(each, inline.Run))
            self._prepare_to_join([each for run in runs for each in run.block])
            moved = (each.region for each in inner if isinstance(each, inline.Moved))
            moving = [each for each in moved if each.children][:1]
        for region in moving:
            if not inline.ends([branch]):
                self.line(
                    f"{self._declare_region(region)} = {self.places.regions[region]}"
                )
        before, was_in_branch = self.places, self._in_branch
        self._in_branch |= branch.joins
        last = branch.arms[-1][0]
        has_else = branch.otherwise or (isinstance(last, inline.Holds) and last.implied)
        word = "if"
        for test, body in branch.arms:
            self.places = before.copy()
            tests, ends = [test], _returns(body)
            # `if a: if b:` reads better as `if a and b:`, unless an `else` relies on it.
            while (inner_arm := _only_arm(body)) and (
                not has_else or (test is last and not branch.otherwise)
            ):
                tests.append(inner_arm[0])
                body = inner_arm[1]
            texts = [self._test(each, alone=len(tests) == 1) for each in tests]
            self._arm(word, " and ".join(filter(None, texts)) or None, body)
            word = "if" if word == "if" and ends else "elif"
        self.places = before.copy()
        if branch.otherwise:
            self._arm(word, None, branch.otherwise)
        self.places, self._in_branch = before, was_in_branch
        for region in moving:
            self.places.regions[region] = self._name(region)

    def _arm(self, word: str, test: str | None, body: list[Node]) -> None:
        if test is None and word == "if":
            self._nodes(body)
            return
        with self.suite(f"{word} {test}" if test else "else"):
            self._nodes(body)

    def _test(self, test: inline.Test, *, alone: bool) -> str | None:
        """The condition, unless it is implied; what it proves is then within reach."""
        values, is_instance = self.values, self.py["isinstance"]
        match test:
            case inline.Condition():
                self.known = test.known
                return (
                    self.expression(test.value) if alone else self.operand(test.value)
                )
            case inline.Holds(region=region, state=state):
                place = self.places.regions[region]
                fields = [each for s in state.below(region) for each in s.fields]
                if state is not region:
                    self._bind(state, fields, place)
                return (
                    None if test.implied else call(is_instance, place, state.class_name)
                )
            case inline.Remembers(history=history, key=key):
                place = f"self._history.{values.histories[history]}"
                if history.deep:
                    self._bind(key, [], place)
                for each, attribute in values.record_fields(history, key).items():
                    self._place(each, f"{place}.{attribute}")
                return call(is_instance, place, values.records[history, key])

    def _value(self, top: State, known: Configuration) -> str:
        if top in known.opaque:
            return self.places.regions[top]
        return self.values.build_state(
            known.alternative(top),
            self.field,
            lambda region: self._value(region, known),
            self._outer_parts(),
        )

    def _outer_parts(self) -> Iterator[str]:
        values, places = self.values, self.places
        if values.context:
            changes = {
                e.attribute: self.field(e) for e in values.context if e in places.fields
            }
            attributes = [each.attribute for each in values.context]
            yield values.build_changed("Context", "self.context", attributes, changes)
        if values.histories and self.state:
            changes = {
                values.histories[each]: text for each, text in places.recorded.items()
            }
            attributes = list(values.histories.values())
            yield values.build_changed("_History", "self._history", attributes, changes)


def region_test(values: Values, state: State, place: str) -> str:
    """Whether `state`, which lies in a region, is active in the value at `place`."""
    py = values.py
    regions = [each for each in state.lineage() if each is holder(each)][-2::-1]
    inner = [each.parent for each in regions[1:]]
    tests = []
    for region, held in zip(regions, [*inner, state], strict=True):
        place += f".{py.region(region)}"
        if held and held is not region:
            tests.append(call(py["isinstance"], place, held.class_name))
    return " and ".join(tests) or "True"


def _returns(nodes: list[Node]) -> bool:
    moves = any(isinstance(each, inline.Moved) for each in inline.walk(nodes))
    return inline.ends(nodes) and not moves


def _only_arm(nodes: list[Node]) -> tuple[inline.Test, list[Node]] | None:
    match nodes:
        case [inline.Branch(arms=[arm], otherwise=[], joins=False)]:
            return arm
    return None
