"""Each kind of node, as an expression or a task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from fsmgen.agents.nodes import MAX_RETRY_DELAY
from fsmgen.agents.templates import TemplateFailed, variables_of
from fsmgen.importers.agent_service import functions
from fsmgen.importers.agent_service.document import Fields, Item, Unsupported, unknown
from fsmgen.importers.agent_service.expressions import (
    Kind,
    Value,
    constant,
    dictionary,
    literal,
)
from fsmgen.importers.agent_service.vocabulary import RETRIED_ERRORS, ROLES, TOOLS
from fsmgen.importers.agent_service.workflow import Workflow

_ANY_CONFIG = " node_metadata num_workers type_hints"
_FURTHEST_INDEX = 1_000_000


@dataclass
class Node:
    name: str
    declared: Fields
    workflow: Workflow

    def config(self, required: str, optional: str = "") -> Fields:
        return self.declared["config"].fields(required, optional + _ANY_CONFIG)

    def inputs(self, required: str | None = None) -> dict[str, Value]:
        """The node's inputs: exactly the `required` ones, or else any."""
        given = self.declared.get("inputs", Item(self.declared["name"].span, {}))
        entries = given.entries() if required is None else given.fields(required)
        return {name: self.workflow.source(each) for name, each in entries.items()}


def lower_node(node: Node) -> Value:
    kind = node.declared["type"]
    if kind.text() not in _KINDS:
        raise unknown(kind.span, "unsupported node type", kind.text(), _KINDS)
    return node.workflow.keep(node.name, _KINDS[kind.text()](node))


def role_of(name: str, item: Item) -> str:
    if name not in ROLES:
        raise unknown(item.span, "unsupported role", name, ROLES)
    return literal(name)


def _create_messages(node: Node) -> Value:
    inputs = node.inputs()

    def speakers(item: Item) -> list[tuple[str, Value]]:
        if "role" in item.entries():
            given = item.fields("role content")
            pairs = [(role_of(given["role"].text(), given["role"]), given["content"])]
        else:
            pairs = [(role_of(k, each), each) for k, each in item.entries().items()]
        return [
            (role, inputs.get(each.text()) or constant(each.text()))
            for role, each in pairs
        ]

    parts, certain = [], 0
    for item in node.config("message_configs")["message_configs"].items():
        if "role_value_pairs" in item.entries():
            pairs = item.fields("role_value_pairs")["role_value_pairs"].items()
            group = [each for pair in pairs for each in speakers(pair)]
        else:
            item.fields("role content")
            group = speakers(item)
        if any(value.kind is Kind.DATA for _, value in group):
            listed = ", ".join(f"({role}, {value.code})" for role, value in group)
            parts.append(f"*alternate({listed})")
        else:
            parts += [f"Message({role}, {value.text})" for role, value in group]
            certain += len(group)
    return Value(f"[{', '.join(parts)}]", Kind.MESSAGES, certain)


def _index(node: Node) -> int:
    return node.config("index")["index"].integer(-_FURTHEST_INDEX, _FURTHEST_INDEX)


def _insert_messages(node: Node) -> Value:
    index, inputs = _index(node), node.inputs("messages new_messages")
    old, new = inputs["messages"].messages, inputs["new_messages"].messages
    if index == -1:
        return functions.concatenate(old, new)
    code = f"insert_messages({old.code}, {new.code}, {index})"
    return Value(code, Kind.MESSAGES, old.at_least + new.at_least)


def _get_message(node: Node) -> Value:
    index, messages = _index(node), node.inputs("messages")["messages"].messages
    if -messages.at_least <= index < messages.at_least:
        speaker = messages.speaker if index == -1 else None
        return Value(f"{messages.code}[{index}]", Kind.MESSAGE, speaker=speaker)
    return node.workflow.run(node.name, "get_message", messages.code, str(index))


def _processor(node: Node) -> Value:
    config, known = node.config("function_specs return_key"), node.inputs()
    specs, wanted = config["function_specs"].entries(), config["return_key"]
    if wanted.text() not in specs:
        raise unknown(wanted.span, "no function has the key", wanted.text(), specs)
    for position, (key, spec) in enumerate(specs.items(), 1):
        result = functions.call(spec, known, node.workflow, node.name)
        if key == wanted.text() and position == len(specs):
            return result
        known[key] = node.workflow.keep(f"{node.name}_{key}", result)
    return known[wanted.text()]


