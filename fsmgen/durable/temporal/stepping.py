"""Takes an instance's steps, from one snapshot to the next, with no I/O and no clock."""

from typing import Any, Generic

from msgspec import Raw

from fsmgen.durable.change import MOST_STEPS, Kind
from fsmgen.durable.errors import summary
from fsmgen.durable.leases import logger
from fsmgen.durable.storable import Storable
from fsmgen.durable.temporal.messages import (
    LARGEST_EVENT,
    LARGEST_INSTANCE,
    Complaint,
    Offer,
    Snapshot,
    StepOrder,
    StepResult,
    Stored,
    Work,
    size,
)
from fsmgen.runtime import Instance, Step, StepFailed
from fsmgen.runtime.machine import E, S, Start, name_of
from fsmgen.runtime.snapshots import dump_agenda, load_agenda
from fsmgen.runtime.upgrades import load_older_agenda, load_stored

_TOO_LARGE = (
    f"would pass {LARGEST_INSTANCE:,} bytes with its pending work, "
    "which is more than Temporal can carry"
)


class Stepper(Generic[S, E]):
    """Serves one call of `start` or `step`."""

    def __init__(self, kind: Kind[S, E]) -> None:
        self._kind = kind
        self._machine = Storable(kind.machine, kind.version)
        self._steps: list[Step[S, E]] = []

    def start(self, id: str, start: Start[S], now: float) -> StepResult:
        instance, first = Instance.start(self._kind.machine, id, start, now)
        instance.machine = self._machine
        self._steps.append(first)
        result = self._advance(instance, now)
        if size(result) > LARGEST_INSTANCE:
            raise ValueError(f"{self._kind.name} {id!r} {_TOO_LARGE}")
        return result

    def step(self, order: StepOrder) -> StepResult:
        version, offer = self._kind.version, order.offer
        stored = order.snapshot.state, *order.outcomes.values()
        if (newest := max(each.version for each in stored)) > version:
            return _left_alone(newest, version)
        if offer and offer.event.version < version:
            # The sender could not read the state that would come of it.
            return _left_alone(version, offer.event.version)
        try:
            instance = self._load(order)
            token = None
            if offer:
                token = instance.agenda.post(
                    self._event(offer.event), order.now, "outside"
                )
        except Exception as error:
            return StepResult(complaint=Complaint(f"does not load: {summary(error)}"))
        result = self._advance(instance, order.now)
        if order.snapshot.state.version < version:
            result.tasks = {e.token: self._stored(e.effect) for e in instance.tasks}
        if size(result) > order.room:
            return StepResult(complaint=Complaint(_TOO_LARGE))
        for step in self._steps:
            if offer and step.token == token and step.cause == "outside":
                result.complaint = _complaint(step, offer)
        return result

    def _load(self, order: StepOrder) -> Instance[S, E]:
        module, snapshot = self._kind.machine, order.snapshot
        since, data = snapshot.state.version, bytes(snapshot.agenda)
        state = module.from_json(bytes(snapshot.state.data))
        if is_older := since < self._kind.version:
            agenda = load_older_agenda(module, since, state, data)
        else:
            agenda = load_agenda(module, data)
        self._machine.to_json(state)
        instance: Instance[S, E] = Instance(self._machine, order.id, state, agenda)
        if is_older or order.retry:
            self._steps.append(instance.resume(order.now))
        for job in instance.tasks:
            if outcome := order.outcomes.get(job.token):
                instance.finish(job, self._event(outcome), order.now)
        return instance

    def _event(self, event: Stored) -> E:
        module = self._kind.machine
        return load_stored(module, module.load_event, bytes(event.data), event.version)

    def _advance(self, instance: Instance[S, E], now: float) -> StepResult:
        kind, machine, steps = self._kind, self._machine, self._steps
        while len(steps) < MOST_STEPS and (step := instance.advance(now)):
            steps.append(step)
            if step.error is not None:
                logger.error("%r: %s", step.id, StepFailed(step), exc_info=step.error)
        state = instance.state
        snapshot = Snapshot(
            Stored(kind.version, Raw(machine.to_json(state))),
            Raw(dump_agenda(machine, instance.agenda)),
            kind.label(state),
            instance.next_deadline,
            machine.halted(state),
        )
        tasks: dict[int, Stored | None] = {each.token: None for each in instance.tasks}
        jobs = [
            Work(job.token, name_of(job.effect), job.is_task, self._stored(job.effect))
            for step in steps
            for job in step.jobs
            if job.token in tasks or not job.is_task
        ]
        return StepResult(snapshot, jobs, tasks)

    def _stored(self, effect: object) -> Stored:
        return Stored(self._kind.version, Raw(self._machine.dump(effect)))


def stored_event(kind: Kind[Any, Any], event: object) -> Stored:
    """Raises ValueError for an event that would not load back, or is too large."""
    data = kind.machine.dump(event)
    if len(data) > LARGEST_EVENT:
        raise ValueError(
            f"{name_of(event)} takes {len(data):,} bytes, "
            f"and an event on Temporal may take {LARGEST_EVENT:,}"
        )
    return Stored(kind.version, Raw(data))


def _left_alone(stored: int, known: int) -> StepResult:
    text = f"waits for code of version {stored}"
    return StepResult(complaint=Complaint(text, newer=(stored, known)))


def _complaint(step: Step[Any, Any], offer: Offer) -> Complaint | None:
    if step.error is not None:
        return Complaint(f"raised {summary(step.error)} on {name_of(step.event)}")
    if offer.strict and step.ignored is not None:
        return Complaint(step.ignored, is_refusal=True)
    return None
