"""The cost of one event on the five charts of shapes/, beside other libraries.

Run it with the peers of requirements.txt installed; tinyactors needs Python 3.13. Before
any timing, every contender must show the same active states and the same number of
actions after each event. The rows "methods" and "transition" return their effects; every
other row performs them.
"""

import asyncio
import inspect
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import event_peers as peers
from event_shapes import SHAPES, AsyncWork, Contender, Shape, Work
from harness import Results, best_times

from fsmgen.build.loading import load_text
from fsmgen.runtime import AsyncRunner, Runner
from fsmgen.runtime.machine import members

# CPU seconds for one timing of one contender, and how many are taken.
SAMPLE = 0.02
ROUNDS = 15
# Events between two flushes.
BATCH = 48

INTERPRETERS = ("transitions", "python-statemachine", "xstate-statemachine", "sismic")
ASYNC_PEERS = ("transitions, async", "python-statemachine, async")


def load_shape(name: str) -> Any:
    spec = Path(__file__).parent / "shapes" / f"{name}.fsm"
    return load_text(spec.read_text(encoding="utf-8")).module


def first_step(machine: Any) -> tuple[Any, tuple[Any, ...]]:
    start = machine.start()
    return start if isinstance(start, tuple) else (start, ())


def ours(machine: Any, loop: asyncio.Runner) -> dict[str, Contender]:
    events = {f"{event.NAME}_event": event() for event in members(machine.Event)}
    start, _ = first_step(machine)

    def leaves(state: Any) -> list[str]:
        return [name.rpartition(".")[2] for name in machine.leaves(state)]

    def pure(statement: Any) -> Contender:
        returned: list[object] = []

        def observe(names: dict[str, Any]) -> tuple[Any, int]:
            returned.extend(names["effects"])
            names["effects"] = ()
            return leaves(names["state"]), len(returned)

        names = {"state": start, "effects": (), "transition": machine.transition}
        return Contender(statement, names | events, observe)

    def method_call(event: str) -> str:
        owner = next(c for c in members(machine.State) if hasattr(c, event))
        paired = str(getattr(owner, event).__annotations__["return"]).startswith(
            "tuple"
        )
        return f"state{', effects' if paired else ''} = state.{event}()"

    def running(statement: str, runner: Any, work: Any) -> Contender:
        names = {"runner": runner, **events}
        return Contender(
            statement, names, lambda _: (leaves(runner.state), work.actions)
        )

    work, async_work = Work(), AsyncWork()
    runner = Runner(machine, work, machine.start())
    async_runner = AsyncRunner(machine, async_work, machine.start())
    loop.run(async_runner.__aenter__())
    return {
        "methods": pure(method_call),
        "transition": pure("state, effects = transition(state, {}_event)"),
        "Runner": running("runner.send({}_event)", runner, work),
        "AsyncRunner": running("await runner.send({}_event)", async_runner, async_work),
    }


def theirs(shape: Shape) -> dict[str, Contender]:
    chart = shape.chart
    built = {
        "automat": peers.automat(chart),
        "transitions": peers.transitions(chart),
        "python-statemachine": peers.python_statemachine(chart),
        "xstate-statemachine": peers.xstate_statemachine(chart),
        "sismic": peers.sismic(chart),
        "transitions, async": peers.transitions(chart, True),
        "python-statemachine, async": peers.python_statemachine(chart, True),
    }
    if sys.version_info >= (3, 13):
        built["tinyactors"] = peers.tinyactors(chart)
        built["tinyactors, batched"] = peers.tinyactors(chart, batched=True)
    return {name: contender for name, contender in built.items() if contender}


def program(
    contender: Contender, lines: list[str], loop: asyncio.Runner
) -> Callable[[int], None]:
    """A function that runs `lines` so many times, with the contender's names as locals."""
    prefix = "async " if any("await " in line for line in lines) else ""
    body = "\n        ".join([*lines, contender.flush])
    scope: dict[str, Any] = {}
    exec(
        f"{prefix}def run(times, {', '.join(contender.names)}):\n"
        f"    for _ in range(times):\n        {body}\n"
        f"    return {', '.join(contender.names)},",
        scope,
    )

    def run(times: int) -> None:
        values = scope["run"](times, **contender.names)
        if inspect.iscoroutine(values):
            values = loop.run(values)
        contender.names.update(zip(list(contender.names), values, strict=True))

    return run


def statements(contender: Contender, events: tuple[str, ...]) -> list[str]:
    write = contender.statement
    return [write.format(e) if isinstance(write, str) else write(e) for e in events]


def behaviour(contender: Contender, shape: Shape, loop: asyncio.Runner) -> list[Any]:
    """The active leaves, and the actions so far, after each event of two cycles."""
    _, at_start = contender.observe(contender.names)
    seen = []
    for line in statements(contender, shape.cycle * 2):
        program(contender, [line], loop)(1)
        active, actions = contender.observe(contender.names)
        seen.append((shape.chart.leaves_among(active), actions - at_start))
    return seen


def check_agreement(
    contenders: dict[str, Contender], shape: Shape, loop: asyncio.Runner
) -> None:
    seen = {name: behaviour(each, shape, loop) for name, each in contenders.items()}
    for name in contenders:
        if seen[name] != seen["Runner"]:
            raise SystemExit(
                f"{name} did {seen[name]}, but Runner did {seen['Runner']}"
            )


def time_events(
    contenders: dict[str, Contender], shape: Shape, loop: asyncio.Runner
) -> dict[str, float]:
    batch = shape.cycle * (BATCH // len(shape.cycle))
    runs, operations = {}, {}
    for name, contender in contenders.items():
        program(contender, [contender.begin], loop)(1)
        run = program(contender, statements(contender, batch), loop)
        times = 1
        while True:
            started = time.process_time()
            run(times)
            if time.process_time() - started > SAMPLE * 0.7:
                break
            times *= 2
        runs[name], operations[name] = partial(run, times), times * len(batch)
    check_agreement(contenders, shape, loop)
    best = best_times(runs, rounds=ROUNDS, operations=operations)
    # A contender that had stopped taking events would have looked fast.
    check_agreement(contenders, shape, loop)
    return best


def judge(results: Results, shape: str, times: dict[str, float]) -> None:
    def ratio(mine: str, rivals: tuple[str, ...], target: float) -> None:
        if present := [name for name in rivals if name in times]:
            rival = min(present, key=times.__getitem__)
            what = f"{shape}: {mine} over {rival}"
            results.at_least(what, times[rival] / times[mine], target)

    ratio("methods", ("automat",), 10)
    ratio("transition", ("automat",), 5)
    if shape not in ("flat", "guarded"):
        ratio("transition", INTERPRETERS, 40)
    ratio("Runner", ("automat",), 4)
    ratio("Runner", ("transitions",), 20)
    ratio("Runner", ("tinyactors",), 2)
    ratio("AsyncRunner", ASYNC_PEERS, 10)


def main() -> None:
    results = Results("events")
    with asyncio.Runner() as loop:
        for name in sys.argv[1:] or SHAPES:
            shape = SHAPES[name]
            contenders = ours(load_shape(name), loop) | theirs(shape)
            times = time_events(contenders, shape, loop)
            results.figures(name, times, "ns")
            judge(results, name, times)
    results.finish()


if __name__ == "__main__":
    main()
