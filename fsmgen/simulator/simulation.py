"""One machine in virtual time. Each input runs until the machine is at rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from fsmgen.runtime import Instance, Runaway, Step
from fsmgen.runtime.agenda import later
from fsmgen.runtime.machine import members, name_of
from fsmgen.runtime.runner import MAX_STEPS
from fsmgen.simulator.starting import BadInput, context_arguments

# Says where in the spec an exception arose, as `path:line:column`.
Locate = Callable[[BaseException], str | None]

__all__ = ["BadInput", "Locate", "Outcome", "Simulation", "StartFailed"]


class StartFailed(Exception):
    """The machine's first step raised, so there is no state to go on from."""


@dataclass
class Outcome:
    """What one input led to."""

    steps: list[Step[Any, Any]] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Moment:
    instance: Instance[Any, Any]
    now: float


class Simulation:
    def __init__(
        self,
        machine: Any,
        context: Mapping[str, object] | None = None,
        *,
        now: float = 0.0,
        locate: Locate | None = None,
    ) -> None:
        """`context` holds JSON values. Raises `BadInput` if they do not fit the spec."""
        self.machine = machine
        self.events = {str(event.NAME): event for event in members(machine.Event)}
        self.began = self.now = now
        self._locate = locate
        arguments = context_arguments(machine, context or {})
        try:
            start = machine.start(**arguments)
            self.instance, first = Instance.start(machine, "simulation", start, now)
        except Exception as error:
            raise StartFailed(self._raised("start", error)) from error
        self.opening = self._settle(now, self.moment())
        self.opening.steps.insert(0, first)

    def apply(self, line: object) -> Outcome:
        """Take one decoded input: an event, a task's outcome, or `{"advance": SECONDS}`."""
        before = self.moment()
        try:
            until = self._queue(line)
        except BadInput as error:
            return Outcome(error=str(error))
        return self._settle(until, before)

    def moment(self) -> Moment:
        return Moment(self.instance.copy(), self.now)

    def go_back(self, moment: Moment) -> None:
        self.instance, self.now = moment.instance, moment.now

    def _queue(self, line: object) -> float:
        """Returns the time up to which the machine is to run."""
        if isinstance(line, dict) and "event" in line:
            self._queue_event(line)
            return self.now
        if not isinstance(line, dict) or line.keys() != {"advance"}:
            raise BadInput('expected {"event": NAME, ...} or {"advance": SECONDS}')
        span = line["advance"]
        if type(span) not in (int, float) or not 0 <= span < 1e300:
            raise BadInput('"advance" takes a number of seconds that is not negative')
        return later(self.now, span)

    def _queue_event(self, line: dict[str, object]) -> None:
        name = line["event"]
        kind = self.events.get(name) if isinstance(name, str) else None
        origin = "outside" if kind is None else kind.ORIGIN
        if origin == "timer":
            raise BadInput(f"{name} is a timer; advance the time to fire it")
        if origin == "outside":
            event = _decode(self.machine.event_from_json, line)
            self.instance.post(event, self.now)
            return
        task, _, ending = str(name).rpartition(".")
        job = self.instance.agenda.tasks.get(task)
        if job is None:
            raise BadInput(f"task {task} is not running")
        if ending == "failed":
            line = {"error": "Exception", "message": "", **line}
        elif "result" in self.events[str(name)].__struct_fields__:
            line = {"result": None, **line}
        self.instance.finish(job, _decode(self.machine.load_event, line), self.now)

    def _settle(self, until: float, before: Moment) -> Outcome:
        outcome = Outcome()
        instance = self.instance
        while (due := instance.next_deadline) is not None and due <= until:
            if len(outcome.steps) >= MAX_STEPS:
                message = str(Runaway.after(MAX_STEPS, instance.state))
                self.go_back(before)
                return Outcome(error=message)
            self.now = max(self.now, due)
            step = instance.advance(self.now)
            assert step is not None
            outcome.steps.append(step)
            if step.error is not None and outcome.error is None:
                outcome.error = self._raised(name_of(step.event), step.error)
        self.now = until
        return outcome

    def _raised(self, what: str, error: Exception) -> str:
        place = self._locate(error) if self._locate else None
        message = f"{what} raised {type(error).__name__}: {error}"
        return message if place is None else f"{place}: {message}"


def _decode(decode: Callable[[bytes], object], line: dict[str, object]) -> object:
    try:
        return decode(msgspec.json.encode(line))
    except ValueError as error:
        raise BadInput(str(error)) from error
