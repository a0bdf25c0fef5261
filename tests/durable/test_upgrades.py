"""Stored instances meeting a later version of their machine, or an earlier one."""

import sys
from types import ModuleType

import pytest

from fsmgen.durable import NewerVersion, Store, UnreadableInstance
from fsmgen.runtime import Runner
from tests.build.projects import project
from tests.compatibility.reviews import changed
from tests.durable.machines import Recorder, machine
from tests.durable.releases import FIRST, SECOND, THIRD

__all__ = ["project"]

HOUR, DAY = 3600, 86400
v1, v2, v3 = map(machine, (FIRST, SECOND, THIRD))


@pytest.fixture
def old(store, actions):
    """With one loan of version 1, "a", which is waiting."""
    loans = store.machine(v1, actions)
    loans.start("a", v1.start(cents=500))
    return loans


@pytest.fixture
def deploy(reopen, actions):
    def deploy(module):
        store = reopen()
        return store, store.machine(module, actions)

    return deploy


def rows(place):
    tables = ("fsmgen_instances", "fsmgen_jobs", "fsmgen_history")
    return [sorted(place.sql(f"SELECT * FROM {each}")) for each in tables]


def test_upgrades_chain_and_reading_writes_nothing(old, deploy, place):
    before = rows(place)
    assert deploy(v3)[1].get("a") == v3.InReview(v3.Context(500, "EUR"))
    assert rows(place) == before


def test_a_renamed_state_keeps_its_deadlines(old, deploy, clock, actions):
    clock.advance(2 * HOUR)
    old.settle("a")
    store, loans = deploy(v3)
    store.upgrade()
    clock.advance(3 * DAY - 2 * HOUR - 1)
    assert isinstance(loans.settle("a"), v3.InReview)
    clock.advance(1)
    assert isinstance(loans.settle("a"), v3.Lapsed)
    assert actions.calls == [("notify", "reminder")]


def test_an_overdue_timer_of_an_old_version_precedes_an_event(old, deploy, clock):
    clock.advance(4 * DAY)
    assert isinstance(deploy(v2)[1].send("a", v2.ApproveEvent("Ann")), v2.Lapsed)


def test_deferred_events_are_upgraded_or_discarded(old, deploy, actions):
    for text in "fine", "spam":
        old.send("a", v1.CommentEvent(text))
    _, loans = deploy(v3)
    assert loans.history("a")[1].event == v3.CommentEvent("fine")
    loans.send("a", v3.ApproveEvent("Ann"))
    loans.settle("a")
    assert [c[1] for c in actions.calls if c[0] == "notify"] == ["Ann", "fine"]


def test_pending_work_is_upgraded_and_keeps_its_keys(old, deploy, actions, place):
    old.send("a", v1.ApproveEvent("Ann"))
    tokens = [token for (token,) in place.sql("SELECT token FROM fsmgen_jobs")]
    actions.behave["pay_out"] = lambda *_: "sent"
    assert isinstance(deploy(v3)[1].settle("a"), v3.Paid)
    assert actions.calls == [("notify", "Ann"), ("pay_out", 500, "EUR")]
    assert [int(key.rpartition(":")[2]) for key in actions.keys] == sorted(tokens)


def test_an_upgrade_can_discard_a_pending_action(old, deploy, actions):
    old.send("a", v1.ApproveEvent("spam"))
    store, loans = deploy(v3)
    assert store.upgrade(dry_run=True)["Loan"].failures == []
    loans.settle("a")
    assert actions.calls == [("pay_out", 500, "EUR")]


def test_old_code_leaves_a_newer_instance_alone(old, store, deploy, clock, place):
    old.start("b", v1.start(cents=1))
    deploy(v2)[1].send("a", v2.ApproveEvent("Ann"))
    clock.advance(4 * DAY)
    old.settle("b")
    before = rows(place)
    for attempt in old.get, old.settle, lambda id: old.send(id, v1.CommentEvent("x")):
        with pytest.raises(NewerVersion, match="at version 2, .* only version 1"):
            attempt("a")
    assert store.run_pending() == 0
    assert [type(each) for each in store.upgrade()["Loan"].failures] == [NewerVersion]
    assert rows(place) == before


def test_a_dry_run_tries_everything_and_writes_nothing(old, deploy, place):
    for id in "event", "action":
        old.start(id, v1.start(cents=1))
    old.start("state", v1.start(cents=-1))
    old.send("event", v1.CommentEvent("odd"))
    old.send("action", v1.ApproveEvent("odd"))
    store, loans = deploy(v3)
    before = rows(place)
    upgraded, current, failures = store.upgrade(dry_run=True)["Loan"]
    assert rows(place) == before
    assert (upgraded, current) == (1, 0)
    problems = {each.id: each.problem for each in failures}
    assert list(problems) == ["action", "event", "state"]
    assert "`notify` does not fit" in problems["action"]
    assert "unknown field `text`" in problems["event"]
    assert "no such loan" in problems["state"]

    assert store.upgrade()["Loan"][:2] == (1, 0)
    assert store.upgrade()["Loan"][:2] == (0, 1)
    assert [each.id for each in loans.find("InReview")] == ["a"]
    with pytest.raises(UnreadableInstance):
        loans.send("state", v3.ApproveEvent("Ann"))
    assert old.get("state").context.cents == -1


