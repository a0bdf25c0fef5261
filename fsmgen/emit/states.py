"""The classes of states and history records, and the functions that narrow regions."""

from __future__ import annotations

from collections.abc import Iterator

from fsmgen.emit.bodies import print_effects, region_test
from fsmgen.emit.literals import call, string, tuple_of
from fsmgen.emit.methods import Steps
from fsmgen.emit.structs import Class, Function, field_lines, literal_variable, struct
from fsmgen.emit.values import is_outer
from fsmgen.model import names
from fsmgen.model.machine import History, State
from fsmgen.plans import shapes
from fsmgen.plans.configuration import Configuration
from fsmgen.plans.inline import Node, Run
from fsmgen.plans.plan import alternatives, holder
from fsmgen.plans.regions import restarts
from fsmgen.plans.shapes import Shape


def region_key(node: State | History) -> str:
    """The JSON key of a region or a history; no field's can look like it."""
    return string(f"@{node.stored}")


class States:
    def __init__(self, steps: Steps) -> None:
        self.steps = steps
        self.values = steps.values
        self.plans = steps.values.plans
        self.py = steps.py
        self.printer = steps.printer
        self.driver = steps.driver

    def definitions(self, parent: State) -> Iterator[Class | list[str]]:
        """Each class after those that it needs: its base, or its regions."""
        for state in parent.children:
            if state.parallel:
                yield from self.definitions(state)
                yield [self._variable(each) for each in state.children]
            yield self._class(state)
            if state.compound:
                yield from self.definitions(state)
                yield [self.alias(self.values.any_of(state), alternatives(state))]

    def alias(self, name: str, states: list[State]) -> str:
        return self.values.alias(name, [each.class_name for each in states])

    def any_value(self) -> str:
        """The type of the outer values, and of the regions that can hold a parallel state."""
        nesting = (
            r for r in self.values.variables if any(e.parallel for e in alternatives(r))
        )
        return self.values.union(["State", *map(self.values.any_of, nesting)])

    def records(self) -> Iterator[Class]:
        values = self.values
        for (history, key), name in values.records.items():
            options = ["kw_only=True", 'tag_field="@was"', f"tag={string(key.stored)}"]
            record = struct(name, self.py["Struct"], None, *options)
            record.decorator = self.py["final"]
            fields = values.record_fields(history, key)
            regions = values.record_regions(history, key)
            lines = field_lines(self.printer, fields)
            lines += (self._region(each, values.any_of(each)) for each in regions)
            record.groups = [lines]
            if self.driver:
                record.methods = [self.driver.load(key, fields, regions)]
            yield record

    def history_fields(self) -> Iterator[str]:
        for history, attribute in self.values.histories.items():
            default = call(
                self.py["field"], "default=None", f"name={region_key(history)}"
            )
            yield f"{attribute}: {self.values.record_union(history)} | None = {default}"

    def narrowers(self) -> Iterator[Function]:
        for state in self.plans.machine.states:
            if is_outer(state) or holder(state) is state:
                continue
            outer = [each for each in state.lineage() if each.parallel][-1]
            narrow = _holding(outer, state)
            kept = {each for each in narrow.regions if isinstance(each, State)}
            slots = (e if e in kept else shapes.anything(e) for e in outer.children)
            given, proved = (
                self.values.annotation(frozenset([each]))
                for each in (Shape(outer, tuple(slots)), narrow)
            )
            test = region_test(self.values, state, "state")
            if any(map(self.values.is_vast, outer.children)):
                test = f"StateName.{state.member} in active(state)"
            yield Function(
                names.narrower_name(state.class_name),
                [f"state: {given}"],
                f"{self.py['TypeGuard']}[{proved}]",
                [f"return {test}"],
            )

    def _variable(self, region: State) -> str:
        name, bound = self.values.variables[region], self.values.any_of(region)
        options = f"bound={bound}", f"default={bound}", "covariant=True"
        return f"{name} = {call(self.values.type_var, string(name), *options)}"

    def _region(self, region: State, annotation: str) -> str:
        options = call(self.py["field"], f"name={region_key(region)}")
        return f"{self.py.region(region)}: {annotation} = {options}"

    def _class(self, state: State) -> Class:
        parent, values, outer = state.parent, self.values, is_outer(state)
        assert parent is not None
        if parent.compound and parent.parent:
            base = parent.class_name
        else:
            base = "_State" if outer else "_Region"
        made = struct(state.class_name, base, state.doc)
        fields = field_lines(self.printer, state.fields, "state", defaults=False)
        if state.compound:
            made.groups = [fields]
            return made
        made.bases.append(f"tag={string(state.stored)}")
        if not outer and not state.parallel:
            made.decorator = self.py["final"]
        if state.parallel:
            variables = ", ".join(values.variables[each] for each in state.children)
            made.bases.insert(1, f"{self.py['Generic']}[{variables}]")
            fields += (self._region(e, values.variables[e]) for e in state.children)
        if outer and values.context:
            fields.append("context: Context")
        if outer and values.histories:
            fields.append("_history: _History = _NO_HISTORY")
        name = literal_variable(self.printer, "NAME", f"StateName.{state.member}")
        made.groups = [[name], fields]
        if outer:
            made.methods += [*self.steps.of(state), *self._resume(state)]
        if self.driver:
            own = {each: each.attribute for each in values.own_fields(state)}
            made.methods.append(self.driver.load(state, own, state.children))
        if state.parallel:
            made.methods.append(self._leaves(state))
        return made

    def _leaves(self, state: State) -> Function:
        parts = [
            (
                f"*_leaves(self.{self.py.region(region)})"
                if any(each.parallel for each in alternatives(region))
                else f"self.{self.py.region(region)}.NAME"
            )
            for region in state.children
        ]
        returns = f"{self.py['tuple']}[StateName, ...]"
        receiver = f"self: {state.class_name}"
        return Function("_leaves", [receiver], returns, [f"return {tuple_of(parts)}"])

    def _resume(self, state: State) -> list[Function]:
        known = Configuration.at(state)
        path = state.below(self.plans.machine.root)
        nodes: list[Node] = [Run(each.starts, known) for each in path if each.starts]
        nodes += restarts(self.plans, state, known)
        if not nodes:
            return []
        receiver = f"self: {state.class_name}" if state.parallel else "self"
        body = print_effects(self.values, nodes, state)
        return [
            Function("_resume", [receiver], f"{self.py['tuple']}[Effect, ...]", body)
        ]


def _holding(parallel: State, state: State, *, outer: bool = True) -> Shape:
    """The form of `parallel` in which `state` is active."""

    def slot(region: State) -> shapes.Slot:
        if region is state or not region.contains(state):
            return region if outer and region.children else shapes.anything(region)
        between = [e for e in (region, *state.below(region)[:-1]) if e.parallel]
        if between:
            return frozenset([_holding(between[0], state, outer=False)])
        return shapes.anything(state)

    return Shape(parallel, tuple(map(slot, parallel.children)))
