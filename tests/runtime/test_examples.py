import asyncio
from contextlib import asynccontextmanager

import httpx
import pytest

from examples import download as download_example
from examples import supervisor as supervisor_example
from fsmgen.runtime import AsyncRunner
from generated import download, supervisor
from tests.runtime.machines import in_event_loop, turns

HANG, DROP = "hang", "drop"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@asynccontextmanager
async def server(*replies):
    """Answers each request with the next status. Gives its URL and a queue of what it saw."""
    script, seen = list(replies), asyncio.Queue()

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        reply = script.pop(0)
        if reply == HANG:
            seen.put_nowait("waiting")
            await reader.read()
            seen.put_nowait("hung up")
        elif reply != DROP:
            head = f"HTTP/1.1 {reply} X\r\nConnection: close\r\nContent-Length: 5"
            writer.write(f"{head}\r\n\r\nhello".encode())
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as listening:
        yield f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}/", seen
    assert script == []


@asynccontextmanager
async def downloading(url, clock):
    async with httpx.AsyncClient() as client:
        actions, start = download_example.Http(client), download.start(url=url)
        async with AsyncRunner(download, actions, start, clock=clock) as runner:
            yield runner


async def pauses_until_the_end(runner, clock):
    pauses = []
    while isinstance(state := await runner.settled(), download.Pausing):
        pauses.append((state.reason, runner.next_deadline - clock.now()))
        clock.advance(pauses[-1][1])
    return pauses


@in_event_loop
async def test_a_download_times_out_backs_off_and_succeeds(clock):
    async with (
        server(HANG, DROP, 503, 200) as (url, seen),
        downloading(url, clock) as runner,
    ):
        assert await seen.get() == "waiting"
        clock.advance(10)
        assert await seen.get() == "hung up"
        pauses = await pauses_until_the_end(runner, clock)
    assert pauses == [("timed out", 0.5), ("RemoteProtocolError", 1), ("HTTP 503", 2)]
    assert runner.state.body == "hello"


@in_event_loop
async def test_a_download_gives_up_at_its_limit(clock):
    async with (
        server(500, 500, 500, 429) as (url, _),
        downloading(url, clock) as runner,
    ):
        await pauses_until_the_end(runner, clock)
    assert isinstance(runner.state, download.GaveUp)
    assert runner.state.reason == "HTTP 429"


@in_event_loop
async def test_the_download_program(capsys):
    async with server(200, 404) as (url, _):
        assert await download_example.main(url) == 0
        assert await download_example.main(url) == 1
    assert capsys.readouterr() == ("hello\n", "gave up at attempt 1: HTTP 404\n")


@in_event_loop
async def test_the_supervisor_program_restarts_workers_and_loses_no_job(capsys):
    await supervisor_example.main()
    output = capsys.readouterr().out
    assert output.count("restarting") == output.count("Finished") == 2
    assert all(f"{job} squared is {job**2}" in output for job in (1, 2, 4, 6, 7))


@in_event_loop
async def test_the_supervisor_abandons_a_worker_that_keeps_failing(clock, capsys):
    shop = supervisor_example.Shop("abcdefgh")
    supervising = asyncio.create_task(supervisor_example.supervise("w", shop, clock))
    while not supervising.done():
        await turns()
        clock.advance(1)
    assert isinstance(supervising.result(), supervisor.Abandoned)
    assert "'d'" in supervising.result().problem
    assert capsys.readouterr().out.count("restarting w") == 3
