"""Reading the whole machine: its stored keys, and each state's inputs, nodes and exits."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from fsmgen.diagnostics import Report, Span
from fsmgen.importers.agent_service import vocabulary
from fsmgen.importers.agent_service.conditions import guard
from fsmgen.importers.agent_service.document import (
    Fields,
    Item,
    Unsupported,
    reporting,
    unknown,
)
from fsmgen.importers.agent_service.expressions import (
    OF_FIXED_SIZE,
    Kind,
    Namer,
    Value,
    constant,
)
from fsmgen.importers.agent_service.inputs import (
    check_messages,
    conversation,
    descriptor,
    is_conversation,
)
from fsmgen.importers.agent_service.nodes import Node, lower_node
from fsmgen.importers.agent_service.workflow import WRITTEN_KEYS, Workflow, sources_of

# Keys for Scale's own platform, which change nothing about what an agent does.
_BOOKKEEPING = (
    "id account_id application_variant_id concurrency_default nodes_to_log num_workers "
    "subtype type"
)
_UNUSED = "base_url datasets egp_ui_evaluation evaluations egp_api_key_override"
_COMMON = f"user_input final_output_nodes streaming_nodes {_BOOKKEEPING} {_UNUSED}"
# After this many, every written key is untyped, so a long chain of them stays quick.
_MAX_READINGS = 6
_RESERVED = Namer(vocabulary.TAKEN_BY_VALUES)


@dataclass
class State:
    workflow: Workflow
    # The fields of the event that the state waits for; none if it does not wait.
    asks: tuple[str, ...] = ()
    # Guards with their targets, and last the default, whose guard is None.
    exits: list[tuple[str | None, str]] = field(default_factory=list)


@dataclass
class Agent:
    start: str
    done: str | None
    # The initial value of each context field.
    context: dict[str, Value]
    states: dict[str, State]


def read_agent(document: Item, report: Report) -> Agent:
    if "machine" not in document.entries():
        found = document.entries().get("plan") or document.entries().get("workflow")
        raise Unsupported(
            found.key if found else document.span,
            "this is not a state machine: it has no `machine`",
            "Agent Service plans and single workflows are not supported",
        )
    top = document.fields(
        "machine starting_node", f"initial_state done_string {_COMMON}"
    )
    untyped: set[str] = set()
    conversations: set[str] = set()
    readings = 0
    try:
        while True:
            # A key that is given two kinds of value is untyped, which may affect others.
            attempt = Report(report.path)
            reader = _Reader(top, attempt, untyped, conversations)
            agent = reader.read()
            if not reader.conflicts and not reader.given_messages:
                return agent
            readings += 1
            conversations |= reader.given_messages
            # Until every conversation is known, a conflict may be only apparent.
            if readings >= _MAX_READINGS:
                untyped |= reader.written
            elif not reader.given_messages:
                untyped |= reader.conflicts
    finally:
        for finding in attempt.diagnostics:
            report.add(finding)


class _Reader:
    def __init__(
        self, top: Fields, report: Report, untyped: set[str], conversations: set[str]
    ) -> None:
        self._top = top
        self._report = report
        self._declared = top["machine"].entries()
        self._done = top["done_string"].text() if "done_string" in top else None
        self._targets = dict.fromkeys([*self._declared, *filter(None, [self._done])])
        self._namer = Namer(["user_input"], within=_RESERVED)
        self._stored: dict[str, Value] = {}
        self._context: dict[str, Value] = {}
        self._untyped = untyped
        self._conversations = conversations
        self._origins: dict[str, set[str]] = {}
        # The keys that start as `[]`, which is a conversation only if messages go there.
        self._undecided: set[str] = set()
        self.given_messages: set[str] = set()
        self.conflicts: set[str] = set()
        self.written: set[str] = set()

    def read(self) -> Agent:
        self._warn_of_unused(self._top)
        if self._done is not None:
            _check_name(self._done, self._top["done_string"].span)
            if self._done in self._declared:
                raise Unsupported(
                    self._declared[self._done].key,
                    f"`{self._done}` is the `done_string`, so it cannot be a state too",
                    "rename the state, or remove it if it is not meant to run",
                )
        parts: dict[str, tuple[Fields, Fields]] = {}
        for name, item in self._declared.items():
            with reporting(self._report):
                _check_name(name, item.key)
                given = item.fields("workflow_config next_node", "write_to_state")
                parts[name] = given, given["workflow_config"].fields(
                    "workflow", _COMMON
                )
        initial = self._top.entries("initial_state")
        written = [
            key
            for given, _ in parts.values()
            for key in given.entries("write_to_state")
        ]
        self.written.update(written)
        for key in dict.fromkeys([*initial, *written]):
            self._add_key(key, initial.get(key))
        configs = [self._top, *(config for _, config in parts.values())]
        self._has_outputs = any("final_output_nodes" in each for each in configs)
        states = {}
        for name, (given, config) in parts.items():
            with reporting(self._report):
                states[name] = self._state(given, config)
        if not self._report.failed:
            if trapped := _trapped(states):
                raise Unsupported(
                    self._declared[trapped[0]].key,
                    f"from `{trapped[0]}` the machine loops, and never ends or waits",
                    "give a state of the loop `user_input`, or a case that leaves it",
                )
            nodes = {
                node: None for each in states.values() for node in each.workflow.outputs
            }
            for key in ("final_output_nodes", "streaming_nodes"):
                for item in self._top.listed(key):
                    if item.text() not in nodes:
                        raise unknown(
                            item.span, "no state has a node", item.text(), nodes
                        )
        start = self._top["starting_node"]
        with reporting(self._report):
            if start.text() not in self._declared:
                raise unknown(
                    start.span, "there is no state", start.text(), self._declared
                )
        return Agent(start.text(), self._done, self._context, states)

    def _warn_of_unused(self, config: Fields) -> None:
        for name in _UNUSED.split():
            if name in config:
                span, place = config[name].key, ""
                # A finding quotes its line, which must not be the one with a key.
                if name == "egp_api_key_override":
                    span, place = self._top["machine"].key, f", on line {span.line},"
                self._report.warning(span, "import", f"`{name}`{place} is not used")

    def _add_key(self, key: str, item: Item | None) -> None:
        value = constant(None)
        with reporting(self._report):
            if item is not None:
                value = constant(item.data())
                if key in self._untyped:
                    value = Value(value.code, Kind.DATA)
                elif item.content == [] and key not in self._conversations:
                    self._undecided.add(key)
                elif is_conversation(item):
                    value = conversation(item)
                if not is_conversation(item):
                    check_messages(item)
        name = self._namer.variable(key)
        self._context[name] = value
        self._stored[key] = Value(name, value.kind)
        if value.kind not in OF_FIXED_SIZE:
            self._origins[name] = {WRITTEN_KEYS if key in self.written else name}

    def _state(self, given: Fields, config: Fields) -> State:
        self._warn_of_unused(config)
        namer = Namer((), within=self._namer)
        workflow = Workflow(namer, self._stored, ChainMap({}, self._origins))
        nodes = _nodes(config["workflow"])
        state = State(workflow, self._inputs(workflow, given, config, nodes))
        for name in workflow.in_order(nodes):
            output = Value("None", Kind.DATA)
            with reporting(self._report):
                output = lower_node(Node(name, nodes[name], workflow))
            workflow.outputs[name] = output
        writes = {}
        for key, item in given.entries("write_to_state").items():
            with reporting(self._report):
                writes[key] = workflow.to_write(item)
                workflow.limit_growth(item.text(), writes[key])
        for output in self._outputs(workflow, config, "streaming_nodes"):
            workflow.stream(output.speaker)
        replies = self._outputs(workflow, config, "final_output_nodes")
        if not self._has_outputs and nodes:
            replies = [list(workflow.outputs.values())[-1]]
        for output in replies:
            if output.kind is Kind.MESSAGES:
                output = _last_of(output)
            workflow.say(f"reply({output.text})")
            if len(replies) == 1:
                workflow.stream(output.speaker)
        for key, value in writes.items():
            self._write(workflow, key, value)
        exits = given["next_node"].fields("default", "cases")
        for item in exits.listed("cases"):
            with reporting(self._report):
                case = item.fields("condition value")
                condition = guard(case["condition"], workflow)
                state.exits.append((condition, self._target(case["value"])))
        state.exits.append((None, self._target(exits["default"])))
        return state

    def _outputs(self, workflow: Workflow, config: Fields, key: str) -> list[Value]:
        shared = [
            each for each in self._top.listed(key) if each.text() in workflow.outputs
        ]
        return list(dict.fromkeys(map(workflow.output, config.listed(key) + shared)))

    def _inputs(
        self,
        workflow: Workflow,
        given: Fields,
        config: Fields,
        nodes: dict[str, Fields],
    ) -> tuple[str, ...]:
        """A state asks for its own inputs, and for the file's that it reads."""
        read = {source for node in nodes.values() for source in sources_of(node)}
        tests = list(_conditions(given["next_node"]))
        read.update(name for name, _ in tests)
        written = {each.text() for each in given.entries("write_to_state").values()}
        read.update(written - nodes.keys())
        shared = {k: v for k, v in self._top.entries("user_input").items() if k in read}
        nullable = {name for name, test in tests if test == "is_null"}
        event = Namer((), within=_RESERVED)
        inputs = {
            name: descriptor(item, is_nullable=name in nullable)
            for name, item in (shared | config.entries("user_input")).items()
        }
        required = {name for name, (*_, default) in inputs.items() if not default}
        asks = []
        for name, (kind, annotation, default) in inputs.items():
            field = event.variable(name)
            code = f"event.{field}"
            required.discard(name)
            if default and required:
                # A chat reads in the file's order, but no default may precede a
                # required field. So None stands for it.
                annotation = f"{annotation.removesuffix(' | None')} | None"
                if default != "None":
                    code = f"{default} if {code} is None else {code}"
            elif default:
                annotation += f" = {default}"
            workflow.inputs[name] = workflow.keep(name, Value(code, kind))
            asks.append(f"{field}: {annotation}")
        return tuple(asks)

    def _write(self, workflow: Workflow, key: str, value: Value) -> None:
        stored, code = self._stored[key], value.code
        if value.kind.has_messages and key in self._undecided:
            self.given_messages.add(key)
        elif stored.kind is Kind.DATA:
            code = value.data
        elif stored.kind is Kind.MESSAGES and value.kind.has_messages:
            code = f"trim({value.messages.code}, HISTORY_TOKENS, HISTORY_MESSAGES)"
        elif stored.kind is Kind.TEXT and value.is_one_text:
            code = value.text
        elif stored.kind is not value.kind:
            self.conflicts.add(key)
        workflow.say(f"{stored.code} = {code}")

    def _target(self, item: Item) -> str:
        if item.text() not in self._targets:
            raise unknown(item.span, "there is no state", item.text(), self._targets)
        return item.text()


