"""Requests to one HTTP service: a deadline, retries, and errors with no secret."""

from __future__ import annotations

import email.utils
import itertools
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

import httpx
import msgspec

from fsmgen.agents import errors
from fsmgen.agents.waiting import Blocking, OnAsyncio

T = TypeVar("T")

MAX_RESPONSE_BYTES = 64 * 1024 * 1024
_LONGEST_WAIT = 120.0
_CONNECT_TIMEOUT = 5.0
_TOO_LONG = ("context_length_exceeded", "exceed_context_size", "maximum context length")


class Body:
    """A response's bytes as they arrive, within the deadline and the size limit."""

    def __init__(
        self, headers: httpx.Headers, chunks: AsyncIterator[bytes], deadline: float
    ) -> None:
        self.content_type: str = headers.get("content-type", "")
        self._chunks = chunks
        self._deadline = deadline

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._chunks:
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise errors.ServiceError(
                    f"the response is over {MAX_RESPONSE_BYTES:,} bytes"
                )
            if time.monotonic() >= self._deadline:
                break
            yield chunk
        if time.monotonic() >= self._deadline:
            raise TimeoutError

    async def read(self) -> bytes:
        return b"".join([chunk async for chunk in self])


class Endpoint:
    def __init__(
        self,
        waiting: Blocking | OnAsyncio,
        base_url: str,
        *,
        retries: int,
        headers: Mapping[str, str] = {},
        secret: str | None = None,
    ) -> None:
        try:
            url = httpx.URL(base_url.strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise errors.NotConfigured("a base URL starts with http:// or https://")
        if not all(each.isascii() and each.isprintable() for each in headers.values()):
            raise errors.NotConfigured(
                "a key or contact holds a line break or a character outside ASCII"
            )
        self.waiting = waiting
        self._retries = retries
        self._secrets = [each for each in (secret, url.password) if each]
        # httpx logs each URL, so a password moves from there into a header.
        if url.userinfo:
            waiting.client.auth = httpx.BasicAuth(url.username, url.password)
        waiting.client.headers.update(headers)
        self._url = url.copy_with(username=None, password=None)
        self._urls: dict[str, httpx.URL] = {}
        self.host = url.netloc.decode()

    async def request(
        self,
        path: str,
        read: Callable[[Body], Awaitable[T]],
        deadline: float,
        *,
        json: object = None,
        query: Mapping[str, str | int] | None = None,
        may_retry: Callable[[], bool] = lambda: True,
    ) -> T:
        """POST `json`, or GET without it, and give a successful response to `read`."""
        if path not in self._urls:
            whole = self._url.path.rstrip("/") + path
            self._urls[path] = self._url.copy_with(path=whole)
        url = self._urls[path].copy_merge_params(query) if query else self._urls[path]
        content = None if json is None else msgspec.json.encode(json)
        for attempt in itertools.count():
            try:
                return await self._attempt(url, content, read, deadline)
            except errors.ServiceError as error:
                wait = error.retry_after
                if wait is None:
                    wait = min(0.5 * 2**attempt, 8) * random.uniform(0.75, 1)
                patience = min(_LONGEST_WAIT, deadline - time.monotonic())
                worth_it = error.temporary and wait < patience and may_retry()
                if attempt >= self._retries or not worth_it:
                    raise
            await self.waiting.sleep(wait)
        raise AssertionError("unreachable")

    async def _attempt(
        self,
        url: httpx.URL,
        content: bytes | None,
        read: Callable[[Body], Awaitable[T]],
        deadline: float,
    ) -> T:
        late = f"{self.host} did not finish its answer in time"
        left = deadline - time.monotonic()
        if left <= 0:
            raise errors.DeadlineExceeded(late)
        request = self.waiting.client.build_request(
            "GET" if content is None else "POST",
            url,
            content=content,
            headers=None if content is None else {"Content-Type": "application/json"},
            timeout=httpx.Timeout(left, connect=min(left, _CONNECT_TIMEOUT)),
        )
        try:
            async with self.waiting.open(request, deadline) as (response, chunks):
                body = Body(response.headers, chunks, deadline)
                if response.is_success:
                    return await read(body)
                problem = await body.read()
            raise self.failure(problem, response.status_code, response.headers)
        except (TimeoutError, httpx.ReadTimeout):
            raise errors.DeadlineExceeded(late) from None
        except httpx.RequestError as error:
            if time.monotonic() >= deadline:
                raise errors.DeadlineExceeded(late) from None
            reason = self.without_secrets(str(error)) or type(error).__name__
            raise errors.Unavailable(
                f"the connection to {self.host} failed: {reason}", temporary=True
            ) from None

    def decode(self, data: bytes | str, type: type[T]) -> T:
        try:
            return msgspec.json.decode(data, type=type)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise errors.ServiceError(
                f"{self.host} sent an unexpected response: "
                + self.without_secrets(str(error))
            ) from None

    def failure(
        self, body: bytes, status: int | None = None, headers: Mapping[str, str] = {}
    ) -> errors.ServiceError:
        """The error for a failed response, or for an error body after a 200."""
        detail = _detail(body)
        code = detail.get("code")
        if status is None and isinstance(code, int):
            status = code
        labels = " ".join(str(detail.get(key)) for key in ("type", "code", "message"))
        kind = _kind(status, labels)
        temporary = kind in (errors.RateLimited, errors.Unavailable)
        if (wish := headers.get("x-should-retry")) in ("true", "false"):
            temporary = wish == "true"
        # A 401's own text often quotes a part of the key.
        said = "check the API key" if status == 401 else str(detail.get("message", ""))
        said = " ".join(self.without_secrets(said).split())[:500]
        return kind(
            f"{self.host} answered {status or 'with an error'}{said and ': '}{said}",
            status,
            temporary=temporary,
            retry_after=_retry_after(headers),
        )

    def without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text


def _kind(status: int | None, labels: str) -> type[errors.ServiceError]:
    if status == 402 or "insufficient_quota" in labels:
        return errors.QuotaExhausted
    if status in (401, 403):
        return errors.AuthenticationFailed
    if status == 429 or "rate_limit_exceeded" in labels:
        return errors.RateLimited
    if any(sign in labels for sign in _TOO_LONG):
        return errors.ContextTooLong
    # llama.cpp's 501 means that it was started without embeddings.
    if status is None or status in (408, 409) or (status >= 500 and status != 501):
        return errors.Unavailable
    return errors.ServiceError


def _detail(body: bytes) -> dict[str, Any]:
    """The error object of a body. A proxy's HTML page has none."""
    try:
        parsed = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}
    error = parsed.get("error", parsed)
    return error if isinstance(error, dict) else {"message": error}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    date = email.utils.parsedate_tz(headers.get("retry-after"))
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
