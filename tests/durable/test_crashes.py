"""Processes that are killed, that race, or that run out of disk."""

import sys
import time
from itertools import groupby

import pytest

from fsmgen.durable import Store
from fsmgen.runtime import VirtualClock
from tests.durable import processes
from tests.durable.processes import KILLS, LAPS, RACERS, Witness, run_trial, tally


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(file):
    with open(file) as notes:
        return [line.split() for line in notes]


def recover(place, now):
    """Finish the work, check that nothing is half stored, and give the events' labels."""
    with Store(place.location, clock=VirtualClock(now)) as store:
        tallies = store.machine(tally, Witness())
        context, history = tallies.settle("t").context, tallies.history("t")
        assert tallies.pending("t") == tallies.find(stuck=True) == []
    labels = [each.event.label for each in history if each.cause == "outside"]
    assert [each.number for each in history] == list(range(1, len(history) + 1))
    assert context.count == len(labels) == len(set(labels))
    assert context.audited == sum(range(context.audits + 1))

    # An effect may run again, but only with the same key, and before the next one.
    effects = [effect for effect, _ in groupby(lines("effects"))]
    assert [(int(n), label) for n, label, _ in effects] == list(enumerate(labels, 1))
    assert len({key for *_, key in effects}) == len(labels)
    if not place.is_postgres:
        assert place.sql("PRAGMA integrity_check") == [("ok",)]
    return labels, context


def test_kill_9_at_random_moments_loses_nothing(place, tmp_path):
    run_trial(processes.kills, place, tmp_path)
    labels, context = recover(place, KILLS * 100)
    acknowledged = {label for label, in lines("acknowledged")}
    assert acknowledged <= set(labels)
    assert len(acknowledged) > KILLS and context.audits > 10


def test_a_restart_takes_over_from_a_dead_worker_at_once(sqlite, tmp_path):
    if sys.platform != "linux":
        pytest.skip("only Linux tells which container a process is in")
    run_trial(processes.restarts, sqlite, tmp_path)
    assert lines("pending") == [["1"], ["0"]] * 2


def test_four_processes_race_on_one_instance(place, tmp_path):
    run_trial(processes.race, place, tmp_path)
    labels, _ = recover(place, time.time())
    assert len(lines("starters")) == 1
    assert len(labels) == len(lines("effects")) == (RACERS + 1) * LAPS
    # Each sender saw the state that its own event made of the winner's before it.
    seen = lines("acknowledged")
    assert [labels[int(count) - 1] for count, _ in seen] == [name for _, name in seen]


def test_a_full_disk_fails_a_step_whole_and_the_store_goes_on(sqlite, tmp_path):
    run_trial(processes.full_disk, sqlite, tmp_path)
    labels, _ = recover(sqlite, 10_000)
    assert labels == [label for label, in lines("acknowledged")]
    assert len(lines("failures")) > 10
