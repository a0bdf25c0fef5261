"""Download a URL over httpx, with a time limit and backoff.

python -m examples.download https://example.org
"""

import asyncio
import logging
import sys

import httpx

from fsmgen.runtime import AsyncRunner, LogSteps
from generated import download


class Http:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client

    async def get(self, url: str) -> download.Response:
        # The machine owns the time limit, and cancels this when it is up.
        response = await self._client.get(url, timeout=None, follow_redirects=True)
        return download.Response(response.status_code, response.text)


async def main(url: str) -> int:
    async with httpx.AsyncClient() as client:
        actions: download.AsyncActions = Http(client)
        start = download.start(url=url)
        async with AsyncRunner(
            download, actions, start, listeners=[LogSteps()]
        ) as runner:
            end = await runner.finished()
    if isinstance(end, download.Downloaded):
        print(end.body)
        return 0
    assert isinstance(end, download.GaveUp)
    print(f"gave up at attempt {end.context.attempts}: {end.reason}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m examples.download URL")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("fsmgen.steps").setLevel(logging.INFO)
    sys.exit(asyncio.run(main(sys.argv[1])))
