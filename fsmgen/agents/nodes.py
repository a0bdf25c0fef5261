"""The tasks that imported specs run, one method for each kind of node."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from fsmgen.agents import errors, values
from fsmgen.agents.client import Reply
from fsmgen.agents.messages import Message, estimate_tokens, trim
from fsmgen.agents.model import MAX_ROUNDS, Model
from fsmgen.agents.tools import Tool

MAX_RETRY_DELAY = 120.0
MAX_VALUE_BYTES = 10_000_000


class Retry(msgspec.Struct, frozen=True):
    """Further tries of a whole node. `on` names classes of `fsmgen.agents` errors."""

    tries: int = 1
    delay: float = 0.0
    backoff: float = 1.0
    on: tuple[str, ...] = ("AgentError",)


class Generation(msgspec.Struct, frozen=True, kw_only=True):
    """How a node asks its model."""

    model: str | None = None
    tools: tuple[str, ...] = ()
    max_rounds: int = MAX_ROUNDS
    max_tokens: int | None = None
    temperature: float | None = None
    stop: tuple[str, ...] = ()
    strip: bool = False
    stream: bool = False
    retry: Retry = Retry()


class _Spoken(dict[str, Any]):
    """A message in a template: it has fields, and prints as its text."""

    def __str__(self) -> str:
        return str(self["content"] or "")


class _Conversation(list[_Spoken]):
    def __str__(self) -> str:
        return values.as_text(self)


class Nodes:
    """Subclass it with `reply` and `report_failure` to get an imported spec's actions.

    `tools` maps the names in the spec to functions; a missing one is not offered.
    With `use_spec_models`, each node's own model is asked for, without its `vendor/`.
    """

    def __init__(
        self,
        model: Model | None,
        tools: Mapping[str, Tool | Callable[..., object]] = {},
        *,
        use_spec_models: bool = False,
    ) -> None:
        self.model = model
        self.tools = tools
        self._use_spec_models = use_spec_models

    def on_text(self, text: str) -> None:
        """Receives the pieces of an answer as they come, from the nodes that stream."""

    def tool_generation(
        self, messages: list[Message], how: Generation
    ) -> list[Message]:
        return self.ask(messages, how).messages

    def generation(self, prompt: str, how: Generation) -> str:
        text = self.ask([Message("user", prompt)], how).text
        return text.strip() if how.strip else text

    def get_message(self, messages: list[Message], index: int) -> Message:
        if not -len(messages) <= index < len(messages):
            raise IndexError(f"there is no message {index} among {len(messages)}")
        return messages[index]

    def jinja(
        self, template: str, variables: dict[str, Any], transformations: dict[str, str]
    ) -> str:
        from fsmgen.agents.templates import render  # Most agents never need Jinja.

        scope = {name: _for_template(value) for name, value in variables.items()}
        for name, source in transformations.items():
            scope[name] = render(source, {**scope, "value": scope.get(name)})
        if len(scope) == 1:
            scope.setdefault("value", *scope.values())
        return render(template, scope)

    def parse_json(self, text: str) -> Any:
        return msgspec.json.decode(text)

    def to_integer(self, text: str) -> int:
        return msgspec.convert(text.strip(), int, strict=False)

    def check_size(self, value: Any) -> int:
        """Fails before a loop that keeps doubling a value can use up the memory."""
        size = len(msgspec.json.encode(value))
        if size > MAX_VALUE_BYTES:
            raise ValueError(f"its output is over {MAX_VALUE_BYTES:,} bytes")
        return size

    def ask(self, messages: list[Message], how: Generation) -> Reply:
        retried = tuple(getattr(errors, name) for name in how.retry.on)
        delay = how.retry.delay
        for _ in range(how.retry.tries - 1):
            with contextlib.suppress(*retried):
                return self._ask_what_fits(messages, how)
            time.sleep(min(delay, MAX_RETRY_DELAY))
            delay *= how.retry.backoff
        return self._ask_what_fits(messages, how)

    def _ask_what_fits(self, messages: list[Message], how: Generation) -> Reply:
        """Servers do not publish their context size, so it is found by halving."""
        if self.model is None:
            raise errors.NotConfigured("this node needs a model")
        while True:
            on_text = _stripping(self.on_text) if how.strip else self.on_text
            try:
                return self.model.chat(
                    messages,
                    model=_bare_name(how.model) if self._use_spec_models else None,
                    tools=[
                        self.tools[name] for name in how.tools if name in self.tools
                    ],
                    max_rounds=how.max_rounds,
                    on_text=on_text if how.stream else None,
                    max_tokens=how.max_tokens,
                    temperature=how.temperature,
                    stop=how.stop,
                )
            except errors.ContextTooLong:
                shorter = trim(messages, estimate_tokens(messages) // 2)
                if len(shorter) == len(messages):
                    raise
                messages = shorter


def _stripping(on_text: Callable[[str], None]) -> Callable[[str], None]:
    """Whitespace is held back until more text follows it."""
    held: str | None = None

    def receive(piece: str) -> None:
        nonlocal held
        text = piece.lstrip() if held is None else held + piece
        if shown := text.rstrip():
            on_text(shown)
        if text or held is not None:
            held = text[len(shown) :]

    return receive


def _bare_name(model: str | None) -> str | None:
    """`openai/gpt-4o` is `gpt-4o` to its own vendor."""
    return model and model.split("/", 1)[-1]


def _for_template(value: Any) -> Any:
    if isinstance(value, list):
        items = [_for_template(each) for each in value]
        is_spoken = items and all(isinstance(each, _Spoken) for each in items)
        return _Conversation(items) if is_spoken else items
    return _Spoken(value) if values.as_message(value) else value
