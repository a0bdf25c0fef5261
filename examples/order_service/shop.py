"""The machine's actions, and the store that keeps the orders."""

import os
from pathlib import Path

from fsmgen.durable import AsyncStore
from fsmgen.runtime import current
from generated import shop_order

DATA = Path(os.environ.get("ORDER_SERVICE_DATA", ".example-data"))


class Shop:
    """It prints where a real shop would call its mail and payment providers.

    A crash can repeat a call, so those would get `current().key` to tell repeats by.
    """

    async def notify(self, email: str, text: str) -> None:
        print(f"mail {current().key} to {email!r}: {text!r}", flush=True)

    async def refund(self, payment: str) -> str:
        print(f"refund {current().key} of {payment!r}", flush=True)
        return f"refund-{payment}"


def open_store() -> AsyncStore:
    """Also for operators: fsmgen upgrade examples.order_service.shop:open_store"""
    DATA.mkdir(parents=True, exist_ok=True)
    store = AsyncStore(DATA / "orders.db")
    store.machine(shop_order, Shop())
    return store
