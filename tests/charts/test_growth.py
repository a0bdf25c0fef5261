"""Output grows with the spec, never with the product of its regions."""

import subprocess
import sys

from benchmarks.spec_shapes import SHAPES, regions
from fsmgen.build.loading import load_text
from fsmgen.compiler import compile_spec


def code_of(spec):
    return compile_spec(spec, "grown.fsm").draft.text


def test_four_times_the_regions_give_at_most_sixteen_times_the_code():
    assert len(code_of(regions(24))) <= 16 * len(code_of(regions(6)))


def test_ten_times_the_spec_gives_at_most_twelve_times_the_code():
    growth = {
        name: len(code_of(write(size * 10))) / len(code_of(write(size)))
        for name, (write, size) in SHAPES.items()
    }
    assert {name: ratio for name, ratio in growth.items() if ratio > 12} == {}


def test_large_machines_pass_mypy(tmp_path):
    """Past a few dozen states or events, parts of a module take another form."""
    for write, _ in SHAPES.values():
        code = code_of(write(20 if write.__name__ == "levels" else 70))
        (tmp_path / f"{write.__name__}.py").write_text(code, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "."]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_large_machines_run():
    game = load_text(SHAPES["history"][0](70)).module
    paused = game.start().next().next().pause()
    assert game.from_json(game.to_json(paused)).resume().NAME == "Playing.S2"

    wheel = load_text(SHAPES["states in a region"][0](70)).module
    turned = wheel.start().next()
    assert (wheel.is_s0(turned), wheel.is_s1(turned)) == (False, True)

    timed = load_text(SHAPES["timers"][0](70)).module
    first, _ = timed.start()
    assert timed.transition(first, timed.S9TimeoutEvent()) == (first, ())
