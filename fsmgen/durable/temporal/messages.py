"""What passes between the client, the workflow and its activities.

All of it ends up in workflows' histories, which every later release must replay: a field
can be added, with a default, but never changed or taken away.
"""

from typing import TypeVar

import msgspec
from msgspec import Raw, Struct
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from fsmgen.durable.jobs import Retries

T = TypeVar("T")

WORKFLOW = "fsmgen"
STEP = "fsmgen.step"
JOB = "fsmgen.job"
# The type of the error that turns an update away while a run is ending.
CLOSING = "fsmgen.closing"

# In bytes. Temporal ends a workflow whose payload passes 2 MB, or whose task passes 4 MB.
LARGEST_INSTANCE = 900_000
LARGEST_EVENT = 250_000


class Stored(Struct):
    """The JSON of a state, an event or an effect, and the version that wrote it."""

    version: int
    data: Raw


class Snapshot(Struct, omit_defaults=True):
    state: Stored
    agenda: Raw
    label: str
    due: float | None = None
    halted: bool = False


class Work(Struct, omit_defaults=True):
    """An action or a task that has not yet succeeded. With no `due`, it is parked."""

    token: int
    name: str
    is_task: bool
    effect: Stored
    due: float | None = 0.0
    attempts: int = 0
    error: str | None = None


class Run(Struct):
    """All that an instance carries from one run of its workflow to the next."""

    id: str
    # The start of each job's idempotency key.
    prefix: str
    retries: Retries
    lease: float
    snapshot: Snapshot
    jobs: list[Work]
    # By their tasks' tokens, until a step has taken them.
    outcomes: dict[int, Stored] = {}
    # Digests of the senders' keys, and the ids of the latest updates; oldest first.
    keys: list[str] = []
    updates: list[str] = []


class Offer(Struct, omit_defaults=True):
    event: Stored
    key: str | None = None
    strict: bool = False


class StepOrder(Struct):
    id: str
    now: float
    snapshot: Snapshot
    outcomes: dict[int, Stored]
    offer: Offer | None
    # Whether to offer again the events on which the spec raised.
    retry: bool
    # How many bytes the result may take.
    room: int


class Complaint(Struct, omit_defaults=True):
    """Why an event changed nothing."""

    text: str
    is_refusal: bool = False
    # The version of the instance, where that is later than the code's.
    newer: tuple[int, int] | None = None


class StepResult(Struct, omit_defaults=True):
    """With no snapshot, no step was taken."""

    snapshot: Snapshot | None = None
    jobs: list[Work] = []
    # The tasks that are running, with their effects if an upgrade has changed those.
    tasks: dict[int, Stored | None] = {}
    complaint: Complaint | None = None


class Reply(Struct, omit_defaults=True):
    state: Stored
    complaint: Complaint | None = None


class JobOrder(Struct):
    id: str
    key: str
    effect: Stored


class JobResult(Struct, omit_defaults=True):
    outcome: Stored | None = None
    error: str | None = None


class Status(Struct):
    snapshot: Snapshot
    jobs: list[Work]
    running: list[int]
    # When the workflow next has something to do.
    due: float | None
    knows_key: bool


def pack(message: object) -> RawValue:
    """It bypasses the client's converter, though not its codec, and reads well in a UI."""
    data = msgspec.json.encode(message)
    return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=data))


def unpack(value: RawValue, kind: type[T]) -> T:
    return msgspec.json.decode(value.payload.data, type=kind)


def size(message: object) -> int:
    return len(msgspec.json.encode(message))
