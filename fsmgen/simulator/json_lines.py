"""The JSON protocol: one line out for the start, and one for each line in."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from fsmgen.runtime import Job
from fsmgen.simulator.simulation import (
    BadInput,
    Locate,
    Outcome,
    Simulation,
    StartFailed,
)

Line = bytes | str | Mapping[str, object]

_BYTE_ORDER_MARK = "\ufeff".encode()


def replay(
    machine: Any,
    lines: Iterable[Line],
    context: Mapping[str, object] | None = None,
    *,
    now: float = 0.0,
    locate: Locate | None = None,
) -> Iterator[dict[str, Any]]:
    """What `fsmgen run --json` prints for these lines, which may be decoded already.

    If the start itself raises, the only answer has an error and no active state.
    """
    try:
        simulation = Simulation(machine, context, now=now, locate=locate)
    except StartFailed as error:
        yield {"active": [], "context": {}, "effects": [], "error": str(error)}
        return
    yield _answer(simulation, simulation.opening)
    for line in lines:
        if isinstance(line, Mapping):
            yield _answer(simulation, simulation.apply(dict(line)))
        elif text := _bare(line):
            try:
                outcome = simulation.apply(parse_json(text))
            except BadInput as error:
                outcome = Outcome(error=str(error))
            yield _answer(simulation, outcome)


def parse_json(text: bytes | str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"not a line of JSON: {error}") from error


def fields_of(machine: Any, value: Any) -> dict[str, object]:
    """A state's, an event's or an effect's fields, as JSON values."""
    names, values = value.__struct_encode_fields__, msgspec.structs.astuple(value)
    return {n: json_value(machine, v) for n, v in zip(names, values, strict=True)}


def json_value(machine: Any, value: object) -> object:
    """A placeholder stands for what JSON cannot hold, so that the run goes on."""
    try:
        return msgspec.json.decode(msgspec.json.encode(machine.jsonable(value)))
    except (TypeError, ValueError, RecursionError):
        return f"<{type(value).__name__} that JSON cannot hold>"


def _bare(line: bytes | str) -> bytes:
    data = line.encode(errors="surrogatepass") if isinstance(line, str) else line
    return data.removeprefix(_BYTE_ORDER_MARK).strip()


def _answer(simulation: Simulation, outcome: Outcome) -> dict[str, Any]:
    machine, state = simulation.machine, simulation.instance.state
    answer = {
        "active": [str(name) for name in machine.leaves(state)],
        "context": fields_of(machine, state.context),
        "effects": [_effect(machine, job) for s in outcome.steps for job in s.jobs],
    }
    if outcome.error is not None:
        answer["error"] = outcome.error
    return answer


def _effect(machine: Any, job: Job) -> dict[str, object]:
    tag = "task" if job.is_task else "action"
    fields = fields_of(machine, job.effect)
    if tag in fields:
        fields[f"{tag}_"] = fields.pop(tag)
    return {tag: str(job.effect.NAME), **fields}


def to_line(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
