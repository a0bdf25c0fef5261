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
        # These are stored under their own names, which the `done_string` may have.
        self._failed, self._recovering = (
            self._namer.state(f"Agent{wish}" if agent.done == wish else wish)
            for wish in ("Failed", "Recovering")
        )
        self._finals: set[str] = set()
        self._askers = _last_to_ask(agent)
        # Only a task that follows several inputs must remember where to go back to.
        self._remembers = any(
            len(self._askers[name]) > 1 and len(state.workflow.stages) > 1
            for name, state in agent.states.items()
        )
        fields = [
            name for each in agent.states.values() for name in each.workflow.fields
        ]
        events = Namer([*vocabulary.TAKEN_BY_VALUES, *agent.context, *fields])
        self._events: dict[tuple[str, ...], str] = {}
        for name, state in agent.states.items():
            if state.asks and state.asks not in self._events:
                wish = f"{name}_input" if self._events else "user_input"
                self._events[state.asks] = events.variable(wish)
        self._last_asked = events.variable("last_asked")

    def spec(self, title: str) -> str:
        agent = self._agent
        states = [self._state(name, state) for name, state in agent.states.items()]
        if self._remembers:
            states.append(self._recovery())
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
        if self._remembers:
            context.append(f'{self._last_asked}: str = ""')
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
        statements = list(first.statements)
        if state.asks and self._remembers:
            statements.append(f"{self._last_asked} = {literal(name)}")
        opening = f"{trigger} -> {following[0]}{_body(statements)}"
        members = [f"initial state {children[0]} {{\n{opening}\n}}"]
        for stage, child, target in zip(
            tasks, children[1:], following[1:], strict=True
        ):
            members.append(self._task(stage, child, target, self._retreat(name)))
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

    def _task(self, stage: Stage, name: str, target: str, retreat: str) -> str:
        arguments = list(stage.arguments)
        if stage.how is not None:
            keywords = (f"{keyword}={code}" for keyword, code in stage.how.items())
            arguments.append(f"Generation({', '.join(keywords)})")
        complaint = f"report_failure({literal(stage.node)}, event.error, event.message)"
        lines = [
            f"run {stage.task}({', '.join(arguments)})",
            f"on {stage.task}.done -> {target}{_body(stage.statements)}",
            f"on {stage.task}.failed -> {retreat}{_body([complaint])}",
        ]
        if self._events:
            lines.insert(1, f"defer {', '.join(self._events.values())}")
        return f"state {name}{_body(lines)}"

    def _retreat(self, name: str) -> str:
        askers = self._askers[name]
        if not askers:
            self._finals.add(self._failed)
            return self._failed
        return self._names[askers[0]] if len(askers) == 1 else self._recovering

    def _recovery(self) -> str:
        self._finals.add(self._failed)
        choices = [
            f"always if {self._last_asked} == {literal(name)} -> {self._names[name]}"
            for name, state in self._agent.states.items()
            if state.asks
        ]
        choices.append(f"always -> {self._failed}")
        return f"state {self._recovering}{_body(choices)}"

    def _target(self, name: str) -> str:
        if name in self._names:
            return self._names[name]
        self._finals.add(self._done)
        return self._done


def _last_to_ask(agent: Agent) -> dict[str, list[str]]:
    """For each state, up to two of the states that may have had the latest input."""
    askers = {name: [name] if each.asks else [] for name, each in agent.states.items()}
    pending = deque((name, name) for name, each in agent.states.items() if each.asks)
    while pending:
        name, asker = pending.popleft()
        for _, target in agent.states[name].exits:
            if target not in agent.states or agent.states[target].asks:
                continue
            if asker not in askers[target] and len(askers[target]) < 2:
                askers[target].append(asker)
                pending.append((target, asker))
    return askers


def _body(lines: list[str]) -> str:
    return " {\n" + "\n".join(lines) + "\n}" if lines else ""
