"""The two activities, which are all that runs a machine's code on a worker."""

import asyncio
import contextvars
import inspect
from concurrent.futures import Executor
from typing import Any

from temporalio import activity
from temporalio.common import RawValue

from fsmgen.durable.change import Kind
from fsmgen.durable.errors import NewerVersion, summary
from fsmgen.durable.leases import logger
from fsmgen.durable.temporal.messages import (
    JOB,
    STEP,
    JobOrder,
    JobResult,
    StepOrder,
    pack,
    unpack,
)
from fsmgen.durable.temporal.stepping import Stepper, stored_event
from fsmgen.runtime import Current, Job
from fsmgen.runtime.context import working_on
from fsmgen.runtime.upgrades import Discarded, load_stored


class Activities:
    def __init__(
        self, kind: Kind[Any, Any], actions: object, threads: Executor
    ) -> None:
        self._kind = kind
        self._actions = actions
        self._threads = threads

    @activity.defn(name=STEP)
    async def step(self, payload: RawValue) -> RawValue:
        order = unpack(payload, StepOrder)
        result = Stepper(self._kind).step(order)
        if result.snapshot is None and result.complaint:
            logger.error("%s %r %s", self._kind.name, order.id, result.complaint.text)
        return pack(result)

    @activity.defn(name=JOB)
    async def job(self, payload: RawValue) -> RawValue:
        """An error is returned as one line, so that no traceback reaches a history."""
        order = unpack(payload, JobOrder)
        beating = asyncio.create_task(_beat())
        try:
            return pack(await self._run(order))
        except Exception as error:
            logger.warning(
                "%s %r: a job raised", self._kind.name, order.id, exc_info=error
            )
            return pack(JobResult(error=summary(error)))
        finally:
            beating.cancel()

    async def _run(self, order: JobOrder) -> JobResult:
        kind, module, since = self._kind, self._kind.machine, order.effect.version
        if since > kind.version:
            raise NewerVersion(kind.name, order.id, since, kind.version)
        data = bytes(order.effect.data)
        try:
            job = Job(0, load_stored(module, module.load_effect, data, since))
        except Discarded:
            return JobResult()
        with working_on(Current(order.id, order.key)):
            if not job.is_task:
                await self._call(job)
                return JobResult()
            try:
                return JobResult(stored_event(kind, job.done(await self._call(job))))
            except Exception as error:
                logger.debug("task %s raised", job.effect.NAME, exc_info=error)
                return JobResult(stored_event(kind, job.failed(error)))

    async def _call(self, job: Job) -> object:
        """In a thread, because a plain method that blocked would stop the heartbeats."""
        result = await asyncio.get_running_loop().run_in_executor(
            self._threads,
            contextvars.copy_context().run,
            job.effect._call,
            self._actions,
        )
        return await result if inspect.isawaitable(result) else result


async def _beat() -> None:
    """Keeps the job's lease, and is how its cancellation arrives."""
    lease = activity.info().heartbeat_timeout
    assert lease is not None
    while True:
        await asyncio.sleep(lease.total_seconds() / 6)
        activity.heartbeat()
