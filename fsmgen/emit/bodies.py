"""Prints an inlined step as the body of a function."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fsmgen.emit import narrowing
from fsmgen.emit.literals import call, string
from fsmgen.emit.marks import unmarked
from fsmgen.emit.places import LocalPrinter
from fsmgen.emit.values import Values
from fsmgen.model import code
from fsmgen.model.machine import Event, Field, State
from fsmgen.plans import inline
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.inline import Node
from fsmgen.plans.plan import holder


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
    body.line(f"return {body.effects(f'{state.class_name}_resume')}")
    return body.lines


class _Body(LocalPrinter):
    def __init__(
        self,
        values: Values,
        state: State | None,
        event: Event | None,
        paired: bool,
        unread: set[Field],
    ) -> None:
        super().__init__(values, event, unread)
        self.state = state
        self.paired = paired
        self.known = Configuration(frozenset())
        self._step = f"{state.class_name}_{event.name}" if state and event else "start"
        self._tracks_moves = False
        # The branch that first asks what a region holds, if nothing else has asked.
        self._first_tests: dict[State, inline.Branch | None] = {}
        if state:
            self._bind(state, values.own_fields(state), "self")
        else:
            for each in values.context:
                self.take_parameter(each)

    def write(self, nodes: list[Node]) -> None:
        self._tracks_moves = any(
            isinstance(n, inline.Rest) and n.if_moved for n in nodes
        )
        if self._tracks_moves:
            self.line(f"{self.name('moved')} = False")
        self._nodes(nodes)

    def is_active(self, state: State, *, negated: bool) -> str:
        answer = self.known.holds(state)
        if answer is not None:
            return str(answer != negated)
        self._first_tests.update(dict.fromkeys(state.lineage()))
        test = region_test(self.values, state, "self")
        return f"not ({test})" if negated else test

    def _bind(self, state: State, fields: list[Field], place: str) -> None:
        """Find `fields`, and the regions of `state`, in the value at `place`."""
        for each in fields:
            self.places.put(each, f"{place}.{each.attribute}")
        for region in state.children if state.parallel else ():
            self.places.regions[region] = inner = f"{place}.{self.py.region(region)}"
            self._bind(region, region.fields, inner)

    def _nodes(self, nodes: list[Node]) -> None:
        for index, node in enumerate(nodes):
            match node:
                case inline.Run():
                    self._run(node)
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
                        with self.suite(f"if not {self.name('moved')}"):
                            self.line(
                                "return self, ()" if self.paired else "return self"
                            )
                    self._return(
                        self._value(self.values.plans.machine.root, node.known)
                    )

    def _run(self, node: inline.Run) -> None:
        self.known, written = node.known, code.fields_written(node.block)
        compared = narrowing.compared(code.expressions(node.block))
        unguarded = [each for each in compared if each not in node.guarded]
        hidden = self._forget_narrowing(unguarded, written)
        self.block(node.block)
        for each, (place, local) in hidden.items():
            self.places.put(each, place, local=local)
        self.places.narrowed.update(filter(narrowing.narrows_on_assignment, written))
        self.places.narrowed.update(written.intersection(compared))

    def _forget_narrowing(
        self, fields: list[Field], written: set[Field] | None = None
    ) -> dict[Field, tuple[str, bool]]:
        """Give the fields their declared types; return the places to go back to."""
        places, hidden = self.places, {}
        for each in fields:
            if each not in places.narrowed:
                continue
            self.values.forgets_narrowing = True
            annotation = string(unmarked(self.expression(each.annotation)))
            value = call(self.py["cast"], annotation, self.field(each))
            if written is None or each in written:
                self.assign(each, value)
                places.narrowed.discard(each)
            else:
                # The transition's own statements still rely on its guard.
                hidden[each] = self.field(each), each in places.local
                alias = self.name(f"{each.name}_{len(self.lines) + 1}")
                self.line(f"{alias} = {value}")
                places.put(each, alias)
        return hidden

    def _moved(self, node: inline.Moved) -> None:
        if node.region.children:
            value = self._value(node.region, node.known)
            self.line(f"{self._declare_region(node.region)} = {value}")
        if self._tracks_moves:
            self.line(f"{self.name('moved')} = True")

    def _declare_region(self, region: State) -> str:
        return self.declare(region, self.values.any_of(region))

    def _return(self, state: str) -> None:
        self.line(
            f"return {state}, {self.effects(self._step)}"
            if self.paired
            else f"return {state}"
        )

    def _store(self, values: dict[Field, ast.expr], later: list[Node]) -> None:
        texts = {each: self.argument(each, value) for each, value in values.items()}
        kept = [each for each in values if not self._can_wait(each, values, later)]
        tangled = any(
            code.fields_read([values[each]]) & self.places.local & set(kept[:index])
            for index, each in enumerate(kept)
        )
        if tangled:
            self.assign_together({each: texts[each] for each in kept})
        for each, value in values.items():
            if each not in kept:
                self.places.put(each, texts[each])
            elif not tangled:
                self.assign(each, texts[each])
            inherits = self.places.narrowed.intersection(narrowing.mentioned(value))
            if inherits or narrowing.narrows_on_assignment(each):
                self.places.narrowed.add(each)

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
            name = self.name(history)
            annotation = self.values.record_union(history)
            self.line(f"{self.declare(history, annotation)} = {record}")
            record = name
        self.places.recorded[history] = record

    def _branch(self, branch: inline.Branch) -> None:
        moving = []
        if branch.joins:
            inner = list(inline.walk([branch]))
            runs = (each for each in inner if isinstance(each, inline.Run))
            self.prepare_to_join([each for run in runs for each in run.block])
            moved = (each.region for each in inner if isinstance(each, inline.Moved))
            moving = [each for each in moved if each.children][:1]
        for region in moving:
            if not inline.ends([branch]):
                self.line(
                    f"{self._declare_region(region)} = {self.places.regions[region]}"
                )
        guards = [test for test, _ in branch.arms if isinstance(test, inline.Condition)]
        conditions = [each.value for each in guards]
        if branch.follows_up:
            compared = narrowing.compared(conditions)
            unions = filter(
                narrowing.narrows_on_assignment, code.fields_read(conditions)
            )
            self.prepare_to_test({*compared, *unions})
            self._forget_narrowing(compared)
        self.places.narrowed.update(
            f for e in conditions for f in narrowing.mentioned(e)
        )
        before, was_in_branch = self.places, self.in_branch
        self.in_branch |= branch.joins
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
            texts = [self._test(each, branch, alone=len(tests) == 1) for each in tests]
            note = getattr(tests[-1], "name", None)
            self._arm(word, " and ".join(filter(None, texts)) or None, body, note)
            word = "if" if word == "if" and ends else "elif"
            if branch.joins:
                before.narrowed |= self.places.narrowed
        self.places = before.copy()
        if branch.otherwise:
            self._arm(word, None, branch.otherwise)
        self.places, self.in_branch = before, was_in_branch
        for region in moving:
            self.places.regions[region] = self.name(region)

    def _arm(
        self, word: str, test: str | None, body: list[Node], note: str | None = None
    ) -> None:
        if test is None and word == "if":
            self._nodes(body)
            return
        with self.suite(f"{word} {test}" if test else "else", note):
            self._nodes(body)

    def _test(
        self, test: inline.Test, branch: inline.Branch, *, alone: bool
    ) -> str | None:
        """The condition, unless it is implied; what it proves is then within reach."""
        values = self.values
        match test:
            case inline.Condition():
                self.known = test.known
                self.places.narrowed.update(narrowing.mentioned(test.value))
                return (
                    self.expression(test.value) if alone else self.operand(test.value)
                )
            case inline.Holds(region=region, state=state):
                place = self.places.regions[region]
                fields = [each for s in state.below(region) for each in s.fields]
                if state is not region:
                    self._bind(state, fields, place)
                first = self._first_tests.setdefault(region, branch) is branch
                if test.implied:
                    return None
                # `is` fails several times quicker, but mypy objects to asking again.
                if first and not state.children:
                    return f"{self.py['type']}({place}) is {state.class_name}"
                return call(self.py["isinstance"], place, state.class_name)
            case inline.Remembers(history=history, key=key):
                place = f"self._history.{values.histories[history]}"
                if history.deep:
                    self._bind(key, [], place)
                for each, attribute in values.record_fields(history, key).items():
                    self.places.put(each, f"{place}.{attribute}")
                return f"{self.py['type']}({place}) is {values.records[history, key]}"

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
        if values.histories and (self.state or places.recorded):
            changes = {
                values.histories[each]: text for each, text in places.recorded.items()
            }
            attributes = list(values.histories.values())
            old = "self._history" if self.state else "_NO_HISTORY"
            yield values.build_changed("_History", old, attributes, changes)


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
        case [inline.Branch(arms=[arm], otherwise=[])]:
            return arm
    return None
