"""Takes the generated code along a path, letting time pass where the path needs it."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec

from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.model import Model
from fsmgen.verify.traces.runs import Line, Run

# The step `later` is at least so many microseconds after the step `earlier`.
Gap = tuple[int, int, int]

_SECOND = 1_000_000
# By how much an input beats a deadline: the first of these that is possible.
_MARGINS = (_SECOND, 1_000, 1)
_MOST_PASSES = 100


def follow(model: Model, path: Sequence[Label], lines: Sequence[Line]) -> Run:
    """`lines` has the context, then an event for each label. The run may go astray."""
    run = Run(model, lines[0])
    if not run.steps:
        return run
    has_timers = any(label.effects.timers for label in path)
    times = _schedule(run, lines) if has_timers else [0.0] * len(lines)
    # The steps from here on were taken with no input of their own.
    unclaimed = 1
    for label, line, time in zip(path[1:], lines[1:], times[1:], strict=False):
        names = run.events(unclaimed)
        if label.name not in names:
            if not _give(run, label, line, time):
                break
            unclaimed += len(names)
            names = run.events(unclaimed)
        if label.name not in names:
            break
        unclaimed += names.index(label.name) + 1
    return run


def _give(run: Run, label: Label, line: Line, time: float) -> bool:
    if label.origin == "timer":
        alarms = run.simulation.instance.agenda.alarms
        return any(run.wait_until(e.time) for e in alarms if e.owner == label.name)
    return (time <= run.simulation.now or run.wait_until(time)) and run.give(line)


def _schedule(run: Run, lines: Sequence[Line]) -> list[float]:
    """The earliest time for each step at which no other timer gets in first."""
    steps = _effects(run, lines)
    for margin in _MARGINS:
        gaps = _gaps(lines, steps, margin)
        times = [0] * len(lines)
        for _ in range(_MOST_PASSES):
            before = list(times)
            for earlier, later, gap in gaps:
                times[later] = max(times[later], times[earlier] + gap)
            if times[0] or times == before:
                break
        if times == before and not times[0]:
            return [each / _SECOND for each in times]
    return [0.0] * len(lines)


def _effects(run: Run, lines: Sequence[Line]) -> list[tuple[Any, ...]]:
    module, first = run.model.subject.module, run.steps[0].step
    state, found = first.target, [first.effects]
    for line in lines[1:]:
        try:
            event = module.load_event(msgspec.json.encode(line))
            state, effects = module.transition(state, event)
        except Exception:
            effects = ()
        found.append(effects)
    return found


def _gaps(
    lines: Sequence[Line], steps: list[tuple[Any, ...]], margin: int
) -> list[Gap]:
    gaps: list[Gap] = []
    # In the order of their starts, each timer's deadline as a step and a delay.
    pending: dict[str, tuple[int, int]] = {}
    for index, effects in enumerate(steps):
        fired = str(lines[index]["event"]) if index else None
        # Of two timers with one deadline, the one that was started first fires first.
        lead = margin
        for name, (origin, delay) in pending.items():
            if name == fired:
                gaps.append((origin, index, delay))
                lead = 0
            gaps.append((index, origin, lead - delay))
        gaps += [(index - 1, index, 0)] if index else []
        pending.pop(fired or "", None)
        for effect in effects:
            if effect.KIND == "cancel_timer":
                pending.pop(effect.name, None)
            elif effect.KIND == "start_timer":
                dated = isinstance(effect.delay, datetime)
                seconds = effect.delay.timestamp() if dated else effect.delay
                origin = 0 if dated and seconds > 0 else index
                pending[effect.event.NAME] = origin, max(0, round(seconds * _SECOND))
    return gaps