def _trapped(states: dict[str, State]) -> list[str]:
    """The states that lead to no input, no task and no end, whichever case holds."""
    trapped = {
        name: state
        for name, state in states.items()
        if not state.asks
        and all(each.task == "check_size" for each in state.workflow.stages[1:])
    }
    sources = defaultdict(list)
    for name, state in trapped.items():
        for _, target in state.exits:
            sources[target].append(name)
    free = [name for name in sources if name not in trapped]
    for target in free:
        free += [name for name in sources[target] if trapped.pop(name, None)]
    return list(trapped)


def _last_of(messages: Value) -> Value:
    if messages.at_least:
        return Value(f"{messages.code}[-1]", Kind.MESSAGE, speaker=messages.speaker)
    return Value(f"get({messages.code}, -1)", Kind.DATA)


def _check_name(name: str, span: Span) -> None:
    if not name or not name.isprintable():
        raise Unsupported(span, "a state's name must be printable text")


def _nodes(workflow: Item) -> dict[str, Fields]:
    if isinstance(workflow.content, str):
        hint = "list its nodes here"
        raise Unsupported(
            workflow.span, "a workflow cannot be read from elsewhere", hint
        )
    nodes: dict[str, Fields] = {}
    for item in workflow.items():
        node = item.fields("name type", "config inputs")
        node.setdefault("config", Item(item.span, {}, key=item.span))
        name = node["name"]
        if nodes.setdefault(name.text(), node) is not node:
            raise Unsupported(name.span, f"two nodes are called `{name.text()}`")
    return nodes


def _conditions(item: Item) -> Iterator[tuple[str, object]]:
    """The name that each condition within `item` looks at, and its operator."""
    if isinstance(item.content, list):
        for each in item.content:
            yield from _conditions(each)
    elif isinstance(given := item.content, dict):
        if "condition_input_var" in given and "operator" in given:
            yield given["condition_input_var"].text(), given["operator"].content
        for each in given.values():
            yield from _conditions(each)
