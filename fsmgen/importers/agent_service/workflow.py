"""One state's workflow, as the statements and tasks that it comes to."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field, replace

from fsmgen.importers.agent_service.document import Fields, Item, Unsupported, unknown
from fsmgen.importers.agent_service.expressions import (
    OF_FIXED_SIZE,
    Kind,
    Namer,
    Value,
    dictionary,
    words,
)
from fsmgen.importers.agent_service.vocabulary import TASKS

# The one origin of all written keys: each may come to hold what another does.
WRITTEN_KEYS = "context"
# Text in a map or a list doubles its backslashes each time that it becomes text again.
_NESTING = {"{", "as_list"}


@dataclass
class Stage:
    """A task, and the statements that follow its result. The first stage has no task."""

    node: str = ""
    task: str = ""
    arguments: list[str] = field(default_factory=list)
    # The keywords of the task's `Generation`, if it asks a model.
    how: dict[str, str] | None = None
    statements: list[str] = field(default_factory=list)


@dataclass
class Workflow:
    namer: Namer
    stored: dict[str, Value]
    # For each field, the inputs, results and keys whose content it may hold.
    origins: MutableMapping[str, set[str]]
    inputs: dict[str, Value] = field(default_factory=dict)
    outputs: dict[str, Value] = field(default_factory=dict)
    fields: dict[str, Kind] = field(default_factory=dict)
    stages: list[Stage] = field(default_factory=lambda: [Stage()])

    def say(self, statement: str) -> None:
        self.stages[-1].statements.append(statement)

    def keep(self, wish: str, value: Value) -> Value:
        """Put a value in a new field of the state."""
        name = self.namer.variable(wish)
        self.fields[name] = value.kind
        self.say(f"{name} = {value.code}")
        kept = replace(value, code=name)
        if value.kind not in OF_FIXED_SIZE:
            used = words(value.code)
            parts = [self.origins[each] for each in used if each in self.origins]
            self.origins[name] = merged = set().union(*parts) or {name}
            # Only a value that holds something twice can double, round after round.
            if sum(map(len, parts)) > len(merged) or _NESTING.intersection(used):
                self.run(wish, "check_size", kept.data)
        return kept

    def limit_growth(self, node: str, written: Value) -> None:
        """A state with no input and no task may loop many times within one step."""
        grows = WRITTEN_KEYS in self.origins.get(written.code, ())
        if grows and not self.inputs and len(self.stages) == 1:
            self.run(node, "check_size", written.data)

    def run(
        self, node: str, task: str, *arguments: str, how: dict[str, str] | None = None
    ) -> Value:
        """Begin a stage. Its result must be kept before the next one begins."""
        self.stages.append(Stage(node, task, list(arguments), how))
        return Value("event.result", TASKS[task][1])

    def stream(self, node: str | None) -> None:
        for stage in self.stages:
            if stage.node == node and stage.how is not None:
                stage.how["stream"] = "True"

    def output(self, item: Item) -> Value:
        name = item.text()
        name = name if name in self.outputs else name.removesuffix(".output")
        if name not in self.outputs:
            raise unknown(item.span, "this state has no node", name, self.outputs)
        return self.outputs[name]

    def to_write(self, item: Item) -> Value:
        """A node, else a user's input."""
        if item.text() in self.inputs and item.text() not in self.outputs:
            return self.inputs[item.text()]
        return self.output(item)

    def source(self, item: Item) -> Value:
        """A user's input, else a key of the state, else a node; or a map of these."""
        if isinstance(item.content, dict):
            entries = (
                (key, self.source(each).data) for key, each in item.content.items()
            )
            return Value(dictionary(entries), Kind.DATA)
        name = item.text()
        found = (
            self.inputs.get(name)
            or self.stored.get(name)
            or self.outputs.get(name.removesuffix(".output"))
        )
        if found is None:
            known = [
                *self.inputs,
                *self.stored,
                *(f"{each}.output" for each in self.outputs),
            ]
            raise unknown(
                item.span, "no input, state key or node is called", name, known
            )
        return found

    def in_order(self, nodes: dict[str, Fields]) -> list[str]:
        """The nodes, each after those that it reads."""
        position = {name: index for index, name in enumerate(nodes)}
        sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for name, node in nodes.items():
            read = [
                each.removesuffix(".output")
                for each in sources_of(node)
                if each not in self.inputs and each not in self.stored
            ]
            sorter.add(name, *(each for each in read if each in nodes))
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            message = f"nodes need each other's output: {' -> '.join(cycle)}"
            raise Unsupported(nodes[cycle[0]]["name"].span, message) from None
        order: list[str] = []
        ready: list[str] = []
        while sorter.is_active():
            ready += sorter.get_ready()
            ready.sort(key=position.__getitem__, reverse=True)
            order.append(ready.pop())
            sorter.done(order[-1])
        return order


def sources_of(node: Fields) -> Iterator[str]:
    pending = list(node.entries("inputs").values())
    while pending:
        content = pending.pop().content
        if isinstance(content, dict):
            pending += content.values()
        elif isinstance(content, str):
            yield content
