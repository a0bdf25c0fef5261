"""What a runner raises. Messages give names only, because data may be secret."""

from typing import Any

from fsmgen.runtime.machine import name_of
from fsmgen.runtime.steps import Step


class RunnerError(Exception):
    """The base of the runtime's errors."""

    # Set when a `Runner`'s constructor raises, because that runner still works.
    runner: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickling must not call `__init__`, whose arguments are not `args`.
        details = {name: v for name, v in vars(self).items() if name != "runner"}
        return _rebuild, (type(self), self.args), details


def _rebuild(kind: type[RunnerError], args: tuple[object, ...]) -> RunnerError:
    return kind.__new__(kind, *args)


class Refused(RunnerError):
    """A strict runner was sent an event that its state does not take."""

    def __init__(self, state: object, event: object, reason: str) -> None:
        super().__init__(reason)
        self.state = state
        self.event = event
        self.reason = reason


class ActionFailed(RunnerError):
    """An action raised `__cause__`. The step stands, and its other effects happened."""

    def __init__(self, state: object, effect: object, error: BaseException) -> None:
        self.state = state
        self.effect = effect
        self.action = name_of(effect)
        self.__cause__ = error
        super().__init__(
            f"action {self.action} raised {type(error).__name__}; "
            f"the step to {name_of(state)} stands"
        )


class StepFailed(RunnerError):
    """The spec raised `__cause__` on an event that no caller was waiting for."""

    def __init__(self, step: Step[Any, Any]) -> None:
        self.state = step.source
        self.event = step.event
        self.__cause__ = step.error
        super().__init__(
            f"{step.machine.MACHINE_NAME} raised {type(step.error).__name__} on "
            f"{name_of(step.event)}, and is still in {name_of(step.source)}"
        )


class Runaway(RunnerError):
    """The machine keeps sending itself events, and never waits."""

    @classmethod
    def after(cls, steps: int, state: object) -> "Runaway":
        return cls(
            f"the machine did not come to rest within {steps:,} steps, and is in "
            f"{name_of(state)}; its sends, timers or task outcomes form a loop"
        )


class MailboxFull(RunnerError):
    """A bounded mailbox has no room, and the sender cannot wait for any."""


class NotRunning(RunnerError):
    """The runner has not been started, or has been stopped."""
