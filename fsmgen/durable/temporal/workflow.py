"""The workflow of one instance, which is the same for every machine.

It runs none of a machine's code: each step is a local activity, whose result the history
keeps. So a replay never depends on the spec, and a deploy can change that freely. What
this file does, on the other hand, must stay the same for every history there is.
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ApplicationError

from fsmgen.durable.errors import summary
from fsmgen.durable.temporal.messages import (
    CLOSING,
    JOB,
    LARGEST_INSTANCE,
    STEP,
    WORKFLOW,
    JobOrder,
    JobResult,
    Offer,
    Reply,
    Run,
    Status,
    StepOrder,
    StepResult,
    Work,
    pack,
    size,
    unpack,
)

MOST_KEYS = 20_000
_MOST_UPDATE_IDS = 100

# A run is renewed once it is old and no job is running, and in any case once it is full.
# Temporal allows it 2,000 updates, 51,200 events and 50 MB.
_OLD_UPDATES = 500
_FULL_UPDATES = 1_800
_FULL_EVENTS = 40_000
_FULL_BYTES = 20_000_000

# Steps gather in one workflow task, whose size is limited, until something ends it.
_UNSENT_BYTES = 500_000

# A step that could not be taken is tried again this many seconds later.
_STALL = 60.0
_LONGEST_SLEEP = 365 * 86400.0
_LONGEST_JOB = timedelta(days=3650)


@workflow.defn(name=WORKFLOW, sandboxed=False)
class InstanceWorkflow:
    @workflow.init
    def __init__(self, payload: RawValue) -> None:
        self._run = unpack(payload, Run)
        self._keys = set(self._run.keys)
        self._running: dict[int, workflow.ActivityHandle[RawValue]] = {}
        self._stepping = asyncio.Lock()
        self._stalled_until = 0.0
        self._updates = 0
        self._unsent = 0
        self._is_closing = False

    @workflow.run
    async def run(self, payload: RawValue) -> RawValue:
        while True:
            self._collect()
            if self._is_done() or self._must_renew():
                break
            if (due := self._step_due()) is not None and due <= workflow.time():
                async with self._stepping:
                    await self._step()
                continue
            for job in self._startable():
                if job.due is not None and job.due <= workflow.time():
                    self._start(job)
            await self._wait()
        self._is_closing = True
        for handle in self._running.values():
            handle.cancel()
        await workflow.wait_condition(
            lambda: workflow.all_handlers_finished()
            and all(each.done() for each in self._running.values())
        )
        self._collect()
        if not self._is_done():
            workflow.continue_as_new(pack(self._run))
        return pack(self._run.snapshot.state.data)

    @workflow.update
    async def send(self, payload: RawValue) -> RawValue:
        self._updates += 1
        run, offer = self._run, unpack(payload, Offer)
        update = workflow.current_update_info()
        assert update is not None
        async with self._stepping:
            # The server spots a repeated update only within one run.
            if offer.key in self._keys or update.id in run.updates:
                return self._sent(Reply(run.snapshot.state))
            complaint = (await self._step(offer)).complaint
            if complaint is None:
                run.updates = [*run.updates[1 - _MOST_UPDATE_IDS :], update.id]
                if offer.key is not None:
                    self._keys.add(offer.key)
                    run.keys.append(offer.key)
                    if len(run.keys) > MOST_KEYS:
                        self._keys.remove(run.keys.pop(0))
            return self._sent(Reply(run.snapshot.state, complaint))

    @workflow.update
    async def mend(self, payload: RawValue) -> RawValue:
        """Retry the failed jobs and steps; or, given true, skip the parked action."""
        self._updates += 1
        run = self._run
        if unpack(payload, bool):
            mended = [
                each for each in run.jobs if each.due is None and not each.is_task
            ]
            run.jobs = [each for each in run.jobs if each not in mended]
            return pack(len(mended))
        mended = [e for e in run.jobs if e.error and e.token not in self._running]
        for job in mended:
            job.due, job.attempts = 0.0, 0
        async with self._stepping:
            await self._step(retry=True)
        return pack(len(mended))

    @send.validator
    def _admit_send(self, payload: RawValue) -> None:
        unpack(payload, Offer)
        self._admit()

    @mend.validator
    def _admit_mend(self, payload: RawValue) -> None:
        unpack(payload, bool)
        self._admit()

    @workflow.query
    def status(self, key: RawValue) -> RawValue:
        run, due = self._run, 0.0 if self._stepping.locked() else self._next_due()
        if self._is_closing and not self._is_done():
            due = 0.0
        knows_key = unpack(key, str) in self._keys
        return pack(Status(run.snapshot, run.jobs, [*self._running], due, knows_key))

    def _admit(self) -> None:
        if self._is_closing:
            raise ApplicationError("this run is ending; try again", type=CLOSING)

    async def _step(
        self, offer: Offer | None = None, retry: bool = False
    ) -> StepResult:
        """The caller holds `_stepping`."""
        if self._unsent > _UNSENT_BYTES:
            self._unsent = 0
            await workflow.sleep(0.001)
        self._collect()
        run = self._run
        outcomes, room = dict(run.outcomes), LARGEST_INSTANCE - size(run.jobs)
        order = StepOrder(
            run.id, workflow.time(), run.snapshot, outcomes, offer, retry, room
        )
        payload = await workflow.execute_local_activity(
            STEP,
            pack(order),
            result_type=RawValue,
            start_to_close_timeout=timedelta(minutes=1),
        )
        self._unsent += len(payload.payload.data)
        result = unpack(payload, StepResult)
        if result.snapshot is None:
            if offer is None:
                self._stalled_until = workflow.time() + _STALL
            return result
        run.snapshot, self._stalled_until = result.snapshot, 0.0
        run.outcomes = {t: e for t, e in run.outcomes.items() if t not in outcomes}
        for job in run.jobs:
            job.effect = result.tasks.get(job.token) or job.effect
            if job.is_task and job.token not in result.tasks:
                if handle := self._running.pop(job.token, None):
                    handle.cancel()
                    # Or asyncio would log that nobody asked how it ended.
                    handle.add_done_callback(lambda h: h.cancelled() or h.exception())
        kept = [e for e in run.jobs if not e.is_task or e.token in result.tasks]
        run.jobs = kept + result.jobs
        workflow.set_current_details(run.snapshot.label)
        return result

    def _sent(self, reply: Reply) -> RawValue:
        payload = pack(reply)
        self._unsent += len(payload.payload.data)
        return payload

    def _start(self, job: Work) -> None:
        """Each attempt is an activity, so that a wait between two holds up no renewal."""
        run = self._run
        job.attempts += 1
        self._running[job.token] = workflow.start_activity(
            JOB,
            pack(JobOrder(run.id, f"{run.prefix}:{job.token}", job.effect)),
            result_type=RawValue,
            summary=job.name,
            start_to_close_timeout=_LONGEST_JOB,
            heartbeat_timeout=timedelta(seconds=run.lease),
            retry_policy=RetryPolicy(maximum_attempts=1),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )

    def _collect(self) -> None:
        """Take note of the attempts that have ended."""
        run, now = self._run, workflow.time()
        for token in [token for token, each in self._running.items() if each.done()]:
            handle = self._running.pop(token)
            job = next(each for each in run.jobs if each.token == token)
            if handle.cancelled() or (self._is_closing and handle.exception()):
                job.attempts -= 1
                continue
            if error := handle.exception():
                result = JobResult(error=summary(error.__cause__ or error))
            else:
                result = unpack(handle.result(), JobResult)
            if result.error is None:
                run.jobs.remove(job)
                if result.outcome:
                    run.outcomes[token] = result.outcome
                continue
            wait = run.retries.wait_after(job.attempts)
            job.due, job.error = None if wait is None else now + wait, result.error
            if job.is_task:
                # Its effect may be waiting for the upgrade that a step brings.
                run.snapshot.due = now

    def _startable(self) -> Iterator[Work]:
        """A job waits for every earlier action, but not for a task."""
        if self._is_old() and not any(
            each.is_task and each.token in self._running for each in self._run.jobs
        ):
            return
        for job in self._run.jobs:
            if job.token not in self._running:
                yield job
            if not job.is_task:
                return

    def _step_due(self) -> float | None:
        due = 0.0 if self._run.outcomes else self._run.snapshot.due
        return None if due is None else max(due, self._stalled_until)

    def _next_due(self) -> float | None:
        times = [self._step_due(), *(job.due for job in self._startable())]
        return min((each for each in times if each is not None), default=None)

    async def _wait(self) -> None:
        """One timer serves until the next due time changes, however many events come."""
        due = self._next_due()
        delay = due and min(max(due - workflow.time(), 0.001), _LONGEST_SLEEP)
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: self._next_due() != due
                or any(each.done() for each in self._running.values())
                or self._is_done()
                or self._must_renew(),
                timeout=delay,
            )

    def _is_done(self) -> bool:
        return self._run.snapshot.halted and not self._run.jobs

    def _is_old(self) -> bool:
        suggested = workflow.info().is_continue_as_new_suggested()
        return suggested or self._updates >= _OLD_UPDATES

    def _must_renew(self) -> bool:
        info = workflow.info()
        return (
            (self._is_old() and not self._running)
            or self._updates >= _FULL_UPDATES
            or info.get_current_history_length() >= _FULL_EVENTS
            or info.get_current_history_size() >= _FULL_BYTES
        )
