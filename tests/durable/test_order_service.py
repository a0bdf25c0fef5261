"""The example order service, over HTTP, across restarts and its two versions."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from examples.order_service.service import create_app
from fsmgen.durable import AsyncStore, Store
from generated import shop_order
from tests.compatibility.reviews import reviewed
from tests.durable.machines import Recorder, eventually, machine

ROOT = Path(__file__).parents[2]
VERSION_1 = Path(__file__).with_name("shop_order_1.fsm").read_text(encoding="utf-8")
TEA = {"email": "ann@example.org", "item": "tea"}


@pytest.fixture
def serve(sqlite, clock, actions):
    def serve():
        store = AsyncStore(sqlite.location, clock=clock)
        return TestClient(create_app(store, actions, "secret"))

    return serve


def pay(client, order, amount="4.50", token="secret", id="payment-1"):
    return client.post(
        "/webhooks/payment",
        json={"id": id, "order": order, "amount": amount},
        headers={"Authorization": f"Bearer {token}"},
    )


def state_of(client, order):
    return client.get(f"/orders/{order}").json()["state"]


def test_a_repeated_webhook_pays_once_and_a_cancellation_refunds(serve, actions):
    actions.behave["refund"] = lambda payment: "refunded"
    with serve() as client:
        order = client.post("/orders", json=TEA).json()["id"]
        assert [pay(client, order).json()["state"] for _ in range(2)] == ["Paid"] * 2
        assert pay(client, order, id="payment-2").status_code == 409
        client.post(f"/orders/{order}/cancel")
        eventually(lambda: state_of(client, order) == "Refunded")
    assert actions.calls == [
        ("notify", "ann@example.org", "We have received 4.50."),
        ("refund", "payment-1"),
    ]


def test_bad_requests_change_nothing(serve):
    with serve() as client:
        order = client.post("/orders", json=TEA).json()["id"]
        assert pay(client, order, token="guess").status_code == 401
        assert pay(client, "no-such-order").status_code == 404
        assert pay(client, order, amount="4.49").status_code == 409
        assert pay(client, order, amount="NaN").status_code == 422
        assert client.get("/orders/%00").status_code == 422
        assert state_of(client, order) == "AwaitingPayment"


def test_an_order_expires_while_the_server_is_down(serve, clock, actions):
    with serve() as client:
        order = client.post("/orders", json=TEA).json()["id"]
    clock.advance(3600)
    with serve() as client:
        assert pay(client, order).status_code == 409
        assert state_of(client, order) == "Expired"
        eventually(lambda: len(actions.calls) == 2)
    assert actions.calls[-1][2] == "Your order has expired."


def test_orders_of_version_1_keep_their_totals_and_deadlines(serve, sqlite, clock):
    first = machine(VERSION_1)
    with Store(sqlite.location, clock=clock) as store:
        for id in "early", "late":
            start = first.start(email="ann@example.org", cents=450)
            store.machine(first, Recorder()).start(id, start)
    clock.advance(29 * 60)
    with serve() as client:
        assert pay(client, "early").json()["state"] == "Paid"
        clock.advance(60)
        assert pay(client, "late").status_code == 409


def test_the_committed_record_is_that_of_both_versions():
    spec = ROOT / "specs" / "shop_order.fsm"
    _, record = reviewed(VERSION_1, spec.read_text(encoding="utf-8"))
    assert record == spec.with_suffix(".shapes.json").read_text(encoding="utf-8")


def test_one_command_serves(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "examples.order_service", "--port", str(port)]
    env = os.environ | {"ORDER_SERVICE_DATA": str(tmp_path)}
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60
    )

    def is_up():
        assert server.poll() is None
        with suppress(httpx.ConnectError):
            return client.get("/docs").is_success

    with client, subprocess.Popen(command, cwd=ROOT, env=env) as server:
        try:
            eventually(is_up)
            order = client.post("/orders", json=TEA).json()["id"]
            pay(client, order, token=(tmp_path / "webhook-token").read_text())
        finally:
            server.terminate()
    with Store(tmp_path / "orders.db") as store:
        assert store.machine(shop_order, Recorder()).get(order).NAME == "Paid"
