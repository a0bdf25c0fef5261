"""Finds the state, history or event that a name means."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fsmgen.diagnostics import Note, Report, Span, closest
from fsmgen.model.machine import Event, History, Machine, State, Symbol
from fsmgen.syntax import tree

Node = State | History

# Each search for a close spelling goes through every name in the spec.
_MAX_SUGGESTIONS = 100


def qualified(node: Node) -> str:
    parent = node.parent
    if parent is None or parent.parent is None:
        return node.name
    return f"{qualified(parent)}.{node.name}"


class Lookup:
    def __init__(self, machine: Machine, report: Report) -> None:
        self.machine = machine
        self.report = report
        self._inside: dict[tuple[State, str], Node] = {}
        self._anywhere: defaultdict[str, list[Node]] = defaultdict(list)
        self._suggestions: dict[str, list[str]] = {}

    def add(self, parent: State, node: Node) -> Node:
        """Register a child, and return the first one of that name."""
        first = self._inside.setdefault((parent, node.name), node)
        if first is node:
            self._anywhere[node.name].append(node)
        return first

    def use(self, span: Span, symbol: Symbol) -> None:
        self.machine.uses.append((span, symbol))

    def node(self, name: tree.Name, scope: State) -> Node | None:
        parts = name.text.split(".")
        for candidates in self._candidates(parts[0], scope):
            paths = [path for each in candidates if (path := self._follow(each, parts))]
            if len(paths) == 1:
                self._use_path(name, parts, paths[0])
                return paths[0][-1]
            if paths:
                self._ambiguous(name, [path[-1] for path in paths])
                return None
        nodes = (each for same in self._anywhere.values() for each in same)
        known = (".".join(qualified(each).split(".")[-len(parts) :]) for each in nodes)
        self._unknown(
            name,
            "state",
            known,
            f"declare it with `state {parts[-1]}`",
        )
        return None

    def state(self, name: tree.Name, scope: State) -> State | None:
        node = self.node(name, scope)
        if isinstance(node, History):
            self.report.error(
                name.span,
                "not-a-state",
                f"`{name.text}` is a history, which is only ever a target",
                f"name its state, `{node.parent.name}`",
            )
            return None
        return node

    def event(self, name: tree.Name) -> Event | None:
        events = self.machine.events
        event = events.get(name.text)
        if event is not None and event.origin not in ("timer", "finished"):
            job = self.machine.jobs.get(name.text.partition(".")[0])
            if event.origin == "task" and job:
                self._use_path(name, [job.name], [job])
            else:
                self.use(name.span, event)
            return event
        task, dot, _ = name.text.partition(".")
        self._unknown(
            name,
            "event",
            (key for key in events if events[key].origin not in ("timer", "finished")),
            (
                f"`{task}.done` and `{task}.failed` exist once a state has `run {task}(...)`"
                if dot
                else f"declare it with `event {name.text}`"
            ),
        )
        return None

    def _unknown(
        self, name: tree.Name, kind: str, known: Iterable[str], hint: str
    ) -> None:
        message = f"there is no {kind} called `{name.text}`"
        found = self._suggestions
        if message not in found and len(found) < _MAX_SUGGESTIONS:
            match = closest(name.text, known)
            found[message] = [match] if match else []
        self.report.unknown(name.span, message, name.text, found.get(message, ()), hint)

    def _candidates(self, name: str, scope: State) -> Iterator[list[Node]]:
        """Children of each enclosing state, then deeper states, nearest first."""
        for state in scope.lineage():
            if node := self._inside.get((state, name)):
                yield [node]
        for state in scope.lineage():
            yield self._descendants(name, state)

    def _descendants(self, name: str, state: State) -> list[Node]:
        return [
            each
            for each in self._anywhere.get(name, ())
            if each.parent is not None
            and (each.parent is state or state.contains(each.parent))
        ]

    def _follow(self, first: Node, parts: list[str]) -> list[Node] | None:
        path = [first]
        for part in parts[1:]:
            here = path[-1]
            if isinstance(here, History):
                return None
            child = self._inside.get((here, part))
            found = [child] if child else self._descendants(part, here)
            if len(found) != 1:
                return None
            path += found
        return path

    def _use_path(
        self, name: tree.Name, parts: list[str], path: Sequence[Symbol]
    ) -> None:
        line, column = name.span.line, name.span.column
        for part, symbol in zip(parts, path, strict=True):
            self.use(Span(line, column, line, column + len(part)), symbol)
            column += len(part) + 1

    def _ambiguous(self, name: tree.Name, nodes: list[Node]) -> None:
        self.report.error(
            name.span,
            "ambiguous-name",
            f"more than one state is called `{name.text}`",
            "write " + " or ".join(f"`{qualified(each)}`" for each in nodes[:4]),
            *(Note(each.span, "one is declared here") for each in nodes[:4]),
        )
