"""Typed Python functions, offered to a model as tools."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from fsmgen.agents.errors import AgentError, ToolError
from fsmgen.agents.messages import FunctionCall, Message, ToolCall
from fsmgen.agents.schemas import schema_of, wire_name
from fsmgen.agents.waiting import Blocking, OnAsyncio

MAX_CALLS_A_ROUND = 16


class Tool:
    """A function with its description. Plain functions are wrapped as needed."""

    def __init__(
        self,
        function: Callable[..., object],
        name: str | None = None,
        description: str | None = None,
    ) -> None:
        self.function = function
        # What a partial has bound is hidden, so that the model cannot replace it.
        leading, fixed = 0, frozenset[str]()
        while isinstance(function, functools.partial):
            leading, fixed = leading + len(function.args), fixed.union(
                function.keywords
            )
            function = function.func
        description = description or inspect.getdoc(function)
        if not hasattr(function, "__name__"):
            name = name or type(function).__name__
            function = types.MethodType(type(function).__call__, function)
            description = description or inspect.cleandoc(function.__doc__ or "")
        self.name = wire_name(name or function.__name__)
        self._arguments, parameters = _signature(
            getattr(function, "__func__", function),
            leading + inspect.ismethod(function),
            fixed,
        )
        self.declaration = {
            "type": "function",
            "function": {
                "name": self.name,
                "description": description or "",
                "parameters": parameters,
            },
        }

    def bind(self, arguments: str) -> Callable[[], object]:
        try:
            values = msgspec.json.decode(arguments, type=self._arguments)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ToolError(f"invalid arguments: {error}") from None
        return functools.partial(self.function, **msgspec.structs.asdict(values))


@functools.lru_cache(maxsize=256)
def _signature(
    function: Callable[..., object], leading: int, fixed: frozenset[str]
) -> tuple[type[msgspec.Struct], dict[str, Any]]:
    hints = typing.get_type_hints(function, include_extras=True)
    fields: list[Any] = []
    for each in list(inspect.signature(function).parameters.values())[leading:]:
        if each.name in fixed:
            continue
        named = each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        if not named or each.name not in hints:
            raise TypeError(
                f"`{each.name}` of the tool `{function.__name__}` "
                "must be a named parameter with a type annotation"
            )
        default = msgspec.NODEFAULT if each.default is each.empty else each.default
        if isinstance(default, list | dict | set):
            default = msgspec.field(default_factory=default.copy)
        fields.append((each.name, hints[each.name], default))
    arguments = msgspec.defstruct(
        "Arguments", fields, kw_only=True, forbid_unknown_fields=True
    )
    return arguments, schema_of(arguments)


class Toolbox:
    def __init__(self, tools: Iterable[Tool | Callable[..., object]]) -> None:
        self._tools: dict[str, Tool] = {}
        for each in tools:
            tool = each if isinstance(each, Tool) else Tool(each)
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise ValueError(f"two tools are called `{tool.name}`")
        self.declarations = [tool.declaration for tool in self._tools.values()]

    async def answer(
        self, request: Message, waiting: Blocking | OnAsyncio
    ) -> list[Message]:
        """The model's request, then one result for each of its calls."""
        results = []
        for position, call in enumerate(request.tool_calls):
            try:
                result = await waiting.call(self._bind(call, position))
            except AgentError as error:
                result = f"Error: {error}"
            if not isinstance(result, str):
                result = msgspec.json.encode(result).decode()
            results.append(Message("tool", result, tool_call_id=call.id))
        calls = tuple(map(_sendable, request.tool_calls))
        return [msgspec.structs.replace(request, tool_calls=calls), *results]

    def _bind(self, call: ToolCall, position: int) -> Callable[[], object]:
        if position >= MAX_CALLS_A_ROUND:
            raise ToolError(f"at most {MAX_CALLS_A_ROUND} calls are run at a time")
        if call.function.name not in self._tools:
            raise ToolError(f"no such tool; the tools are {', '.join(self._tools)}")
        return self._tools[call.function.name].bind(call.function.arguments)


def _sendable(call: ToolCall) -> ToolCall:
    """Servers check the calls in a history, so a malformed one must not stay in it."""
    arguments = call.function.arguments
    try:
        msgspec.json.decode(arguments, type=dict)
    except (msgspec.DecodeError, RecursionError):
        arguments = "{}"
    name = wire_name(call.function.name) or "unknown"
    return ToolCall(call.id, FunctionCall(name, arguments))
