"""What the whole file says: its states, its data and the data's first values."""

from __future__ import annotations

import re
from functools import cached_property

from fsmgen.diagnostics import Note, Report
from fsmgen.importers.scxml.document import Element
from fsmgen.importers.scxml.expressions import Constants
from fsmgen.importers.scxml.values import Value, literal
from fsmgen.importers.scxml.vocabulary import STATES, Untranslatable, translating

_STRINGS = re.compile(r""" "[^"]*" | '[^']*' """, re.VERBOSE)
_PYTHON_WORDS = re.compile(r"(?<![\w.$])(and|or|not|is|else|True|False|None)\b")


class Chart:
    def __init__(self, root: Element, report: Report) -> None:
        self.root = root
        self.report = report
        self.elements = list(root.walk())
        self.is_python = self._is_python()
        self.states = self.all(*STATES, "history")
        self.by_id = self._index(self.states)
        self.data = self._index(self.all("data"))
        self.assigned = {each.get("location") for each in self.all("assign")}
        self.initial_values = self._initial_values()
        if not root.find(*STATES):
            report.error(root.span, "invalid-scxml", "this chart has no states")

    def all(self, *tags: str) -> list[Element]:
        return [each for each in self.elements if each.tag in tags]

    def _is_python(self) -> bool:
        """The standard names no default data model, so the expressions then decide."""
        if model := self.root.get("datamodel"):
            return model == "python"
        return any(
            _PYTHON_WORDS.search(_STRINGS.sub("", element.get(attribute)))
            for element in self.elements
            for attribute in ("cond", "expr")
        )

    def _index(self, elements: list[Element]) -> dict[str, Element]:
        by_id: dict[str, Element] = {}
        for element in elements:
            name = element.get("id")
            if name and (first := by_id.setdefault(name, element)) is not element:
                self.report.error(
                    element.span,
                    "invalid-scxml",
                    f"the id `{name}` is used twice",
                    None,
                    Note(first.span, "it is first used here"),
                )
        return by_id

    def is_bound_late(self, data: Element) -> bool:
        """Whether it gets its value only when its state is first entered."""
        is_top_level = data.parent is not None and data.parent.parent is self.root
        return self.root.get("binding") == "late" and not is_top_level

    def _initial_values(self) -> dict[str, Value]:
        known: dict[str, Value] = {}
        constants = Constants(self.is_python, known)
        known |= dict.fromkeys(self.data, constants.nothing)
        if name := self.root.get("name"):
            known["_name"] = literal(name)
        for name, data in self.data.items():
            if not self.is_bound_late(data):
                with translating(data, self.report):
                    known[name] = constants.content(data)
        return known

    @cached_property
    def fixed_values(self) -> dict[str, Value]:
        """The data that never changes."""
        late = {name for name, data in self.data.items() if self.is_bound_late(data)}
        return {
            name: value
            for name, value in self.initial_values.items()
            if name not in self.assigned and name not in late
        }

    @cached_property
    def targeted_from_within(self) -> list[Element]:
        found = (self.skipped_defaults(each) for each in self.all("transition"))
        return list(dict.fromkeys(history for each in found for history in each))

    def skipped_defaults(self, transition: Element) -> list[Element]:
        """The targeted histories whose content does not run: their parent is not entered."""
        source = transition.parent
        targets = self.existing(transition, "target")
        if not source or source.tag not in STATES:
            return []
        is_internal = transition.get("type") == "internal"
        return [
            history
            for history in targets
            if history.tag == "history"
            and any(default.children for default in history.children)
            and (parent := history.parent)
            and parent.tag == "state"
            and (source.is_inside(parent) or (source is parent and is_internal))
            and all(each.is_inside(parent) for each in targets)
        ]

    def existing(self, element: Element, attribute: str) -> list[Element]:
        ids = dict.fromkeys(element.get(attribute).split())
        return [self.by_id[name] for name in ids if name in self.by_id]

    def named(self, element: Element, attribute: str) -> list[Element]:
        for name in element.get(attribute).split():
            if name not in self.by_id:
                raise Untranslatable(f"no state has the id `{name}`")
        return self.existing(element, attribute)


def can_finish(state: Element) -> bool:
    """Whether `done.state.<id>` can arise for it."""
    if state.tag == "parallel":
        regions = state.find(*STATES)
        return bool(regions) and all(map(can_finish, regions))
    return state.tag == "state" and bool(state.find("final"))
