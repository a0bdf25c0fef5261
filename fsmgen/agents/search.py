"""Web search, as tools for a model: Wikipedia, and Google through Serper or SearXNG."""

from __future__ import annotations

import html
import importlib.metadata
import os
import re
import time
import urllib.parse
from collections.abc import Mapping
from typing import Self, TypedDict, TypeVar, Unpack

import httpx
import msgspec

from fsmgen.agents import errors
from fsmgen.agents.endpoint import Body, Endpoint
from fsmgen.agents.waiting import Blocking, finish

T = TypeVar("T")

_LONGEST_QUERY = 300


class SearchResult(msgspec.Struct, frozen=True):
    title: str
    url: str
    snippet: str


class SearchSettings(TypedDict, total=False):
    results: int
    timeout: float
    retries: int
    transport: httpx.BaseTransport | None


class Search:
    """What the search services share. It blocks; `AsyncModel` gives it a thread."""

    def __init__(
        self,
        base_url: str,
        settings: SearchSettings,
        headers: Mapping[str, str] = {},
        secret: str | None = None,
    ) -> None:
        self._results = settings.get("results", 5)
        self._timeout = settings.get("timeout", 45.0)
        self._waiting = Blocking(settings.get("transport"))
        self._endpoint = Endpoint(
            self._waiting,
            base_url,
            retries=settings.get("retries", 2),
            headers=headers,
            secret=secret,
        )

    def _ask(
        self,
        path: str,
        type: type[T],
        json: object = None,
        query: Mapping[str, str | int] | None = None,
    ) -> T:
        deadline = time.monotonic() + self._timeout
        request = self._endpoint.request(
            path, Body.read, deadline, json=json, query=query
        )
        return self._endpoint.decode(finish(request), type)

    def close(self) -> None:
        self._waiting.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked(query: str) -> str:
    if not query.strip():
        raise errors.ToolError("the query is empty")
    return query.strip()[:_LONGEST_QUERY]


class _Page(msgspec.Struct):
    key: str
    title: str
    excerpt: str | None = None
    description: str | None = None


class _Pages(msgspec.Struct):
    pages: list[_Page]


class Wikipedia(Search):
    """`contact` (WIKIPEDIA_CONTACT) is your e-mail address or site: Wikimedia asks for
    it, and allows few requests without. `base_url` (WIKIPEDIA_URL) picks the wiki."""

    def __init__(
        self,
        contact: str | None = None,
        base_url: str | None = None,
        **settings: Unpack[SearchSettings],
    ) -> None:
        self.contact = contact or os.environ.get("WIKIPEDIA_CONTACT")
        base_url = (
            base_url or os.environ.get("WIKIPEDIA_URL") or "https://en.wikipedia.org"
        )
        client = f"fsmgen/{importlib.metadata.version('fsmgen')}"
        operator = f" ({self.contact})" if self.contact else ""
        agent = f"{client}{operator} httpx/{httpx.__version__}"
        super().__init__(base_url, settings, {"User-Agent": agent})
        site = httpx.URL(base_url.strip()).copy_with(username=None, password=None)
        self._articles = f"{str(site).rstrip('/')}/wiki/"

    def wikipedia_search(self, query: str) -> list[SearchResult]:
        """Search Wikipedia for articles."""
        parameters: dict[str, str | int] = {
            "q": _checked(query),
            "limit": self._results,
        }
        found = self._ask("/w/rest.php/v1/search/page", _Pages, query=parameters)
        return [
            SearchResult(
                page.title,
                self._articles + urllib.parse.quote(page.key),
                # Tags go first: unescaping may produce a `<` that is only text.
                html.unescape(re.sub(r"<[^<>]*>", "", page.excerpt or ""))
                or page.description
                or "",
            )
            for page in found.pages
        ]


class _Organic(msgspec.Struct):
    title: str = ""
    link: str = ""
    snippet: str | None = None
    answer: str | None = None


class _SerperReply(msgspec.Struct, rename="camel"):
    organic: list[_Organic] | None = None
    answer_box: _Organic | None = None


class Serper(Search):
    """Google's results through serper.dev, with `api_key` or SERPER_API_KEY."""

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str = "https://google.serper.dev",
        **settings: Unpack[SearchSettings],
    ) -> None:
        key = (api_key or os.environ.get("SERPER_API_KEY", "")).strip()
        if not key:
            raise errors.NotConfigured("Serper needs a key: set SERPER_API_KEY")
        super().__init__(base_url, settings, {"X-API-KEY": key}, key)

    def google_search(self, query: str) -> list[SearchResult]:
        """Search the web with Google."""
        request = {"q": _checked(query), "num": self._results}
        found = self._ask("/search", _SerperReply, json=request)
        hits = [found.answer_box, *(found.organic or ())]
        return [
            SearchResult(hit.title, hit.link, hit.answer or hit.snippet or "")
            for hit in hits
            if hit
        ][: self._results]


class _Hit(msgspec.Struct):
    title: str = ""
    url: str | None = None
    content: str | None = None


class _SearxngReply(msgspec.Struct):
    results: list[_Hit]
    unresponsive_engines: list[list[str]] = []


class Searxng(Search):
    """The results of your own SearXNG instance, at `base_url` or SEARXNG_URL."""

    def __init__(
        self, base_url: str | None = None, **settings: Unpack[SearchSettings]
    ) -> None:
        base_url = base_url or os.environ.get("SEARXNG_URL")
        if not base_url:
            raise errors.NotConfigured("SearXNG needs an address: set SEARXNG_URL")
        super().__init__(base_url, settings)

    def google_search(self, query: str) -> list[SearchResult]:
        """Search the web with Google."""
        parameters = {"q": _checked(query), "format": "json"}
        try:
            found = self._ask("/search", _SearxngReply, query=parameters)
        except errors.AuthenticationFailed as error:
            if error.status != 403:
                raise
            raise errors.NotConfigured(
                f"{error}; add `json` to `search.formats` in SearXNG's settings.yml"
            ) from None
        if not found.results and found.unresponsive_engines:
            reasons = "; ".join(map(": ".join, found.unresponsive_engines))
            raise errors.Unavailable(f"SearXNG's engines did not answer ({reasons})")
        return [
            SearchResult(hit.title, hit.url or "", hit.content or "")
            for hit in found.results[: self._results]
        ]


def google(**settings: Unpack[SearchSettings]) -> Serper | Searxng:
    """Whichever source of Google's results the environment names; Serper if both."""
    if os.environ.get("SERPER_API_KEY"):
        return Serper(**settings)
    if os.environ.get("SEARXNG_URL"):
        return Searxng(**settings)
    raise errors.NotConfigured("Google search needs SERPER_API_KEY or SEARXNG_URL")
