import inspect
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fsmgen.compiler import compile_spec
from fsmgen.emit.formatting import format_code
from fsmgen.runtime import Runner, VirtualClock
from fsmgen.testing import Coverage, Recorder, SpecMismatch, paths
from tests.testing.support import GATE


def test_the_report_names_each_line_never_taken(build):
    gate = build(GATE)
    with Coverage(gate) as coverage:
        gate.start().kick().coin(5)
    assert coverage.percent == pytest.approx(100 / 3)
    assert coverage.report().splitlines() == [
        "specs/m.fsm: 2 of 6 transitions taken; never taken:",
        "specs/m.fsm:9:6: Locked: on push",
        "specs/m.fsm:12:3: Open: always if coins > 2 -> Full",
        "specs/m.fsm:13:6: Open: on push -> Locked",
        "specs/m.fsm:14:3: Open: after 5s -> Locked",
    ]


def test_every_way_of_stepping_counts_and_blocks_nest(build):
    gate, clock = build(GATE), VirtualClock()
    transition = gate.transition
    runner = Runner(gate, Recorder(gate), gate.start(coins=1), clock=clock)
    with Coverage(gate) as outer:
        transition(gate.start(), gate.KickEvent())
        with Coverage(gate) as inner, ThreadPoolExecutor() as pool:
            opened = pool.submit(runner.send, gate.CoinEvent(5)).result()
        opened.push()[0].push()
        runner.run_for(5)
        runner.send(gate.CoinEvent(5))
    assert outer.missed == []
    assert [each.trigger for each in inner.taken] == ["on coin"]


def test_what_takes_no_step_does_not_count(build):
    machine = build(
        "machine M\ncontext(n: int = 0)\nevent a; event b\n"
        "state A { on a { }; on b { n = 1 // n } }"
    )
    refusal = machine.refusal
    with Coverage(machine) as coverage, pytest.warns(UserWarning):
        assert refusal(machine.start(), machine.AEvent()) is None
        with pytest.raises(ZeroDivisionError):
            machine.start().b()
        paths(machine)
    machine.start().a()
    assert coverage.taken == set()


def test_the_start_counts_and_the_module_is_left_as_it_was(build, monkeypatch):
    machine = build(
        "machine M\nconst LIMIT = 5\ncontext(start: int = 0)\n"
        "state A { always if start > LIMIT -> B }\nfinal state B"
    )
    start, code = machine.start, machine.start.__code__
    signature = inspect.signature(start)
    with Coverage(machine) as coverage:
        monkeypatch.setattr(machine, "LIMIT", 0)
        assert inspect.signature(start).parameters == signature.parameters
        assert type(start(start=1)) is machine.B
    assert coverage.missed == []
    assert start.__code__ is code


def test_a_module_must_match_its_spec_but_for_layout_and_comments(build):
    def changed(name, change):
        machine = build(GATE.replace("Gate", name))
        change(Path(machine.__file__).parent / "specs/m.fsm")
        return machine

    moved = changed("Moved", lambda f: f.write_text("# Why.\n\n" + f.read_text()))
    assert Coverage(moved).missed[0].line == 10
    edited = changed(
        "Edited", lambda f: f.write_text(f.read_text().replace("5s", "6s"))
    )
    with pytest.raises(SpecMismatch, match="run `fsmgen build`"):
        Coverage(edited)
    with pytest.raises(SpecMismatch, match="cannot find specs/m.fsm"):
        Coverage(changed("Gone", Path.unlink))


TESTS = """
from generated.gate import start

def test_kick():
    start().kick()

def test_coin():
    start().coin(5)
"""


@pytest.fixture
def run_pytest(tmp_path):
    module = format_code(compile_spec(GATE, "specs/gate.fsm").draft.text)
    files = {"specs/gate.fsm": GATE, "generated/gate.py": module, "test_it.py": TESTS}
    for name, text in (
        files | {"pyproject.toml": "", "generated/__init__.py": ""}
    ).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-p", "fsmgen.testing.plugin"]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(
            [*command, *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )

    return run


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["--fsm-coverage"], 0), (["--fsm-fail-under=34", "-p", "xdist", "-n2"], 1)],
)
def test_the_plugin_reports_on_a_whole_run(run_pytest, arguments, status):
    result = run_pytest(*arguments)
    assert "specs/gate.fsm: 2 of 6 transitions taken" in result.stdout, result
    assert "specs/gate.fsm:14:3: Open: after 5s -> Locked" in result.stdout
    assert ("34% are required" in result.stdout) == bool(status)
    assert result.returncode == status


def test_the_plugin_asks_for_a_build(run_pytest, tmp_path):
    (tmp_path / "generated/gate.py").unlink()
    result = run_pytest("--fsm-coverage")
    assert result.returncode == 4
    assert "run `fsmgen build`" in result.stderr


def test_the_plugin_and_the_recorder_load_no_compiler():
    program = (
        "import sys, fsmgen.testing.plugin; print(*sys.modules);"
        "from fsmgen.testing import Recorder; print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    plugin, recorder = (set(line.split()) for line in output.splitlines())
    assert "msgspec" not in plugin
    assert not {"fsmgen.compiler", "hypothesis"} & recorder
