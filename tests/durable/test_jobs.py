"""Actions and tasks: their order, retries and leases."""

import threading

import pytest

from fsmgen.durable import Retries
from fsmgen.runtime import current
from fsmgen.runtime.clocks import SYSTEM_CLOCK
from tests.durable.machines import COUNTER, Recorder, eventually, fail, machine, order


def statuses(instances, id):
    return [(job.name, job.status) for job in instances.pending(id)]


def test_effects_run_in_order_and_once(orders, reopen, actions):
    orders.send("a", order.NoteEvent("one"))
    orders.send("a", order.PayEvent(5))
    orders.send("a", order.NoteEvent("two"))
    assert orders.settle("a").receipt == "receipt-5"
    reopen().machine(order, actions).settle("a")
    assert actions.calls == [
        ("email", "one"),
        ("charge", 5),
        ("email", "two"),
        ("email", "paid"),
    ]
    assert len(set(actions.keys)) == 4


def test_settle_runs_only_its_own_instance(orders, actions):
    orders.start("b", order.start())
    for id in "ab":
        orders.send(id, order.NoteEvent(id))
    orders.settle("b")
    assert actions.calls == [("email", "b")]


def test_a_failing_action_backs_off_parks_and_can_be_retried(
    store, orders, clock, actions
):
    actions.behave["email"] = fail
    orders.send("a", order.NoteEvent("one"))
    orders.send("a", order.PayEvent(5))
    attempts = []
    for seconds in (0, 9, 1, 19, 1, 200):
        clock.advance(seconds)
        store.run_pending()
        attempts.append(len(actions.calls))
    assert attempts == [1, 1, 2, 2, 3, 3]
    assert statuses(orders, "a") == [("email", "parked"), ("charge", "blocked")]
    [stuck] = orders.find(stuck=True)
    assert stuck.problem == "email is parked: ConnectionError: the line is down"

    del actions.behave["email"]
    assert orders.retry("a") == 1
    assert isinstance(orders.settle("a"), order.Paid)
    assert len(set(actions.keys[:4])) == 1
    assert orders.pending("a") == orders.find(stuck=True) == []


def test_a_parked_action_holds_up_only_its_instance_until_skipped(reopen):
    actions = Recorder(email=lambda text: text == "bad" and fail())
    store = reopen(retries=Retries(attempts=1))
    orders = store.machine(order, actions)
    for id, text in [("a", "bad"), ("b", "fine")]:
        orders.start(id, order.start())
        orders.send(id, order.NoteEvent(text))
    orders.send("a", order.NoteEvent("later"))
    assert not orders.skip("a")
    store.run_pending()
    assert [text for _, text in actions.calls] == ["bad", "fine"]
    assert orders.skip("a")
    store.run_pending()
    assert [text for _, text in actions.calls] == ["bad", "fine", "later"]


def test_keys_differ_between_machines_and_lives_of_one_id(store, orders, actions):
    counter = machine(COUNTER)
    counters = store.machine(counter, actions)
    for _ in range(2):
        counters.start("a", counter.start())
        counters.send("a", counter.AddEvent("x"))
        counters.settle("a")
        counters.delete("a")
    assert len(set(actions.keys)) == 2
    assert actions.keys[0].startswith("Counter:a:")


@pytest.mark.parametrize(
    "charge, error", [(fail, "ConnectionError"), (lambda amount: 17, "ValueError")]
)
def test_a_task_that_raises_or_returns_nonsense_has_failed(
    orders, actions, charge, error
):
    actions.behave["charge"] = charge
    orders.send("a", order.PayEvent(5))
    assert isinstance(orders.settle("a"), order.Unpaid)
    assert actions.calls[-1] == ("email", error)


def test_an_async_action_fails_instead_of_being_skipped(orders, actions):
    async def email(text):
        pass

    actions.behave["email"] = email
    orders.send("a", order.NoteEvent("x"))
    orders.settle("a")
    assert "needs an AsyncStore" in orders.pending("a")[0].error


def test_an_async_task_is_refused_before_it_can_fail(store):
    class Awaiting:
        async def charge(self, amount):
            return "receipt"

    with pytest.raises(TypeError, match="charge is async, so it needs an AsyncStore"):
        store.machine(order, Awaiting())
    assert store.machines == []


def test_a_task_whose_state_was_left_never_begins(orders, actions):
    orders.send("a", order.PayEvent(5))
    orders.send("a", order.CancelEvent())
    orders.settle("a")
    assert actions.calls == [("email", "cancelled")]


def test_a_task_whose_state_has_timed_out_never_begins(store, orders, clock, actions):
    for id in "bcd":
        orders.start(id, order.start())
        orders.send(id, order.PayEvent(5))
    clock.advance(300)
    store.run_pending()
    assert actions.calls == []
    assert orders.counts() == {"Open.Unpaid": 4}


def test_a_result_after_the_deadline_loses(orders, clock, actions):
    actions.behave["charge"] = lambda amount: clock.advance(301) or "late"
    orders.send("a", order.PayEvent(5))
    assert isinstance(orders.settle("a"), order.Unpaid)
    assert "outdated" in orders.history("a")[-1].note


