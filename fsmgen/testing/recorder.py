"""Stand-in actions that record their calls, and tasks that follow a script."""

import asyncio
import inspect
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

from fsmgen.runtime import Machine

Script = list[Any] | Callable[..., object]


class Unscripted(BaseException):
    """A task ran with no outcome left. A runner would turn an `Exception` into an event."""


async def never(*arguments: object) -> NoReturn:
    """The outcome of a task that is still running when its state exits."""
    while True:
        await asyncio.Event().wait()


class Recorder:
    """Serves as a machine's `Actions` and `AsyncActions`.

    Each keyword names a task or an action, and gives a function to call in its place, or
    a list of outcomes, one for each call: an exception to raise, a function to call, or a
    value to return.
    """

    def __init__(self, machine: Machine[Any, Any], /, **scripts: Script) -> None:
        # The name and the arguments of each call, in order.
        self.calls: list[tuple[Any, ...]] = []
        module: Any = machine
        declared = {
            name: inspect.signature(method)
            for name, method in vars(module.Actions).items()
            if inspect.isfunction(method) and not name.startswith("__")
        }
        if "calls" in declared:
            raise TypeError(
                "a Recorder keeps its record in `calls`; rename that action"
            )
        for name, script in scripts.items():
            if name not in declared:
                raise TypeError(
                    f"{machine.MACHINE_NAME} has no task or action {name}; "
                    f"it has: {', '.join(declared) or 'none'}"
                )
            if not isinstance(script, list) and not callable(script):
                raise TypeError(
                    f"{name} takes a function, or a list with an outcome for each call"
                )
        for name, signature in declared.items():
            setattr(self, name, _stand_in(name, signature, scripts.get(name), self))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Here for type checkers, which cannot see the methods that `__init__` adds."""
        raise AttributeError(f"the machine has no task or action {name}")


def _stand_in(
    name: str, signature: inspect.Signature, script: Script | None, recorder: Recorder
) -> Callable[..., object]:
    outcomes = deque(script if isinstance(script, list) else ())

    def stand_in(*args: object, **kwargs: object) -> object:
        arguments = signature.bind(recorder, *args, **kwargs).args[1:]
        recorder.calls.append((name, *arguments))
        if outcomes:
            return _come_about(outcomes.popleft(), arguments)
        if callable(script):
            return _come_about(script, arguments)
        if signature.return_annotation == "None":
            return None
        raise Unscripted(
            f"task {name} has no outcome for this call; "
            f"add one to Recorder(..., {name}=[...])"
        )

    return stand_in


def _come_about(outcome: Any, arguments: tuple[object, ...]) -> object:
    kind = outcome if isinstance(outcome, type) else type(outcome)
    if issubclass(kind, BaseException):
        raise outcome
    return outcome(*arguments) if callable(outcome) else outcome
