"""Which events a spec allows where, read from its syntax tree alone."""

import importlib
import itertools
import keyword
from typing import NamedTuple, get_args

from fsmgen.diagnostics import Report
from fsmgen.syntax import parse, tree


class Configuration(NamedTuple):
    annotation: str
    # The active states by stored name, outermost first.
    active: dict[str, tree.State]


class Call(NamedTuple):
    line: str
    allowed: bool


def _of_kind(members, kind):
    return [each for each in members if isinstance(each, kind)]


def _triggers(members, kind):
    return _of_kind([t.trigger for t in _of_kind(members, tree.Transition)], kind)


def _stored(node, prefix=""):
    return node.stored.value if node.stored else prefix + node.name.text


class Chart:
    """The module serves only to spell the classes, which it finds by stored name."""

    def __init__(self, path):
        self.items = parse(path.read_text(encoding="utf-8"), Report(path.name)).items
        self.module = importlib.import_module(f"generated.{path.stem}")
        self.classes = {
            each.NAME.value: f"machine.{each.__name__}"
            for each in vars(self.module).values()
            if isinstance(getattr(each, "NAME", None), self.module.StateName)
        }

    def configurations(self):
        for state in _of_kind(self.items, tree.State):
            yield from self._configurations(state, "")

    def _configurations(self, state, prefix):
        stored = _stored(state, prefix)
        inside = [
            list(self._configurations(child, f"{stored}."))
            for child in _of_kind(state.members, tree.State)
        ]
        if not inside:
            yield Configuration(self.classes[stored], {stored: state})
        elif state.parallel:
            for regions in itertools.product(*inside):
                arguments = ", ".join(each.annotation for each in regions)
                below = [pair for each in regions for pair in each.active.items()]
                annotation = f"{self.classes[stored]}[{arguments}]"
                yield Configuration(annotation, {stored: state} | dict(below))
        else:
            for each in itertools.chain(*inside):
                yield Configuration(each.annotation, {stored: state} | each.active)

    def allowed(self, configuration):
        """The stored names of the events that some active state handles."""
        states = configuration.active
        if next(iter(states.values())).final:
            return set()
        declared = {e.name.text: _stored(e) for e in _of_kind(self.items, tree.Event)}
        members = [*self.items, *(m for each in states.values() for m in each.members)]
        written = [name for on in _triggers(members, tree.On) for name in on.events]
        timers = {
            f"{stored}.timeout{index + 1 if index else ''}"
            for stored, state in states.items()
            for index, _ in enumerate(
                {each.delay.text for each in _triggers(state.members, tree.After)}
            )
        }
        return {declared.get(each.text, each.text) for each in written} | timers

    def calls(self):
        """A one-line function for each configuration and each event."""
        pairs = itertools.product(self.configurations(), get_args(self.module.Event))
        for number, (configuration, event) in enumerate(pairs):
            method = event.NAME.name.lower()
            method += "_" * keyword.iskeyword(method)
            arguments = ", ".join(f"event.{name}" for name in event.__struct_fields__)
            yield Call(
                f"def call{number}(state: {configuration.annotation}, "
                f"event: machine.{event.__name__}) -> object: "
                f"return state.{method}({arguments})",
                event.NAME in self.allowed(configuration),
            )