def test_an_upgrade_starts_what_a_state_gained_and_finds_its_parent(old, deploy, clock):
    wrapped = changed(
        FIRST,
        *(
            "state Waiting {",
            'state Live { after 1m -> Paid\nstate Waiting as "Waiting" {',
        ),
        *("state Paying", "}\nstate Paying"),
    )
    store, loans = deploy(machine(wrapped))
    assert store.upgrade()["Loan"] == (1, 0, [])
    assert [each.id for each in loans.find("Live")] == ["a"]
    clock.advance(60)
    assert loans.settle("a").NAME == "Paid"


def test_a_runner_keeps_its_deadlines_across_versions(clock, actions):
    runner = Runner(v1, actions, v1.start(cents=5), clock=clock)
    runner.send(v1.CommentEvent("fine"))
    clock.advance(2 * DAY)
    runner = Runner.restore(v3, actions, runner.snapshot(), clock=clock)
    clock.advance(DAY)
    runner.tick()
    assert isinstance(runner.state, v3.Lapsed)


REMINDER, EXPIRY = '  after 1h { notify("reminder") }\n', "  after 3d -> Lapsed\n"
NUDGE = '  after 1d { notify("nudge") }\n'


@pytest.mark.parametrize(
    ("name", "timers", "notices"),
    [
        ("Waiting", EXPIRY, []),
        ("Waiting", NUDGE + EXPIRY + REMINDER, ["reminder", "nudge"]),
        ("InReview", NUDGE + EXPIRY, ["nudge"]),
    ],
    ids=["removed", "reordered", "renamed"],
)
def test_each_timer_keeps_its_own_deadline(
    project, clock, monkeypatch, name, timers, notices
):
    second = changed(SECOND, REMINDER + EXPIRY, timers, "InReview", name)
    if name == "Waiting":
        second = changed(second, "with to_2", "with copy") + "from copy import copy\n"
    for text in FIRST, second:
        project.write("specs/loan.fsm", text)
        project.build()
    built = ModuleType("built_loan")
    monkeypatch.setitem(sys.modules, "built_loan", built)
    exec(project.read("generated/loan.py"), vars(built))

    actions = Recorder()
    with Store("loans.db", clock=clock) as store:
        store.machine(v1, actions).start("a", v1.start(cents=5))
        clock.advance(60)
        loans = store.machine(built, actions)
        store.upgrade()
        clock.advance(3 * DAY - 61)
        assert loans.settle("a").NAME == name
        clock.advance(1)
        assert loans.settle("a").NAME == "Lapsed"
    assert actions.calls == [("notify", each) for each in notices]


def test_the_command_reports_each_failure(project, monkeypatch):
    with Store("loans.db") as store:
        loans = store.machine(v1, Recorder())
        for number in range(125):
            loans.start(f"loan-{number:03}", v1.start(cents=number - 22))
    monkeypatch.setitem(sys.modules, "bank", bank := ModuleType("bank"))
    bank.store = Store("loans.db")
    bank.store.machine(v3, Recorder())

    status, out, err = project.run("upgrade", "bank:store", "--dry-run")
    assert (status, out) == (
        1,
        "Loan: would upgrade 103 instances; 0 up to date, 22 failed\n",
    )
    assert err.startswith("error: Loan 'loan-000' does not load")
    assert err.endswith("... and 2 more\n")

    with Store("loans.db") as store:
        for number in range(22):
            store.machine(v1, Recorder()).delete(f"loan-{number:03}")
    done = "Loan: upgraded 103 instances; 0 up to date, 0 failed\n"
    assert project.run("upgrade", "bank:store") == (0, done, "")


def test_pending_work_that_still_loads_is_upgraded_too(old, deploy, actions):
    old.send("a", v1.CommentEvent("waiting"))
    header = "version 2\nfrom tests.durable.releases import shout\n"
    loud = machine(changed(FIRST, "version 1", f"{header}upgrade from 1 with shout"))
    old.start("b", v1.start(cents=1))
    old.send("b", v1.ApproveEvent("ann"))
    _, loans = deploy(loud)
    loans.send("a", loud.ApproveEvent("bo"))
    loans.settle("a")
    loans.settle("b")
    texts = [text for name, text in actions.calls if name == "notify"]
    assert texts == ["bo", "WAITING", "ANN"]