def _tool(item: Item) -> str:
    if item.text() not in TOOLS:
        raise unknown(item.span, "unsupported tool", item.text(), TOOLS)
    return TOOLS[item.text()]


def _how(config: Fields, model: str, tools: list[str]) -> dict[str, str]:
    how: dict[str, object] = {}
    if model in config:
        how["model"] = config[model].text()
    if tools:
        how["tools"] = tuple(dict.fromkeys(tools))
    if "max_tokens" in config:
        how["max_tokens"] = config["max_tokens"].integer(1, 1_000_000)
    if "temperature" in config:
        how["temperature"] = config["temperature"].number(0, 2)
    if stop := config.listed("stop_sequences"):
        how["stop"] = tuple(each.text() for each in stop)
    if "strip_whitespace" in config and config["strip_whitespace"].flag():
        how["strip"] = True
    keywords = {name: literal(value) for name, value in how.items()}
    if "retry_config" in config:
        keywords["retry"] = _retry(config["retry_config"])
    return keywords


def _retry(item: Item) -> str:
    config = item.fields("", "tries delay backoff exceptions")
    keywords = [f"tries={config['tries'].integer(1, 20) if 'tries' in config else 3}"]
    for name in ("delay", "backoff"):
        if name in config:
            keywords.append(f"{name}={config[name].number(0, MAX_RETRY_DELAY)}")
    errors = []
    for each in config.listed("exceptions"):
        if each.text() not in RETRIED_ERRORS:
            raise unknown(
                each.span, "unsupported exception", each.text(), RETRIED_ERRORS
            )
        errors.append(RETRIED_ERRORS[each.text()])
    if errors:
        keywords.append(f"on={literal(tuple(errors))}")
    return f"Retry({', '.join(keywords)})"


def _tool_generation(node: Node) -> Value:
    config = node.config(
        "", "model tools max_tokens temperature stop_sequences retry_config"
    )
    tools = []
    for item in config.listed("tools"):
        tool = item.fields("name", "init_kwargs")
        tools.append(_tool(tool["name"]))
        if "init_kwargs" in tool:
            tool["init_kwargs"].fields("")
    messages = node.inputs("messages")["messages"].messages
    how = _how(config, "model", tools)
    result = node.workflow.run(node.name, "tool_generation", messages.code, how=how)
    return replace(result, at_least=1, speaker=node.name, is_answer=True)


def _generation(node: Node) -> Value:
    config = node.config(
        "",
        "llm_model max_tokens temperature stop_sequences strip_whitespace tool_name "
        "retry_config",
    )
    tools = [_tool(config["tool_name"])] if "tool_name" in config else []
    prompt = node.inputs("input_prompt")["input_prompt"]
    how = _how(config, "llm_model", tools)
    result = node.workflow.run(node.name, "generation", prompt.text, how=how)
    return replace(result, speaker=node.name)


def _template(item: Item, known: set[str]) -> str:
    if isinstance(item.content, dict):
        given = item.fields("", "jinja_template_str jinja_helper_functions")
        for helper in given.listed("jinja_helper_functions"):
            raise Unsupported(helper.span, "a template cannot have helper functions")
        item = given.get("jinja_template_str", Item(item.span, "{{value}}"))
    try:
        needed = variables_of(item.text())
    except TemplateFailed as error:
        raise Unsupported(item.span, str(error)) from None
    # A template that tests for a name is prepared to go without it.
    if not any(word in item.text() for word in ("defined", "default", "set ")):
        for name in sorted(needed - known):
            raise unknown(item.span, "the template has no input", name, sorted(known))
    return item.text()


def _jinja(node: Node) -> Value:
    config = node.config(
        "", "output_template data_transformations log_output log_prefix verbose"
    )
    inputs = node.inputs()
    known, transformations = set(inputs), {}
    for name, item in config.entries("data_transformations").items():
        transformations[name] = _template(item, known | {"value"})
        known.add(name)
    output = config.get("output_template", Item(node.declared["config"].key, {}))
    template = _template(output, known | {"value"} if len(known) == 1 else known)
    variables = dictionary((name, value.data) for name, value in inputs.items())
    arguments = literal(template), variables, literal(transformations)
    return node.workflow.run(node.name, "jinja", *arguments)


_KINDS: dict[str, Callable[[Node], Value]] = {
    "create_messages": _create_messages,
    "insert_messages": _insert_messages,
    "get_message": _get_message,
    "processor": _processor,
    "tool_generation": _tool_generation,
    "generation": _generation,
    "jinja": _jinja,
}
