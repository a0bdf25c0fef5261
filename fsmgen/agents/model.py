"""A language model behind an OpenAI-compatible endpoint, for plain and async code."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self, TypeVar, Unpack, cast

import httpx

from fsmgen.agents import choosing
from fsmgen.agents.budget import Usage
from fsmgen.agents.client import Client, Limits, Options, Prompt, Reply, Settings, Tools
from fsmgen.agents.waiting import Blocking, OnAsyncio, finish

T = TypeVar("T")
StateT = TypeVar("StateT")
EventT = TypeVar("EventT")

MAX_ROUNDS = 5


class _Metered:
    _client: Client

    @property
    def usage(self) -> Mapping[str, Usage]:
        """The tokens of all calls so far, by the model's name."""
        return dict(self._client.usage)


class Model(_Metered):
    """Settings that are left out come from OPENAI_BASE_URL, OPENAI_MODEL and
    OPENAI_API_KEY. One instance pools its connections, and serves many threads."""

    def __init__(
        self,
        base_url: str | None = None,
        model: str | None = None,
        *,
        transport: httpx.BaseTransport | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        self._waiting = Blocking(transport)
        self._client = Client(self._waiting, base_url, model, settings)

    def chat(
        self,
        prompt: Prompt,
        *,
        tools: Tools = (),
        max_rounds: int = MAX_ROUNDS,
        on_text: Callable[[str], object] | None = None,
        **options: Unpack[Options],
    ) -> Reply:
        """Get an answer, after at most `max_rounds` rounds of tool calls.

        With `on_text`, the answer is streamed to it piece by piece.
        """
        return finish(self._client.chat(prompt, tools, max_rounds, on_text, options))

    def extract(self, type: type[T], prompt: Prompt, **options: Unpack[Options]) -> T:
        """Get a validated value: a record, an enum, or any type that msgspec reads."""
        return cast(T, finish(self._client.extract(type, prompt, options)))

    def choose_event(
        self,
        machine: choosing.Machine[StateT, EventT],
        state: StateT,
        allowed: Iterable[type[EventT]],
        prompt: Prompt,
        **options: Unpack[Options],
    ) -> EventT:
        """Get one of the `allowed` events that `state` would accept. It is not sent."""
        return finish(
            choosing.choose_event(
                self._client, machine, state, allowed, prompt, options
            )
        )

    def embed(
        self, texts: Sequence[str], **limits: Unpack[Limits]
    ) -> list[list[float]]:
        """Get one vector for each text."""
        return finish(self._client.embed(texts, limits))

    def close(self) -> None:
        self._waiting.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncModel(_Metered):
    """`Model` for asyncio. Tools may be `async`; plain ones run in a thread."""

    def __init__(
        self,
        base_url: str | None = None,
        model: str | None = None,
        *,
        transport: httpx.AsyncBaseTransport | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        self._waiting = OnAsyncio(transport)
        self._client = Client(self._waiting, base_url, model, settings)

    async def chat(
        self,
        prompt: Prompt,
        *,
        tools: Tools = (),
        max_rounds: int = MAX_ROUNDS,
        on_text: Callable[[str], object] | None = None,
        **options: Unpack[Options],
    ) -> Reply:
        return await self._client.chat(prompt, tools, max_rounds, on_text, options)

    async def extract(
        self, type: type[T], prompt: Prompt, **options: Unpack[Options]
    ) -> T:
        return cast(T, await self._client.extract(type, prompt, options))

    async def choose_event(
        self,
        machine: choosing.Machine[StateT, EventT],
        state: StateT,
        allowed: Iterable[type[EventT]],
        prompt: Prompt,
        **options: Unpack[Options],
    ) -> EventT:
        return await choosing.choose_event(
            self._client, machine, state, allowed, prompt, options
        )

    async def embed(
        self, texts: Sequence[str], **limits: Unpack[Limits]
    ) -> list[list[float]]:
        return await self._client.embed(texts, limits)

    async def aclose(self) -> None:
        await self._waiting.client.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
