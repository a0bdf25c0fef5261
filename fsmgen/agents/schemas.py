"""From Python types to the JSON Schema that servers take, and back to values."""

from __future__ import annotations

import functools
import re
from typing import Any

import msgspec

from fsmgen.agents.errors import InvalidOutput

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_JSON_TYPES = {str: "string", int: "integer"}


def wire_name(name: str) -> str:
    """Tools and schemas are named with at most 64 letters, digits, `_` and `-`."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


def schema_of(type: Any) -> dict[str, Any]:
    """The schema of a struct, with the struct itself at the root."""
    (root,), definitions = msgspec.json.schema_components([type])
    reference = root["$ref"]
    schema = dict(definitions[reference.rpartition("/")[2]])
    if f'"{reference}"'.encode() not in msgspec.json.encode(definitions):
        del definitions[reference.rpartition("/")[2]]
    if definitions:
        schema["$defs"] = definitions
    for node in _nodes(schema):
        for noise in ("title", "discriminator"):
            node.pop(noise, None)
        if "enum" in node:
            kinds = {_JSON_TYPES.get(each.__class__) for each in node["enum"]}
            if len(kinds) == 1 and None not in kinds:
                node["type"] = kinds.pop()
    return schema


def _nodes(schema: dict[str, Any]) -> list[dict[str, Any]]:
    inner = [
        *schema.get("$defs", {}).values(),
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", ()),
        *schema.get("prefixItems", ()),
        schema.get("items"),
        schema.get("additionalProperties"),
    ]
    nested = (_nodes(each) for each in inner if isinstance(each, dict))
    return [schema, *(node for nodes in nested for node in nodes)]


def _make_strict(schema: dict[str, Any]) -> bool:
    """Close every object, and say whether strict mode can express the rest."""
    expressible = True
    for node in _nodes(schema):
        node.pop("default", None)
        if "properties" in node:
            node["required"] = list(node["properties"])
            node["additionalProperties"] = False
        elif (
            node.get("type") == "object"
            or (node.get("type") == "array" and not node.get("items"))
            or not node.keys() & {"type", "anyOf", "$ref"}
            or ("$ref" in node and len(node) > 1)
        ):
            expressible = False
    return expressible


class Shape:
    """A type that a model is asked to fill in."""

    def __init__(self, type: Any) -> None:
        # A schema's root must be an object, so anything else gets one around it.
        self._wrapped = not isinstance(
            msgspec.inspect.type_info(type),
            msgspec.inspect.StructType | msgspec.inspect.DataclassType,
        )
        root = msgspec.defstruct("Answer", [("value", type)]) if self._wrapped else type
        self._decoder = msgspec.json.Decoder(root)
        schema = schema_of(root)
        strict = _make_strict(schema)
        self.response_format = {
            "type": "json_schema",
            "json_schema": {
                "name": wire_name(root.__name__),
                "strict": strict,
                "schema": schema,
            },
        }
        # Some servers never show `response_format` to the model, and some ignore it.
        self.instruction = (
            "Answer only with JSON that fits this schema: "
            + msgspec.json.encode(schema).decode()
        )

    def parse(self, text: str) -> Any:
        fenced = _FENCED.fullmatch(text.strip())
        try:
            value = self._decoder.decode(fenced[1] if fenced else text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidOutput(f"the model's answer does not fit: {error}") from None
        return value.value if self._wrapped else value


shape_of = functools.lru_cache(maxsize=256)(Shape)
