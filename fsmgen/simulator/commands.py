"""What a person types at the prompt, turned into the inputs of the JSON protocol."""

import re
import shlex
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import msgspec

from fsmgen.simulator.simulation import BadInput, Simulation

COMMANDS = {
    ":advance": "let time pass: 30s, 5m, 250ms; alone, up to the next deadline",
    ":undo": "take back the last input",
    ":trace": "print the inputs so far, for `fsmgen run --json`",
    ":help": "show this",
    ":quit": "leave",
}

_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+)\s*(ms|s|m|h|d|)")
_NAMED = re.compile(r"(\w+)=(.*)", re.DOTALL)


def parse_advance(simulation: Simulation, text: str) -> dict[str, object]:
    if not text:
        deadline = simulation.instance.next_deadline
        if deadline is None:
            raise BadInput("no timer is pending; give a duration, such as :advance 30s")
        return {"advance": round(max(deadline - simulation.now, 0), 6)}
    duration = _DURATION.fullmatch(text)
    if duration is None:
        raise BadInput(f"{text} is not a duration; write one such as 30s, 5m or 250ms")
    return {"advance": float(duration[1]) * _SECONDS[duration[2]]}


def parse_event(simulation: Simulation, text: str) -> dict[str, object]:
    """Reads `name value field=value`, with a shell's quoting."""
    try:
        name, *words = shlex.split(text)
    except ValueError as error:
        raise BadInput(str(error).lower()) from error
    if name not in simulation.events:
        close = get_close_matches(name, [*simulation.events, *COMMANDS], n=1)
        hint = f"did you mean {close[0]}?" if close else "try :help"
        raise BadInput(f"there is no event or command {name}; {hint}")
    fields = {f.encode_name: f for f in msgspec.structs.fields(simulation.events[name])}
    values: dict[str, object] = {}
    for word in words:
        named = _NAMED.fullmatch(word)
        if named and (named[1] in fields or len(values) == len(fields)):
            key, word = named[1], named[2]
        elif unfilled := [key for key in fields if key not in values]:
            key = unfilled[0]
        else:
            raise BadInput(f"too many values for {signature(simulation.events[name])}")
        if key not in fields:
            raise BadInput(f"{signature(simulation.events[name])} has no field {key}")
        values[key] = _value(word, fields[key].type)
    return {"event": name, **values}


def signature(event: Any) -> str:
    fields = ", ".join(event.__struct_encode_fields__)
    return f"{event.NAME}({fields})" if fields else str(event.NAME)


def _value(word: str, annotation: object) -> object:
    """The text itself where the field takes text, as `42` may be a name; else JSON."""
    with suppress(ValueError, TypeError):
        if word != "null" or annotation is str:
            msgspec.convert(word, annotation)
            return word
    try:
        return msgspec.json.decode(word)
    except (ValueError, RecursionError):
        return word
