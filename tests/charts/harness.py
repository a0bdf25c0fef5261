"""Runs a random chart through the compiler and the reference side by side."""

import random
import types
import typing

from fsmgen.build.errors import Failure
from fsmgen.build.loading import load_text
from tests.charts.random_charts import OUTSIDE, random_chart, spec_text
from tests.charts.reference import Interpreter, NeverRests


def load_chart(seed, *, inline):
    """The chart and its module, or None if the build proves that it loops."""
    root = random_chart(seed)
    try:
        return root, load_text(spec_text(root), inline=inline)
    except Failure as failure:
        errors = {e.code for e in failure.diagnostics if e.severity == "error"}
        assert errors == {"endless-loop"}, failure.diagnostics
        return None


def describe(effect):
    if effect.KIND == "action":
        return effect.place, effect.value
    return effect.KIND, (
        effect.name if effect.KIND == "cancel_timer" else effect.event.NAME
    )


def compare(root, module, seed, steps=40):
    """Yields each state, the event given to it, and the state that follows."""
    chance, reference = random.Random(seed), Interpreter(root)
    try:
        expected = reference.start()
    except NeverRests:
        return
    started = module.start()
    state, effects = started if isinstance(started, tuple) else (started, ())
    yield None, None, started
    for _ in range(steps):
        assert [describe(each) for each in effects] == (expected or [])
        assert module.active(state) == {each.name for each in reference.configuration}
        assert (state.context.n, state.context.m) == (
            reference.data["n"],
            reference.data["m"],
        )
        saved = module.from_json(module.to_json(state))
        assert saved == state
        timers = sorted(each.name for each in reference.configuration if each.timer)
        assert sorted(e.event.NAME for e in module.resume(state)) == [
            f"{e}.timeout" for e in timers
        ]
        name, number = chance.choice(OUTSIDE + timers), chance.randrange(4)
        if name in timers:
            event, name = getattr(module, f"{name}TimeoutEvent")(), f"timer {name}"
        else:
            event = getattr(module, f"{name.upper()}Event")(*[number] * (name == "c"))
        try:
            expected = reference.send(name, number)
        except NeverRests:
            return
        assert (module.refusal(saved, event) is None) == (expected is not None)
        state, effects = module.transition(saved, event)
        yield saved, event, (state, effects)


def belongs(value, annotation, variables):
    """Whether `value` is of the type; a type variable stands for one class throughout."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if isinstance(annotation, typing.TypeVar):
        return variables.setdefault(annotation, form(value)) == form(value)
    if origin in (typing.Union, types.UnionType):
        return any(belongs(value, each, variables) for each in arguments)
    if origin is tuple:
        return isinstance(value, tuple) and belongs(value[0], arguments[0], variables)
    if origin is None:
        return isinstance(value, annotation)
    return isinstance(value, origin) and all(
        belongs(part, each, variables)
        for part, each in zip(regions(value), arguments, strict=True)
    )


def regions(value):
    pairs = zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True)
    return [getattr(value, name) for name, key in pairs if key.startswith("@")]


def form(value):
    return type(value), [form(each) for each in regions(value)]


def check_method(module, state, event, result):
    """The typed method agrees with `transition`, and its annotations are true."""
    if state is None:
        assert belongs(result, typing.get_type_hints(module.start)["return"], {})
        return
    name = event.NAME.replace(".", "_").lower()
    method = getattr(type(state), name, None)
    accepted = False
    for signature in (typing.get_overloads(method) or [method]) if method else []:
        hints, variables = typing.get_type_hints(signature), {}
        if belongs(state, hints.get("self", object), variables):
            accepted = True
            got = method(state, *(getattr(event, e) for e in event.__struct_fields__))
            assert result == (got if isinstance(got, tuple) else (got, ()))
            assert belongs(got, hints["return"], variables), (state, event, got)
    assert accepted == (event.NAME in module.available(state))
