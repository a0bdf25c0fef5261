"""What a stored step costs, beside LangGraph, Burr and harel, and how the store scales.

    python benchmarks/durable.py [steps] [chat] [waiting] [postgres]

Times are CPU time, on SQLite with WAL and synchronous=FULL. The PostgreSQL part needs
FSMGEN_TEST_POSTGRES_URL, and counts steps in a second of wall time.
"""

import asyncio
import multiprocessing
import os
import random
import sqlite3
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path

import durable_peers as peers
from harness import Results, best_times

from fsmgen.build.loading import load_text
from fsmgen.durable import AsyncStore, Store

LIGHT = """
machine Light
event change
action notify()
state Red {{ {0}; on change -> Green }}
state Green {{ {0}; on change -> Amber }}
state Amber {{ {0}; on change -> Red }}
"""
SHAPES = {
    "step": "",
    "step and action": "entry { notify() }",
    "step and timer": "after 3d -> Red",
}
CHAT = """
machine Chat
context(messages: list[str] = [])
event say(text: str)
state Talking { on say { messages += [event.text] } }
"""
TARGETS = {"LangGraph": 5, "Burr": 2, "Burr, not loading": 2, "harel": 2}
STEPS, ROUNDS = 200, 5
TURNS = 1000


class Actions:
    def __init__(self):
        self.count = 0

    def notify(self):
        self.count += 1


@cache
def light(shape):
    return load_text(LIGHT.format(SHAPES[shape])).module


def repeated(step):
    return lambda: [step() for _ in range(STEPS)]


def stored_light(store, shape, actions):
    module = light(shape)
    lights = store.machine(module, actions)
    lights.start("one", module.start())
    send = partial(lights.send, "one", module.ChangeEvent())
    return (lambda: (send(), lights.settle("one"))) if actions else send


def awaited_light(store, loop, shape, actions):
    module = light(shape)
    lights = store.machine(module, actions)
    loop.run(lights.start("one", module.start()))

    async def run():
        for _ in range(STEPS):
            await lights.send("one", module.ChangeEvent())
            if actions:
                await lights.settle("one")

    return lambda: loop.run(run())


def steps(results, folder):
    """The peers run an action inside the step. fsmgen commits, claims it, and commits."""
    for shape, actions in [("step", None), ("step and action", Actions())]:
        files = (folder / f"{shape} {number}.db" for number in range(9))
        notify = actions and actions.notify
        with Store(next(files)) as store, asyncio.Runner() as loop:
            contenders = {
                "fsmgen": stored_light(store, shape, actions),
                "LangGraph": peers.langgraph_light(next(files), notify),
                "Burr": peers.burr_light(next(files), notify),
                "Burr, not loading": peers.burr_light(next(files), notify, loads=False),
                "harel": peers.harel_light(next(files), notify),
                "one insert and commit": peers.bare_insert(next(files)),
            }
            runs = {name: repeated(step) for name, step in contenders.items()}
            awaited = AsyncStore(next(files))
            runs["fsmgen, AsyncStore"] = awaited_light(awaited, loop, shape, actions)
            times = best_times(runs, rounds=ROUNDS, operations=STEPS)
            loop.run(awaited.close())
        assert not actions or actions.count >= 6 * ROUNDS * STEPS
        results.figures(shape, times, "µs")
        for peer, target in TARGETS.items():
            ratio = times[peer] / times["fsmgen"]
            results.at_least(f"{shape}: speed over {peer}", ratio, target)


def chat(results, folder):
    """Sizes are taken after a checkpoint, so the write-ahead log is empty."""
    module = load_text(CHAT).module
    files = {name: folder / f"{name}.db" for name in ("fsmgen", "LangGraph", "Burr")}
    texts = [random.Random(turn).randbytes(100).hex() for turn in range(TURNS)]
    with Store(files["fsmgen"]) as store:
        chats = store.machine(module, None)
        chats.start("one", module.start())
        says = {
            "fsmgen": lambda text: chats.send("one", module.SayEvent(text)),
            "LangGraph": peers.langgraph_chat(files["LangGraph"]),
            "Burr": peers.burr_chat(files["Burr"]),
        }
        runs = {name: partial(list, map(say, texts)) for name, say in says.items()}
        results.figures("chat turn", best_times(runs, rounds=1, operations=TURNS), "µs")
        assert [each.event.text for each in chats.history("one")[1:]] == texts
    sizes = {}
    for name, file in files.items():
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        sizes[name] = file.stat().st_size / 1e6
    results.figures(f"{TURNS:,} chat turns", sizes, "MB")
    results.at_most(f"MB for {TURNS:,} turns with full history", sizes["fsmgen"], 1)


