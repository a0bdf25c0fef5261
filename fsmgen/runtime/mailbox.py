"""The bound on how many outside events may wait for an `AsyncRunner`."""

import asyncio
from collections import deque


class Places:
    """A semaphore that can also be taken without waiting, and beyond its size."""

    __slots__ = ("_free", "_waiters")

    def __init__(self, size: int, taken: int) -> None:
        if size < 1:
            raise ValueError(f"a mailbox must hold at least 1 event, not {size}")
        self._free = size - taken
        self._waiters: deque[asyncio.Future[None]] = deque()

    @property
    def full(self) -> bool:
        return self._free <= 0

    def take(self) -> None:
        self._free -= 1

    async def wait_and_take(self) -> None:
        if not self.full:
            self.take()
            return
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        try:
            await waiter
        except asyncio.CancelledError:
            if waiter.done() and not waiter.cancelled():
                self.give_back()
            raise

    def give_back(self) -> None:
        self._free += 1
        while self._waiters and not self.full:
            self._admit()

    def admit_all(self) -> None:
        while self._waiters:
            self._admit()

    def _admit(self) -> None:
        waiter = self._waiters.popleft()
        if not waiter.done():
            self.take()
            waiter.set_result(None)