def test_a_result_from_an_earlier_visit_is_dropped(orders, clock, actions):
    def charge(amount):
        if amount == 5:
            clock.advance(300)
            orders.send(current().id, order.PayEvent(6))
        return f"receipt-{amount}"

    actions.behave["charge"] = charge
    orders.send("a", order.PayEvent(5))
    assert orders.settle("a").receipt == "receipt-6"


def test_a_second_worker_runs_nothing_that_the_first_has_begun(orders, reopen, actions):
    rival_actions = Recorder()
    rival = reopen().machine(order, rival_actions)
    actions.behave["email"] = lambda text: rival.settle("a") and None
    orders.send("a", order.NoteEvent("one"))
    orders.send("a", order.NoteEvent("two"))
    orders.settle("a")
    assert (len(actions.calls), rival_actions.calls) == (2, [])


def die(*_):
    raise SystemExit


def test_an_unfinished_task_resumes_with_its_key(orders, reopen, actions):
    actions.behave["charge"] = die
    orders.send("a", order.PayEvent(5))
    with pytest.raises(SystemExit):
        orders.settle("a")
    heir = Recorder()
    assert isinstance(reopen().machine(order, heir).settle("a"), order.Paid)
    assert heir.keys[0] == actions.keys[0]


def test_a_job_that_ends_every_worker_is_parked(orders, clock, actions):
    actions.behave["charge"] = die
    orders.send("a", order.PayEvent(5))
    for _ in range(3):
        with pytest.raises(SystemExit):
            orders.settle("a")
        clock.advance(30)
    orders.settle("a")
    assert statuses(orders, "a") == [("charge", "parked")]


def test_ctrl_c_hands_a_job_back_at_once(orders, actions):
    def interrupt(text):
        raise KeyboardInterrupt

    actions.behave["email"] = interrupt
    orders.send("a", order.NoteEvent("x"))
    with pytest.raises(KeyboardInterrupt):
        orders.settle("a")
    [job] = orders.pending("a")
    assert (job.status, job.attempts) == ("ready", 0)


def test_a_task_that_outlasts_its_lease_is_not_started_twice(reopen, clock):
    rival_actions = Recorder()
    rival = reopen().machine(order, rival_actions)

    def charge(amount):
        for _ in range(4):
            clock.advance(0.1)
            eventually(lambda: orders.pending("a")[0].due > clock.now() + 0.1)
            rival.settle("a")
        return "slow"

    orders = reopen(lease=0.15).machine(order, Recorder(charge=charge))
    orders.start("a", order.start())
    orders.send("a", order.PayEvent(5))
    assert orders.settle("a").receipt == "slow"
    assert rival_actions.calls == []


def test_a_worker_that_lost_its_lease_does_not_let_the_next_action_begin(
    orders, reopen, clock, actions
):
    begun, may_end = threading.Event(), threading.Event()
    slow = Recorder(email=lambda text: begun.set() or may_end.wait(60))
    rival = threading.Thread(target=reopen().machine(order, slow).settle, args=["a"])

    def stall(text):
        clock.advance(30)
        rival.start()
        assert begun.wait(60)

    actions.behave["email"] = stall
    orders.send("a", order.NoteEvent("one"))
    orders.send("a", order.NoteEvent("two"))
    orders.settle("a")
    seen = statuses(orders, "a")
    may_end.set()
    rival.join()
    assert seen == [("email", "running"), ("email", "blocked")]


def test_a_worker_fires_timers_beside_a_long_task_and_waits_for_it(
    store, orders, clock, actions
):
    may_end = threading.Event()
    actions.behave["charge"] = lambda amount: may_end.wait(60) and "late"
    with store.worker(poll=0.02):
        orders.send("a", order.PayEvent(5))
        orders.send("a", order.NoteEvent("meanwhile"))
        eventually(lambda: statuses(orders, "a") == [("charge", "running")])
        clock.advance(100)
        eventually(lambda: orders.pending("a")[0].due > clock.now())
        clock.advance(200)
        eventually(lambda: isinstance(orders.get("a"), order.Unpaid))
        threading.Timer(0.05, may_end.set).start()
    assert sorted(actions.calls) == [("charge", 5), ("email", "meanwhile")]
    assert orders.history("a")[-1].cause == "task"


def test_workers_keep_each_instances_actions_in_order(reopen):
    counter, actions = machine(COUNTER), Recorder()
    first, second = reopen(clock=SYSTEM_CLOCK), reopen(clock=SYSTEM_CLOCK)
    counters = first.machine(counter, actions)
    second.machine(counter, actions)
    with first.worker(poll=0.02), second.worker(poll=0.02):
        for id in "abcd":
            counters.start(id, counter.start())
        for id in "abcd" * 15:
            counters.send(id, counter.AddEvent(id))
        eventually(lambda: len(actions.calls) >= 60)
    for id in "abcd":
        counts = [count for _, count, label in actions.calls if label == id]
        assert counts == list(range(1, 16))
