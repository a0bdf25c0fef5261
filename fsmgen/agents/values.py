"""The pure functions that imported specs call.

None of them raises: what can fail is a task, so that the spec handles the failure.
"""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Callable, Sequence, Sized
from typing import Any

import msgspec

from fsmgen.agents.messages import Message, Role

# What people put before a number, and JSON does not allow.
_PADDING = re.compile(r"^\s*\+?(-?)0*(?=[0-9])")


def plain(value: object) -> Any:
    """`value` as JSON data, which is what an untyped field can store."""
    return msgspec.json.decode(msgspec.json.encode(value))


def as_text(value: object) -> str:
    """A message's content, a conversation's transcript, and JSON for other data."""
    if isinstance(content := content_of(value), str):
        return content
    return "" if value is None or value == [] else msgspec.json.encode(value).decode()


def content_of(value: object) -> Any:
    """The text of a message or a conversation. Other data stays as it is.

    An answer with only its tool calls before it counts as that answer.
    """
    if isinstance(value, str):
        return value
    if message := as_message(value):
        return message.content
    if isinstance(value, list) and value and all(map(as_message, value)):
        *steps, last = messages = as_messages(value)
        if last.role == "assistant" and all(
            each.tool_calls or each.role == "tool" for each in steps
        ):
            return last.content
        return "\n".join(f"{each.role}: {each.content}" for each in messages)
    return value


def as_message(value: object) -> Message | None:
    if isinstance(value, dict) and value.get("content", "") is None:
        value = {**value, "content": ""}
    try:
        return msgspec.convert(value, Message)
    except msgspec.ValidationError:
        return None


def as_messages(value: object) -> list[Message]:
    """Whatever is not a message counts as something that the user said."""
    return [
        as_message(each) or Message("user", as_text(each)) for each in as_list(value)
    ]


def as_list(value: object) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def as_number(value: object) -> int | float | None:
    if isinstance(value, int | float):
        return value
    text = _PADDING.sub(r"\1", as_text(value))
    try:
        number: int | float = msgspec.json.decode(text, type=int | float)
    except msgspec.DecodeError:
        return None
    return number


def alternate(*speakers: tuple[Role, object]) -> list[Message]:
    """Each speaker has one text or a list of them, and they speak in turn."""
    parts = [
        [Message(role, as_text(each)) for each in as_list(texts)]
        for role, texts in speakers
    ]
    return [each for turn in itertools.zip_longest(*parts) for each in turn if each]


def insert_messages(
    messages: Sequence[Message], new_messages: Sequence[Message], index: int
) -> list[Message]:
    """Negative indexes count gaps from the end: -1 appends."""
    gap = index if index >= 0 else max(len(messages) + 1 + index, 0)
    return [*messages[:gap], *new_messages, *messages[gap:]]


def length(value: object) -> int:
    return len(value) if isinstance(value, Sized) else len(as_text(value))


def add(a: object, b: object) -> Any:
    """The sum of two numbers, two texts or two lists. Anything else gives None."""
    left, right = as_number(a), as_number(b)
    if left is not None and right is not None:
        return plain(left + right)
    if isinstance(a, list) and isinstance(b, list):
        return plain(a + b)
    return a + b if isinstance(a, str) and isinstance(b, str) else None


def get(data: Any, key: Any) -> Any:
    """An item of a map or a list, or None."""
    try:
        return data[key]
    except (LookupError, TypeError):
        return None


def contains(whole: object, part: object) -> bool:
    """Text within text, a key of a map, or an item of a list."""
    if isinstance(whole, str):
        return part is not None and as_text(part) in whole
    return isinstance(whole, list | dict) and part in list(whole)


def has_duplicates(value: object) -> bool:
    items = list(value) if isinstance(value, str) else as_list(value)
    return len({msgspec.json.encode(each, order="sorted") for each in items}) < len(
        items
    )


def greater_than(left: object, right: object) -> bool:
    return _in_order(operator.gt, left, right)


def less_than(left: object, right: object) -> bool:
    return _in_order(operator.lt, left, right)


def _in_order(holds: Callable[[Any, Any], bool], left: object, right: object) -> bool:
    """Text that spells a number is that number. Unlike things have no order."""
    numbers = as_number(left), as_number(right)
    if numbers != (None, None):
        return None not in numbers and holds(*numbers)
    return isinstance(left, str) and isinstance(right, str) and holds(left, right)
