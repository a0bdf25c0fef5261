"""The two ways to wait: by blocking, and on asyncio.

Everything above this module is written once, as coroutines. Over `Blocking` they
never suspend, so `finish` runs them to their end with no event loop.
"""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import socket
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

import httpx

T = TypeVar("T")

# A deadline may be overrun by this much, so that a quick answer needs no thread.
_SLACK = 0.02


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    coroutine.close()
    raise RuntimeError("a blocking call tried to wait on an event loop")


class Blocking:
    def __init__(self, transport: httpx.BaseTransport | None) -> None:
        self.client = httpx.Client(transport=transport)

    @contextlib.asynccontextmanager
    async def open(
        self, request: httpx.Request, deadline: float
    ) -> AsyncIterator[tuple[httpx.Response, AsyncGenerator[bytes, None]]]:
        started = time.monotonic()
        response = self.client.send(request, stream=True)
        alarm: threading.Timer | None = None

        def watch() -> None:
            """Keep-alive bytes restart httpx's read timeout, and a blocked read cannot
            be cancelled, so at the deadline its socket is shut."""
            nonlocal alarm
            now = time.monotonic()
            if alarm is None and now - started > _SLACK:
                alarm = threading.Timer(deadline - now, _hang_up, [response])
                alarm.daemon = True
                alarm.start()

        async def body() -> AsyncGenerator[bytes, None]:
            watch()
            for chunk in response.iter_bytes():
                yield chunk
                watch()

        try:
            yield response, body()
        finally:
            if alarm:
                alarm.cancel()
            response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[[], object]) -> object:
        result = function()
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(f"`{result.__name__}` is async, so it needs an AsyncModel")
        return result


def _hang_up(response: httpx.Response) -> None:
    stream = response.extensions.get("network_stream")
    if stream is not None and not response.is_closed:
        with contextlib.suppress(OSError):
            # Not the TLS socket's own method, which is unsafe beside a reading thread.
            socket.socket.shutdown(stream.get_extra_info("socket"), socket.SHUT_RDWR)


class OnAsyncio:
    def __init__(self, transport: httpx.AsyncBaseTransport | None) -> None:
        self.client = httpx.AsyncClient(transport=transport)

    @contextlib.asynccontextmanager
    async def open(
        self, request: httpx.Request, deadline: float
    ) -> AsyncIterator[tuple[httpx.Response, AsyncIterator[bytes]]]:
        async with asyncio.timeout(deadline - time.monotonic()):
            response = await self.client.send(request, stream=True)
            try:
                yield response, response.aiter_bytes()
            finally:
                await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[[], object]) -> object:
        """A plain function gets a thread, so that it cannot hold up the loop."""
        if inspect.iscoroutinefunction(function):
            return await function()
        result = await asyncio.to_thread(function)
        return await result if inspect.isawaitable(result) else result
