"""The arguments of a machine's `start`, from JSON values."""

import inspect
from collections.abc import Mapping
from typing import Any

import msgspec


class BadInput(Exception):
    """What the user supplied does not fit the machine."""


def context_arguments(machine: Any, context: Mapping[str, object]) -> dict[str, object]:
    fields = {f.encode_name: f for f in msgspec.structs.fields(machine.Context)}
    arguments = {}
    for name, value in context.items():
        if name not in fields:
            known = ", ".join(fields) or "none"
            raise BadInput(f"the context has no field {name}; its fields are: {known}")
        try:
            decoder = machine._decoder(fields[name].type)
            arguments[fields[name].name] = decoder.decode(msgspec.json.encode(value))
        except ValueError as error:
            raise BadInput(f"context field {name}: {error}") from error
    missing = [
        name
        for name, parameter in inspect.signature(machine.start).parameters.items()
        if parameter.default is parameter.empty and name not in arguments
    ]
    if missing:
        raise BadInput(f"the context needs a value for {', '.join(missing)}")
    return arguments
