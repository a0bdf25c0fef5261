import random
import warnings
from contextlib import suppress

import pytest

from fsmgen.compiler import compile_spec
from fsmgen.runtime import Runner, VirtualClock, current
from fsmgen.testing import Coverage, NoPathFound, Recorder, paths
from tests.charts.harness import compare
from tests.charts.random_charts import OUTSIDE, random_chart, spec_text
from tests.runtime.machines import CLOCKWORK, in_event_loop
from tests.testing.support import GATE, PROJECT_SPECS, assert_valid

pytestmark = pytest.mark.filterwarnings("error::fsmgen.testing.NoPathFound")

HEADER = """
machine M
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from tests.testing.support import Box, Customer, Percent, Point, is_secret
enum Size { S, M, L }
record Line(sku: str, size: Size, count: int = 1)
record Tree(label: str, children: list[Tree])
"""


def assert_covers(machine, **options):
    found = paths(machine, **options)
    with Coverage(machine) as coverage:
        for path in found:
            assert_valid(machine, path)
    assert coverage.missed == []
    assert {each for path in found for each in path.transitions} == coverage.taken
    return found


@pytest.mark.parametrize("spec", PROJECT_SPECS, ids=lambda spec: spec.stem)
def test_paths_cover_the_projects_specs(build, spec):
    assert_covers(build(spec.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("fields", "guard"),
    [
        ("a: int, b: int, c: bool", "event.a == 417 and event.b < -90 and event.c"),
        ("a: int, b: int", "event.a > 1000 and event.b == event.a * 3 + 7"),
        ("a: int = 0", "event.a in range(40, 50)"),
        ("a: float", "0.2 < event.a < 0.3"),
        ("a: Decimal", 'Decimal("99.95") < event.a < 100'),
        ("a: str", 'event.a.startswith("ORD-")'),
        ("a: str", "len(event.a) > 80"),
        ("a: str | None, b: bytes", 'event.a is None and event.b == b"GET"'),
        ("a: list[int]", "len(event.a) == 3 and 42 in event.a"),
        ("a: frozenset[Size]", "len(event.a) == 2"),
        ("a: list[Line]", "event.a[0].size == Size.L and event.a[0].count > 9"),
        ("a: dict[str, int]", 'event.a.get("x", 0) > 7'),
        ("a: tuple[int, str]", 'event.a[0] == 5 and event.a[1] == "x"'),
        ("a: Line", 'event.a == Line("A-1", Size.M, 7)'),
        ("a: Tree", 'event.a.children[0].label == "leaf"'),
        ("a: datetime", "event.a > datetime(2031, 5, 1, tzinfo=UTC)"),
        ("a: timedelta", "event.a > timedelta(days=9)"),
        ("a: UUID, b: Path", 'event.a == UUID(int=77) and event.b.name == "x.txt"'),
        ("a: Customer", 'event.a.age >= 18 and event.a.name == "Ann"'),
        ("a: Box, b: Point", "event.a.weight > 30 and event.b.y == 8"),
        ("a: Percent", "event.a == 75"),
    ],
)
def test_data_is_made_up_to_get_past_a_guard(build, fields, guard):
    spec = f"event e({fields})\nstate A {{ on e if {guard} -> B }}\nfinal state B"
    assert_covers(build(HEADER + spec))


@pytest.mark.parametrize(
    "spec",
    [
        # Data that is tested only later.
        """
        context(x: int = 0, y: str = "", z: bool = False)
        event store(x: int, y: str, z: bool); event go
        state A { on store -> B { x = event.x + 0; y = event.y; z = event.z } }
        state B { on go -> C }
        state C { on go if x == 9182 and y == "open" and z -> A }
        """,
        # A long count, beside a counter that never ends and data that doubles.
        """
        context(n: int = 0, idle: int = 0, text: str = "x")
        event tick; event other
        state A { on other if idle >= 0 { idle += 1 }; on tick -> B }
        state B { on tick if n < 300 { n += 1 }; on tick -> C }
        state C { on tick if text != "" { text += text }; on other if n > 0 -> A }
        """,
        # A setting that the default turns off, and a required field.
        """
        context(plan: str, premium: bool = False)
        event e
        state A { on e if premium and plan == "gold" -> A; on e { } }
        """,
        # The older timer wins only if the event comes late.
        """
        event e
        parallel P {
          state X { after 10s if active(Armed) { }; after 10s { } }
          state Y { state Idle { on e -> Armed }; state Armed { after 3s -> Off }; state Off }
        }
        """,
        # Only a deferred event gets in before the machine's own send.
        """
        event early; event go; event onward
        state A { defer early; on go -> B }
        state B { entry { send onward }; on early -> A; on onward -> A }
        """,
        # Task outcomes.
        """
        task get() -> Line | None
        state A {
          run get()
          on get.done if event.result is None -> A
          on get.done -> A
          on get.failed if event.error == "TimeoutError" -> A
          on get.failed -> A
        }
        """,
    ],
    ids=["stored", "counted", "settings", "race", "deferred", "task"],
)
def test_hard_transitions_are_reached(build, spec):
    assert_covers(build(HEADER + spec))


def test_an_endless_chain_of_sends_does_not_stop_the_search(build):
    assert_covers(build(CLOCKWORK))


def test_what_is_not_reached_is_named_and_examples_reach_it(build):
    spec = (
        "event e(w: str)\nstate A {\n  on e if is_secret(event.w) -> A\n  on e { }\n}"
    )
    machine = build(HEADER + spec)
    with pytest.warns(NoPathFound, match=r"specs/m.fsm:13:6: A: on e if is_secret"):
        assert len(paths(machine)) == 1
    assert_covers(machine, examples=[machine.EEvent("sesame")])


def test_a_timer_that_a_shorter_one_always_beats_is_on_no_path(build):
    machine = build("machine M\nstate A { after 1s -> A; after 2s -> A }")
    with pytest.warns(NoPathFound) as caught:
        (path,) = paths(machine)
    assert [each.trigger for each in caught[0].message.transitions] == ["after 2s"]
    assert path.steps[-1].time == 1


def test_paths_are_short_the_same_each_time_and_keep_the_context(build):
    gate = build(GATE)
    assert paths(gate) == paths(gate)
    with pytest.warns(NoPathFound):
        found = paths(gate, context={"coins": 2})
    assert sorted(map(str, found)) == ["coin", "kick", "push"]
    assert all(path.context == {"coins": 2} for path in found)


def test_mistakes_are_explained(build):
    gate = build(GATE)
    with pytest.raises(TypeError, match="no field cash"):
        paths(gate, context={"cash": 1})
    with pytest.raises(TypeError, match="expected an event of Gate"):
        paths(gate, examples=["push"])
    with pytest.raises(TypeError, match="expected a module that fsmgen generated"):
        paths(random)
    broken = build(
        "machine M\ncontext(n: int = 0)\nstate A { entry { n = 1 // n }; after 1s { } }"
    )
    with pytest.raises(ValueError, match="cannot start M") as caught:
        paths(broken)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@in_event_loop
async def test_playing_a_path_calls_its_actions_and_counts_as_coverage(build):
    gate, keys = build(GATE), []
    path = max(paths(gate), key=lambda each: len(each.events))

    async def thank(value):
        keys.append(current().key)

    actions = Recorder(gate)
    with Coverage(gate) as coverage:
        assert isinstance(path.play(actions), gate.Full)
    assert actions.calls == [("thank", 1)] * 3
    assert coverage.taken == set(path.transitions)
    assert await path.play_async(Recorder(gate, thank=thank)) == path.end
    assert len(set(keys)) == 3


@pytest.mark.parametrize("seed", range(20))
def test_on_random_charts_paths_take_all_that_a_runner_takes(build, seed):
    root = random_chart(seed)
    if compile_spec(text := spec_text(root), "m.fsm").failed:
        return
    machine, chance = build(text), random.Random(seed)
    with Coverage(machine):
        # Tracing must change no step.
        if not list(compare(root, machine, seed)):
            return
    with warnings.catch_warnings(action="ignore"):
        found = paths(machine, max_steps=2000)
    # Some of the charts have steps that never come to rest.
    with Coverage(machine) as by_chance, suppress(RuntimeError):
        runner = Runner(
            machine, Recorder(machine), machine.start(), clock=VirtualClock()
        )
        for name in chance.choices(OUTSIDE, k=30):
            data = [chance.randrange(4)] * (name == "c")
            runner.send(getattr(machine, f"{name.upper()}Event")(*data))
    for path in found:
        assert_valid(machine, path)
    assert by_chance.taken <= {each for path in found for each in path.transitions}
