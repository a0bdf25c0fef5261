"""Workflows that are running now have to replay under every later release."""

import asyncio
from pathlib import Path

from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from fsmgen.durable.temporal.workflow import InstanceWorkflow

# An order with timers, a task and an action that was parked. Never record it afresh.
HISTORY = Path(__file__).with_name("temporal_history.json")


def test_a_history_of_the_first_release_replays():
    history = WorkflowHistory.from_json("a", HISTORY.read_text(encoding="utf-8"))

    async def replay():
        replayer = Replayer(workflows=[InstanceWorkflow])
        return await replayer.replay_workflow(history, raise_on_replay_failure=False)

    assert asyncio.run(replay()).replay_failure is None
