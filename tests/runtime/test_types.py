import re
import subprocess
import sys
from pathlib import Path

import fsmgen
from fsmgen.compiler import compile_spec
from tests.runtime.machines import DOOR, SHOP

PROGRAM = """
from typing import assert_type

import door
import shop
from fsmgen.runtime import AsyncRunner, LogSteps, Runner, Step

class Plain:
    def creak(self) -> None: ...
    def light(self, on: bool) -> None: ...

class Mixed:
    async def creak(self) -> None: ...
    def light(self, on: bool) -> None: ...

class Partial:
    def creak(self) -> None: ...

def hear(step: Step[door.State, door.Event]) -> None: ...
def hear_shop(step: Step[shop.State, shop.Event]) -> None: ...

runner = Runner(door, Plain(), door.start(), listeners=[hear, LogSteps()])
assert_type(runner, Runner[door.State, door.Event])
assert_type(runner.send(door.OpenEvent()), door.State)
assert_type(Runner(door, Plain(), door.start().open()).state, door.State)
assert_type(Runner.restore(door, Plain(), b"").state, door.State)

runner.send(shop.PayEvent())  # error
runner.send("open")  # error
Runner(door, Partial(), door.start())  # error
Runner(door, Mixed(), door.start())  # error
Runner(door, Plain(), shop.start())  # error
Runner(door, Plain(), door.start(), listeners=[hear_shop])  # error
Runner.restore(door, Mixed(), b"")  # error

async def main(actions: shop.AsyncActions) -> None:
    async with AsyncRunner(door, Mixed(), door.start()) as runner:
        assert_type(await runner.send(door.OpenEvent()), door.State)
        await runner.send(shop.PayEvent())  # error
        runner.post(shop.PayEvent())  # error
    async with AsyncRunner.restore(shop, actions, b"") as restored:
        assert_type(await restored.finished(), shop.State)
    AsyncRunner(door, Plain(), door.start())
    AsyncRunner(door, Partial(), door.start())  # error
"""


def test_mypy_rejects_each_misuse_and_nothing_else(tmp_path):
    for name, spec in (("door", DOOR), ("shop", SHOP)):
        (tmp_path / f"{name}.py").write_text(compile_spec(spec, "x.fsm").draft.text)
    (tmp_path / "program.py").write_text(PROGRAM)
    root = Path(fsmgen.__file__).parent.parent
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nstrict = True\nmypy_path = {root}\n")
    command = [sys.executable, "-m", "mypy", "program.py"]
    output = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True
    ).stdout
    found = {int(line) for line in re.findall(r"program.py:(\d+): error", output)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == {number for number, line in lines if "# error" in line}, output


def test_importing_the_runtime_loads_nothing_of_the_compiler():
    program = "import sys, fsmgen.runtime; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "fsmgen.runtime.runner" in loaded
    assert not {"lark", "jinja2", "mypy", "black", "opentelemetry"} & set(loaded)
