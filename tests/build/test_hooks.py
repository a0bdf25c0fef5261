"""Builds that something else starts: a watcher, hatchling, pre-commit."""

import shlex
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

from tests.build.projects import BROKEN, GATE, HELPERS, LIGHT, finish

PACKAGE = """\
[project]
name = "app"
version = "1"

[tool.fsmgen]
out = "src/app/machines"

[tool.hatch.build.hooks.fsmgen]
"""


def test_watch_follows_specs_and_their_imports(project):
    project.write("specs/gate.fsm", GATE)
    project.write("helpers.py", HELPERS)
    process = project.start("build", "--watch")

    def wait_for(text):
        assert any(text in line for line in process.stderr)

    try:
        wait_for("wrote generated/gate.py")
        project.write("helpers.py", HELPERS.replace("int", "str"))
        wait_for("specs/gate.fsm:9:")
        (project.root / "specs/gate.fsm").unlink()
        wait_for("removed generated/gate.py")
        project.write("specs/new/light.fsm", LIGHT)
        wait_for("wrote generated/new/light.py")
    finally:
        process.send_signal(signal.SIGINT)
    result = finish(process)
    assert result.status == 130 and "Traceback" not in result.err


def make_wheel():
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_wheel_gets_modules_that_git_ignores(project):
    project.write("pyproject.toml", PACKAGE)
    project.write(".gitignore", "machines/\n")
    project.write("src/app/__init__.py", "")
    project.write("specs/home/light.fsm", LIGHT)
    result = make_wheel()
    assert result.returncode == 0, result.stderr
    [wheel] = project.root.glob("dist/*.whl")
    assert set(zipfile.ZipFile(wheel).namelist()) >= {
        "app/machines/__init__.py",
        "app/machines/home/__init__.py",
        "app/machines/home/light.py",
    }

    project.write("specs/home/light.fsm", BROKEN)
    result = make_wheel()
    assert result.returncode == 1
    assert "specs/home/light.fsm:5:24: error" in result.stderr


def test_a_wheel_needs_no_library_but_refuses_an_async_guard(project):
    project.write("pyproject.toml", PACKAGE)
    project.write("src/app/__init__.py", "async def ready() -> bool: return False\n")
    project.write(
        "specs/gate.fsm",
        "machine Gate; from app import ready; from absent import allowed; event go\n"
        "state Shut { on go if allowed() and ready() -> Shut }",
    )
    result = make_wheel()
    assert result.returncode == 1
    assert "gate.fsm:2:37: error: this call is async" in result.stderr
    assert "absent" not in result.stderr


def test_the_pre_commit_hooks_notice_a_deleted_spec(project):
    manifest = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"
    hooks = {hook["id"]: hook for hook in yaml.safe_load(manifest.read_text())}

    def run(name):
        assert hooks[name]["always_run"] and not hooks[name]["pass_filenames"]
        return project.run(*shlex.split(hooks[name]["entry"])[1:]).status

    spec = project.write("specs/light.fsm", LIGHT)
    project.build()
    spec.unlink()
    statuses = [run("fsmgen-check"), run("fsmgen-build"), run("fsmgen-check")]
    assert statuses == [1, 0, 0]
