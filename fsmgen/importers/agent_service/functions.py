"""The functions that a `processor` may name. Nothing is ever imported by its path."""

from __future__ import annotations

from collections.abc import Callable

from fsmgen.importers.agent_service.document import Item, Unsupported, unknown
from fsmgen.importers.agent_service.expressions import Kind, Value, constant
from fsmgen.importers.agent_service.workflow import Workflow


def concatenate(first: Value, second: Value) -> Value:
    kinds = {first.kind, second.kind}
    if any(kind.has_messages for kind in kinds):
        first, second = first.messages, second.messages
        at_least = first.at_least + second.at_least
        return Value(
            f"{first.code} + {second.code}", Kind.MESSAGES, at_least, second.speaker
        )
    if kinds == {Kind.TEXT}:
        return Value(f"{first.code} + {second.code}", Kind.TEXT)
    return Value(f"as_list({first.code}) + as_list({second.code})", Kind.DATA)


def _add(a: Value, b: Value) -> Value:
    if Kind.MESSAGES in (a.kind, b.kind):
        return concatenate(a, b)
    if a.kind is b.kind is Kind.INTEGER:
        return Value(f"{a.code} + {b.code}", Kind.INTEGER)
    return Value(f"add({a.code}, {b.code})", Kind.DATA)


def _of_text(method: str) -> Callable[[Value], Value]:
    return lambda value: Value(f"{value.text}.{method}()", Kind.TEXT)


# The parameters of each function, and how its call is written. A function with one
# parameter takes it under any name.
_PURE: dict[str, tuple[str, Callable[..., Value]]] = {
    "concatenate": ("list1 list2", concatenate),
    "add": ("a b", _add),
    "get": (
        "data key",
        lambda data, key: Value(f"get({data.data}, {key.data})", Kind.DATA),
    ),
    "len": ("", lambda value: Value(f"length({value.code})", Kind.INTEGER)),
    "str": ("", lambda value: Value(value.text, Kind.TEXT)),
    "strip": ("", _of_text("strip")),
    "lower": ("", _of_text("lower")),
    "upper": ("", _of_text("upper")),
}
# These can fail, so they are tasks.
_TASKS = {"json.loads": "parse_json", "int": "to_integer"}
_OTHER_NAMES = {
    "operator.add": "add",
    "json_loads": "json.loads",
    "to_integer": "int",
    **{f"builtins.{name}": name for name in ("len", "str", "int")},
    **{f"str.{name}": name for name in ("strip", "lower", "upper")},
}


def call(spec: Item, known: dict[str, Value], workflow: Workflow, node: str) -> Value:
    given = spec.fields("path kwargs")
    path, kwargs = given["path"], given["kwargs"]
    name = _OTHER_NAMES.get(path.text(), path.text())
    if name not in _PURE and name not in _TASKS:
        raise unknown(
            path.span, "the allow-list has no function", name, [*_PURE, *_TASKS]
        )

    def argument(item: Item) -> Value:
        data = item.data()
        return (isinstance(data, str) and known.get(data)) or constant(data)

    if name in _PURE and (parameters := _PURE[name][0]):
        items = [kwargs.fields(parameters)[each] for each in parameters.split()]
    elif len(items := list(kwargs.entries().values())) != 1:
        raise Unsupported(kwargs.key, f"`{name}` takes one argument")
    # As a literal, a mistaken name would give a wrong result and no error.
    for item in items[:1] if name == "get" else items:
        is_name = item.tag == "str" and item.text().replace(".", "_").isidentifier()
        if is_name and item.text() not in known:
            raise unknown(item.span, "the node has no input", item.text(), known)
    if name in _TASKS:
        return workflow.run(node, _TASKS[name], argument(items[0]).text)
    return _PURE[name][1](*map(argument, items))
