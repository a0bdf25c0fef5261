"""Runs generated machines. Importing it loads nothing of the compiler."""

from fsmgen.runtime.async_runner import AsyncRunner
from fsmgen.runtime.clocks import Clock, SystemClock, VirtualClock
from fsmgen.runtime.context import Current, current
from fsmgen.runtime.errors import (
    ActionFailed,
    MailboxFull,
    NotRunning,
    Refused,
    Runaway,
    RunnerError,
    StepFailed,
)
from fsmgen.runtime.instance import Instance
from fsmgen.runtime.listeners import LogSteps
from fsmgen.runtime.machine import AsyncMachine, Machine, SyncMachine
from fsmgen.runtime.runner import Runner
from fsmgen.runtime.steps import Job, Listener, Step

__all__ = [
    "ActionFailed",
    "AsyncMachine",
    "AsyncRunner",
    "Clock",
    "Current",
    "Instance",
    "Job",
    "Listener",
    "LogSteps",
    "Machine",
    "MailboxFull",
    "NotRunning",
    "Refused",
    "Runaway",
    "Runner",
    "RunnerError",
    "Step",
    "StepFailed",
    "SyncMachine",
    "SystemClock",
    "VirtualClock",
    "current",
]
