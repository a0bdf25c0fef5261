"""`fsmgen work`, as a process of its own."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pytest

from fsmgen.cli.main import main
from fsmgen.durable import Store
from generated import order
from tests.durable.machines import eventually
from tests.durable.processes import ENVIRONMENT

SHOP = """
import asyncio, os, time
from fsmgen.durable import AsyncStore, Store
from generated import order

class Blocking:
    def send_receipt(self, customer, amount):
        open("begun", "w").close()
        while not os.path.exists("may-end"):
            time.sleep(0.02)

class Awaiting:
    async def send_receipt(self, customer, amount):
        open("begun", "w").close()
        while not os.path.exists("may-end"):
            await asyncio.sleep(0.02)

store = Store("orders.db")
store.machine(order, Blocking())

async def async_store():
    store = AsyncStore("orders.db")
    store.machine(order, Awaiting())
    return store

def empty():
    return Store("orders.db")

def broken():
    return os.environ["NOT_SET_ANYWHERE"]
"""


@pytest.fixture
def orders(tmp_path, monkeypatch):
    """Order "a" has a receipt to send, and then its tracking number."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.py").write_text(SHOP)
    with Store("orders.db") as store:
        orders = store.machine(order, None)
        orders.start("a", order.start(customer="c"))
        orders.send("a", order.PayEvent(Decimal(5)))
        orders.send("a", order.ShipEvent(order.Carrier.UPS, "1Z"))
        yield orders


@contextmanager
def stopping_worker(*arguments, stop=signal.SIGTERM):
    """A worker that was told to stop in the middle of the receipt."""
    command = [sys.executable, "-m", "fsmgen", "work", *arguments]
    with subprocess.Popen(
        command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True
    ) as worker:
        try:
            assert worker.stderr.readline() == "working for Order\n"
            eventually(Path("begun").exists)
            worker.send_signal(stop)
            assert worker.stderr.readline().startswith("stopping")
            yield worker
        finally:
            worker.kill()


def statuses(orders):
    return [(job.status, job.attempts) for job in orders.pending("a")]


@pytest.mark.parametrize(
    "name, stop", [("shop:store", signal.SIGTERM), ("shop:async_store", signal.SIGINT)]
)
def test_a_signal_lets_the_running_job_end(orders, name, stop):
    with stopping_worker(name, stop=stop) as worker:
        Path("may-end").touch()
        assert worker.wait() == 0
    assert [job.name for job in orders.pending("a")] == ["send_tracking"]


def test_an_async_job_that_outlasts_the_grace_is_handed_back(orders):
    with stopping_worker("shop:async_store", "--grace", "0") as worker:
        assert worker.wait() == 0
    assert statuses(orders) == [("ready", 0), ("blocked", 0)]


@pytest.mark.parametrize("grace", ["0", "600"])
def test_the_grace_or_a_second_signal_ends_a_blocking_job(orders, grace):
    with stopping_worker("shop:store", "--grace", grace) as worker:
        if grace != "0":
            worker.send_signal(signal.SIGINT)
        assert worker.wait() == 1
        assert "left jobs unfinished" in worker.stderr.read()
    assert statuses(orders) == [("running", 1), ("blocked", 0)]


@pytest.fixture
def imports(monkeypatch):
    """Undoes what running an application's code does to this process."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("logging.root.handlers", [])
    yield
    sys.modules.pop("shop", None)


@pytest.mark.parametrize(
    "name, status, text",
    [
        ("shop:store", 0, "ran 2 pieces of work"),
        ("shop:async_store", 0, "ran 2 pieces of work"),
        ("shop", 0, "ran 2 pieces of work"),
        ("./shop.py:async_store", 0, "ran 2 pieces of work"),
        ("orders.db", 2, "expected MODULE:NAME"),
        ("shopp:store", 1, "No module named 'shopp'"),
        ("shop:stor", 1, "no attribute 'stor'"),
        ("shop:order", 1, "shop:order is not a store"),
        ("shop:empty", 1, "has no machines"),
        ("shop:broken", 1, "shop.py:"),
    ],
)
def test_once_or_a_complaint(orders, capfd, imports, name, status, text):
    Path("may-end").touch()
    assert main(["work", name, "--once"]) == status
    assert text in capfd.readouterr().err


@pytest.mark.parametrize("name", ["shop:store", "shop:async_store"])
def test_the_workers_name_for_a_store_serves_for_looking(orders, capfd, imports, name):
    assert main(["instances", "orders.db"]) == 0
    listed = capfd.readouterr().out
    assert main(["instances", name]) == 0
    assert capfd.readouterr().out == listed != ""
