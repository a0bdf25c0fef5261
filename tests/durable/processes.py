"""Trials that need processes of their own: `python -m tests.durable.processes TRIAL STORE`.

Each forks from a process that has no threads and has compiled the machine once. What the
processes saw is appended to files in the working folder, a line for each system call.
"""

import itertools
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from fsmgen.durable import DuplicateInstance, StorageFailed, Store
from fsmgen.durable.connecting import database_at
from fsmgen.runtime import VirtualClock, current
from tests.durable.machines import machine

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
KILLS, RACERS, LAPS = 200, 4, 40

tally = machine("""
    machine Tally
    context(count: int = 0, audits: int = 0, audited: int = 0)
    event add(label: str)
    action record(count: int, label: str)
    task audit(number: int) -> int
    state Open {
      on add { count += 1; record(count, event.label) }
      state Idle { after 150s -> Auditing { audits += 1 } }
      state Auditing {
        run audit(audits)
        on audit.done -> Idle { audited += event.result }
        on audit.failed -> Idle
      }
    }""")
forking = multiprocessing.get_context("fork")


def run_trial(trial, place, folder):
    command = [sys.executable, "-m", __name__, trial.__name__, place.location]
    subprocess.run(command, env=ENVIRONMENT, cwd=folder, check=True)


def note(file, *words):
    with open(file, "a") as notes:
        notes.write(" ".join(map(str, words)) + "\n")


class Witness:
    def record(self, count, label):
        note("effects", count, label, current().key)

    def audit(self, number):
        return number


def kills(location):
    """Each victim lives 100 s after the last, so it finds leases and timers run out."""

    def victim(life, progress):
        with Store(location, clock=VirtualClock(life * 100)) as store:
            tallies = store.machine(tally, Witness())
            if not tallies.find():
                tallies.start("t", tally.start())
            for number in itertools.count():
                tallies.send("t", tally.AddEvent(label := f"{life}-{number}"))
                note("acknowledged", label)
                os.write(progress, b".")
                store.run_pending()

    dice = random.Random(5)
    for life in range(KILLS):
        watched, progress = os.pipe()
        process = forking.Process(target=victim, args=(life, progress))
        process.start()
        os.close(progress)
        # By progress as well as by time, so that a busy computer kills in as many places.
        for _ in range(dice.randrange(4)):
            assert os.read(watched, 1)
        time.sleep(dice.uniform(0, 0.006))
        process.kill()
        process.join()
        assert process.exitcode == -9
        os.close(watched)


def restarts(location):
    """A worker hangs in an action, twice; a rival looks before and after it is killed."""

    class Hanging(Witness):
        def record(self, count, label):
            begun.send(None)
            time.sleep(120)

    def victim():
        Store(location).machine(tally, Hanging()).settle("t")

    has_begun, begun = forking.Pipe()
    for label in ("settle", "run_pending"):
        with Store(location) as store:
            tallies = store.machine(tally, Witness())
            with suppress(DuplicateInstance):
                tallies.start("t", tally.start())
            tallies.send("t", tally.AddEvent(label))
            (process := forking.Process(target=victim, daemon=True)).start()
            assert has_begun.poll(60) and has_begun.recv() is None
            for _ in range(2):
                tallies.settle("t") if label == "settle" else store.run_pending()
                note("pending", len(tallies.pending("t")))
                process.kill()
                process.join()


def race(location):
    """They all set up the database, start the instance, and deliver every webhook."""

    def racer(name):
        barrier.wait()
        with Store(location) as store:
            tallies = store.machine(tally, Witness())
            with suppress(DuplicateInstance):
                tallies.start("t", tally.start())
                note("starters", name)
            barrier.wait()
            for lap in range(LAPS):
                state = tallies.send("t", tally.AddEvent(label := f"{name}-{lap}"))
                note("acknowledged", state.context.count, label)
                tallies.send("t", tally.AddEvent(key := f"hook-{lap}"), key=key)
                tallies.settle("t") if name % 2 else store.run_pending()

    barrier = forking.Barrier(RACERS, timeout=120)
    racers = [forking.Process(target=racer, args=(name,)) for name in range(RACERS)]
    for process in racers:
        process.start()
    for process in racers:
        process.join()
    assert [process.exitcode for process in racers] == [0] * RACERS


def full_disk(location):
    """The kernel refuses to let any file grow, at a different size each time."""
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    clock, labels = VirtualClock(), map(str, itertools.count())
    with Store(location, clock=clock) as store:
        tallies = store.machine(tally, Witness())
        tallies.start("t", tally.start())
        for room in range(0, 120_000, 3_000):
            size = os.path.getsize(f"{location}-wal") + room
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, most))
            try:
                for label in itertools.islice(labels, 1000):
                    tallies.send("t", tally.AddEvent(label))
                    note("acknowledged", label)
                    store.run_pending()
            except StorageFailed:
                note("failures", tallies.get("t").context.count)
            resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
            clock.advance(31)


if __name__ == "__main__":
    # This imports the database's driver, once for all, and connects to nothing.
    database_at(sys.argv[2])
    globals()[sys.argv[1]](sys.argv[2])
