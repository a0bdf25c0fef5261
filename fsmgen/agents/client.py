"""The OpenAI-compatible protocol, once, for `Model` and `AsyncModel`."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import msgspec

from fsmgen.agents import errors
from fsmgen.agents.budget import Budget, Usage
from fsmgen.agents.completion import Completion, ReportedUsage
from fsmgen.agents.endpoint import Body, Endpoint
from fsmgen.agents.messages import Message, estimate_tokens
from fsmgen.agents.schemas import shape_of
from fsmgen.agents.tools import Tool, Toolbox
from fsmgen.agents.waiting import Blocking, OnAsyncio

Prompt = str | Sequence[Message]
Tools = Iterable[Tool | Callable[..., object]]

HOW_TO_GET_A_MODEL = """\
Set OPENAI_BASE_URL and OPENAI_MODEL, and OPENAI_API_KEY if the server wants one.
Any OpenAI-compatible server will do: a hosted one, or one on this computer.
  With Ollama:     ollama pull llama3.2
                   export OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_MODEL=llama3.2
  With llama.cpp:  llama-server -m MODEL.gguf --port 8080
                   export OPENAI_BASE_URL=http://localhost:8080/v1 OPENAI_MODEL=local"""

# The most inputs of full length (8,192 tokens) that fit in one embeddings request.
_EMBEDDINGS_A_REQUEST = 36
# A week stands in for `math.inf`, which sockets refuse.
_LONGEST_TIMEOUT = 7 * 24 * 3600.0


class Limits(TypedDict, total=False):
    """What any call accepts."""

    model: str | None
    timeout: float | None
    budget: Budget | None


class Options(Limits, total=False):
    """What a call that generates text accepts."""

    max_tokens: int | None
    temperature: float | None
    stop: Sequence[str] | None


class Settings(TypedDict, total=False):
    api_key: str | None
    timeout: float
    retries: int
    extra_body: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Reply:
    """`messages` are the new ones: tool calls, their results, and last the answer."""

    messages: list[Message]
    usage: Usage
    finish_reason: str | None

    @property
    def text(self) -> str:
        return self.messages[-1].content


class _Embedding(msgspec.Struct):
    index: int
    embedding: list[float]


class _Embeddings(msgspec.Struct):
    data: list[_Embedding]
    usage: ReportedUsage | None = None


@dataclass(slots=True)
class _Bill:
    reserved: Usage
    spent: Usage


