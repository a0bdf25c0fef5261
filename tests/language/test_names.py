"""Every name either works, or gets an error at its place that suggests a way out."""

import enum
import itertools
import unicodedata
from functools import cache
from typing import get_args

import msgspec
import pytest

from fsmgen.compiler import analyse
from tests.language.awkward_names import GROUPS, POSITIONS, sift, spec_for
from tests.language.checking import write_modules
from tests.language.machines import load_machine, started
from tests.specs.checkers import mypy_errors

CASES = [*itertools.product(POSITIONS, GROUPS)]
every_case = pytest.mark.parametrize(("position", "group"), CASES)


@cache
def sifted(position, group):
    return sift(position, GROUPS[group])


def nameless(value):
    match value:
        case enum.Enum():
            return [*type(value)].index(value)
        case msgspec.Struct():
            return nameless(msgspec.structs.astuple(value))
        case tuple() | list():
            return [nameless(each) for each in value]
    return None if isinstance(value, str) else value


class Calls(list):
    def __getattribute__(self, name):
        return lambda *arguments: list.append(self, arguments)


def behaviour(machine, steps):
    """All that the machine does as it gets its events in turn, with the names left out."""
    kinds = [each for each in get_args(machine.Event) if each.ORIGIN == "outside"]
    events = [kind(*range(1000, 1000 + len(kind.__struct_fields__))) for kind in kinds]
    assert [machine.event_from_json(machine.dump(each)) for each in events] == events
    (state, effects), trace = started(machine), []
    for event in itertools.islice(itertools.cycle(events), steps):
        assert machine.from_json(machine.to_json(state)) == state
        calls = Calls()
        for effect in effects:
            assert machine.load_effect(machine.dump(effect)) == effect
            machine.perform(effect, calls)
        trace.append(nameless([machine.leaves(state), state, effects, [*calls]]))
        state, effects = machine.transition(state, event)
    return trace


@every_case
def test_accepted_names_behave_as_plain_ones_do(position, group):
    names, _ = sifted(position, group)
    assert len(names) > len(GROUPS[group]) / 2
    plain = [f"plain{index}" for index in range(len(names))]
    many = position in ("event", "state", "top-level state", "state in a region")
    steps = 2 * len(names) + 4 if many else 6
    expected = behaviour(load_machine(spec_for(position, plain).text), steps)
    assert any(step != expected[0] for step in expected)
    text = spec_for(position, names).text
    for inline in True, False:
        assert behaviour(load_machine(text, inline=inline), steps) == expected


def test_accepted_names_pass_mypy(tmp_path, tmp_path_factory):
    specs = {
        f"{position} {group}".replace(" ", "_")
        .replace("-", "_"): spec_for(position, sifted(position, group)[0])
        .text
        for position, group in CASES
    }
    paths = write_modules(specs, tmp_path, inline=True)
    assert mypy_errors(paths, tmp_path_factory) == {}


@every_case
def test_a_refusal_names_the_name_and_a_way_out(position, group):
    _, refused = sifted(position, group)
    unhelpful = {
        name: error.message
        for name, error in refused.items()
        if unicodedata.normalize("NFKC", name) not in error.message or not error.hint
        # The parser objects first to a bare `if` or `not`, and to `file` after `ﬁle`.
        if error.code != "syntax" or name not in ("if", "not", "file")
    }
    assert unhelpful == {}


@pytest.mark.parametrize(
    ("position", "names"),
    [
        ("event", "run import done exit send state on after always type str"),
        ("top-level state", "None Exception ValueError Any Struct SYN_SENT état"),
        ("state", "State Event Context"),
        ("context field", "type str list state context data value import"),
        ("state field", "type str list state datetime effects"),
        ("event field", "type event state context name"),
        ("parameter", "type effect actions name"),
    ],
)
def test_everyday_names_are_accepted(position, names):
    accepted = {name for group in GROUPS for name in sifted(position, group)[0]}
    assert set(names.split()) <= accepted


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("state SYN_SENT", "state SynSent"),
        (
            "state a { state b_c }; state z { state b_c; state c }",
            "state a_b { state c }",
        ),
        ("state HttpError", "state HTTPError"),
        ("state A { state B }", "state AnyA"),
        ("state A", 'state B as "A"'),
        ("state A { state B }", 'state C as "A.B"'),
        ("record Line(n: int)", "state Line"),
        ("event goOn", "event go_on"),
        ("event import", "event import_"),
        ("event go", "state GoEvent"),
        ("event go", 'event other as "go"'),
        ("state A { after 1s {} }", "event a_timeout"),
        ("action logIt()", "action log_it()"),
        ("action fetchIt()", "task fetch_it() -> int"),
        ("event size", "state A(size: int = 0) { on size {} }"),
        ("state A(state: int = 0,", "state_: int = 0)"),
        ("event go(class: int,", "class_: int)"),
        ("enum E { A", 'B as "A" }'),
    ],
)
def test_names_must_differ_after_every_conversion(first, second):
    text = f"machine Twins\n{first}\n{second}\nstate Other"
    found = analyse(text, "spec.fsm").diagnostics
    (error,) = [each for each in found if each.severity == "error"]
    assert (error.code, error.span.line) == ("name-clash", 3)
    assert error.hint and [note.span.line for note in error.notes] == [2]


SPELLINGS = """machine Spellings
event open; event import; event receiveSYN
state Open { on open -> SYN_SENT }
state SYN_SENT { on import -> Bold.On }
state Bold { state On { on receiveSYN -> Italic.On }; state Off }
state Italic as "i" { state On; state Plain as "plain text" }
"""


def test_how_names_are_spelt_in_python_and_in_storage(load):
    machine = load(SPELLINGS)
    assert machine.start().open().import_().receive_syn() == machine.ItalicOn()
    assert {each.__name__: each.NAME for each in get_args(machine.State)} == {
        "Open": "Open",
        "SynSent": "SYN_SENT",
        "BoldOn": "Bold.On",
        "Off": "Bold.Off",
        "ItalicOn": "i.On",
        "Plain": "plain text",
    }


NEAREST = """machine Nearest
event go
state Outer {
  state Inner { state Start { on go -> Target }; state Target { on go -> Deep } }
  state Target { state Deep { on go -> Target } }
}
state Target { state Deep }
"""


def test_a_state_is_found_nearest_scope_first(load):
    first = load(NEAREST).start().go()
    names = [each.NAME for each in (first, first.go(), first.go().go())]
    assert names == ["Outer.Inner.Target", "Outer.Target.Deep", "Outer.Target.Deep"]


def test_a_state_called_none_can_be_tested(load):
    spec = (
        "machine M; event go; state None { on go if active(None) -> True }; state True"
    )
    machine = load(spec)
    assert machine.start().go() == machine.True_()


def test_a_builtin_can_be_called_beside_an_event_field_of_its_name(load):
    spec = """machine M; event go(next: list[int])
    state A(first: int = 0) { on go { first = next(iter(event.next)) } }"""
    assert load(spec).start().go([7, 8]).first == 7
