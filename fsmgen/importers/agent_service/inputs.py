"""Values that the file spells out: conversations, and the descriptors of inputs."""

from __future__ import annotations

from fsmgen.agents.values import as_message
from fsmgen.importers.agent_service import vocabulary
from fsmgen.importers.agent_service.document import Item, Unsupported, unknown
from fsmgen.importers.agent_service.expressions import EMPTY, Kind, Value, literal
from fsmgen.importers.agent_service.nodes import role_of


def is_conversation(item: Item) -> bool:
    return isinstance(item.content, list) and all(
        isinstance(each.content, dict) and each.content.keys() == {"role", "content"}
        for each in item.content
    )


def check_messages(item: Item) -> None:
    """In untyped data, a malformed message would be sent as a user's words."""
    for each in item.content if isinstance(item.content, list) else ():
        data = each.data()
        is_message = isinstance(data, dict) and data.get("role") in [*vocabulary.ROLES]
        if is_message and "content" in each.entries() and not as_message(data):
            hint = "its `content` must be text, and its `tool_calls` in OpenAI's form"
            raise Unsupported(each.span, "this message is not supported", hint)


def _message(item: Item) -> str:
    given = item.fields("role content")
    role = role_of(given["role"].text(), given["role"])
    return f"Message({role}, {literal(given['content'].text())})"


def conversation(item: Item) -> Value:
    return Value(f"[{', '.join(map(_message, item.items()))}]", Kind.MESSAGES)


def descriptor(item: Item, *, is_nullable: bool) -> tuple[Kind, str, str | None]:
    """An input's kind, its annotation, and its default if it has one.

    An optional input that is left out is empty, or None if it `is_nullable`.
    """
    given = item.fields(
        "type", "default required value_constraint title description examples"
    )
    name = given["type"].text()
    if name not in vocabulary.INPUT_KINDS:
        raise unknown(
            given["type"].span, "unsupported input type", name, vocabulary.INPUT_KINDS
        )
    kind = vocabulary.INPUT_KINDS[name]
    annotation, default, choices = str(kind), None, []
    if "value_constraint" in given:
        limits = given["value_constraint"]
        constraint = limits.fields(
            "potential_values", "selection_constraint_type value_type"
        )
        selection = constraint.get("selection_constraint_type")
        if kind not in (Kind.TEXT, Kind.INTEGER) or (
            selection and selection.text() != "single"
        ):
            message = "only a single choice among texts or integers is supported"
            raise Unsupported(limits.key, message)
        choices = [
            _typed(each, kind) for each in constraint["potential_values"].items()
        ]
        annotation = f"Literal[{', '.join(choices)}]" if choices else annotation
    if "default" in given:
        default = _typed(given["default"], kind)
        if choices and default not in choices:
            raise Unsupported(
                given["default"].span, "this is not among the potential values"
            )
    elif "required" in given and not given["required"].flag():
        if is_nullable and kind is not Kind.DATA and not kind.has_messages:
            return Kind.DATA, f"{annotation} | None", "None"
        default = EMPTY[kind]
        annotation = (
            f"Literal[{', '.join([*choices, default])}]" if choices else annotation
        )
    return kind, annotation, default


def _typed(item: Item, kind: Kind) -> str:
    match kind:
        case Kind.TEXT:
            return literal(item.text())
        case Kind.INTEGER:
            return literal(item.integer(-(2**53), 2**53))
        case Kind.NUMBER:
            return literal(item.number(-(2**53), 2**53))
        case Kind.FLAG:
            return literal(item.flag())
        case Kind.MESSAGE:
            return _message(item)
        case Kind.MESSAGES:
            return conversation(item).code
        case Kind.DATA:
            return literal(item.data())
