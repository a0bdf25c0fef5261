"""Helps to test the code around a machine.

Names load on first use: pytest imports this package in every run, for its plugin.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fsmgen.testing.cells import Cell, table
    from fsmgen.testing.coverage import Coverage
    from fsmgen.testing.event_path import EventPath
    from fsmgen.testing.recorder import Recorder, Unscripted, never
    from fsmgen.testing.search import NoPathFound, paths
    from fsmgen.testing.source import SpecMismatch, Transition
    from fsmgen.testing.strategies import event_sequences, walks

__all__ = [
    "Cell",
    "Coverage",
    "EventPath",
    "NoPathFound",
    "Recorder",
    "SpecMismatch",
    "Transition",
    "Unscripted",
    "event_sequences",
    "never",
    "paths",
    "table",
    "walks",
]

# The cheapest first. Only the last needs Hypothesis.
_MODULES = "recorder event_path source coverage search cells strategies".split()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            names = vars(import_module(f"{__name__}.{module}"))
            if name in names:
                return names[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
