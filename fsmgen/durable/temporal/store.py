"""The application's side: its methods are those of `AsyncStore` and `AsyncInstances`."""

import asyncio
import base64
import hashlib
import math
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from datetime import timedelta
from typing import Any, Generic, TypeVar

from temporalio.client import (
    Client,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.common import RawValue, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from fsmgen.durable.base_store import GRACE
from fsmgen.durable.catalog import PendingJob
from fsmgen.durable.change import Kind
from fsmgen.durable.errors import (
    DuplicateInstance,
    InstanceError,
    NewerVersion,
    StorageFailed,
    StoreError,
    UnknownInstance,
    UnreadableInstance,
)
from fsmgen.durable.jobs import Retries
from fsmgen.durable.ledger import check_name
from fsmgen.durable.temporal.activities import Activities
from fsmgen.durable.temporal.messages import (
    CLOSING,
    WORKFLOW,
    Offer,
    Reply,
    Run,
    Status,
    Stored,
    pack,
    unpack,
)
from fsmgen.durable.temporal.stepping import Stepper, stored_event
from fsmgen.durable.temporal.workflow import InstanceWorkflow
from fsmgen.runtime import AsyncMachine, Refused
from fsmgen.runtime.machine import E, S, Start, require

A = TypeVar("A")


class TemporalStore:
    """Keeps machines in the namespace of a connected Temporal client."""

    def __init__(
        self,
        client: Client,
        *,
        name: str = "fsmgen",
        retries: Retries = Retries(),  # noqa: B008
        lease: float = 30.0,
    ) -> None:
        """A machine's task queue is `NAME.Machine`, and its workflows `NAME.Machine:ID`.

        An instance keeps the `retries` and the `lease` that it was started with.
        """
        if not 0 < lease < math.inf:
            raise ValueError("a lease is a number of seconds, more than 0")
        self.client = client
        self.name = name
        self.retries = retries
        self.lease = lease
        self._machines: dict[str, tuple[Kind[Any, Any], object]] = {}

    def machine(
        self, machine: AsyncMachine[S, E, A], actions: A, *, strict: bool = False
    ) -> "TemporalInstances[S, E]":
        """The instances of a generated module. Workers serve the machines named here."""
        kind = Kind(machine)
        queue = f"{self.name}.{kind.name}"
        earlier, _ = self._machines.get(queue, (kind, None))
        if earlier.machine is not machine and earlier.version == kind.version:
            raise StoreError(f"this store has another machine named {kind.name}")
        self._machines[queue] = kind, actions
        return TemporalInstances(self, kind, queue, strict)

    @asynccontextmanager
    async def worker(
        self, *, concurrency: int = 100, grace: float = GRACE, **options: Any
    ) -> AsyncIterator[None]:
        """Take steps and run jobs for the length of an `async with` block.

        Jobs that outlast the block by `grace` seconds are cancelled, and left to the next
        worker. Other `options` go to Temporal's `Worker`.
        """
        if not self._machines:
            raise StoreError("add the machines to the store before its worker starts")
        defaults: dict[str, Any] = {
            "max_concurrent_activities": concurrency,
            "graceful_shutdown_timeout": timedelta(seconds=grace),
            "max_heartbeat_throttle_interval": timedelta(seconds=self.lease / 6),
        }
        async with AsyncExitStack() as stack:
            for queue, (kind, actions) in self._machines.items():
                threads = ThreadPoolExecutor(concurrency, "fsmgen")
                stack.callback(threads.shutdown, wait=False)
                activities = Activities(kind, actions, threads)
                worker = Worker(
                    self.client,
                    task_queue=queue,
                    workflows=[InstanceWorkflow],
                    activities=[activities.step, activities.job],
                    **defaults | options,
                )
                await stack.enter_async_context(worker)
            yield


class TemporalInstances(Generic[S, E]):
    """The instances of one machine. All but `start` wait for a worker to answer."""

    def __init__(
        self, store: TemporalStore, kind: Kind[S, E], queue: str, strict: bool
    ) -> None:
        self._store = store
        self._kind = kind
        self._queue = queue
        self._strict = strict

    def workflow_id(self, id: str) -> str:
        """For Temporal's own tools, which show the instance's history."""
        check_name("an id", id)
        return f"{self._queue}:{id}"

    async def start(self, id: str, start: Start[S]) -> S:
        """Store what the module's `start()` returned. Raises `DuplicateInstance`."""
        store, kind, workflow_id = self._store, self._kind, self.workflow_id(id)
        first = Stepper(kind).start(id, start, time.time())
        assert first.snapshot is not None
        # An id can be used again once Temporal has forgotten it, and a key must not be.
        prefix = f"{kind.name}:{id}:{secrets.token_hex(6)}"
        run = Run(id, prefix, store.retries, store.lease, first.snapshot, first.jobs)
        try:
            with self._reaching(id):
                await store.client.start_workflow(
                    WORKFLOW,
                    pack(run),
                    id=workflow_id,
                    task_queue=self._queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                )
        except WorkflowAlreadyStartedError:
            raise DuplicateInstance(kind.name, id) from None
        return self._state(id, first.snapshot.state)

    async def send(self, id: str, event: E, *, key: str | None = None) -> S:
        """Take the overdue timers and the event, and return the new state.

        An event with a `key` that this instance has seen changes nothing.
        """
        kind = self._kind
        require(kind.machine, event, "an event", "ORIGIN")
        digest = None if key is None else _digest(key)
        offer = Offer(stored_event(kind, event), digest, self._strict)
        answer = await self._update(id, "send", offer)
        if answer is None:
            return await self._send_too_late(id, event, digest)
        reply = unpack(answer, Reply)
        if (complaint := reply.complaint) is None:
            return self._state(id, reply.state)
        if complaint.is_refusal:
            raise Refused(self._state(id, reply.state), event, complaint.text)
        if complaint.newer:
            raise NewerVersion(kind.name, id, *complaint.newer)
        raise InstanceError(kind.name, id, complaint.text)

    async def get(self, id: str) -> S:
        """The state after the last step. Raises `UnknownInstance`."""
        return self._state(id, (await self._status(id)).snapshot.state)

    async def settle(self, id: str) -> S:
        """Wait until the workers have run all of this instance's due work."""
        for pause in _pauses():
            status = await self._status(id)
            if not status.running and (status.due is None or status.due > time.time()):
                break
            await asyncio.sleep(pause)
            await self._require_open(id)
        return self._state(id, status.snapshot.state)

    async def pending(self, id: str) -> list[PendingJob]:
        """The actions and tasks that have not yet succeeded, in order."""
        status, jobs, is_blocked = await self._status(id), [], False
        for job in status.jobs:
            condition: Any = "ready"
            if job.token in status.running:
                condition = "running"
            elif is_blocked or job.due is None:
                condition = "blocked" if is_blocked else "parked"
            due = (job.due or time.time()) if condition == "ready" else None
            jobs.append(
                PendingJob(
                    job.name, job.is_task, condition, job.attempts, due, job.error
                )
            )
            is_blocked |= not job.is_task
        return jobs

    async def retry(self, id: str) -> int:
        """Try the instance's failed jobs and steps again. Returns the number of jobs."""
        return await self._mend(id, skip=False)

    async def skip(self, id: str) -> bool:
        """Give up the instance's parked action. Returns whether it had one."""
        return await self._mend(id, skip=True) > 0

    async def _mend(self, id: str, *, skip: bool) -> int:
        answer = await self._update(id, "mend", skip)
        return unpack(answer, int) if answer else 0

    async def _send_too_late(self, id: str, event: E, digest: str | None) -> S:
        """The workflow has completed, so its machine has halted."""
        status = await self._status(id, digest or "")
        state = self._state(id, status.snapshot.state)
        if self._strict and not status.knows_key:
            raise Refused(state, event, self._kind.machine.refusal(state, event) or "")
        return state

    async def _update(self, id: str, name: str, message: object) -> RawValue | None:
        """None if the workflow has completed."""
        update_id, pauses = secrets.token_hex(8), _pauses()
        while True:
            with self._reaching(id):
                try:
                    answer: RawValue = await self._handle(id).execute_update(
                        name, pack(message), id=update_id, result_type=RawValue
                    )
                    return answer
                except WorkflowUpdateFailedError as error:
                    if getattr(error.cause, "type", None) != CLOSING:
                        raise
                except RPCError as error:
                    if error.status == RPCStatusCode.NOT_FOUND:
                        if not await self._require_open(id):
                            return None
                    # An instance takes ten updates at a time.
                    elif error.status != RPCStatusCode.RESOURCE_EXHAUSTED:
                        raise
            await asyncio.sleep(next(pauses))

    async def _status(self, id: str, digest: str = "") -> Status:
        with self._reaching(id):
            answer = await self._handle(id).query(
                "status", pack(digest), result_type=RawValue
            )
        return unpack(answer, Status)

    async def _require_open(self, id: str) -> bool:
        """False if the workflow has completed. Raises if it ended in any other way."""
        with self._reaching(id):
            status = (await self._handle(id).describe()).status
        ending = status.name if status else "RUNNING"
        if ending not in ("RUNNING", "CONTINUED_AS_NEW", "COMPLETED"):
            problem = f"has a workflow that ended as {ending.lower()}"
            raise InstanceError(self._kind.name, id, problem)
        return ending != "COMPLETED"

    def _handle(self, id: str) -> WorkflowHandle[Any, Any]:
        return self._store.client.get_workflow_handle(self.workflow_id(id))

    @contextmanager
    def _reaching(self, id: str) -> Iterator[None]:
        try:
            yield
        except RPCError as error:
            is_unknown = error.status == RPCStatusCode.NOT_FOUND
            if is_unknown and not error.message.startswith("Namespace"):
                raise UnknownInstance(self._kind.name, id) from None
            raise StorageFailed(f"Temporal: {error.message}") from error
        except WorkflowUpdateRPCTimeoutOrCancelledError as error:
            # The SDK wraps the caller's own cancellation, which has to reach the caller.
            if isinstance(error.__cause__, asyncio.CancelledError):
                raise error.__cause__ from None
            raise StorageFailed(f"Temporal: {error}") from error
        except (WorkflowUpdateFailedError, WorkflowQueryFailedError) as error:
            raise StorageFailed(f"Temporal: {error.__cause__ or error}") from error

    def _state(self, id: str, stored: Stored) -> S:
        kind = self._kind
        if stored.version > kind.version:
            raise NewerVersion(kind.name, id, stored.version, kind.version)
        try:
            return kind.machine.from_json(bytes(stored.data))
        except Exception as error:
            raise UnreadableInstance(kind.name, id, error) from error


def _digest(key: str) -> str:
    """Short, because an instance carries its keys in one payload."""
    check_name("a key", key)
    hashed = hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=12)
    return base64.b64encode(hashed.digest()).decode()


def _pauses() -> Iterator[float]:
    pause = 0.01
    while True:
        yield pause
        pause = min(pause * 1.5, 0.5)
