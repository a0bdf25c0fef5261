"""A machine as nodes and labelled edges, which cover all that it can really do.

The environment may offer any outside event, with any payload, at any time. That covers
the events that the machine sends itself or defers, so no queue is kept.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Hashable, Iterator
from contextlib import suppress
from enum import EnumType
from functools import cache, partial
from typing import Any, NamedTuple

from fsmgen.model import code
from fsmgen.model.machine import Constant, Event, Field, Imported, State
from fsmgen.plans.plan import alternatives, offered_events
from fsmgen.verify.space import waits
from fsmgen.verify.space.conditions import Condition
from fsmgen.verify.space.labels import Effects, Label, Node, Offer, Outcome, is_endless
from fsmgen.verify.space.probing import Probing
from fsmgen.verify.space.slicing import Slice
from fsmgen.verify.space.twins import Subject, Twin
from fsmgen.verify.space.waits import Waits
from fsmgen.verify.symbolic import kinds, purity
from fsmgen.verify.symbolic.branching import Branch, branches
from fsmgen.verify.symbolic.freezing import LENGTH, Freezer
from fsmgen.verify.symbolic.interpreter import Interpreter, Raised
from fsmgen.verify.symbolic.terms import Term, Terms, Variable, fingerprint, is_simple

_SEEN = Label(None, "seen")


class Forgotten(NamedTuple):
    """What a model does not remember, even when it is known, so as to have fewer nodes."""

    fields: frozenset[str] = frozenset()
    timer_order: bool = False


class Model:
    """It is `plain` if all tracked data is concrete; the twin then runs at full speed."""

    def __init__(
        self,
        subject: Subject,
        kept: Slice,
        forgotten: Forgotten,
        branching: type[Branch] = Branch,
    ) -> None:
        self._branching = branching
        self.subject = subject
        self.forgotten = forgotten
        widened = forgotten.fields
        machine, plans = subject.machine, subject.plans
        self.slice = kept
        self.terms = Terms()
        nodes = [node for each in self.slice.expressions for node in ast.walk(each)]
        read = nodes + [node for each in kept.watched for node in ast.walk(each)]
        parts = {each.attr for each in read if isinstance(each, ast.Attribute)}
        if any(isinstance(each, ast.Name) and each.id == "len" for each in read):
            parts.add(LENGTH)
        self.literals = set(self._literals(read))
        self._interpreter = Interpreter(subject.lookup)
        self._freezer = Freezer(self._interpreter, parts, self.literals, widened)
        inputs = [None, *(each for each in machine.events.values() if each.public)]
        self.plain = (
            not widened
            and all(self._payloads(each) for each in inputs)
            and all(map(self._is_tame, nodes))
            and self._holds_simple_values()
        )
        probing = Probing(plans, self.slice, None if self.plain else self._interpreter)
        self.twin = Twin(subject, probing, probing.hooks())
        # The timer or the task that each of their events answers.
        self._awaited = {
            e.stored: e.stored for e in inputs if e and e.origin == "timer"
        }
        for job in machine.jobs.values():
            self._awaited |= {job.done.stored: job.name, job.failed.stored: job.name}
        self.offers = {each: self._offers(each) for each in inputs}
        self._outside: dict[type, list[Offer]] = {type(None): self.offers[None]}
        for state in alternatives(machine.root):
            events = (e for e in offered_events(plans, state) if e.origin == "outside")
            self._outside[getattr(self.twin.module, state.class_name)] = [
                each for event in events for each in self.offers[event]
            ]
        self._answers: dict[str | None, list[Offer]] = {}
        for offer in (each for row in self.offers.values() for each in row):
            self._answers.setdefault(offer.answers, []).append(offer)
        self._following = cache(self._next_waits)
        self._summary = cache(Effects.of)
        self._looks: dict[Hashable, list[Label]] = {}

    def offered(self, node: Node) -> list[Offer]:
        """What can come next."""
        state, pending = node
        outside = self._outside[type(state)]
        if not pending:
            return outside
        due = (each.name for each in pending if not each.after)
        return outside + [offer for name in due for offer in self._answers[name]]

    def answered(self, event: Any) -> str | None:
        return event and self._awaited.get(event.NAME)

    def steps(self, node: Node, offer: Offer) -> Iterator[tuple[Label, Node]]:
        """Each way that the offer can go. It may end by raising `TooComplex`."""
        if self.plain:
            return iter([self._step(node, offer, None)])
        return branches(self.terms, partial(self._step, node, offer), self._branching)

    def looks(self, node: Node, condition: Condition) -> list[Label]:
        """The ways in which `condition` raises at `node`, or is not as wanted."""
        state, module = node[0], self.twin.module
        leaves = condition.leaves and condition.leaves.intersection(
            module.leaves(state)
        )
        key = condition, leaves, state.context
        if (found := self._looks.get(key)) is None:
            active = module.active(state) if leaves else ()
            if self.plain:
                found = [_SEEN] if condition.fault(state.context, active) else []
            else:
                look = partial(self._look, condition, state.context, active)
                found = list(filter(None, branches(self.terms, look)))
            self._looks[key] = found
        return found

    def _look(
        self,
        condition: Condition,
        frozen: object,
        active: Container[str],
        branch: Branch,
    ) -> Label | None:
        self._interpreter.branch = branch
        context = self.twin.mapped(frozen, self._freezer.thaw, "context.")
        scope: dict[Field | State, object] = {
            each: getattr(context, each.attribute) for each in condition.fields
        }
        scope |= {each: each.stored in active for each in condition.states}
        with suppress(Raised):
            value = self._interpreter.evaluate(condition.node, scope)
            if self._interpreter.truth(value) == condition.wanted:
                return None
        return Label(None, "seen", constraints=branch.taken())

    def adopted(self, state: object, pending: Waits) -> tuple[Label, Node]:
        """The node for a state of the generated module, and a start that leads there."""
        self._interpreter.branch = Branch(self.terms, [])
        own = self.sliced(state)
        frozen, slots = (own, {}) if self.plain else self._frozen(own)
        return Label(self.offers[None][0], "moved", slots=slots), (
            frozen,
            self._kept(pending),
        )

    def sliced(self, frame: object) -> Any:
        """A state or an event of the generated module, without its untracked data."""
        tracks = self.slice.may_track
        return self.twin.mapped(frame, lambda name, _, v: v if tracks(name) else None)

    def kinds_of(self, event: Event | None) -> dict[str, kinds.Kind]:
        """The fields that the environment gives: an event's, or those of the start."""
        module, machine = self.subject.module, self.subject.machine
        declared = kinds.attributes(
            getattr(module, event.class_name) if event else module.Context
        )
        fields = (
            event.fields if event else [e for e in machine.context if not e.default]
        )
        return {e.attribute: declared.get(e.attribute, object) for e in fields}

    def _step(
        self, node: Node, offer: Offer, branch: Branch | None
    ) -> tuple[Label, Node]:
        state, pending = node
        source, marks = state, self.twin.marks
        if branch:
            self._interpreter.branch = branch
            source = state and self.twin.mapped(state, self._freezer.thaw)
        marks.clear()
        outcome: Outcome
        try:
            if offer.event:
                result = source._handle(offer.value) or source
            else:
                result = self.twin.module.start(**offer.value)
        except Exception as error:
            if branch and not isinstance(error, Raised) and not is_endless(error):
                raise
            result, outcome = source, "endless" if is_endless(error) else "raised"
            marks[:] = sorted(set(marks))
        else:
            outcome = "moved"
        target, effects = result if isinstance(result, tuple) else (result, ())
        if target is source and outcome == "moved" and not marks:
            outcome, effects = "deferred" if effects else "ignored", ()
        elif branch:
            # A deferred event that the step raised may hold data with no hash.
            effects = tuple(map(_bare, effects))
        slots: dict[str, Term] = {}
        if branch and target is not None:
            target, slots = self._frozen(target)
        if target is not None and self.twin.module.halted(target):
            pending = ()
        elif effects or offer.answers:
            held = outcome not in ("moved", "ignored")
            pending = self._following(pending, offer.answers, effects, held)
        constraints = branch.taken() if branch else ()
        parts = outcome, tuple(marks), self._summary(effects), constraints
        key = *parts, *slots.items()
        if key not in offer.labels:
            offer.labels[key] = self.label(offer, *parts, slots)
        return offer.labels[key], (target, pending)

    def _next_waits(
        self, pending: Waits, answered: str | None, effects: tuple[Any, ...], held: bool
    ) -> Waits:
        return self._kept(waits.following(pending, answered, effects, held=held))

    def _kept(self, pending: Waits) -> Waits:
        return waits.unordered(pending) if self.forgotten.timer_order else pending

    def label(
        self, offer: Offer, outcome: Outcome, marks: tuple[int, ...], *rest: Any
    ) -> Label:
        meanings = tuple(self.twin.meanings[each] for each in marks)
        label = Label(offer, outcome, meanings, *rest)
        if label.puts_off:
            label.marks, label.undone = (), meanings
        return label

    def _frozen(self, state: object) -> tuple[Any, dict[str, Term]]:
        self._freezer.slots = {}
        return self.twin.mapped(state, self._freezer.freeze), self._freezer.slots

    def _tracked_inputs(self, event: Event | None) -> dict[str, kinds.Kind]:
        fields = event.fields if event else self.subject.machine.context
        tracked = {each.attribute for each in fields if each in self.slice.fields}
        return {n: kind for n, kind in self.kinds_of(event).items() if n in tracked}

    def _payloads(self, event: Event | None) -> list[dict[str, object]]:
        """Every value of the tracked fields; none if there are too many."""
        inputs = self._tracked_inputs(event)
        members = [kinds.members(kind) for kind in inputs.values()]
        rows = kinds.product([() if each.kinds else each.values for each in members])
        return [dict(zip(inputs, row, strict=True)) for row in rows]

    def _offers(self, event: Event | None) -> list[Offer]:
        machine = self.subject.machine
        variables: dict[str, object] = {
            name: self.terms.variable(Variable(name, True), kind)
            for name, kind in self._tracked_inputs(event).items()
        }
        payloads = self._payloads(event) if self.plain else [variables]
        if event is None:
            untracked = [e for e in machine.context if e not in self.slice.fields]
            blank = {each.attribute: None for each in untracked}
            return [Offer(None, each, value=blank | each) for each in payloads]
        answers = self._awaited.get(event.stored)
        build: Callable[..., object] = getattr(self.twin.module, event.class_name)
        blank = {each.attribute: None for each in event.fields}
        return [Offer(event, each, answers, build(**blank | each)) for each in payloads]

    def _literals(self, nodes: list[ast.AST]) -> Iterator[object]:
        yield from (None, 0)
        for expression in self.slice.expressions + self.slice.watched:
            yield from purity.literals(expression)
        for node in nodes:
            if isinstance(node, code.GlobalRef):
                if isinstance(node.symbol, Constant | Imported):
                    value = self.subject.lookup(node.symbol)
                    many = isinstance(value, tuple | list | set | frozenset | dict)
                    items = value if many else [value]
                    yield from (e for e in items if type(e) in (int, float, str))

    def _is_tame(self, node: ast.AST) -> bool:
        """Whether it calls nothing imported, and cannot make a value grow quickly."""
        match node:
            case ast.BinOp(op=ast.Mult(), left=left, right=right):
                return any(isinstance(each, ast.Constant) for each in (left, right))
            case ast.BinOp(op=ast.Pow() | ast.LShift()) | ast.Name(id="pow"):
                return False
        return not is_foreign(self.subject, node)

    def _holds_simple_values(self) -> bool:
        """Whether equal values are the same value, and none is a growing string."""
        module, machine = self.subject.module, self.subject.machine
        owners: list[tuple[type, list[Field]]] = [(module.Context, machine.context)]
        for state in machine.states:
            if state.fields:
                owners.append((getattr(module, state.class_name), state.fields))
        return all(
            _is_small(kinds.attributes(owner).get(each.attribute, object))
            for owner, fields in owners
            for each in fields
            if self.slice.may_track(each.attribute)
        )


def is_foreign(subject: Subject, node: ast.AST) -> bool:
    """Whether it names something, such as a function, that may run imported code."""
    return (
        isinstance(node, code.GlobalRef)
        and isinstance(node.symbol, Imported | Constant)
        and not _is_inert(subject.lookup(node.symbol))
    )


def _bare(effect: Any) -> Any:
    if effect.KIND != "defer":
        return effect
    event = type(effect.event)(*[None] * len(effect.event.__struct_fields__))
    return type(effect)(event)


def _is_inert(value: object) -> bool:
    if isinstance(value, tuple | list | frozenset | set):
        return all(map(_is_inert, value))
    return isinstance(value, EnumType) or is_simple(value) or type(value) is float


def _is_small(kind: kinds.Kind) -> bool:
    values, others = kinds.members(kind)
    if others:
        return others == (int,) and all(each is None for each in values)
    return len(set(values)) == len(set(map(fingerprint, values)))
