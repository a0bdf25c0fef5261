"""A worker to be killed: it prints each job that it begins, and never ends a charge."""

import asyncio
import sys
import threading
from datetime import timedelta

from temporalio.client import Client

from fsmgen.durable.temporal import TemporalStore
from fsmgen.runtime import current
from tests.durable.machines import order


class Actions:
    def email(self, text):
        print(text, flush=True)

    def charge(self, amount):
        print(current().key, flush=True)
        threading.Event().wait()


async def main(address, name):
    store = TemporalStore(await Client.connect(address), name=name, lease=3)
    store.machine(order, Actions())
    async with store.worker(
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1)
    ):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
