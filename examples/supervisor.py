"""Two workers share a queue of jobs. A supervisor restarts each one when it crashes.

python -m examples.supervisor
"""

import asyncio
from collections import deque
from collections.abc import Iterable

from fsmgen.runtime import AsyncRunner, Clock
from generated import consumer, supervisor


class Shop:
    """The actions of both machines."""

    def __init__(self, jobs: Iterable[str]) -> None:
        self._jobs = deque(jobs)

    def take(self) -> str | None:
        return self._jobs.popleft() if self._jobs else None

    async def handle(self, job: str) -> None:
        await asyncio.sleep(0)
        print(f"{job} squared is {int(job) ** 2}")

    async def work(self, name: str) -> int:
        """Run a child machine. An exception here reaches the parent as `work.failed`."""
        async with AsyncRunner(consumer, self, consumer.start(), id=name) as child:
            end = await child.finished()
        if isinstance(end, consumer.Crashed):
            raise RuntimeError(end.problem)
        return end.context.handled

    def report(self, name: str, problem: str) -> None:
        print(f"restarting {name}: {problem}")


async def supervise(
    name: str, shop: Shop, clock: Clock | None = None
) -> supervisor.State:
    start = supervisor.start(name=name)
    async with AsyncRunner(supervisor, shop, start, clock=clock) as runner:
        return await runner.finished()


async def main() -> None:
    shop = Shop(["1", "2", "three", "4", "five", "6", "7"])
    for end in await asyncio.gather(supervise("north", shop), supervise("south", shop)):
        print(f"{end.context.name}: {end.NAME}, restarts: {end.context.failures}")


if __name__ == "__main__":
    asyncio.run(main())
