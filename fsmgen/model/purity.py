"""Recognises calls of the standard library whose result is not fixed by their arguments."""

from __future__ import annotations

import ast

from fsmgen.model.code import GlobalRef
from fsmgen.model.machine import Imported

_CLOCKS = frozenset("""
    datetime.date.today datetime.datetime.now datetime.datetime.today
    datetime.datetime.utcnow time.monotonic time.monotonic_ns time.perf_counter
    time.perf_counter_ns time.time time.time_ns
    """.split())
_CHANCE = ("random.", "secrets.", "uuid.uuid1", "uuid.uuid4", "os.urandom")


def reads_clock(callee: ast.expr) -> bool:
    return _full_name(callee) in _CLOCKS


def draws_lots(callee: ast.expr) -> bool:
    name = _full_name(callee)
    # A `Random` with a seed gives the same numbers each time.
    return name.startswith(_CHANCE) and name != "random.Random"


def _full_name(node: ast.expr) -> str:
    match node:
        case GlobalRef(symbol=Imported() as imported):
            return f"{imported.module}.{imported.original}"
        case ast.Attribute() if owner := _full_name(node.value):
            return f"{owner}.{node.attr}"
    return ""
