"""Which of a spec's transitions have been taken."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

from fsmgen.runtime import Machine
from fsmgen.testing.source import Transition
from fsmgen.testing.tracing import tracer_of


class Coverage:
    """Counts every step inside its `with`: by method, `transition`, runner or store."""

    def __init__(self, *machines: Machine[Any, Any]) -> None:
        self._tracers = list(dict.fromkeys(map(tracer_of, machines)))
        self._running = ExitStack()
        self.taken: set[Transition] = set()

    def __enter__(self) -> Self:
        for tracer in self._tracers:
            self._running.enter_context(tracer.installed())
            tracer.records[id(self)] = self.taken
            self._running.callback(tracer.records.pop, id(self), None)
        return self

    def __exit__(self, *exception: object) -> None:
        self._running.close()

    @property
    def transitions(self) -> list[Transition]:
        return [each for tracer in self._tracers for each in tracer.transitions]

    @property
    def missed(self) -> list[Transition]:
        """The transitions never taken, in the order of their specs."""
        return self._missed_among(self.transitions)

    @property
    def percent(self) -> float:
        total = len(self.transitions)
        return 100 * (total - len(self.missed)) / total if total else 100.0

    def report(self) -> str:
        """For each spec, a line of counts, and a line for each transition never taken."""
        lines = []
        for tracer in self._tracers:
            missed = self._missed_among(tracer.transitions)
            total = len(tracer.transitions)
            taken = total - len(missed)
            counts = f"{tracer.path}: {taken} of {total} transitions taken"
            lines.append(f"{counts}; never taken:" if missed else counts)
            lines += map(str, missed)
        return "\n".join(lines)

    def _missed_among(self, transitions: Iterable[Transition]) -> list[Transition]:
        return [each for each in transitions if each not in self.taken]
