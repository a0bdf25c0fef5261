"""A simulation as rows of a label and a text, for people."""

from collections.abc import Iterator
from typing import Any

import msgspec

from fsmgen.runtime import Step
from fsmgen.simulator.commands import signature
from fsmgen.simulator.json_lines import fields_of, json_value, to_line
from fsmgen.simulator.simulation import Outcome, Simulation

Row = tuple[str, str]

# A long advance shows only its last steps.
_STEPS_SHOWN = 20


def outcome_rows(simulation: Simulation, outcome: Outcome) -> Iterator[Row]:
    if hidden := outcome.steps[:-_STEPS_SHOWN]:
        yield "...", f"{len(hidden):,} earlier steps"
    for step in outcome.steps[-_STEPS_SHOWN:]:
        yield from _step_rows(simulation, step)
    if outcome.error is not None:
        yield "error", outcome.error


def status_rows(simulation: Simulation) -> Iterator[Row]:
    machine, state = simulation.machine, simulation.instance.state
    agenda = simulation.instance.agenda
    waits = [
        f"{alarm.event.NAME} in {duration(alarm.time - simulation.now)}"
        for alarm in agenda.alarms
    ]
    rows = {
        "active": list(machine.leaves(state)),
        "data": _assignments(dict(_state_data(machine, state))),
        "context": _assignments(fields_of(machine, state.context)),
        "timers": waits,
        "tasks": [_call(machine, job.effect) for job in simulation.instance.tasks],
        "deferred": [_call(machine, entry.event) for entry in agenda.deferred],
        "events": [signature(event) for event in available_events(simulation)],
    }
    yield from ((label, ", ".join(parts)) for label, parts in rows.items() if parts)
    if machine.halted(state):
        yield "halted", "this is a final state; :undo goes back"


def available_events(simulation: Simulation) -> list[Any]:
    """The event classes that the user can supply now."""
    handled = simulation.machine.available(simulation.instance.state)
    running = simulation.instance.agenda.tasks
    return [
        event
        for name, event in simulation.events.items()
        if name in handled
        and event.ORIGIN != "timer"
        and (event.ORIGIN != "task" or name.rpartition(".")[0] in running)
    ]


def duration(seconds: float) -> str:
    rest, parts = round(seconds, 6), []
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        count, rest = divmod(rest, length)
        if count:
            parts.append(f"{count:.0f}{unit}")
    if rest or not parts:
        parts.append(f"{round(rest, 6):g}s")
    return " ".join(parts)


def _step_rows(simulation: Simulation, step: Step[Any, Any]) -> Iterator[Row]:
    machine = simulation.machine
    if step.ignored is not None:
        yield "ignored", step.ignored
    elif step.event is not None and step.error is None and not step.is_deferred:
        before, after = machine.leaves(step.source), machine.leaves(step.target)
        # Regions that stay as they were are left out.
        left = ", ".join(name for name in before if name not in after)
        entered = ", ".join(name for name in after if name not in before)
        yield "step", str(step.event.NAME) + (f": {left} -> {entered}" if left else "")
    for job in step.cancelled:
        yield "cancel", str(job.effect.NAME)
    for job in step.jobs:
        yield "run" if job.is_task else "action", _call(machine, job.effect)


def _state_data(
    machine: Any, state: Any, path: str = ""
) -> Iterator[tuple[str, object]]:
    """The fields of the active states, those inside regions included."""
    for name in state.__struct_fields__:
        value = getattr(state, name)
        if name in ("context", "_history"):
            continue
        if (
            isinstance(value, msgspec.Struct)
            and value.__struct_config__.tag_field == "state"
        ):
            yield from _state_data(machine, value, f"{path}{name}.")
        else:
            yield path + name, json_value(machine, value)


def _call(machine: Any, value: Any) -> str:
    return f"{value.NAME}({', '.join(_assignments(fields_of(machine, value)))})"


def _assignments(fields: dict[str, object]) -> list[str]:
    return [f"{name}={to_line(value)}" for name, value in fields.items()]
