"""Finds where data may still lack a value, as nothing has yet assigned one.

Data stays assigned for good, so what holds where a state is entered holds inside it.
A set of data is a bit mask. Conditions are ignored, which can only make it larger.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from fsmgen.importers.scxml.chart import Chart
from fsmgen.importers.scxml.document import Element
from fsmgen.importers.scxml.values import Kind
from fsmgen.importers.scxml.vocabulary import STATES

# A state, and whether it is a target, so that what starts inside it is entered too.
_Way = tuple[Element, bool]


class Unset:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        missing = [n for n in chart.data if chart.initial_values[n].kind & Kind.MISSING]
        self._bits = {name: 1 << index for index, name in enumerate(missing)}
        self._at: dict[Element, int] = {}
        # What is assigned once a state and those around it are entered.
        self._entered: defaultdict[Element | None, int] = defaultdict(int)
        if missing:
            self._analyse()

    def is_assigned(self, name: str, at: Element) -> bool:
        """Whether `name` starts with no value, but is sure to have been given one."""
        return bool(self._bits.get(name, 0) & ~self._at.get(at, -1))

    def _analyse(self) -> None:
        for state in self.chart.all(*STATES):
            self._entered[state] = self._entered[state.parent] | self._assigns(
                *self._entry_blocks(state)
            )
        reached: dict[_Way, int] = {}
        pending: list[tuple[_Way, int]] = [((self.chart.root, True), -1)]
        while pending:
            way, unset = pending.pop()
            if way not in reached or unset & ~reached[way]:
                reached[way] = unset = unset | reached.get(way, 0)
                pending += self._onward(*way, unset)
        for (state, is_target), unset in reached.items():
            if not is_target:
                self._note_state(state, unset & ~self._entered[state.parent])

    def _onward(
        self, state: Element, is_target: bool, unset: int
    ) -> Iterator[tuple[_Way, int]]:
        if is_target:
            yield (state, False), unset
            yield from (((each, True), unset) for each in self._starts(state))
            return
        if state.parent:
            yield (state.parent, False), unset
        if state.tag == "parallel":
            yield from (((each, True), unset) for each in state.find(*STATES))
        for transition in state.find("transition"):
            # A history's default may be taken without its content.
            assigned = 0 if state.tag == "history" else self._assigns(transition)
            left = unset & ~self._entered[state] & ~assigned
            yield from (((each, True), left) for each in self._targets(transition))

    def _starts(self, state: Element) -> list[Element]:
        if state.tag == "history" and state.parent:
            return [state.parent, *state.parent.find(*STATES)]
        written = [each for holder in state.find("initial") for each in holder.children]
        named = self.chart.existing(state, "initial")
        named += (target for each in written for target in self._targets(each))
        return named or state.find(*STATES)[:1]

    def _targets(self, transition: Element) -> list[Element]:
        return self.chart.existing(transition, "target")

    def _entry_blocks(self, state: Element) -> list[Element]:
        is_late = self.chart.root.get("binding") == "late"
        return state.find("datamodel") * is_late + state.find("onentry")

    def _assigns(self, *blocks: Element) -> int:
        assigned = 0
        for block in blocks:
            for each in block.children:
                assigned |= self._bit(each)
        return assigned

    def _bit(self, statement: Element) -> int:
        name = statement.get("id" if statement.tag == "data" else "location")
        return self._bits.get(name, 0) if statement.tag in ("data", "assign") else 0

    def _note_state(self, state: Element, unset: int) -> None:
        for block in self._entry_blocks(state):
            unset = self._note(block, unset)
        for block in state.find("transition", "onexit", "initial", "donedata"):
            self._note(block, unset)

    def _note(self, element: Element, unset: int) -> int:
        """Gives what is unset after the element's own children, as a block."""
        self._at[element] = at_start = unset
        for child in element.children:
            if child.tag in ("elseif", "else"):
                unset = at_start
            self._note(child, unset)
            unset &= ~self._bit(child)
        return unset
