"""The HTTP side. Each request is one transaction, and a worker does the rest."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from functools import partial
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Header, HTTPException, Path, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from fsmgen.durable import AsyncStore, NewerVersion, StorageFailed, UnknownInstance
from fsmgen.runtime import Refused
from generated import shop_order

PRICES = {"tea": Decimal("4.50"), "teapot": Decimal("32.00")}

# A provider tries a webhook again after a 503.
STATUSES = {UnknownInstance: 404, Refused: 409, NewerVersion: 503, StorageFailed: 503}

_NAME = r"^[\w.:-]{1,200}$"
Name = Annotated[str, Field(pattern=_NAME)]
OrderId = Annotated[str, Path(pattern=_NAME)]


class NewOrder(BaseModel):
    email: Annotated[str, Field(pattern=r"^\S{1,64}@\S{1,255}$")]
    item: Literal["tea", "teapot"]


class Payment(BaseModel):
    id: Name
    order: Name
    amount: Decimal


class Shipment(BaseModel):
    order: Name
    tracking: Name


def create_app(
    store: AsyncStore, actions: shop_order.AsyncActions, token: str
) -> FastAPI:
    """Webhooks have to bear `token`. A customer needs only the order's random id."""
    orders = store.machine(shop_order, actions, strict=True)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with store, store.worker():
            yield

    async def from_provider(authorization: Annotated[str, Header()] = "") -> None:
        if not secrets.compare_digest(
            authorization.encode(), f"Bearer {token}".encode()
        ):
            raise HTTPException(401, "the token is wrong")

    app = FastAPI(title="Orders", lifespan=lifespan)
    for error, status in STATUSES.items():
        app.add_exception_handler(error, partial(_explain, status))

    @app.post("/orders", status_code=201)
    async def place(order: NewOrder) -> object:
        id = secrets.token_hex(16)
        start = shop_order.start(email=order.email, total=PRICES[order.item])
        return _view(id, await orders.start(id, start))

    @app.get("/orders/{id}")
    async def show(id: OrderId) -> object:
        return _view(id, await orders.get(id))

    @app.post("/orders/{id}/cancel")
    async def cancel(id: OrderId) -> object:
        return _view(id, await orders.send(id, shop_order.CancelEvent(), key="cancel"))

    @app.post("/webhooks/payment", dependencies=[Depends(from_provider)])
    async def paid(hook: Payment) -> object:
        event = shop_order.PayEvent(hook.amount, hook.id)
        return _view(
            hook.order, await orders.send(hook.order, event, key=f"pay {hook.id}")
        )

    @app.post("/webhooks/shipment", dependencies=[Depends(from_provider)])
    async def shipped(hook: Shipment) -> object:
        event, key = shop_order.ShipEvent(hook.tracking), f"ship {hook.tracking}"
        return _view(hook.order, await orders.send(hook.order, event, key=key))

    return app


def _view(id: str, state: shop_order.State) -> object:
    return {"id": id, "state": state.NAME, "total": str(state.context.total)}


async def _explain(status: int, request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error) if status < 500 else "try again"}, status)
