"""The command line as a whole."""

import os
import pty
import shlex
import subprocess
from contextlib import suppress
from importlib.metadata import version

import pytest

from fsmgen.cli.main import COMMANDS
from tests.build.projects import BROKEN, LIGHT, finish


def test_version(project):
    assert project.run("--version") == (0, f"fsmgen {version('fsmgen')}\n", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_listed_and_has_an_example(project, command):
    assert f"\n    {command} " in project.run("--help").out
    result = project.run(command, "--help")
    assert result.status == 0
    example = shlex.split(result.out.split("example:")[1])
    assert example[example.index("fsmgen") + 1] == command


def test_help_imports_no_command(project):
    code = (
        "import sys; from fsmgen.cli.main import main; main(['--help']);"
        "print(*sorted(name for name in sys.modules if name.startswith('fsmgen')))"
    )
    assert project.python(code).endswith("\nfsmgen fsmgen.cli fsmgen.cli.main")


@pytest.mark.parametrize(
    "arguments", [[], ["bild"], ["build", "--fast"], ["build", "--check", "--watch"]]
)
def test_wrong_usage_exits_with_2(project, arguments):
    result = project.run(*arguments)
    assert result.status == 2
    assert "usage: fsmgen" in result.err


@pytest.mark.parametrize("words", [[], ["init", "here"], ["build", "--format"]])
def test_wrong_usage_does_not_repeat_a_password(project, words):
    result = project.run(*words, "postgresql://me:hunter2@db/orders")
    assert result.status == 2 and "hunter2" not in result.err


@pytest.mark.parametrize(
    "words, expected",
    [("bu", "build"), ("build --no-t", "--no-typecheck"), ("check --format j", "json")],
)
def test_bash_completes(project, words, expected):
    script = project.run("--completion", "bash").out + (
        f"\nCOMP_WORDS=(fsmgen {words}); COMP_CWORD={len(words.split())}\n"
        '_shtab_fsmgen; echo "${COMPREPLY[@]}"'
    )
    output = subprocess.check_output(["bash"], input=script, text=True)
    assert output.split() == [expected]


@pytest.mark.parametrize(
    "arguments", [["--help"], ["build", "--check", "--no-typecheck"]]
)
def test_a_closed_pipe_is_quiet(project, arguments):
    project.write("specs/light.fsm", LIGHT)
    reader, writer = os.pipe()
    os.close(reader)
    process = project.start(*arguments, stdout=writer, env={"PYTHONUNBUFFERED": ""})
    os.close(writer)
    assert finish(process) == (141, None, "")


def on_a_terminal(project, *arguments, **env):
    ours, theirs = pty.openpty()
    process = project.start(*arguments, stderr=theirs, env={"TERM": "xterm", **env})
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    finish(process)
    return shown.decode()


def test_colour_needs_a_terminal_and_no_objection(project):
    project.write("specs/light.fsm", BROKEN)
    assert "\x1b[1;31merror:" in on_a_terminal(project, "check", NO_COLOR="")
    assert "light.fsm:5:24: error:" in on_a_terminal(project, "check", NO_COLOR="1")
    assert "\x1b" not in project.run("check").err


def test_a_terminal_that_cannot_show_a_character_gets_an_escape(project):
    project.write("specs/café.fsm", BROKEN)
    result = project.spawn("check", env={"PYTHONIOENCODING": "ascii"})
    assert "specs/caf\\xe9.fsm:5:24: error" in result.err
