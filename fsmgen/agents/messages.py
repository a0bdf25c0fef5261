"""A conversation, in the form that goes on the wire, and how to keep it short."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Literal

import msgspec

Role = Literal["system", "developer", "user", "assistant", "tool"]

# English takes about four bytes a token; three leaves a margin for everything else.
_BYTES_A_TOKEN = 3
_encode = msgspec.json.Encoder().encode


class FunctionCall(msgspec.Struct, frozen=True):
    name: str
    arguments: str


class ToolCall(msgspec.Struct, frozen=True):
    id: str
    function: FunctionCall
    type: str = "function"


class Message(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One chat message. It is immutable, so a spec can hold it in its context."""

    role: Role
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    # DeepSeek refuses a conversation with tools unless this is sent back.
    reasoning_content: str | None = None

    def __str__(self) -> str:
        return self.content


def estimate_tokens(value: object) -> int:
    """A generous guess at the tokens in messages, or in any other JSON value."""
    return -(-len(_encode(value)) // _BYTES_A_TOKEN)


def trim(
    messages: Sequence[Message], max_tokens: int, max_messages: int = sys.maxsize
) -> list[Message]:
    """Drop the oldest turns until the rest fits in about `max_tokens`.

    A turn is a user's message with all that follows it. If the newest is too long by
    itself, it loses its oldest answers, each with the results of its tool calls. System
    messages, the newest question and its newest answer stay, even if they do not fit.
    """
    excess = len(_encode(messages)) - max_tokens * _BYTES_A_TOKEN
    surplus = len(messages) - max_messages
    question = _last_of("user", messages)
    newest = max(question, _last_of("assistant", messages), 0)
    kept: list[Message] = []
    for index, message in enumerate(messages):
        opener = "assistant" if index > question else "user"
        may_begin = index == 0 or message.role == opener
        if index == newest or (may_begin and excess <= 0 and surplus <= 0):
            return [*kept, *messages[index:]]
        if index == question or message.role in ("system", "developer"):
            kept.append(message)
        else:
            excess -= len(_encode(message)) + len(",")
            surplus -= 1
    return kept


def _last_of(role: Role, messages: Sequence[Message]) -> int:
    for index in reversed(range(len(messages))):
        if messages[index].role == role:
            return index
    return -1
