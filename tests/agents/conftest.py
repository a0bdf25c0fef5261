import asyncio
import os

import httpx
import pytest

from fsmgen.agents import AsyncModel, Model
from tests.agents.scripted import ScriptedServer

KEY = "sk-very-secret-key"


@pytest.fixture(autouse=True)
def no_hosted_service(monkeypatch, server):
    """Forget the developer's own settings, and put our server in Wikipedia's place."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "SERPER_", "SEARXNG_", "WIKIPEDIA_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("WIKIPEDIA_URL", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def configured(server, monkeypatch):
    """The scripted server, as the environment's model."""
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_MODEL", "small")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return server


class Awaiting:
    """An AsyncModel with Model's interface, so that one test serves both."""

    def __init__(self, model, loop):
        self.model, self.loop = model, loop

    def __getattr__(self, name):
        found = getattr(self.model, name)
        if not callable(found):
            return found
        return lambda *given, **named: self.loop.run(found(*given, **named))


@pytest.fixture(params=["sync", "asyncio"])
def model(request, configured):
    # Loading the certificate store would take most of each test's time.
    if request.param == "sync":
        with Model(transport=httpx.HTTPTransport(verify=False)) as model:
            yield model
    else:
        with asyncio.Runner() as loop:
            model = AsyncModel(transport=httpx.AsyncHTTPTransport(verify=False))
            yield Awaiting(model, loop)
            loop.run(model.aclose())


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, recorded and skipped."""
    asked = []

    async def sleep(self, seconds):
        asked.append(seconds)

    monkeypatch.setattr("fsmgen.agents.waiting.Blocking.sleep", sleep)
    monkeypatch.setattr("fsmgen.agents.waiting.OnAsyncio.sleep", sleep)
    return asked
