"""Runs generated machines. Importing it loads nothing of the compiler."""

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
from fsmgen.runtime.machine import AsyncMachine, Machine, SyncMachine
from fsmgen.runtime.steps import Job, Listener, Step

__all__ = [
    "ActionFailed",
    "AsyncMachine",
    "Clock",
    "Current",
    "Instance",
    "Job",
    "Listener",
    "Machine",
    "MailboxFull",
    "NotRunning",
    "Refused",
    "Runaway",
    "RunnerError",
    "Step",
    "StepFailed",
    "SyncMachine",
    "SystemClock",
    "VirtualClock",
    "current",
]
