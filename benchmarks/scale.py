"""How costs grow: with states, with instances, with events. Also the cost of snapshots."""

import asyncio
import gc
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from typing import Any

from event_peers import xstate_statemachine
from event_shapes import SHAPES, Work
from events import first_step, load_shape
from harness import Results, best_times

from fsmgen.build.loading import load_text
from fsmgen.runtime import AsyncRunner, Runner

INSTANCES = 10_000
EVENTS = 1_000_000

# Every step of it starts or cancels a timer, a send or a task, or defers an event.
BUSY = """
machine Busy
context(rounds: int = 0)
event go
event later
task work() -> int
initial state Waiting {
  entry { send later after 2h }
  after 1h -> Working
  on go -> Working { cancel later }
  defer later
}
state Working {
  run work()
  on work.done -> Waiting { rounds += event.result }
  on work.failed -> Waiting
  on later { }
}
"""


class Worker:
    def work(self) -> int:
        return 1


@contextmanager
def tracing() -> Iterator[Callable[[], int]]:
    """Gives a function for the bytes allocated since the start that are still alive."""

    def alive() -> int:
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        yield alive
    finally:
        tracemalloc.stop()


def ring(size: int) -> Any:
    states = (f"state S{n} {{ on go -> S{(n + 1) % size} }}" for n in range(size))
    return load_text("\n".join(["machine Ring", "event go", *states])).module


def many_states(results: Results) -> None:
    def spin(machine: Any) -> None:
        transition, state, event = (
            machine.transition,
            machine.start(),
            machine.GoEvent(),
        )
        for _ in range(20_000):
            state, _effects = transition(state, event)

    runs = {f"{size:,} states": partial(spin, ring(size)) for size in (10, 1000)}
    times = best_times(runs, rounds=40, operations=20_000)
    results.figures("transition", times, "ns")
    growth = times["1,000 states"] / times["10 states"]
    results.at_most("transition on 1,000 states over 10", growth, 1.5)


def instance_size(results: Results) -> None:
    machine = load_shape("guarded")
    makers = {
        "guarded state": lambda: machine.start().fetch()[0],
        "guarded Runner": lambda: Runner(machine, work, machine.start()),
    }
    work, sizes = Work(), {}
    for name, make in makers.items():
        kept: list[object] = [None] * INSTANCES
        with tracing() as alive:
            for position in range(INSTANCES):
                kept[position] = make()
            sizes[name] = alive() / INSTANCES
    results.figures("an instance", sizes, "bytes")
    results.at_most("bytes a guarded state", sizes["guarded state"], 150)


async def waiting_runners(results: Results, machine: Any) -> None:
    async with AsyncExitStack() as stack:
        with tracing() as alive:
            for _ in range(INSTANCES):
                runner = AsyncRunner(machine, Worker(), machine.start())
                await stack.enter_async_context(runner)
            size = alive() / INSTANCES
        assert runner.next_deadline is not None
    results.figures("an instance", {"AsyncRunner with timers": size}, "bytes")
    results.at_most("bytes an AsyncRunner with a pending timer", size, 5000)


def steady_memory(results: Results, machine: Any) -> None:
    """Counts blocks, as tracing a million events would take minutes. A round is two events."""
    go = machine.GoEvent()
    runner = Runner(machine, Worker(), machine.start())

    def rounds(count: int) -> int:
        for _ in range(count):
            runner.send(go)
        gc.collect()
        return sys.getallocatedblocks()

    async def async_growth() -> int:
        async with AsyncRunner(machine, Worker(), machine.start()) as runner:
            blocks = []
            for count in (1000, EVENTS // 2):
                for _ in range(count):
                    await runner.send(go)
                    await runner.settled()
                gc.collect()
                blocks.append(sys.getallocatedblocks())
        assert runner.state.context.rounds == 1000 + EVENTS // 2
        return blocks[1] - blocks[0]

    before = rounds(1000)
    growth = {"Runner": rounds(EVENTS // 2) - before}
    assert runner.state.context.rounds == 1000 + EVENTS // 2
    growth["AsyncRunner"] = asyncio.run(async_growth())
    for name, blocks in growth.items():
        results.at_most(
            f"{name}: memory blocks gained in a million events", blocks, 100
        )


def snapshots(results: Results) -> None:
    def repeat(call: Callable[[], object]) -> None:
        for _ in range(1000):
            call()

    for name, shape in SHAPES.items():
        # The only peer whose snapshots are JSON, and load in another process.
        peer = xstate_statemachine(shape.chart).names["m"]
        machine, work = load_shape(name), Work()
        state, _ = first_step(machine)
        runner = Runner(machine, work, state)
        calls = {
            "to_json": partial(machine.to_json, state),
            "from_json": partial(machine.from_json, machine.to_json(state)),
            "Runner.snapshot": runner.snapshot,
            "Runner.restore": partial(Runner.restore, machine, work, runner.snapshot()),
            "xstate-statemachine, snapshot": peer.get_snapshot,
            "xstate-statemachine, restore": partial(
                peer.from_snapshot, peer.get_snapshot(), peer.machine
            ),
        }
        runs = {label: partial(repeat, call) for label, call in calls.items()}
        times = best_times(runs, operations=1000)
        results.figures(name, times, "µs")
        for job in ("snapshot", "restore"):
            ratio = times[f"xstate-statemachine, {job}"] / times[f"Runner.{job}"]
            results.at_least(f"{name}: Runner.{job} over xstate-statemachine", ratio, 2)


def main() -> None:
    results = Results("scale")
    busy = load_text(BUSY).module
    many_states(results)
    instance_size(results)
    asyncio.run(waiting_runners(results, busy))
    steady_memory(results, busy)
    snapshots(results)
    results.finish()


if __name__ == "__main__":
    main()