def crowd(store, file, size):
    """`size` instances that each wait for a timer: one is started, and SQL copies it."""
    module = light("step and timer")
    lights = store.machine(module, None)
    lights.start("1", module.start())
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("PRAGMA cache_size = -500000")
        connection.execute(
            "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
            " INSERT INTO fsmgen_instances SELECT i, machine, i, version, state, active,"
            " steps, created, updated, due + i / 1000.0, fault, agenda, data"
            " FROM n, fsmgen_instances WHERE serial = 1",
            (size,),
        )
        connection.execute(
            "INSERT INTO fsmgen_history SELECT serial, number, time, h.version, cause,"
            " source, target, jobs, note, key, h.data"
            " FROM fsmgen_instances, fsmgen_history h WHERE serial > 1"
        )
    assert lights.counts() == {"Red": size}
    pick = partial(random.Random(0).randint, 1, size)
    return {
        "send": lambda: lights.send(str(pick()), module.ChangeEvent()),
        "poll": store.run_pending,
        "find 20": partial(lights.find, "Red", limit=20),
    }


def waiting(results, folder):
    """Each send goes to an instance picked at random, and moves its timer."""
    with ExitStack() as stack:
        crowds = {}
        for size in (1000, 1_000_000):
            store = stack.enter_context(Store(file := folder / f"{size}.db"))
            crowds[f"{size:,} waiting"] = crowd(store, file, size)
        for job in ("send", "poll", "find 20"):
            runs = {name: repeated(jobs[job]) for name, jobs in crowds.items()}
            times = best_times(runs, rounds=ROUNDS, operations=STEPS)
            results.figures(job, times, "µs")
            few, many = times.values()
            results.at_most(f"{job}: cost at 1,000,000 over 1,000", many / few, 1.5)


def send_some(url, ids, barrier):
    module = light("step and action")
    with Store(url) as store:
        lights = store.machine(module, None)
        barrier.wait()
        for id in ids:
            lights.send(id, module.ChangeEvent())
        barrier.wait()


def work_some(url, ids, barrier):
    with Store(url) as store:
        store.machine(light("step and action"), Actions())
        barrier.wait()
        store.run_pending()
        barrier.wait()


def rate(job, url, ids, count):
    """How many of `ids` a second `count` processes get through, once all are ready."""
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(count + 1, timeout=120)
    workers = [
        context.Process(target=job, args=(url, ids[number::count], barrier))
        for number in range(count)
    ]
    for worker in workers:
        worker.start()
    barrier.wait()
    started = time.perf_counter()
    barrier.wait()
    seconds = time.perf_counter() - started
    for worker in workers:
        worker.join()
    return len(ids) / seconds


def postgres(results, folder):
    server = os.environ.get("FSMGEN_TEST_POSTGRES_URL")
    if not server:
        print("PostgreSQL is left out: set FSMGEN_TEST_POSTGRES_URL\n")
        return
    import psycopg

    def administer(statement):
        with psycopg.connect(server) as connection:
            connection.execute(statement)

    schema, module = f"benchmark_{uuid.uuid4().hex}", light("step and action")
    url = f"{server}{'&' if '?' in server else '?'}options=-csearch_path%3D{schema}"
    ids = [str(number) for number in range(1000)]
    administer(f"CREATE SCHEMA {schema}")
    try:
        with Store(url) as store:
            lights = store.machine(module, Actions())
            for id in ids:
                lights.start(id, module.start())
            store.run_pending()
            for count in (1, 2, 4):
                rates = {
                    "sends": rate(send_some, url, ids, count),
                    "actions": rate(work_some, url, ids, count),
                }
                assert store.run_pending() == 0
                results.figures(
                    f"{count} of them", rates, "PostgreSQL workers, a second"
                )
    finally:
        administer(f"DROP SCHEMA {schema} CASCADE")


def main():
    results = Results("durable")
    for part in (steps, chat, waiting, postgres):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                part(results, Path(folder))
    results.finish()


if __name__ == "__main__":
    main()
