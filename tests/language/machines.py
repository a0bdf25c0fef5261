"""Load specs in memory, and step through them."""

from functools import cache
from pathlib import Path

from fsmgen.build.loading import load_text

SPECS = Path(__file__).parent / "specs"


@cache
def load_machine(spec, *, inline=True):
    """`spec` is the name of a file in specs/, or a spec's text."""
    if spec.isidentifier():
        spec = (SPECS / f"{spec}.fsm").read_text(encoding="utf-8")
    return load_text(spec, inline=inline).module


def started(machine, **context):
    first = machine.start(**context)
    return first if isinstance(first, tuple) else (first, ())


def play(machine, *names, state=None):
    """The state after these events, which have no fields, and the last one's effects."""
    state, effects = (state, ()) if state else started(machine)
    for name in names:
        event = machine.load_event(f'{{"event": "{name}"}}')
        state, effects = machine.transition(state, event)
    return state, effects


def logged(effects):
    """The text of each call of the action `log`."""
    return [each.text for each in effects if getattr(each, "NAME", "") == "log"]
