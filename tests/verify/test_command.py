"""`fsmgen verify`, as it is typed."""

import itertools
import json
import shlex
import time

import pytest

from tests.build.projects import BROKEN, LIGHT

TANK = """\
machine Tank
context(size: int, level: int = 0)
event fill(litres: int)
event drain
state Open {
  on fill if event.litres > 0 { level += event.litres }
  on drain if level < 0 -> Dry
}
final state Dry
check always level >= 0
check always level <= size or size <= 0
check never level == 5
"""

# No graph closes and no proof exists, so it takes all the time that it is given.
FAR = """\
machine Far
context(n: int = 0)
event up
state Counting { on up { n += 1 } }
check never n == 1_000_000_000
"""


def test_it_succeeds_only_if_every_check_is_proved(project):
    project.write(
        "specs/light.fsm", LIGHT + "check reachable On\ncheck Off before On\n"
    )
    result = project.run("verify", "specs/light.fsm")
    assert result.out == "proved   check reachable On\nproved   check Off before On\n"
    assert result.status == 0
    assert set(project.files()) == {"specs/light.fsm"}


def test_each_check_gets_one_line_and_the_rest_goes_to_standard_error(project):
    project.write("specs/tank.fsm", TANK)
    result = project.run("verify", "specs/tank.fsm")
    lines = result.out.splitlines()
    assert [each.split()[0] for each in lines] == ["proved", "violated", "violated"]
    assert lines[2].endswith("level is 5 after start(size=0), fill(litres=5)")
    assert "specs/tank.fsm:12:1: error: level is 5" in result.err
    assert '{"event": "fill", "litres": 5}  -> Open size=0 level=5' in result.err
    assert "specs/tank.fsm:9:13: warning: `Dry` is unreachable" in result.err
    assert result.status == 1


def test_saved_traces_replay_with_the_command_that_is_printed(project):
    project.write("specs/tank.fsm", TANK)
    result = project.run("verify", "specs/tank.fsm", "--trace", "out/bad.jsonl")
    ends = {}
    for line in result.err.splitlines():
        if line.startswith("  replay: "):
            _, _, *arguments, _, file = shlex.split(line)
            with (project.root / file).open() as trace:
                printed = project.spawn(*arguments, stdin=trace).out
            ends[file] = json.loads(printed.splitlines()[-1])["context"]
    assert ends["out/bad.jsonl"]["level"] > ends["out/bad.jsonl"]["size"] > 0
    assert ends["out/bad-2.jsonl"]["level"] == 5


def test_a_long_trace_is_abridged_on_screen_and_whole_in_its_file(project):
    project.write("far.fsm", FAR.replace("1_000_000_000", "90"))
    result = project.run("verify", "far.fsm", "--trace", "far.jsonl")
    assert result.out.endswith("n is 90 after up 90 times\n")
    assert "(71 more steps)" in result.err
    assert project.read("far.jsonl") == '{"event": "up"}\n' * 90


def test_a_long_run_shows_progress_and_ends_as_unknown(project, monkeypatch):
    project.write("far.fsm", FAR)
    clock = itertools.count(step=0.02)
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    result = project.run("verify", "far.fsm", "--time-limit", "3")
    assert result.out.startswith("unknown  check never n == ")
    assert "time limit" in result.out
    assert "states explored" in result.err
    assert result.status == 1


def test_a_spec_with_no_checks_says_so(project):
    project.write("light.fsm", LIGHT)
    assert project.run("verify", "light.fsm") == (
        0,
        "",
        "light.fsm has no `check` to verify\n",
    )


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["broken.fsm"], 1, "broken.fsm:5:24: error:"),
        (["missing.fsm"], None, "missing.fsm"),
        (["broken.fsm", "--time-limit", "0"], 2, "seconds above zero"),
        (["broken.fsm", "--time-limit", "nan"], 2, "seconds above zero"),
    ],
)
def test_bad_input_gets_a_message(project, arguments, status, message):
    project.write("broken.fsm", BROKEN)
    result = project.run("verify", *arguments)
    assert result.status == status if status else result.status > 0
    assert message in result.err
    assert result.out == ""