class Client:
    def __init__(
        self,
        waiting: Blocking | OnAsyncio,
        base_url: str | None,
        model: str | None,
        settings: Settings,
    ) -> None:
        base_url = base_url or os.environ.get("OPENAI_BASE_URL")
        model = model or os.environ.get("OPENAI_MODEL")
        if not base_url or not model:
            missing = "OPENAI_MODEL" if base_url else "OPENAI_BASE_URL"
            raise errors.NotConfigured(
                f"no model is configured: {missing} is not set.\n{HOW_TO_GET_A_MODEL}"
            )
        key = settings.get("api_key")
        key = (os.environ.get("OPENAI_API_KEY", "") if key is None else key).strip()
        self.model = model
        self.usage: dict[str, Usage] = {}
        self._usage_lock = threading.Lock()
        self._timeout = settings.get("timeout", 120.0)
        self._extra_body = settings.get("extra_body", {})
        self._endpoint = Endpoint(
            waiting,
            base_url,
            retries=settings.get("retries", 2),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            secret=key,
        )
        # What the server has refused, as (model, parameter). See `_send`.
        self._refused: set[tuple[str, str]] = set()

    async def chat(
        self,
        prompt: Prompt,
        tools: Tools,
        max_rounds: int,
        on_text: Callable[[str], object] | None,
        options: Options,
    ) -> Reply:
        deadline = self._deadline(options)
        history, toolbox = _as_messages(prompt), Toolbox(tools)
        new: list[Message] = []
        usage = Usage()
        for rounds_left in range(max_rounds if toolbox.declarations else 0, -1, -1):
            body: dict[str, Any] = {"messages": history + new}
            # `tool_choice: "none"` is not portable; leaving the tools out is.
            if rounds_left:
                body["tools"] = toolbox.declarations
            reply = await self._complete(body, on_text, deadline, options)
            usage += reply.usage
            [message] = reply.messages
            if not message.tool_calls:
                return Reply([*new, message], usage, reply.finish_reason)
            if rounds_left:
                new += await toolbox.answer(message, self._endpoint.waiting)
        raise errors.TooManyRounds("the model called a tool when it had to answer")

    async def extract(self, type: Any, prompt: Prompt, options: Options) -> Any:
        shape = shape_of(type)
        body = {
            "messages": instructed(prompt, shape.instruction),
            "response_format": shape.response_format,
        }
        reply = await self._complete(body, None, self._deadline(options), options)
        try:
            return shape.parse(reply.text)
        except errors.InvalidOutput:
            if reply.finish_reason == "length":
                raise errors.CutOff("the token limit cut the JSON short") from None
            raise

    async def embed(self, texts: Sequence[str], limits: Limits) -> list[list[float]]:
        if isinstance(texts, str) or not all(texts):
            raise ValueError("embed takes a list of texts, none of them empty")
        deadline, model = self._deadline(limits), limits.get("model") or self.model
        vectors: list[list[float]] = []
        for start in range(0, len(texts), _EMBEDDINGS_A_REQUEST):
            batch = list(texts[start : start + _EMBEDDINGS_A_REQUEST])
            with self._billed(model, estimate_tokens(batch), 0, limits) as bill:
                request = {"model": model, "input": batch}
                data = await self._endpoint.request(
                    "/embeddings", Body.read, deadline, json=request
                )
                answer = self._endpoint.decode(data, _Embeddings)
                bill.spent = (answer.usage and answer.usage.counted()) or bill.spent
            answer.data.sort(key=lambda each: each.index)
            if [each.index for each in answer.data] != list(range(len(batch))):
                raise errors.ServiceError(
                    f"{self._endpoint.host} did not send one embedding for each text"
                )
            vectors += [each.embedding for each in answer.data]
        return vectors

    def _deadline(self, limits: Limits) -> float:
        timeout = limits.get("timeout")
        timeout = self._timeout if timeout is None else timeout
        return time.monotonic() + min(_LONGEST_TIMEOUT, timeout)

    @contextlib.contextmanager
    def _billed(
        self, model: str, prompt: int, answer: int | None, limits: Limits
    ) -> Iterator[_Bill]:
        """Reserve tokens for one request. Unless it is refused, its prompt counts."""
        budget = limits.get("budget")
        reserved = budget.reserve(prompt, answer) if budget else Usage(0, answer or 0)
        bill = _Bill(reserved, Usage(prompt))
        try:
            yield bill
        except errors.ServiceError as error:
            if error.status is not None and not bill.spent.completion_tokens:
                bill.spent = Usage()
            raise
        finally:
            if budget:
                budget.correct(reserved, bill.spent)
            with self._usage_lock:
                self.usage[model] = self.usage.get(model, Usage()) + bill.spent

    async def _complete(
        self,
        body: dict[str, Any],
        on_text: Callable[[str], object] | None,
        deadline: float,
        options: Options,
    ) -> Reply:
        model = options.get("model") or self.model
        # Encoded once, for the estimate and for the request.
        messages = msgspec.Raw(msgspec.json.encode(body["messages"]))
        prompt = estimate_tokens([messages, body.get("tools")])
        body = {**self._extra_body, **body, "messages": messages, "model": model}
        if (temperature := options.get("temperature")) is not None:
            body["temperature"] = temperature
        if stop := options.get("stop"):
            body["stop"] = stop
        if on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        completion = Completion(self._endpoint, on_text)
        with self._billed(model, prompt, options.get("max_tokens"), options) as bill:
            if bill.reserved.completion_tokens:
                body["max_tokens"] = bill.reserved.completion_tokens
            try:
                await self._send(body, completion, deadline)
            finally:
                message = completion.message()
                has_begun = message.content or message.tool_calls
                answer = estimate_tokens(message) if has_begun else 0
                bill.spent = completion.usage or Usage(prompt, answer)
        completion.check()
        return Reply([message], bill.spent, completion.finish_reason)

    async def _send(
        self, body: dict[str, Any], completion: Completion, deadline: float
    ) -> None:
        """Send `body`, in the other dialect where the server refuses the usual one.

        OpenAI's reasoning models refuse a temperature, and `max_tokens`, the only name
        that Ollama knows. DeepSeek refuses a schema in `response_format`.
        """
        while True:
            refused = {
                name for model, name in self._refused.copy() if model == body["model"]
            }
            sent = dict(body)
            if "max_tokens" in refused and "max_tokens" in sent:
                sent["max_completion_tokens"] = sent.pop("max_tokens")
            if "response_format" in refused and "response_format" in sent:
                sent["response_format"] = {"type": "json_object"}
            if "temperature" in refused:
                sent.pop("temperature", None)
            try:
                return await self._endpoint.request(
                    "/chat/completions",
                    completion.read,
                    deadline,
                    json=sent,
                    may_retry=completion.may_retry,
                )
            except errors.ServiceError as error:
                parameter = _refused_parameter(error)
                if parameter not in body or parameter in refused:
                    raise
                self._refused.add((body["model"], parameter))


def _refused_parameter(error: errors.ServiceError) -> str | None:
    if type(error) is errors.ServiceError and error.status in (400, 422):
        if "max_completion_tokens" in str(error):
            return "max_tokens"
        if "response_format" in str(error):
            return "response_format"
        if "Unsupported" in str(error) and "'temperature'" in str(error):
            return "temperature"
    return None


def _as_messages(prompt: Prompt) -> list[Message]:
    return [Message("user", prompt)] if isinstance(prompt, str) else list(prompt)


def instructed(prompt: Prompt, instruction: str) -> list[Message]:
    """Add to the first system message: many chat templates allow only one."""
    messages = _as_messages(prompt)
    if messages and messages[0].role == "system":
        instruction = f"{messages.pop(0).content}\n\n{instruction}"
    return [Message("system", instruction), *messages]
