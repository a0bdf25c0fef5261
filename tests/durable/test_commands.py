"""`fsmgen instances`, `history` and `retry`, which need none of the machines' code."""

import json
import time
import traceback
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fsmgen.cli.main import main
from fsmgen.durable import Retries, Store, StoreError
from fsmgen.runtime import VirtualClock
from tests.durable.machines import COUNTER, fail, machine, order


@pytest.fixture
def fsmgen(capsys):
    def fsmgen(*arguments, status=0):
        assert main(arguments) == status
        return "".join(capsys.readouterr())

    return fsmgen


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


@pytest.fixture
def shop(place, reopen, actions):
    """Order "a" is unpaid, "b" has a parked email, and "c" is cancelled."""
    orders = reopen(retries=Retries(attempts=1)).machine(order, actions)
    for id in "abc":
        orders.start(id, order.start())
    orders.send("c", order.CancelEvent())
    orders.settle("c")
    actions.behave["email"] = fail
    orders.send("b", order.NoteEvent("hello"), key="hook-1")
    orders.send("b", order.PayEvent(5))
    orders.settle("b")
    del actions.behave["email"]
    return place.location


def test_instances_as_a_table(fsmgen, shop):
    assert fsmgen("instances", shop, "--limit", "1") == (
        "MACHINE  ID  VERSION  STATE        STEPS  UPDATED               DUE\n"
        "Order    a   1        Open.Unpaid  1      1970-01-12T13:46:40Z  "
        "1970-01-12T14:46:40Z\n"
    )
    assert "email is parked: ConnectionError" in fsmgen("instances", shop, "--stuck")


def test_instances_by_state_in_pages_and_counted(fsmgen, shop, monkeypatch):
    monkeypatch.setattr("fsmgen.cli.instances._PAGE", 1)

    def shown(*options):
        return parsed(fsmgen("instances", shop, "--json", *options))

    assert [each["id"] for each in shown()] == ["a", "b", "c"]
    assert [each["id"] for each in shown("--state", "Open")] == ["a", "b"]
    assert [each["count"] for each in shown("--count", "--state", "Open")] == [1, 1]
    assert shown("--count", "--stuck") == [
        {"machine": "Order", "state": "Open.Charging", "count": 1}
    ]
    assert "Open.Unpaid" in fsmgen("instances", shop, "--state", "Unpaid")
    assert "mean `Order`" in fsmgen("instances", shop, "--machine", "Ordre", status=1)


def test_history_shows_the_steps_and_what_is_pending(fsmgen, shop):
    assert [line.split() for line in fsmgen("history", shop, "b").splitlines()][2:] == [
        '2 1970-01-12T13:46:40Z outside note(text="hello") Open.Unpaid email hook-1'.split(),
        "3 1970-01-12T13:46:40Z outside pay(amount=5) Open.Charging charge".split(),
        [],
        "PENDING STATUS ATTEMPTS ERROR".split(),
        "email parked 1 ConnectionError: the line is down".split(),
        "charge blocked 0".split(),
    ]
    step, job, _ = parsed(fsmgen("history", shop, "b", "--json", "--last", "1"))
    assert (step["event"], step["data"]["amount"]) == ("pay", 5)
    assert job["pending"]["status"] == "parked"
    assert "no instance 'z'" in fsmgen("history", shop, "z", status=1)


def test_an_id_that_two_machines_share_needs_a_machine(fsmgen, shop, store, actions):
    counter = machine(COUNTER)
    store.machine(counter, actions).start("a", counter.start())
    assert "--machine Counter" in fsmgen("history", shop, "a", status=2)
    assert "Counting" in fsmgen("history", shop, "a", "--machine", "Counter")


def test_pruning(fsmgen, shop, reopen, actions, monkeypatch):
    monkeypatch.setattr("fsmgen.durable.pruning._BATCH", 2)
    recent = reopen(clock=VirtualClock(time.time())).machine(order, actions)
    recent.start("d", order.start())
    fsmgen("history", shop, "--prune", status=2)
    fsmgen("history", shop, "b", "--keep", "1", status=2)
    assert fsmgen("history", shop, "b", "--prune", "--keep", "1") == "pruned 2 steps\n"
    assert fsmgen("history", shop, "--prune", "--before", "1d") == "pruned 4 steps\n"
    assert len(recent.history("d")) == 1


@pytest.mark.parametrize("options, emails", [(["b"], 1), (["--all", "--skip"], 0)])
def test_retrying_or_skipping_frees_the_work_behind(
    fsmgen, shop, reopen, actions, options, emails
):
    fsmgen("retry", shop, status=2)
    assert fsmgen("retry", shop, *options).startswith("Order b: ")
    actions.calls.clear()
    orders = reopen(clock=VirtualClock(time.time())).machine(order, actions)
    orders.settle("b")
    assert actions.calls.count(("email", "hello")) == emails
    assert orders.pending("b") == []
    assert fsmgen("retry", shop, "--all") == "no instance is stuck\n"


def test_stored_text_cannot_drive_the_terminal(fsmgen, place, orders):
    orders.start(id := "\x1b[2J\nx", order.start())
    orders.send(id, order.NoteEvent("\x9b2J"), key="\x07")
    for text in (
        fsmgen("instances", place.location),
        fsmgen("history", place.location, id),
    ):
        assert [line.isprintable() for line in text.splitlines()][:3] == [True] * 3


def test_looking_creates_nothing(fsmgen, place):
    complaint = fsmgen("instances", place.location, status=1)
    assert "no fsmgen store" in complaint or "no file" in complaint
    assert fsmgen("instances", place.location, status=1) == complaint


def test_a_file_that_is_no_database(fsmgen):
    assert "not a database" in fsmgen("instances", __file__, status=1)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:hunter2@{server}/postgres",
        "postgresql://{server}/postgres?user=nobody&password=hunter2",
        "postgresql://nobody:hunter2%zz@{server}/postgres",
        "postgresql://nobody:hunter2@hunter2@{server}/postgres",
        "postgresql://nobody:hunter2/hunter2@{server}/postgres",
        "postgresql://nobody:hunter2/x?hunter2@{server}/postgres",
        "postgresql+psycopg://nobody:hunter2@{server}/postgres",
        " postgresql://nobody:hunter2@{server}/postgres",
        "postgresql:/nobody:hunter2@{server}/postgres",
        "nobody:hunter2@{server}/postgres",
        "port=1 password=hunter2",
    ],
)
def test_a_password_is_never_shown(fsmgen, postgres, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = url.format(server=urlsplit(postgres.location).netloc.rpartition("@")[2])
    assert "hunter2" not in fsmgen("instances", url, status=1)
    assert "hunter2" not in fsmgen("work", url, status=2)
    with pytest.raises(StoreError) as caught:
        Store(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert list(Path().iterdir()) == []
