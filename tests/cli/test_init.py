"""`fsmgen init`."""

import subprocess
import sys
import tomllib

from tests.build.projects import LIGHT


def test_a_new_project_is_clean_and_passes_its_test(project):
    assert project.run("init").status == 0
    assert project.run("build", "--check", "--strict").status == 0
    assert project.run("fmt", "--check").status == 0
    # -P keeps the working folder off the import path, as the `pytest` command does.
    command = [sys.executable, "-P", "-m", "pytest", "-q", "--disable-plugin-autoload"]
    assert "2 passed" in subprocess.check_output(command, text=True)


def test_nothing_is_overwritten(project):
    old = b'# mine\r\n[tool.pytest.ini_options]\r\naddopts = "-q"'
    project.write("pyproject.toml", old)
    project.write("tests/test_turnstile.py", "mine")
    assert project.run("init").status == 0
    assert project.files()["pyproject.toml"].startswith(old + b"\r\n")
    tools = tomllib.loads(project.read("pyproject.toml"))["tool"]
    assert tools["fsmgen"] == {"specs": "specs", "out": "generated"}
    assert project.read("tests/test_turnstile.py") == "mine"

    project.write("specs/turnstile.fsm", LIGHT)
    before = project.files()
    assert project.run("init").status == 0
    assert project.files() == before


def test_existing_settings_are_followed(project):
    settings = '[tool.fsmgen]\nspecs = "charts"\nout = "src/app/machines"\n'
    project.write("shop/pyproject.toml", settings)
    assert project.run("init", "shop").status == 0
    assert "from app.machines import" in project.read("shop/tests/test_turnstile.py")
    assert "turnstile.py" in project.files("shop/src/app/machines")


def test_a_file_that_cannot_take_a_table_is_left_as_it_is(project):
    project.write("pyproject.toml", "tool = { black = {} }\n")
    result = project.run("init")
    assert result.status == 1 and "add these settings yourself" in result.err
    assert project.files() == {"pyproject.toml": b"tool = { black = {} }\n"}
