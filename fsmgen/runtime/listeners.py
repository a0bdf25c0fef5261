"""A listener that writes each step to `logging`."""

import logging
from typing import Any

from fsmgen.runtime.machine import name_of
from fsmgen.runtime.steps import Step


def describe(step: Step[Any, Any]) -> dict[str, str | tuple[str, ...]]:
    """A step by its names alone, because events and states may hold secrets."""
    names: dict[str, str | tuple[str, ...]] = {
        "machine": step.machine.MACHINE_NAME,
        "id": step.id,
        "cause": step.cause,
        "event": step.cause if step.event is None else name_of(step.event),
        "source": ", ".join(step.machine.leaves(step.source)),
        "target": ", ".join(step.machine.leaves(step.target)),
        "jobs": tuple(name_of(job.effect) for job in step.jobs),
    }
    if step.ignored is not None:
        names["ignored"] = step.ignored
    if step.error is not None:
        names["error"] = type(step.error).__name__
    return names


class LogSteps:
    """Logs one line a step. The record's `fsmgen` attribute has the parts, as a dict."""

    def __init__(
        self, logger: logging.Logger | None = None, level: int = logging.INFO
    ) -> None:
        self._logger = logger or logging.getLogger("fsmgen.steps")
        self._level = level

    def __call__(self, step: Step[Any, Any]) -> None:
        level = self._level if step.error is None else logging.ERROR
        if not self._logger.isEnabledFor(level):
            return
        names = describe(step)
        if step.error is not None:
            outcome = f"raised {names['error']} in {names['source']}"
        elif step.ignored is not None:
            outcome = f"ignored: {step.ignored}"
        elif step.is_deferred:
            outcome = f"deferred in {names['source']}"
        elif step.event is None:
            outcome = f"in {names['target']}"
        else:
            outcome = f"{names['source']} -> {names['target']}"
        if step.jobs:
            outcome += f" [{', '.join(names['jobs'])}]"
        parts = (names["machine"], step.id, names["event"], outcome)
        self._logger.log(level, "%s %r %s: %s", *parts, extra={"fsmgen": names})
