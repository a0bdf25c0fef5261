"""Reading one chat completion, whether it comes whole or as a stream."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx
import httpx_sse
import msgspec

from fsmgen.agents import errors
from fsmgen.agents.budget import Usage
from fsmgen.agents.endpoint import Body, Endpoint
from fsmgen.agents.messages import FunctionCall, Message, ToolCall


class ReportedUsage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    def counted(self) -> Usage | None:
        """Some servers count reasoning tokens only in the total."""
        prompt = max(self.prompt_tokens or 0, 0)
        answer = max(self.completion_tokens or 0, (self.total_tokens or 0) - prompt, 0)
        return Usage(prompt, answer) if prompt or answer else None


class _Function(msgspec.Struct):
    name: str | None = None
    # Some servers send the object itself, not its JSON text.
    arguments: str | dict[str, Any] | None = None


class _Call(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Piece(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(msgspec.Struct):
    message: _Piece | None = None
    delta: _Piece | None = None
    finish_reason: str | None = None


class _Chunk(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: ReportedUsage | None = None
    error: Any = None


@dataclass
class _GrowingCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def whole(self) -> ToolCall:
        function = FunctionCall(self.name, "".join(self.arguments) or "{}")
        return ToolCall(self.id or f"call_{uuid.uuid4().hex[:12]}", function)


class Completion:
    """Gathers an answer. A whole response is read as a stream of one chunk."""

    def __init__(
        self, endpoint: Endpoint, on_text: Callable[[str], object] | None
    ) -> None:
        self._endpoint = endpoint
        self._on_text = on_text
        self._reset()

    def _reset(self) -> None:
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self._text: list[str] = []
        self._refusal: list[str] = []
        self._reasoning: list[str] = []
        self._calls: dict[int, _GrowingCall] = {}

    def may_retry(self) -> bool:
        """Text that the caller has seen cannot be taken back."""
        return not (self._on_text and self._text)

    async def read(self, body: Body) -> None:
        self._reset()
        if "text/event-stream" not in body.content_type:
            self._add(await body.read())
            return
        # Not httpx's `iter_lines`, which also splits at U+2028 inside JSON strings.
        response = httpx.Response(
            200, headers={"content-type": "text/event-stream"}, content=body
        )
        response.encoding = "utf-8"
        ended = False
        async with contextlib.aclosing(
            httpx_sse.EventSource(response).aiter_sse()
        ) as events:
            # Reading on past the end lets the connection return to the pool.
            async for event in events:
                ended = ended or event.data == "[DONE]"
                if event.data and not ended:
                    self._add(event.data.encode())
        if not ended and self.finish_reason is None:
            raise errors.Unavailable(
                f"{self._endpoint.host} broke off its answer", temporary=True
            )

    def _add(self, data: bytes) -> None:
        chunk = self._endpoint.decode(data, _Chunk)
        if chunk.error:
            raise self._endpoint.failure(data)
        if chunk.usage:
            self.usage = chunk.usage.counted() or self.usage
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        self.finish_reason = choice.finish_reason or self.finish_reason
        piece = choice.delta or choice.message or _Piece()
        if piece.content:
            self._text.append(piece.content)
            if self._on_text:
                self._on_text(piece.content)
        if piece.refusal:
            self._refusal.append(piece.refusal)
        if piece.reasoning_content is not None:
            self._reasoning.append(piece.reasoning_content)
        for position, part in enumerate(piece.tool_calls or ()):
            index = position if choice.message or part.index is None else part.index
            call = self._calls.setdefault(index, _GrowingCall())
            function = part.function or _Function()
            call.id = call.id or part.id or ""
            call.name = call.name or function.name or ""
            text = function.arguments or ""
            call.arguments.append(
                text if isinstance(text, str) else msgspec.json.encode(text).decode()
            )

    def message(self) -> Message:
        return Message(
            "assistant",
            "".join(self._text),
            tuple(self._calls[index].whole() for index in sorted(self._calls)),
            reasoning_content="".join(self._reasoning) if self._reasoning else None,
        )

    def check(self) -> None:
        """Raise unless there is text or a tool call to go on with."""
        if self._refusal or self.finish_reason == "content_filter":
            reason = "".join(self._refusal) or "a content filter stopped the answer"
            raise errors.Declined(
                f"the model declined: {self._endpoint.without_secrets(reason)}"
            )
        if self._calls or any(text.strip() for text in self._text):
            return
        if self.finish_reason == "length":
            raise errors.CutOff("the token limit was reached before any answer")
        raise errors.InvalidOutput("the model's answer is empty")
