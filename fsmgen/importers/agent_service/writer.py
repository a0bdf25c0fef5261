"""Writing an agent as a spec. The formatter does the layout."""

from __future__ import annotations

from collections import deque

from fsmgen.importers.agent_service import vocabulary
from fsmgen.importers.agent_service.expressions import EMPTY, Namer, literal, words
from fsmgen.importers.agent_service.states import Agent, State
from fsmgen.importers.agent_service.workflow import Stage


def write_spec(agent: Agent, title: str) -> str:
    return _Writer(agent).spec(title)


class _Writer:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._namer = Namer(vocabulary.TAKEN_BY_CLASSES)
        self._names = {name: self._namer.state(name) for name in agent.states}
        self._done = self._namer.state("Done")
        self._failed = self._namer.state("Failed")
        self._finals: set[str] = set()
        self._fallbacks = _last_to_ask(agent)
        fields = [
            name for each in agent.states.values() for name in each.workflow.fields
        ]
        events = Namer([*vocabulary.TAKEN_BY_VALUES, *agent.context, *fields])
        self._events: dict[tuple[str, ...], str] = {}
        for name, state in agent.states.items():
            if state.asks and state.asks not in self._events:
                wish = f"{name}_input" if self._events else "user_input"
                self._events[state.asks] = events.variable(wish)

    def spec(self, title: str) -> str:
        agent = self._agent
        states = [self._state(name, state) for name, state in agent.states.items()]
        if self._done in self._finals:
            states.append(f"final state {self._done} as {literal(agent.done)}")
        if self._failed in self._finals:
            states.append(f"final state {self._failed}")
        used = set(words("\n".join(states)))
        tasks = {
            stage.task
            for each in agent.states.values()
            for stage in each.workflow.stages
        }
        context = [
            f"{name}: {each.kind} = {each.code}" for name, each in agent.context.items()
        ]
        declarations = [
            vocabulary.HISTORY_LIMITS if "HISTORY_TOKENS" in used else "",
            f"context({', '.join(context)})" if context else "",
            "\n".join(
                f"event {name}({', '.join(asks)})"
                for asks, name in self._events.items()
            ),
            "\n".join(
                f"action {name}({parameters})"
                for name, parameters in vocabulary.ACTIONS.items()
                if name in used
            ),
            "\n".join(
                f"task {name}({parameters}) -> {result}"
                for name, (parameters, result) in vocabulary.TASKS.items()
                if name in tasks
            ),
        ]
        used.update(words("\n".join(declarations)))
        imports = "\n".join(
            f"from {module} import {', '.join(needed)}"
            for module, offered in vocabulary.IMPORTS.items()
            if (needed := [name for name in offered if name in used])
        )
        header = (
            f"# Imported from an Agent Service file.\nmachine {Namer(()).state(title)}"
        )
        return (
            "\n\n".join(filter(None, [header, imports, *declarations, *states])) + "\n"
        )

    def _state(self, name: str, state: State) -> str:
        first, *tasks = state.workflow.stages
        own = self._names[name]
        children = [self._child(own, "Waiting" if state.asks else "Starting")]
        children += [self._child(own, stage.node) for stage in tasks]
        has_cases = len(state.exits) > 1
        last = (
            self._child(own, "Choosing")
            if has_cases
            else self._target(state.exits[0][1])
        )
        following = [*children[1:], last]

        trigger = f"on {self._events[state.asks]}" if state.asks else "always"
        opening = f"{trigger} -> {following[0]}{_body(first.statements)}"
        members = [f"initial state {children[0]} {{\n{opening}\n}}"]
        for stage, child, target in zip(
            tasks, children[1:], following[1:], strict=True
        ):
            members.append(self._task(stage, child, target, self._fallbacks.get(name)))
        if has_cases:
            choices = [
                f"always{f' if {guard}' if guard else ''} -> {self._target(target)}"
                for guard, target in state.exits
            ]
            members.append(f"state {last}{_body(choices)}")
        fields = [
            f"{name}: {kind} = {EMPTY[kind]}"
            for name, kind in state.workflow.fields.items()
        ]
        return (
            f"{'initial ' * (name == self._agent.start)}state {own}"
            + (f"({', '.join(fields)})" if fields else "")
            + f" as {literal(name)} {{\n"
            + "\n\n".join(members)
            + "\n}"
        )

    def _child(self, parent: str, wish: str) -> str:
        return self._namer.state(wish if len(self._names) == 1 else f"{parent}_{wish}")

    def _task(self, stage: Stage, name: str, target: str, fallback: str | None) -> str:
        arguments = list(stage.arguments)
        if stage.how is not None:
            keywords = (f"{keyword}={code}" for keyword, code in stage.how.items())
            arguments.append(f"Generation({', '.join(keywords)})")
        if fallback is None:
            self._finals.add(self._failed)
        retreat = self._failed if fallback is None else self._names[fallback]
        complaint = f"report_failure({literal(stage.node)}, event.error, event.message)"
        lines = [
            f"run {stage.task}({', '.join(arguments)})",
            f"on {stage.task}.done -> {target}{_body(stage.statements)}",
            f"on {stage.task}.failed -> {retreat}{_body([complaint])}",
        ]
        if self._events:
            lines.insert(1, f"defer {', '.join(self._events.values())}")
        return f"state {name}{_body(lines)}"

    def _target(self, name: str) -> str:
        if name in self._names:
            return self._names[name]
        self._finals.add(self._done)
        return self._done


def _last_to_ask(agent: Agent) -> dict[str, str]:
    """For each state, the nearest state on the way to it that waits for the user."""
    nearest = {name: name for name, state in agent.states.items() if state.asks}
    pending = deque(nearest)
    while pending:
        name = pending.popleft()
        for _, target in agent.states[name].exits:
            if target in agent.states and target not in nearest:
                nearest[target] = nearest[name]
                pending.append(target)
    return nearest


def _body(lines: list[str]) -> str:
    return " {\n" + "\n".join(lines) + "\n}" if lines else ""
